"""One series of a TIFF file as an array that is read a page at a time."""

import json
import math
import re
import struct
import threading
import weakref
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from numpy.typing import NDArray

from napari_ltms.io.limits import MAX_FRAMES, Unusable, check_size, choose

TRUNCATED = "is truncated: some of its frames are missing."
UNKNOWN_PAGES = (
    "is truncated, and does not say which of its pages are channels or planes. "
    "Open it in ImageJ, use Stack to Hyperstack, and save it."
)
POSITIONS = "RPM"
"""tifffile's letters for the stage positions and tiles of one series."""
MAX_PAGES = 8 * MAX_FRAMES
DAMAGE = (tifffile.TiffFileError, struct.error, IndexError, KeyError, ValueError, RuntimeError)
"""What tifffile raises on the page where a file was cut."""


def list_is_cut(file: tifffile.TiffFile) -> bool:
    """Whether the last page that can be found points on to another."""
    file.filehandle.seek(file.pages.next_page_offset or 0)
    return file.filehandle.read(file.tiff.offsetsize) != bytes(file.tiff.offsetsize)


def described_layout(file: tifffile.TiffFile) -> tuple[tuple[int, ...], str] | None:
    """The shape and axes that the first page announces, whatever follows it."""
    page = file.pages.first
    if summary := (file.micromanager_metadata or {}).get("Summary"):
        counts = [int(summary.get(name, 1)) for name in ("Frames", "Slices", "Channels")]
        is_later_part = re.search(r"_[0-9]+\.ome", file.filename)
        mixes_positions = int(summary.get("Positions", 1)) > 1 and "Pos" not in file.filename
        if min(counts[1:]) > 1 or mixes_positions or (is_later_part and max(counts[1:]) > 1):
            raise Unusable(UNKNOWN_PAGES)
        return (*counts, *page.shape), "TZC" + page.axes
    if imagej := file.imagej_metadata:
        counts = [imagej.get(name, 1) for name in ("frames", "slices", "channels")]
        named = {"I": imagej.get("images", 1) // math.prod(counts)}
        named |= dict(zip("TZC", counts, strict=True))
        long = {axis: count for axis, count in named.items() if count > 1}
        return (*long.values(), *page.shape), "".join(long) + page.axes
    if (page.shaped_description or "").startswith("{"):
        about = json.loads(page.shaped_description or "")
        shape = tuple(about["shape"])
        if math.prod(shape) > page.size:
            return shape, about.get("axes") or "Q" * (len(shape) - page.ndim) + page.axes
    return None


class TiffPages:
    """Holds the frames that are whole, from `first_frame` on."""

    def __init__(self, path: Path, series: int | None = None) -> None:
        self.file = tifffile.TiffFile(path)
        weakref.finalize(self, self.file.close)
        self._lock = threading.Lock()
        self.series, self.series_count = 0, 1
        self.described: Any = None
        """tifffile's series, unless the file is cut too badly for one."""
        self.stated_frames: int | None = None
        self.is_cut = False
        self._length_is_stated = True
        self.axes_are_lost = False
        self.shape: tuple[int, ...]
        self.axes: str
        self._numbers: NDArray[Any]
        """The number of the page at each index of the axes that come before a page's own."""
        self._offset: int | None = None
        self._page = self.file.pages.first
        self._pages: Any = self.file.pages
        if not self._take_series(series):
            self._take_remains()
        check_size(self._page.imagelength, self._page.imagewidth)
        self.dtype = self._page.dtype
        split = min(self.axes.index(axis) for axis in self._page.axes if axis in self.axes)
        if math.prod(self.shape[:split]) > MAX_PAGES:
            raise Unusable(f"its {math.prod(self.shape[:split])} pages are over the limit.")
        self._numbers = np.arange(math.prod(self.shape[:split])).reshape(self.shape[:split])
        self._page_shape = self.shape[split:]
        self._take_position(series)
        self.first_frame = self._keep_whole_frames()
        self.shape = (*self._numbers.shape, *self._page_shape)

    def _take_series(self, wanted: int | None) -> bool:
        file = self.file
        # ImageJ's files are read without their list of pages, which can end early.
        self.is_cut = not file.is_imagej and list_is_cut(file)
        try:
            found = [one for one in file.series if not one.keyframe.is_reduced] or list(file.series)
        except DAMAGE:
            if not (list_is_cut(file) or file.is_micromanager):
                raise
            return False
        if found[0].kind in ("generic", "uniform", "shaped") and (
            list_is_cut(file) or self._has_unlisted_pages()
        ):
            return False
        # Micro-Manager writes the index of a stack's pages when it closes the file.
        has_index = found[0].kind in ("mmstack", "ndtiff", "ome") or not file.pages.is_multipage
        if not has_index and "Summary" in (file.micromanager_metadata or {}):
            return False
        if len(found) > 1 and all(one.shape == found[0].keyframe.shape for one in found):
            # A file that was appended to frame by frame has one series for each.
            self.shape, self.axes = (len(found), *found[0].shape), "I" + found[0].axes
            self.described, self._pages = found[0], [one.keyframe for one in found]
            return True
        if len(found) > 1:
            # Each file of a multi-position recording describes all the positions.
            own = [number for number, one in enumerate(found) if one.keyframe.parent is file]
            self.series_count = len(found)
            self.series = choose("series", wanted, len(found), min(own, default=0))
        self.described = self._pages = series = found[self.series]
        self._page, self.shape, self.axes = series.keyframe, series.shape, series.axes
        self._offset = series.dataoffset if self._page.parent is file else None
        announced = (file.imagej_metadata or {}).get("images", 0)
        is_plain = series.kind in ("generic", "uniform")
        self._length_is_stated = not is_plain
        return not (is_plain and series.size // self._page.size < announced)

    @property
    def refers_to_others(self) -> bool:
        """Whether the description covers the series of other files too."""
        return self.described is not None and any(
            one.keyframe.parent is not self.file for one in self.file.series
        )

    def _pages_to_the_end(self) -> int:
        page = self.file.pages.first
        return (self.file.filehandle.size - page.dataoffsets[0]) // page.nbytes

    def _has_unlisted_pages(self) -> bool:
        """tifffile lists and describes the pages of a recording only when it closes the file."""
        page = self.file.pages.first
        if self.file.pages.is_multipage or not page.is_final or page.software != "tifffile.py":
            return False
        is_unclosed = page.is_shaped or not page.description
        has_more = page.nbytes > 0 and self._pages_to_the_end() > 1 and not page.subifds
        return bool(is_unclosed and has_more and not described_layout(self.file))

    def _take_remains(self) -> None:
        """Of a file that was cut: the pages that are listed, or those that follow the first."""
        file, self.is_cut, self.described = self.file, True, None
        self._page = page = file.pages.first
        self._pages, self._offset = file.pages, None
        layout = described_layout(file)
        listed = len(file.pages)
        if page.is_final and (layout or page.software == "tifffile.py"):
            start = page.dataoffsets[0]
            second = self._stored(1) if listed > 1 else None
            if listed == 1 or (second and second.dataoffsets[0] == start + page.nbytes):
                self._offset = start
                if not layout:
                    # The pixels end where the list of the other pages begins.
                    beyond = (second.offset - start) // page.nbytes if second else 0
                    listed = beyond if beyond > 1 else self._pages_to_the_end()
        self.shape, self.axes = layout or ((listed, *page.shape), "I" + page.axes)
        self._length_is_stated = layout is not None
        self.axes_are_lost = layout is None and not page.is_shaped

    def _take_position(self, wanted: int | None) -> None:
        places = [p for p, axis in enumerate(self.axes[: self._numbers.ndim]) if axis in POSITIONS]
        if places and "T" in self.axes and self.series_count == 1:
            positions = np.moveaxis(self._numbers, places, range(len(places)))
            positions = positions.reshape(-1, *positions.shape[len(places) :])
            firsts = (self._stored(int(one.flat[0])) for one in positions)
            own = (n for n, page in enumerate(firsts) if page and page.parent is self.file)
            self.series_count = len(positions)
            self.series = choose("series", wanted, len(positions), next(own, 0))
            self._numbers = positions[self.series]
            self.axes = "".join(axis for p, axis in enumerate(self.axes) if p not in places)
        choose("series", wanted, self.series_count)

    def _keep_whole_frames(self) -> int:
        """Leave out the frames at either end that lack a page, and return the first that stays."""
        if self._numbers.ndim == 0:
            if not self._is_whole(0):
                raise Unusable(TRUNCATED)
            return 0
        long = [place for place, length in enumerate(self._numbers.shape) if length > 1]
        axis = self.axes.find("T", 0, self._numbers.ndim)
        axis = min(long, default=0) if axis < 0 else axis
        frames = np.moveaxis(self._numbers, axis, 0)

        def is_whole(frame: int) -> bool:
            return all(map(self._is_whole, frames[frame].ravel().tolist()[::-1]))

        last = next(filter(is_whole, reversed(range(len(frames)))), None)
        if last is None:
            raise Unusable(TRUNCATED)
        first = next(filter(is_whole, range(len(frames))))
        self.is_cut |= last + 1 - first < len(frames)
        self.stated_frames = len(frames) if self._length_is_stated else None
        self._numbers = np.moveaxis(frames[first : last + 1], 0, axis)
        return first

    def _stored(self, number: int) -> Any:
        """The page, or None if it was never written."""
        with suppress(*DAMAGE):
            return self._pages[number]
        return None

    def _is_whole(self, number: int) -> bool:
        if self._offset is not None:
            return self._offset + (number + 1) * self._page.nbytes <= self.file.filehandle.size
        page = self._stored(number)
        if page is None or not any(page.databytecounts) or page.shape != self._page.shape:
            return False
        if len(page.dataoffsets) != len(self._page.dataoffsets) and self.is_cut:
            return False
        return page.dataoffsets[-1] + page.databytecounts[-1] <= page.parent.filehandle.size

    def _read(self, number: int) -> NDArray[Any]:
        if self._offset is not None:
            # ImageJ lists only the first page of a file over 4 GB.
            self.file.filehandle.seek(self._offset + number * self._page.nbytes)
            stored = self.file.byteorder + np.dtype(self.dtype).char
            return self.file.filehandle.read_array(stored, self._page.size)
        if (page := self._pages[number]) is None or not any(page.databytecounts):
            raise ValueError("it was not recorded, or its file is missing")
        if page.parent is self.file:
            return page.asarray()
        # A recording can have more files than may be open at once.
        page.parent.filehandle.open()
        try:
            return page.asarray()
        finally:
            page.parent.filehandle.close()

    def __getitem__(self, key: tuple[int | slice, ...]) -> NDArray[Any]:
        split = self._numbers.ndim
        with self._lock:
            page = self._read(int(self._numbers[key[:split]]))
        return page.reshape(self._page_shape)[key[split:]]
