"""Videos as lazy, frame-exact arrays, whatever they are stored in."""

from collections.abc import Collection, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import DTypeLike, NDArray

from napari_ltms.errors import FileError, LtmsError
from napari_ltms.io.files import PathLike, existing, reading, spread
from napari_ltms.io.lazy import Source
from napari_ltms.io.limits import Unusable, check_size
lazy from napari_ltms.io import stacks
lazy from napari_ltms.io.images import ImageFolder, open_image
lazy from napari_ltms.io.movie import Movie

TIFF_SUFFIXES = (".tif", ".tiff")
IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".webp", ".pgm", ".ppm", *TIFF_SUFFIXES)

INTENSITY_PERCENTILES = (0.01, 99.99)
"""Shown as black and white: hot pixels fall outside, a few small bright cells inside."""
INTENSITY_FRAMES = 8
"""Frames sampled to find those percentiles."""


class Video(Source):
    """(T, H, W) or (T, H, W, 3), read a frame at a time. Safe to share between threads."""

    times: NDArray[np.float64] | None = None
    """Seconds since the first frame, where the file says."""
    pixel_size: float | None = None
    """Width of a pixel in `unit`, where the file says."""
    unit: str | None = None
    channels = 1
    """How many the file holds; the video shows number `channel`. Likewise for planes."""
    channel = 0
    planes = 1
    plane = 0

    def __init__(self, shape: tuple[int, ...], dtype: DTypeLike) -> None:
        super().__init__(shape, dtype)
        check_size(shape[1], shape[2], shape[0])
        if self.dtype.kind not in "buif":
            raise Unusable(f"its values are {self.dtype}, not intensities.")

    @cached_property
    def intensity_range(self) -> tuple[float, float]:
        """The values taken as black and white, the same for every frame."""
        if self.dtype == np.uint8:
            return 0.0, 255.0
        step = max(1, max(self.shape[1:3]) // 512)
        frames = spread(len(self), INTENSITY_FRAMES)
        sample = np.array([self[index, ::step, ::step].astype(np.float32) for index in frames])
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
            if image.dtype != np.uint8:
                image = np.nan_to_num((image.astype(np.float32) - low) * (255 / (high - low)))
                image = image.clip(0, 255)
            image = cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA)
            image = cv2.convertScaleAbs(image)
            yield np.asarray(cv2.cvtColor(image, cv2.COLOR_GRAY2RGB) if image.ndim == 2 else image)


def is_zarr(path: Path) -> bool:
    return any((path / name).is_file() for name in ("zarr.json", ".zarray", ".zgroup"))


def open_video(
    path: PathLike,
    *,
    channel: int | None = None,
    plane: int | None = None,
    names: Collection[str] = (),
) -> Video:
    """Open a video file, a folder of frames, or a TIFF or Zarr time-lapse.

    Frame n is always the nth frame of a straight decode. Of a stack with several channels or
    planes, the first channel and the middle plane are taken unless others are named. Of a
    folder, the files with these `names` (without extension) are taken if they are all there.
    """
    found = existing(path)
    with reading(found, "a video"):
        video: Video
        if is_zarr(found):
            video = stacks.StackVideo(stacks.open_zarr(found), channel, plane)
        elif found.is_dir():
            video = ImageFolder(found, channel, plane, names)
        elif found.suffix.lower() in TIFF_SUFFIXES:
            video = stacks.StackVideo(stacks.open_tiff(found), channel, plane)
        elif found.suffix.lower() in IMAGE_SUFFIXES and not _is_animated(found):
            raise Unusable("is a single image. Open the folder that holds all the frames.")
        else:
            stacks.choose("channel", channel, 1)
            stacks.choose("plane", plane, 1)
            video = Movie(found)
    if len(video) < 2:
        raise FileError(found, "has only one frame, and motion needs two.")
    video.path = found
    return video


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
