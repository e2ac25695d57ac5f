"""Where projects are saved until a person names them."""

from datetime import datetime
from pathlib import Path
from uuid import uuid4

from platformdirs import user_data_path

SUFFIX = ".ltms"


def unnamed_folder() -> Path:
    return user_data_path("napari-ltms", appauthor=False).resolve() / "unnamed"


def new_unnamed_path(source: Path | None) -> Path:
    stem = source.stem[:40] if source else "masks"
    return unnamed_folder() / f"{stem} {datetime.now():%Y-%m-%d %H.%M} {uuid4().hex[:6]}{SUFFIX}"


def unnamed_projects() -> list[Path]:
    """The files of unnamed projects, newest first."""
    return sorted(unnamed_folder().glob(f"*{SUFFIX}"), key=lambda p: -p.stat().st_mtime)
