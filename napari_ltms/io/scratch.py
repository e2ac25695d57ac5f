"""Hidden folders for unfinished output, beside its destination so that a rename finishes it."""

import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import uuid4

from filelock import FileLock

PREFIX = ".ltms-unfinished-"
UNCLAIMED_S = 24 * 3600
"""After this long, a folder that no run ever locked is not one that is only just being made."""
_LOCK, _WORK = "lock", "work"


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    """An empty folder that is removed afterwards; after a kill, by the next one in `parent`."""
    parent.mkdir(parents=True, exist_ok=True)
    remove_abandoned(parent)
    folder = parent / f"{PREFIX}{uuid4().hex[:12]}"
    # Not tempfile's folder, which is its owner's alone: on Windows, so is all that is moved out.
    folder.mkdir()
    try:
        with FileLock(folder / _LOCK):
            (folder / _WORK).mkdir()
            yield folder / _WORK
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def remove_abandoned(parent: Path) -> None:
    for folder in parent.glob(f"{PREFIX}*"):
        # The lock ends with its process. While it is held, taking it raises an OSError.
        with suppress(OSError):
            if (folder / _WORK).exists() or time.time() - folder.stat().st_mtime > UNCLAIMED_S:
                with FileLock(folder / _LOCK, blocking=False):
                    pass
                shutil.rmtree(folder)
