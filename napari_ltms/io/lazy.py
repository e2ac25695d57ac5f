"""A read-only array whose frames are made when they are asked for."""

import hashlib
import math
import operator
from abc import ABC, abstractmethod
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike, NDArray

from napari_ltms.errors import FileError
from napari_ltms.io.files import spread
from napari_ltms.io.watch import FileWatch

STAND_INS = 3
"""Frames tried in the place of a damaged one."""


class FrameArray(ABC):
    """Indexed like a numpy array, time first, and usable as the data of a napari layer."""

    def __init__(self, shape: tuple[int, ...], dtype: DTypeLike) -> None:
        self.shape = tuple(int(length) for length in shape)
        self.dtype = np.dtype(dtype)

    @abstractmethod
    def read_frame(self, index: int) -> NDArray[Any]:
        """Frame `index`, which is in range, as an array that the caller may change."""

    def read_part(self, index: int, within: tuple[Any, ...]) -> NDArray[Any]:
        return self.read_frame(index)[within]

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def __len__(self) -> int:
        return self.shape[0]

    def __iter__(self) -> Iterator[NDArray[Any]]:
        return map(self.read_frame, range(len(self)))

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.shape} {self.dtype}>"

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return np.asarray(self[:], dtype)

    def __getitem__(self, key: Any) -> NDArray[Any]:
        time, *within = (key if isinstance(key, tuple) else (key,)) or (slice(None),)
        if time is Ellipsis:
            time, within = (
                (within[0], within[1:])
                if len(within) == self.ndim
                else (slice(None), [Ellipsis, *within])
            )
        if isinstance(time, slice):
            frames = range(len(self))[time]
            part = np.broadcast_to(np.zeros((), self.dtype), self.shape[1:])[tuple(within)]
            result = np.empty((len(frames), *part.shape), self.dtype)
            for place, frame in enumerate(frames):
                result[place] = self.read_part(frame, tuple(within))
            return result
        if np.ndim(time) == 0:
            return self.read_part(range(len(self))[operator.index(time)], tuple(within))
        wanted = np.arange(len(self))[time]
        distinct, places = np.unique(wanted, return_inverse=True)
        stack = np.array([self.read_frame(frame) for frame in distinct.tolist()], self.dtype)
        return stack.reshape(-1, *self.shape[1:])[(places, *within)]


class Source(FrameArray):
    """Frames that a user brought, with where they came from."""

    frame_names: list[str] | None = None
    """File names without their extension, where each frame is a file."""
    _path: Path | None = None
    _watch: FileWatch | None = None

    @property
    def path(self) -> Path | None:
        return self._path

    @path.setter
    def path(self, path: Path) -> None:
        self._path, self._watch = path, FileWatch(path, self.frame_names)

    def require_unchanged(self, frame: int | None = None) -> None:
        """Refuse to go on if the files of a frame, or any, were replaced since the opening."""
        if self._watch is not None:
            self._watch.require_unchanged(frame)

    def __deepcopy__(self, memo: object) -> Self:
        # It cannot change, so a duplicated layer shares it.
        return self

    def sound_frames(self, count: int) -> Iterator[NDArray[Any]]:
        """Up to `count` evenly spaced frames. A neighbour stands in for one that is damaged."""
        errors, found = [], False
        for index in spread(len(self), count):
            step = -1 if index == len(self) - 1 else 1
            for near in range(len(self))[index::step][: STAND_INS + 1]:
                try:
                    frame = self.read_frame(near)
                except FileError as error:
                    errors.append(error)
                else:
                    found = True
                    yield frame
                    break
        if not found:
            raise errors[0]

    def fingerprint(self) -> str:
        """A cheap digest of the content, which stays the same when the files are moved."""
        digest = hashlib.blake2b(repr(self.shape).encode(), digest_size=16)
        for frame in self.sound_frames(3):
            digest.update(frame.tobytes())
        return digest.hexdigest()
