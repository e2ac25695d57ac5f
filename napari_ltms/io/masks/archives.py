"""Masks in a zip file, which is how annotation tools hand them over."""

import shutil
import tempfile
import weakref
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from napari_ltms.errors import FileError
from napari_ltms.io.limits import MAX_FRAMES, Unusable
from napari_ltms.io.masks.model import StoredMasks


class Unpacked:
    """A temporary copy of an archive's files, which lasts as long as this object."""

    def __init__(self, path: Path) -> None:
        self._path, self.folder = path, Path(tempfile.mkdtemp(prefix="ltms-masks-"))
        weakref.finalize(self, shutil.rmtree, self.folder, ignore_errors=True)
        with zipfile.ZipFile(path) as archive:
            members = archive.infolist()
            if len(members) > MAX_FRAMES:
                raise Unusable(f"holds {len(members)} files, over the limit of {MAX_FRAMES}.")
            size = sum(member.file_size for member in members)
            if size > shutil.disk_usage(self.folder).free / 2:
                raise Unusable(f"unpacks to {size / 1e9:.1f} GB, over half of the free space.")
            for member in members:
                # Windows PowerShell 5 writes its own separator.
                member.filename = member.filename.replace("\\", "/")
                archive.extract(member, self.folder)

    @contextmanager
    def naming_members(self) -> Iterator[None]:
        try:
            yield
        except FileError as error:
            if not Path(error.path).is_relative_to(self.folder):
                raise
            member = Path(error.path).relative_to(self.folder)
            raise FileError(self._path / member, error.cause) from None


def read_archive(path: Path, read: Callable[[Path], StoredMasks]) -> StoredMasks:
    unpacked = Unpacked(path)
    with unpacked.naming_members():
        stored = read(unpacked.folder)

    def decode(index: int) -> NDArray[Any]:
        with unpacked.naming_members():
            labels, is_white = stored.read_with_kind(index)
            return labels > 0 if is_white else labels

    return replace(stored, path=path, decode=decode)
