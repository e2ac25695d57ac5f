"""Videos as lazy, frame-exact arrays, whatever they are stored in."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, get_args

import cv2
import numpy as np
from numpy.typing import DTypeLike, NDArray

from napari_ltms.errors import FileError, InputWarning, LtmsError
from napari_ltms.io.array_files import ARRAY_SUFFIXES
from napari_ltms.io.files import PathLike, existing, reading
from napari_ltms.io.lazy import Source
from napari_ltms.io.limits import Unusable, check_size, choose
from napari_ltms.io.sequences.arrangement import Choice
from napari_ltms.settings import Order
lazy from napari_ltms.io import microscopes, missing_pixels, stacks
lazy from napari_ltms.io.image_folder import open_folder
lazy from napari_ltms.io.images import open_image
lazy from napari_ltms.io.movie import Movie
lazy from napari_ltms.io.tiff_parts import note_of_other_parts

TIFF_SUFFIXES = (".tif", ".tiff")
STACK_SUFFIXES = (*TIFF_SUFFIXES, ".btf", ".tf2", ".tf8", ".lsm", ".stk")
IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".webp", ".pgm", ".ppm", *TIFF_SUFFIXES)

INTENSITY_PERCENTILES = (0.01, 99.99)
"""Shown as black and white: hot pixels fall outside, a few small bright cells inside."""
INTENSITY_FRAMES = 8
"""Frames sampled to find those percentiles."""
SURVEY_SIDE = 512
"""Pixels. Those frames are thinned to between this and twice this."""
PACKAGE = str(Path(__file__).parents[1])


class Video(Source):
    """(T, H, W) or (T, H, W, 3), read a frame at a time. Safe to share between threads."""

    times: NDArray[np.float64] | None = None
    """Seconds since the first frame, where the file says."""
    pixel_size: float | None = None
    """Width of a pixel in `unit`, where the file says."""
    unit: str | None = None
    """The unit of `pixel_size`."""
    channels = 1
    """How many channels the file holds. The video shows number `channel`."""
    channel = 0
    planes = 1
    """How many planes the file holds. The video shows number `plane`."""
    plane = 0
    series_count = 1
    """Separate recordings in the file, such as stage positions; the video is number `series`."""
    series = 0
    is_bare_stream = False
    """Whether it is a codec's stream with no container, and so with no timestamps."""
    order: Order | None = None
    """How the files of a folder were asked to be ordered."""
    notes: tuple[str, ...] = ()
    """What a user should know: frames that are missing, or a choice that was made for them."""

    def __init__(self, shape: tuple[int, ...], dtype: DTypeLike) -> None:
        super().__init__(shape, dtype)
        check_size(shape[1], shape[2], shape[0])
        if self.dtype.kind not in "buif":
            raise Unusable(f"its values are {self.dtype}, not intensities.")

    @property
    def frame_interval(self) -> float | None:
        """The usual seconds from one frame to the next, where the file says."""
        return None if self.times is None else float(np.median(np.diff(self.times)))

    def in_channel(self, channel: int) -> Video:
        """The same frames and plane in another of its `channels`."""
        if channel == self.channel:
            return self
        assert self.path
        choice = Choice(channel, self.plane, self.series, self.order)
        with reading(self.path, "a video"):
            video = _open(self.path, choice, (), len(self))
            if video.shape[:3] != self.shape[:3]:
                raise Unusable(f"its channel {channel} differs in size or in number of frames.")
        video.path = self.path
        return video

    def _survey_frames(self) -> list[NDArray[np.float32]]:
        step = max(1, max(self.shape[1:3]) // SURVEY_SIDE)
        frames = self.sound_frames(INTENSITY_FRAMES)
        return [frame[::step, ::step].astype(np.float32) for frame in frames]

    @cached_property
    def _usual_picture(self) -> NDArray[np.float32] | None:
        """What stands in for NaN. None if NaN is no gap in the picture, but its background."""
        frames = self._survey_frames()
        fields = [missing_pixels.is_field_of_view(missing_pixels.known_pixels(f)) for f in frames]
        return missing_pixels.usual_picture(frames) if 2 * sum(fields) >= len(fields) else None

    @cached_property
    def intensity_range(self) -> tuple[float, float]:
        """The values taken as black and white, the same for every frame."""
        if self.dtype == np.uint8:
            return 0.0, 255.0
        sample = np.array(self._survey_frames())
        sample = sample[np.isfinite(sample)]
        if sample.size == 0:
            return 0.0, 1.0
        low, high = np.percentile(sample, INTENSITY_PERCENTILES).tolist()
        return low, high if high > low else max(float(sample.max()), low + 1.0)

    def frames_8bit(
        self, start: int, stop: int, size: tuple[int, int] | None = None
    ) -> Iterator[NDArray[np.uint8]]:
        """Frames as 8-bit RGB (h, w, 3), reduced to `size` = (h, w) by area averaging."""
        height, width = size or self.shape[1:3]
        low, high = self.intensity_range
        for index in range(len(self))[start:stop]:
            image = self.read_frame(index)
            has_gaps = image.dtype.kind == "f" and not np.isfinite(image).all()
            if has_gaps and self._usual_picture is not None:
                image = missing_pixels.filled(image.astype(np.float32), self._usual_picture)
            if image.dtype != np.uint8:
                image = np.nan_to_num((image.astype(np.float32) - low) * (255 / (high - low)))
                image = image.clip(0, 255)
            image = cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA)
            image = cv2.convertScaleAbs(image)
            yield np.asarray(cv2.cvtColor(image, cv2.COLOR_GRAY2RGB) if image.ndim == 2 else image)


def unfinished_note(whole: int, frames: int | None = None, seconds: float | None = None) -> str:
    """`frames` or `seconds` is how long the file says that it is."""
    if frames and frames > whole:
        held = f"{whole} of its {frames} frames are whole, with {frames - whole} missing"
    else:
        stated = f" of its {seconds:g} s" if seconds else ""
        held = f"{whole} frames are whole, and the rest{stated} is missing"
    return f"is unfinished or truncated: {held}."


def is_zarr(path: Path) -> bool:
    return any((path / name).is_file() for name in ("zarr.json", ".zarray", ".zgroup"))


def open_video(
    path: PathLike,
    *,
    channel: int | None = None,
    plane: int | None = None,
    series: int | None = None,
    order: Order | None = None,
    names: Sequence[str] = (),
    length: int | None = None,
) -> Video:
    """Open a video file, a folder of frames, or a time-lapse from a microscope.

    Frame n is always the nth frame of a straight decode. Of several series, channels or planes,
    the first series and channel and the middle plane are taken unless others are named. `order`
    settles the order of a folder's files. Each of the video's `notes` is also an `InputWarning`.

    A project gets its own frames back with their `names`, which are the files of a folder in
    order and without extension, and with their number, `length`.
    """
    if order not in (None, *(orders := get_args(Order))):
        raise LtmsError(f"The order '{order}' is none of {', '.join(orders)}.")
    found = existing(path)
    with reading(found, "a video"):
        video = _open(found, Choice(channel, plane, series, order), names, length)
        if not names:
            choose("series", series, video.series_count)
    if len(video) < 2:
        cause = "has only one frame, and motion needs two."
        raise FileError(found, " ".join([*video.notes, f"It {cause}"]) if video.notes else cause)
    video.path, video.order = found, order
    if video.series_count > 1 and series is None:
        video.notes += (
            f"holds {video.series_count} series, such as stage positions. This is series "
            f"{video.series}, counted from 0; choose another with --series.",
        )
    for note in video.notes:
        warn_of(found, note)
    return video


def warn_of(path: Path, note: str) -> None:
    warnings.warn(f"{path}: {note}", InputWarning, skip_file_prefixes=(PACKAGE,))


def _open(path: Path, choice: Choice, names: Sequence[str], length: int | None) -> Video:
    suffix = path.suffix.lower()
    if is_zarr(path):
        stack = stacks.open_zarr(path)
    elif path.is_dir():
        return open_folder(path, choice, names)
    elif suffix in STACK_SUFFIXES:
        stack = stacks.open_tiff_recording(path, choice.series)
        stack = replace(stack, notes=stack.notes + note_of_other_parts(path, stack))
        if stack.axes == "SYX" and stack.array.file.is_shaped:
            # tifffile stores any array of three or four frames as one colour image.
            note = "is stored as one colour image, whose colours are taken as the frames."
            stack = replace(stack, axes="TYX", notes=(note,))
    elif suffix in ARRAY_SUFFIXES:
        stack = stacks.open_array_file(path, choice.series)
    elif suffix in microscopes.BIOIO_FORMATS:
        stack = microscopes.open_microscope_file(path, choice.series)
    elif suffix in microscopes.OTHER_FORMATS:
        raise Unusable(microscopes.not_read(suffix))
    elif suffix in IMAGE_SUFFIXES and not _is_animated(path):
        raise Unusable("is a single image. Open the folder that holds all the frames.")
    else:
        choose("channel", choice.channel, 1)
        choose("plane", choice.plane, 1)
        return Movie(path, length)
    return stacks.StackVideo(stack, choice.channel, choice.plane)


def _is_animated(path: Path) -> bool:
    with open_image(path) as image:
        return image.format in ("PNG", "WEBP") and getattr(image, "is_animated", False)


def as_video(
    array: Any, *, axes: str | None = None, channel: int | None = None, plane: int | None = None
) -> Video:
    """Use a numpy, dask or zarr array as a video, without reading it.

    `axes` names its axes from T, C (channel), Z (plane), Y, X and S (RGB). By default they are
    TYX, TZYX or TCZYX, and a last axis of 3 or 4 after those is RGB.
    """
    if isinstance(array, Video):
        return array
    try:
        stack = stacks.Stack(array, axes or stacks.default_axes(array.shape))
        video = stacks.StackVideo(stack, channel, plane)
        if len(video) < 2:
            raise Unusable("has only one frame, and motion needs two.")
    except Unusable as error:
        raise LtmsError(f"The array of shape {tuple(array.shape)}: {error}") from None
    return video
