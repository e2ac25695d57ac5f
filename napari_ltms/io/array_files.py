"""NumPy's `.npy` and `.npz` files, read a frame at a time where numpy would load them whole."""

import math
import threading
import weakref
import zipfile
from pathlib import Path
from typing import IO, Any

import numpy as np
from natsort import natsorted
from numpy.typing import NDArray

from napari_ltms.io.limits import MAX_PIXELS, Unusable

ARRAY_SUFFIXES = (".npy", ".npz")


def read_npy_header(stream: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype[Any]]:
    if np.lib.format.read_magic(stream) == (1, 0):
        return np.lib.format.read_array_header_1_0(stream)
    return np.lib.format.read_array_header_2_0(stream)


class MappedArray:
    """A `.npy` file, as far along its first axis as it was written."""

    def __init__(self, path: Path) -> None:
        self._path = path
        with path.open("rb") as stream:
            self.stated_shape, self._fortran, self.dtype = read_npy_header(stream)
            self._start = stream.tell()
        if self.dtype.hasobject:
            raise Unusable("holds Python objects, not numbers.")
        self.shape = shape = self.stated_shape
        stored = (path.stat().st_size - self._start) // max(self.dtype.itemsize, 1)
        if stored < math.prod(shape):
            if self._fortran or not shape:
                raise Unusable("is truncated: it is shorter than its header says.")
            self.shape = (stored // math.prod(shape[1:]), *shape[1:])

    def __getitem__(self, key: Any) -> NDArray[Any]:
        # Mapped anew for each frame, so that the pages already read do not stay resident.
        order: Any = "F" if self._fortran else "C"
        return np.memmap(self._path, self.dtype, "r", self._start, self.shape, order)[key]


class Archive:
    def __init__(self, path: Path) -> None:
        self.zip = zipfile.ZipFile(path)
        weakref.finalize(self, self.zip.close)
        self.lock = threading.Lock()
        self.names = natsorted(name for name in self.zip.namelist() if name.endswith(".npy"))


class ArchivedArray:
    """An array of a `.npz` file. Its first index is one frame, or `...` for all."""

    def __init__(self, archive: Archive, name: str) -> None:
        self._archive, self._stream = archive, archive.zip.open(name)
        self.shape, self._fortran, self.dtype = read_npy_header(self._stream)
        self._start = self._stream.tell()
        length = math.prod(self.shape) * self.dtype.itemsize
        if self._start + length > archive.zip.getinfo(name).file_size:
            raise Unusable(f"is truncated: {name} is shorter than its header says.")

    def __getitem__(self, key: Any) -> NDArray[Any]:
        index, *within = key if isinstance(key, tuple) else (key,)
        whole = self._fortran or index is Ellipsis
        part = self.shape if whole else self.shape[1:]
        if math.prod(part) > 2 * MAX_PIXELS:
            raise Unusable("is too large to be read in Fortran order. Save it as .npy.")
        length = math.prod(part) * self.dtype.itemsize
        with self._archive.lock:
            self._stream.seek(self._start + (0 if whole else index * length))
            values = np.frombuffer(self._stream.read(length), self.dtype)
        found = values.reshape(part, order="F" if self._fortran else "C")
        return found[key if whole else tuple(within)]
