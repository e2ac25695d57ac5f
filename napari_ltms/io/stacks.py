"""Time-lapses with named axes: TIFF (plain, ImageJ, OME), Zarr, and arrays in memory."""

import math
import threading
import weakref
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from numpy.typing import NDArray
lazy import zarr

from napari_ltms.io.files import reading
from napari_ltms.io.limits import Unusable, check_size
from napari_ltms.io.video import Video

SECONDS = frozendict(
    {
        **dict.fromkeys(("s", "sec", "second", "seconds"), 1.0),
        **dict.fromkeys(("ms", "msec", "millisecond"), 1e-3),
        **dict.fromkeys(("us", "\N{MICRO SIGN}s", "microsecond"), 1e-6),
        **dict.fromkeys(("min", "minute", "minutes"), 60.0),
        **dict.fromkeys(("h", "hr", "hour", "hours"), 3600.0),
        **dict.fromkeys(("d", "day"), 86400.0),
    }
)
SLICES = "J"
"""The axis of a plain ImageJ stack: time, unless the file is one time point among others."""
TRUNCATED = "is truncated: some of its frames are missing."
MICROMETRE = "\N{MICRO SIGN}m"
LENGTH_SYMBOLS = frozendict(
    {
        **dict.fromkeys(("um", "micron", "microns", "micrometer", "\\u00B5m"), MICROMETRE),
        **{"nanometer": "nm", "millimeter": "mm", "centimeter": "cm", "meter": "m"},
    }
)


@dataclass(frozen=True)
class Stack:
    """An array, with a letter for each axis: T, C, Z, Y, X, S (RGB), or another if unnamed."""

    array: Any
    axes: str
    interval: float | None = None
    """Seconds from one frame to the next."""
    pixel_size: float | None = None
    unit: str | None = None
    times: Sequence[float] = ()
    """Seconds at which each frame was taken, where the file lists them."""


def choose(name: str, wanted: int | None, count: int, default: int = 0) -> int:
    if wanted is not None and not 0 <= wanted < count:
        raise Unusable(f"has no {name} {wanted}; it has {count}, counted from 0.")
    return default if wanted is None else wanted


def default_axes(shape: tuple[int, ...]) -> str:
    colour = "S" if len(shape) >= 3 and shape[-1] in (3, 4) else ""
    axes = {2: "YX", 3: "TYX", 4: "TZYX", 5: "TCZYX"}.get(len(shape) - len(colour))
    if axes is None:
        raise Unusable(f"{len(shape)} axes do not make a video.")
    return axes + colour


def name_time_axis(axes: str, shape: tuple[int, ...]) -> str:
    """The same axes, with T for the one that is time."""
    if len(axes) != len(shape) or axes.count("Y") != 1 or axes.count("X") != 1:
        raise Unusable(f"its axes ({axes}) are not those of a video.")
    long = [(axis, length) for axis, length in zip(axes, shape, strict=True) if length > 1]
    unnamed = [
        place for place, axis in enumerate(axes) if axis not in "TCZYXS" and shape[place] > 1
    ]
    if "T" not in axes and len(unnamed) == 1:
        return axes[: unnamed[0]] + "T" + axes[unnamed[0] + 1 :]
    if unnamed:
        raise Unusable(f"its axes ({axes}) do not say which is time. Save it as a hyperstack.")
    if "T" not in axes:
        names = {"C": "channels", "Z": "planes"}
        held = " and ".join(f"{length} {names[axis]}" for axis, length in long if axis in names)
        hint = " If its planes are times, make them frames in ImageJ's Image > Properties."
        raise Unusable(
            f"is no time series: it has {held or 'one image'} and no time axis."
            + hint * ("planes" in held)
        )
    return axes


class StackVideo(Video):
    """One channel and plane of a stack."""

    def __init__(self, stack: Stack, channel: int | None = None, plane: int | None = None) -> None:
        self._array = stack.array
        self._axes = name_time_axis(stack.axes, stack.array.shape)
        lengths = dict(zip(self._axes, stack.array.shape, strict=True))
        self.channels, self.planes = lengths.get("C", 1), lengths.get("Z", 1)
        self.channel = choose("channel", channel, self.channels)
        self.plane = choose("plane", plane, self.planes, self.planes // 2)
        # Alpha is left out, of grey as of RGB.
        self._samples = slice(3) if lengths.get("S", 1) >= 3 else 0
        colour = (3,) if self._samples else ()
        dtype = np.dtype(stack.array.dtype).newbyteorder("=")
        super().__init__((lengths["T"], lengths["Y"], lengths["X"], *colour), dtype)
        if len(stack.times) == len(self) and all(map(is_measure, np.diff(stack.times))):
            self.times = np.subtract(stack.times, stack.times[0])
        elif is_measure(stack.interval):
            self.times = np.arange(len(self), dtype=np.float64) * (stack.interval or 0)
        if is_measure(stack.pixel_size) and stack.unit not in (None, "", "pixel", "pixels"):
            self.pixel_size = stack.pixel_size
            self.unit = LENGTH_SYMBOLS.get(str(stack.unit), str(stack.unit))

    def read_frame(self, index: int) -> NDArray[Any]:
        whole = slice(None)
        picks = {"T": index, "C": self.channel, "Z": self.plane, "Y": whole, "X": whole}
        picks["S"] = self._samples
        key = tuple(picks.get(axis, 0) for axis in self._axes)
        with reading(self.path, f"far as frame {index}") if self.path else nullcontext():
            image = np.asarray(self._array[key])
        kept = [axis for axis, pick in zip(self._axes, key, strict=True) if isinstance(pick, slice)]
        order = [kept.index(axis) for axis in "YXS" if axis in kept]
        return np.array(image.transpose(order), self.dtype, order="C")


def is_measure(value: float | None) -> bool:
    return value is not None and 0 < value < math.inf


def in_seconds(value: Any, unit: Any) -> float | None:
    return float(value) * SECONDS[unit] if value and unit in SECONDS else None


def list_is_cut(file: tifffile.TiffFile) -> bool:
    """Whether the last page that can be found points on to another."""
    file.filehandle.seek(file.pages.next_page_offset or 0)
    return file.filehandle.read(file.tiff.offsetsize) != bytes(file.tiff.offsetsize)


class TiffPages:
    """The first series of a TIFF file, read one page at a time."""

    def __init__(self, path: Path) -> None:
        self.file = tifffile.TiffFile(path)
        weakref.finalize(self, self.file.close)
        self._lock = threading.Lock()
        # ImageJ's files are read without their list of pages, which can end early.
        if not self.file.is_imagej and list_is_cut(self.file):
            raise Unusable(TRUNCATED)
        series = self.file.series
        self._page = series[0].keyframe
        check_size(self._page.imagelength, self._page.imagewidth)
        self.dtype = series[0].dtype
        self.shape, self.axes = series[0].shape, series[0].axes
        self._pages: Any = series[0]
        self._offset = series[0].dataoffset
        if len(series) > 1 and all(one.shape == self._page.shape for one in series):
            # A file that was appended to frame by frame has one series for each.
            self.shape, self.axes = (len(series), *self.shape), "I" + self.axes
            self._pages, self._offset = [one.keyframe for one in series], None
        self._check_complete()

    def _check_complete(self) -> None:
        pages = math.prod(self.shape) // self._page.size
        announced = (self.file.imagej_metadata or {}).get("images", 0)
        if self._offset is not None:
            whole = self._offset + pages * self._page.nbytes <= self.file.filehandle.size
        else:
            last = self._pages[pages - 1] if pages <= len(self._pages) else None
            whole = last is not None and (
                last.dataoffsets[-1] + last.databytecounts[-1] <= last.parent.filehandle.size
            )
        if not whole or pages < announced:
            raise Unusable(TRUNCATED)

    def __getitem__(self, key: tuple[int | slice, ...]) -> NDArray[Any]:
        split = min(self.axes.index(axis) for axis in self._page.axes if axis in self.axes)
        place: Any = key[:split]
        number = int(np.ravel_multi_index(place, self.shape[:split])) if split else 0
        with self._lock:
            if self._offset is None:
                page = self._pages[number].asarray()
            else:
                # ImageJ lists only the first page of a file over 4 GB.
                self.file.filehandle.seek(self._offset + number * self._page.nbytes)
                stored = self.file.byteorder + self.dtype.char
                page = self.file.filehandle.read_array(stored, self._page.size)
        return page.reshape(self.shape[split:])[key[split:]]


def open_tiff(path: Path) -> Stack:
    pages = TiffPages(path)
    if pages.file.is_ome:
        image = tifffile.xml2dict(pages.file.ome_metadata or "")["OME"]["Image"]
        pixels = (image[0] if isinstance(image, list) else image)["Pixels"]
        interval = in_seconds(pixels.get("TimeIncrement"), pixels.get("TimeIncrementUnit", "s"))
        unit = pixels.get("PhysicalSizeXUnit", MICROMETRE)
        return Stack(
            pages, pages.axes, interval, pixels.get("PhysicalSizeX"), unit, ome_times(pixels)
        )
    if imagej := pages.file.imagej_metadata:
        interval = in_seconds(imagej.get("finterval"), imagej.get("tunit", "sec"))
        # ImageJ calls the images of any plain stack slices, whatever they are.
        has_depth = "spacing" in imagej or imagej.get("hyperstack") or "C" in pages.axes
        slices = "T" if interval else "Z" if has_depth else SLICES
        axes = pages.axes if "T" in pages.axes else pages.axes.replace("Z", slices)
        per_unit = pages.file.pages.first.resolution[0]
        return Stack(pages, axes, interval, 1 / per_unit if per_unit else None, imagej.get("unit"))
    return Stack(pages, pages.axes)


def ome_times(pixels: Any) -> list[float]:
    """When the first plane of each time point was taken."""
    planes, times = pixels.get("Plane", []), dict[int, float]()
    for plane in planes if isinstance(planes, list) else ():
        if "DeltaT" in plane and (unit := SECONDS.get(plane.get("DeltaTUnit", "s"))):
            times[plane["TheT"]] = min(plane["DeltaT"] * unit, times.get(plane["TheT"], math.inf))
    return [times[frame] for frame in sorted(times)]


def open_zarr(path: Path) -> Stack:
    """A Zarr array, or the full resolution of an OME-Zarr image."""
    node: Any = zarr.open(path, mode="r")
    if isinstance(node, zarr.Group) and "bioformats2raw.layout" in ome_attributes(node):
        node = node["0"]
    if isinstance(node, zarr.Array):
        names = getattr(node.metadata, "dimension_names", None)
        names = names or node.attrs.get("_ARRAY_DIMENSIONS")
        axes = "".join(str(name)[0].upper() for name in names or ())  # type: ignore[union-attr]
        return Stack(node, axes if "X" in axes else default_axes(node.shape))
    if "multiscales" not in ome_attributes(node):
        raise Unusable("is a Zarr group that is no OME-Zarr image. Open one of its arrays.")
    pyramid = ome_attributes(node)["multiscales"][0]
    level = pyramid["datasets"][0]
    described = [
        axis if isinstance(axis, dict) else {"name": axis} for axis in pyramid.get("axes", "tczyx")
    ]
    letters = {"time": "T", "channel": "C"}
    axes = "".join(letters.get(axis.get("type", ""), axis["name"][0].upper()) for axis in described)
    scale = np.ones(len(axes))
    for owner in (level, pyramid):
        for transform in owner.get("coordinateTransformations", ()):
            scale *= transform.get("scale", 1)
    steps = dict(zip(axes, scale.tolist(), strict=True))
    units = {letter: axis.get("unit") for letter, axis in zip(axes, described, strict=True)}
    interval = in_seconds(steps.get("T"), units.get("T"))
    return Stack(node[level["path"]], axes, interval, steps.get("X"), units.get("X"))


def ome_attributes(group: Any) -> Any:
    """OME-Zarr 0.5 nests what earlier versions keep at the top."""
    return group.attrs.get("ome", group.attrs)
