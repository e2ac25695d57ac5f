"""Single image files: their pixels, and when they were taken."""

import re
import warnings
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import imagecodecs
import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageFile, ImageOps

from napari_ltms.io.array_files import MappedArray
from napari_ltms.io.limits import Unusable, check_size
from napari_ltms.io.stacks import SLICES, Stack, StackVideo, default_axes, open_tiff
from napari_ltms.io.video import TIFF_SUFFIXES, Video

PILLOW_FORMATS = ("PNG", "JPEG", "BMP", "WEBP", "PPM")
"""Whatever a file is called, only these decoders may see it."""


def open_image(path: Path) -> ImageFile.ImageFile:
    """An image whose header has been read and is within the limits."""
    with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
        image = Image.open(path, formats=PILLOW_FORMATS)
    try:
        check_size(image.height, image.width)
    except Unusable:
        image.close()
        raise
    return image


def open_tiff_frame(path: Path, channel: int | None = None, plane: int | None = None) -> Video:
    """A TIFF file that holds one time point, as a video of one frame."""
    return StackVideo(time_point(open_tiff(path), plane), channel, plane)


def time_point(stack: Stack, plane: int | None) -> Stack:
    if stack.has_time:
        raise Unusable("is a time-lapse of its own. Open it, not its folder.")
    lengths = dict(zip(stack.axes, stack.array.shape, strict=True))
    if plane is None and max(lengths.get("Q", 1), lengths.get("I", 1)) > 1:
        raise Unusable(
            "has pages that may be times or planes. Open it alone, choose a plane, or choose "
            "--order name if the files are the parts of one recording."
        )
    return replace(stack, axes=re.sub(f"[QI{SLICES}]", "Z", stack.axes)).with_time()


def open_time_point(file: Path, plane: int | None) -> Stack | None:
    """None for the ordinary pictures that Pillow reads."""
    if file.suffix.lower() == ".npy":
        array = MappedArray(file)
        return time_point(Stack(array, default_axes(array.shape)), plane)
    return time_point(open_tiff(file), plane) if is_tiff(file) else None


def decode_picture(file: Path) -> NDArray[Any]:
    with open_image(file) as image:
        if image.format == "PNG" and image.tile[0].args in ("RGB;16B", "RGBA;16B"):
            # Pillow would keep only the high bytes.
            return imagecodecs.png_decode(file.read_bytes())[..., :3]
        ImageOps.exif_transpose(image, in_place=True)
        if image.mode in ("L", "RGB", "I", "I;16", "F"):
            return np.array(image)
        if is_grey(image):
            return np.array(image.convert("L"))
        return np.array(image.convert("RGBA"))[..., :3]


def decode(file: Path, channel: int | None = None, plane: int | None = None) -> NDArray[Any]:
    stack = open_time_point(file, plane)
    return StackVideo(stack, channel, plane)[0] if stack else decode_picture(file)


def times_taken(files: Sequence[Path]) -> tuple[list[float], float] | None:
    """Seconds by the camera's clock, and that clock's tick, if all the photographs have them."""
    seconds, tick = [], 1.0
    for file in files:
        try:
            with open_image(file) as image:
                exif = image.getexif() if "exif" in image.info else Image.Exif()
                tags = exif.get_ifd(ExifTags.IFD.Exif)
            moment = datetime.strptime(tags[ExifTags.Base.DateTimeOriginal], "%Y:%m:%d %H:%M:%S")
        except OSError, KeyError, ValueError, TypeError, Unusable:
            return None
        zone = re.fullmatch(r"[+-][01]\d:[0-5]\d", str(tags.get(ExifTags.Base.OffsetTimeOriginal)))
        offset = datetime.strptime(zone[0], "%z").tzinfo if zone else UTC
        digits = re.sub("[^0-9]", "", str(tags.get(ExifTags.Base.SubsecTimeOriginal, "")))
        seconds.append(moment.replace(tzinfo=offset).timestamp() + float(f"0.{digits}"))
        # Some cameras write 00 for every photograph.
        tick = min(tick, 10.0 ** -len(digits)) if digits.strip("0") else tick
    return [round(second - seconds[0], 6) for second in seconds], tick


def is_tiff(file: Path) -> bool:
    return file.suffix.lower() in TIFF_SUFFIXES


def is_grey(image: Image.Image) -> bool:
    return image.mode != "P" and Image.getmodebase(image.mode) == "L"
