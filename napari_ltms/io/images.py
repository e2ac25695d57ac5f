"""A folder of images as a video."""

import re
import warnings
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import imagecodecs
import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageFile, ImageOps

from napari_ltms.errors import FileError
from napari_ltms.io import likeness, microscopes
from napari_ltms.io.array_files import MappedArray
from napari_ltms.io.files import (
    files_named,
    files_with_suffix,
    fingerprint_files,
    numbers_in,
    reading,
    visible_entries,
)
from napari_ltms.io.limits import Unusable, check_one_size, check_size, choose
from napari_ltms.io.sequences.arrangement import Arrangement, Choice, arrange
from napari_ltms.io.stacks import SLICES, Stack, StackVideo, default_axes, open_tiff
from napari_ltms.io.tiff_parts import open_parts
from napari_ltms.io.video import IMAGE_SUFFIXES, TIFF_SUFFIXES, Video, unfinished_note

PILLOW_FORMATS = ("PNG", "JPEG", "BMP", "WEBP", "PPM")
"""Whatever a file is called, only these decoders may see it."""
READ_OTHERWISE = (
    "its files would now be read as other frames, or in another order, than when the project was "
    "made. The project keeps its own, so its masks still fit; for right motion, make a new one."
)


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


def runs_on(files: Sequence[Path], period: int) -> bool:
    def read(index: int) -> NDArray[Any]:
        with reading(files[index], "an image"):
            return decode(files[index])

    tests = likeness.take_turns, likeness.jump_between_rounds
    return not any(test(read, len(files), period) for test in tests)


def open_folder(folder: Path, choice: Choice, names: Sequence[str]) -> Video:
    arrays = [file for file in files_with_suffix(folder, [".npy"]) if numbers_in(file.stem)]
    files = files_with_suffix(folder, IMAGE_SUFFIXES) or arrays
    if own := files_named(files, names):
        found = as_recorded(files, own, choice)
        with suppress(Unusable, FileError):
            return ImageFolder(found, choice, keep_all=True)
        # The names gave the project its channel or plane, and other files have come since.
        return ImageFolder(found, Choice(), keep_all=True)
    if tiffs := [file for file in files if is_tiff(file)]:
        # Beside frames, there may be a stack that was made of them; beside stacks, a preview.
        numbered = [file for file in files if numbers_in(file.stem)]
        are_frames = len(numbered) > 1 and not all(map(is_tiff, numbered))
        if not are_frames and (video := open_parts(tiffs, choice)):
            return video
    found = arrange(files, choice, times_taken, runs_on)
    if len(found.files) < 2:
        raise Unusable(why_no_frames(folder, found))
    return ImageFolder(found, choice)


def as_recorded(files: list[Path], own: list[Path], choice: Choice) -> Arrangement:
    """A project's own files in its own order, however the folder would be read now."""
    with suppress(Unusable, FileError):
        found = arrange(files, choice, times_taken, runs_on)
        if found.files == own:
            return found
        if set(own) <= set(found.files):
            found.notes, found.times = [], None
            start = found.files.index(own[0])
            if found.files[start : start + len(own)] != own:
                found.notes.append(READ_OTHERWISE)
            return replace(found, files=own)
        return Arrangement(own, notes=[READ_OTHERWISE] if found.picks else [])
    return Arrangement(own)


def why_no_frames(folder: Path, found: Arrangement) -> str:
    if found.picks:
        held = " and ".join(f"{count} values of {axis}" for axis, (_, count) in found.picks.items())
        return f"is no time series: its names give {held}, and one time."
    kinds = Counter(entry.suffix.lower() for entry in visible_entries(folder))
    for suffix, _ in kinds.most_common():
        if suffix in microscopes.OTHER_FORMATS:
            return microscopes.not_read(suffix)
    return (
        "holds no sequence of images, such as 1.png, 2.png and so on. "
        "For the videos in a folder, name them: folder/*.mp4"
    )


class ImageFolder(Video):
    def __init__(self, found: Arrangement, choice: Choice, keep_all: bool = False) -> None:
        """Unless it is to `keep_all`, it leaves out last files that were not written whole."""
        self._files, self.notes = list(found.files), tuple(found.notes)
        # What the names have settled is not asked of each file again.
        self._channel = None if "channel" in found.picks else choice.channel
        self._plane = None if "plane" in found.picks else choice.plane
        if not keep_all:
            self._drop_unfinished()
        model, colour = self._survey()
        with reading(model, "an image"):
            image = decode(model, self._channel, self._plane)
            stack = open_time_point(model, self._plane)
        colour |= image.ndim == 3
        super().__init__((len(self._files), *image.shape[:2], *(3,) * colour), image.dtype)
        self.frame_names = [file.stem for file in self._files]
        self.times = None if found.times is None else found.times[: len(self)]
        if stack:
            frame = StackVideo(stack, self._channel, self._plane)
            self.channels, self.channel = frame.channels, frame.channel
            self.planes, self.plane = frame.planes, frame.plane
            self.pixel_size, self.unit = frame.pixel_size, frame.unit
            self.notes += frame.notes
            if self.times is None and frame.times is not None and stack.interval:
                self.times = np.arange(len(self), dtype=np.float64) * stack.interval
        else:
            choose("channel", self._channel, 1)
            choose("plane", self._plane, 1)
        self.series, self.series_count = found.picks.get("series", (0, 1))
        self.channel, self.channels = found.picks.get("channel", (self.channel, self.channels))
        self.plane, self.planes = found.picks.get("plane", (self.plane, self.planes))

    def _error_in(self, file: Path) -> FileError | None:
        try:
            with reading(file, "an image"):
                decode(file, self._channel, self._plane)
        except FileError as error:
            return error
        return None

    def _drop_unfinished(self) -> None:
        sound = (n for n in reversed(range(len(self._files))) if not self._error_in(self._files[n]))
        whole = next(sound, -1) + 1
        if 0 < whole < len(self._files):
            note = unfinished_note(whole, len(self._files))
            self.notes += (f"{note} {self._files[whole].name} cannot be read.",)
            del self._files[whole:]

    def _survey(self) -> tuple[Path, bool]:
        """Refuse mixed sizes now, not an hour into a run. Gives a sound file, and whether any
        frame has colour."""
        sizes = set()
        colour = False
        model, damaged = None, {}
        for index, file in enumerate(self._files):
            try:
                with reading(file, "an image"):
                    if stack := open_time_point(file, self._plane):
                        sizes.add(StackVideo(stack, self._channel, self._plane).shape[2:0:-1])
                    else:
                        with open_image(file) as image:
                            sizes.add(image.size)
                            colour |= not is_grey(image)
                if model is None and (error := self._error_in(file)):
                    raise error
                model = model or file
            except FileError as error:
                damaged[index] = error
            with reading(file, "an image"):
                check_one_size(sizes)
        if model is None or 2 * len(damaged) >= len(self._files):
            raise damaged[min(damaged)]
        if damaged:
            more = f" and {len(damaged) - 1} more" * (len(damaged) > 1)
            first = min(damaged)
            self.notes += (f"frame {first} ({self._files[first].name}){more} cannot be read.",)
        return model, colour

    def read_frame(self, index: int) -> NDArray[Any]:
        file = self._files[index]
        try:
            with reading(file, "an image"):
                image = decode(file, self._channel, self._plane)
        except FileError as error:
            raise FileError(file, f"{error.cause} It is frame {index}.") from error
        if image.ndim == 2 and self.ndim == 4:
            image = np.repeat(image[..., None], 3, axis=2)
        if image.shape != self.shape[1:] or image.dtype != self.dtype:
            raise FileError(file, f"is frame {index}, and differs from the first in size or depth.")
        return np.ascontiguousarray(image)

    def fingerprint(self) -> str:
        return fingerprint_files(self._files)


def is_tiff(file: Path) -> bool:
    return file.suffix.lower() in TIFF_SUFFIXES


def is_grey(image: Image.Image) -> bool:
    return image.mode != "P" and Image.getmodebase(image.mode) == "L"
