"""A folder of TIFF stacks that are the parts of one recording."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from napari_ltms.errors import FileError
from napari_ltms.io.files import files_with_suffix, fingerprint_files, reading
from napari_ltms.io.limits import Unusable, choose
from napari_ltms.io.sequences.arrangement import Choice
from napari_ltms.io.sequences.axes import group
from napari_ltms.io.stacks import Stack, StackVideo, open_tiff_recording
from napari_ltms.io.video import TIFF_SUFFIXES, Video

NEXT_PART = re.compile(r"(.*(?:_MMStack|_NDTiffStack).*)_([0-9]+)|(.+)(?:@|_X)([0-9]+)")
"""How Micro-Manager, pco and Andor name the file in which they go on when one is full."""


def recordings(files: Sequence[Path]) -> list[list[Path]]:
    """The files of each recording, in order."""
    names = [re.sub(r"\.ome$", "", file.stem, flags=re.IGNORECASE) for file in files]
    known, places = set(names), {}
    for file, name in zip(files, names, strict=True):
        match = NEXT_PART.fullmatch(name)
        first, number = filter(None, match.groups()) if match else (name, "0")
        places[file] = (first, int(number)) if first in known else (name, 0)
    groups = group(files, (places[file][0] for file in files))
    return [sorted(parts, key=places.__getitem__) for parts in groups.values()]


def note_of_other_parts(path: Path, stack: Stack) -> tuple[str, ...]:
    if not stack.spans_files:
        for parts in recordings(files_with_suffix(path.parent, TIFF_SUFFIXES)):
            if path in parts and len(parts) > 1:
                return (f"is one of {len(parts)} parts of a recording. Open the folder for all.",)
    return ()


def open_parts(files: list[Path], choice: Choice) -> Video | None:
    """None if the files are frames, and no stacks in time."""
    found = recordings(files)
    try:
        with reading(found[0][0], "a video"):
            first = open_tiff_recording(found[0][0])
    except FileError:
        if len(files) == 1:
            raise
        return None
    numbered = [file for file in files if re.search("[0-9]", file.stem)]
    if len(found) == len(files) and len(numbered) > 1 and files[0] not in numbered:
        # Such as a stack that was made of the frames beside it.
        return open_parts(numbered, choice)
    is_named = len(found) < len(files) or "_MMStack" in files[0].name
    has_pages = {"Q", "I"} & set(first.axes) and choice.plane is None
    if not (first.has_time or len(files) == 1 or (has_pages and (is_named or choice.order))):
        return None
    if len(files) == 1 or first.spans_files:
        with reading(found[0][0], "a video"):
            stack = open_tiff_recording(found[0][0], choice.series)
            return StackVideo(stack, choice.channel, choice.plane)
    if choice.order == "modified":
        found = [sorted(files, key=lambda file: file.stat().st_mtime_ns)]
    elif choice.order:
        found = [files]
    elif len(found) > 1 and not is_named:
        raise Unusable(
            f"holds {len(files)} files, and {files[0].name} is a time-lapse of its own. Open one, "
            "or choose --order name if they are the parts of one recording."
        )
    series = choose("series", choice.series, len(found))
    video = JoinedStacks(found[series], choice)
    video.series, video.series_count = series, len(found)
    return video


class JoinedStacks(Video):
    def __init__(self, files: list[Path], choice: Choice) -> None:
        self._files, self._parts = files, list[Video]()
        intervals = set()
        for file in files:
            try:
                with reading(file, "a video"):
                    stack = open_tiff_recording(file).with_time()
                    part = StackVideo(stack, choice.channel, choice.plane)
            except FileError as error:
                if file != files[-1] or not self._parts:
                    raise
                self.notes += (f"its last part is left out: {file.name} {error.cause}",)
                break
            part.path = file
            self._parts.append(part)
            intervals.add(stack.interval)
            self.notes += tuple(f"{file.name} {note}" for note in part.notes)
            first = self._parts[0]
            if (part.shape[1:], part.dtype) != (first.shape[1:], first.dtype):
                raise FileError(file, f"differs from {files[0].name} in size or bit depth.")
        self._starts = [0, *accumulate(map(len, self._parts))]
        super().__init__((self._starts[-1], *first.shape[1:]), first.dtype)
        self.channel, self.channels = first.channel, first.channels
        self.plane, self.planes = first.plane, first.planes
        self.pixel_size, self.unit = first.pixel_size, first.unit
        if len(self._parts) == 1:
            self.times = first.times
        elif len(intervals) == 1 and (interval := intervals.pop()):
            self.times = np.arange(len(self), dtype=np.float64) * interval

    def read_frame(self, index: int) -> NDArray[Any]:
        part = bisect_right(self._starts, index) - 1
        return self._parts[part].read_frame(index - self._starts[part])

    def fingerprint(self) -> str:
        return fingerprint_files(self._files)
