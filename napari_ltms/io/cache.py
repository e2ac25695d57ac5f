"""What is kept on disk to save time: fetched samples, and the frame order of some videos."""

import os
import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from platformdirs import user_cache_path

from napari_ltms.errors import FileError
from napari_ltms.io.output import staged

KEPT_INDEXES = 64
"""At 8 bytes a frame, 55 MB if each video lasts an hour."""


def cache_folder() -> Path:
    return user_cache_path("napari-ltms")


def cache_bytes() -> int:
    return sum(file.stat().st_size for file in cache_folder().rglob("*") if file.is_file())


def clear_cache() -> None:
    if cache_folder().exists():
        shutil.rmtree(cache_folder())


def cached_index(key: str, build: Callable[[], NDArray[np.int64]]) -> NDArray[np.int64]:
    """A cache that cannot be read or written only costs time."""
    file = cache_folder() / "indexes" / f"{key}.npy"
    with suppress(OSError, ValueError, EOFError):
        return np.load(file)
    index = build()
    with suppress(OSError, FileError):
        with staged(file, overwrite=True) as fresh:
            np.save(fresh, index)
        for old in sorted(file.parent.glob("*.npy"), key=os.path.getmtime)[:-KEPT_INDEXES]:
            old.unlink()
    return index
