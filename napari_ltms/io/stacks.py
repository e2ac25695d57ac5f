"""Time-lapses with named axes: TIFF, Zarr, NumPy files, and arrays in memory."""

import math
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
lazy import zarr

from napari_ltms.io.array_files import Archive, ArchivedArray, MappedArray
from napari_ltms.io.files import reading
from napari_ltms.io.likeness import take_turns
from napari_ltms.io.limits import Unusable, choose
from napari_ltms.io.sequences.axes import MOST_CHANNELS
from napari_ltms.io.tiff_calibration import calibration_of
from napari_ltms.io.tiff_pages import TRUNCATED, UNKNOWN_PAGES, TiffPages
from napari_ltms.io.units import LENGTH_SYMBOLS, in_seconds
from napari_ltms.io.video import Video, unfinished_note

SLICES = "J"
"""The axis of a plain ImageJ stack: time, unless the file is one time point among others."""
SQUARE = 0.01
"""A pixel whose sides differ by no more than this share has one size."""
USUAL_CHANNELS = range(2, MOST_CHANNELS + 1)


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
    pixel_height: float | None = None
    series: int = 0
    series_count: int = 1
    spans_files: bool = False
    notes: tuple[str, ...] = ()

    @property
    def has_time(self) -> bool:
        return "T" in self.axes and self.array.shape[self.axes.index("T")] > 1

    def with_time(self) -> Stack:
        """One time point gains a time axis of length one."""
        if set(self.axes) - set("CZYXS"):
            return self
        return replace(self, array=OneFrame(self.array), axes="T" + self.axes)


class OneFrame:
    def __init__(self, array: Any) -> None:
        self._array = array
        self.shape, self.dtype = (1, *array.shape), array.dtype

    def __getitem__(self, key: tuple[int | slice, ...]) -> NDArray[Any]:
        return self._array[key[1:]]


def default_axes(shape: tuple[int, ...]) -> str:
    colour = "S" if len(shape) >= 3 and shape[-1] in (1, 3, 4) else ""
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
        self.series, self.series_count, self.notes = stack.series, stack.series_count, stack.notes
        width, height = stack.pixel_size or 0, stack.pixel_height
        if is_measure(width) and stack.unit not in (None, "", "pixel", "pixels"):
            unit = LENGTH_SYMBOLS.get(str(stack.unit), str(stack.unit))
            if height and not math.isclose(width, height, rel_tol=SQUARE):
                sides = f"{width:g} by {height:g} {unit}"
                self.notes += (f"its pixels are not square ({sides}), so lengths stay in pixels.",)
            else:
                self.pixel_size, self.unit = width, unit

    def in_channel(self, channel: int) -> Video:
        video = StackVideo(Stack(self._array, self._axes), channel, self.plane)
        if self.path:
            video.path = self.path
        return video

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


def open_tiff(path: Path) -> Stack:
    """A TIFF file that must be whole."""
    pages = TiffPages(path)
    if pages.is_cut:
        raise Unusable(TRUNCATED)
    return tiff_stack(pages)


def open_tiff_recording(path: Path, series: int | None = None) -> Stack:
    """The whole frames of a TIFF file, with a note if others are missing."""
    pages = TiffPages(path, series)
    stack = tiff_stack(pages)
    if not pages.is_cut:
        return stack
    lengths = zip(stack.axes, pages.shape, strict=True)
    whole = next((n for axis, n in lengths if axis == "T" or ("T" not in stack.axes and n > 1)), 1)
    if whole == pages.stated_frames:
        return stack
    if "T" not in stack.axes and (pages.shape[0] < 2 or stack.axes[0] in "YS"):
        raise Unusable("is truncated: it has no two whole frames.")
    note = unfinished_note(whole, pages.stated_frames)
    if pages.first_frame:
        note += f" The first {pages.first_frame} are among those missing."
    if pages.axes_are_lost:
        if any(take_turns(lambda page: pages[page,], whole, n) for n in USUAL_CHANNELS):
            raise Unusable(UNKNOWN_PAGES)
        note += " It does not describe its pages, so each is taken as a frame."
    return replace(stack, notes=(note,))


def tiff_stack(pages: TiffPages) -> Stack:
    axes, stated = pages.axes, calibration_of(pages)
    imagej = pages.file.imagej_metadata
    if imagej and not pages.file.is_ome and "T" not in axes:
        # ImageJ calls the images of any plain stack slices, whatever they are.
        has_depth = "spacing" in imagej or imagej.get("hyperstack") or "C" in axes
        axes = axes.replace("Z", "T" if stated.interval else "Z" if has_depth else SLICES)
    length = pages.shape[axes.index("T")] if "T" in axes else 0
    return Stack(
        pages,
        axes,
        stated.interval,
        stated.pixel_size,
        stated.unit,
        stated.times[pages.first_frame : pages.first_frame + length],
        stated.pixel_height,
        pages.series,
        pages.series_count,
        bool(pages.described and pages.described.is_multifile) or pages.refers_to_others,
    )


def open_array_file(path: Path, series: int | None = None) -> Stack:
    """A `.npy` file, or one of the arrays of a `.npz` file that can be videos."""
    arrays: list[Any]
    if path.suffix.lower() == ".npy":
        arrays = [MappedArray(path)]
    else:
        archive = Archive(path)
        arrays = [ArchivedArray(archive, name) for name in archive.names]
    arrays = [array for array in arrays if len(array.shape) >= 3 and array.shape[-1] != 2]
    if not arrays:
        raise Unusable(
            "holds neither frames, of shape (T, H, W) or (T, H, W, 3), nor flow, which is signed "
            "numbers of shape (N, H, W, 2) or (N, 2, H, W)."
        )
    array = arrays[series := choose("series", series, len(arrays))]
    whole, stated = array.shape[0], getattr(array, "stated_shape", array.shape)[0]
    notes = (unfinished_note(whole, stated),) if whole < stated else ()
    axes = default_axes(array.shape)
    return Stack(array, axes, series=series, series_count=len(arrays), notes=notes)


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
