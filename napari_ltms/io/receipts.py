"""A record of the folders that were written here, since only those may be replaced.

No rule can tell masks from grey camera frames. The record is kept with the user's own data, as
an extra file in the folder would be taken for a frame by other tools.
"""

import hashlib
import json
import os
import re
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from platformdirs import user_state_path

CHECKED_BYTES = 2**16
"""Of each file, from its start."""
_SYSTEM_FILE = re.compile(r"\.DS_Store|\._.*|Thumbs\.db|desktop\.ini")


def write_receipt(folder: Path) -> None:
    """If this fails, the folder only counts as somebody else's."""
    with suppress(OSError):
        receipt = _receipt_of(folder)
        receipt.parent.mkdir(parents=True, exist_ok=True)
        receipt.write_text(json.dumps({name: _mark(folder / name) for name in _contents(folder)}))


def foreign_file(folder: Path) -> str | None:
    """A file in the folder that was not written here or has changed since, if there is one."""
    written = {}
    with suppress(OSError, ValueError):
        written = json.loads(_receipt_of(folder).read_text())
    for name in _contents(folder):
        if name not in written or written[name] != _mark(folder / name):
            return name
    return None


def _receipt_of(folder: Path) -> Path:
    name = hashlib.blake2b(os.fsencode(os.path.normcase(folder)), digest_size=16).hexdigest()
    return user_state_path("napari-ltms", appauthor=False) / "exports" / f"{name}.json"


def _contents(folder: Path) -> Iterator[str]:
    # A subfolder that cannot be listed might hold anything.
    for parent, _, names in folder.walk(on_error=_reraise):
        for name in sorted(names):
            if not _SYSTEM_FILE.fullmatch(name):
                yield (parent / name).relative_to(folder).as_posix()


def _reraise(error: OSError) -> None:
    raise error


def _mark(file: Path) -> list[int]:
    with file.open("rb") as stream:
        return [zlib.crc32(stream.read(CHECKED_BYTES)), stream.seek(0, os.SEEK_END)]
