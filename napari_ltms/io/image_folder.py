"""A folder of images as a video."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from napari_ltms.errors import FileError
from napari_ltms.io import likeness, microscopes
from napari_ltms.io.files import (
    files_named,
    files_with_suffix,
    fingerprint_files,
    numbers_in,
    reading,
    visible_entries,
)
from napari_ltms.io.images import decode, is_grey, is_tiff, open_image, open_time_point, times_taken
from napari_ltms.io.limits import Unusable, check_one_size, choose
from napari_ltms.io.sequences.arrangement import Arrangement, Choice, arrange
from napari_ltms.io.stacks import StackVideo
from napari_ltms.io.tiff_parts import open_parts
from napari_ltms.io.video import IMAGE_SUFFIXES, Video, unfinished_note

READ_OTHERWISE = (
    "its files would now be read as other frames, or in another order, than when the project was "
    "made. The project keeps its own, so its masks still fit; for right motion, make a new one."
)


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
