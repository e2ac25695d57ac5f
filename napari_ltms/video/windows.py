"""Cutting a range of frames into overlapping windows, none of which spans a scene cut."""

from collections.abc import Iterator
from dataclasses import dataclass

import torch

from napari_ltms.devices import batch_memory
from napari_ltms.video.clip import Clip
from napari_ltms.video.cuts import CUT_CONTEXT, find_cuts

WINDOW_PIXELS = 40 * 252 * 448
"""Pixels of the working grid in a window's core, which bounds memory at any resolution."""

SHORTEST_CORE, LONGEST_CORE = 12, 40
MARGIN = 4
"""Frames on each side that a window looks at but leaves to its neighbours."""

GPU_GROWTH = 6
"""Times the usual core, on a GPU. The host, which holds a window's frames and flow, bounds it."""

PIXEL_BYTES = 100
"""Roughly the device's peak memory for a pixel of the working grid in a window."""


@dataclass(frozen=True)
class Window:
    frames: range
    core: range
    opens_shot: bool
    closes_shot: bool
    """Whether the last of the frames is the last before a cut, or of the video."""

    @property
    def inner(self) -> slice:
        """The core's place among the frames."""
        return slice(self.core.start - self.frames.start, self.core.stop - self.frames.start)


def cuts_in(clip: Clip, frames: range) -> list[int]:
    """The frames among these at which a new shot begins."""
    start = max(frames.start - CUT_CONTEXT - 1, 0)
    images = clip.images(start, min(frames.stop + CUT_CONTEXT, clip.shape[0]))
    found = [] if images is None else find_cuts(images)
    return [start + index for index in found if start + index in frames]


def usual_core(clip: Clip) -> int:
    return min(max(WINDOW_PIXELS // (clip.grid[0] * clip.grid[1]), SHORTEST_CORE), LONGEST_CORE)


class WindowSize:
    """The length of the next core. On a GPU it grows, so that a window fills a batch."""

    def __init__(self, clip: Clip, device: torch.device) -> None:
        self.core = self._usual = usual_core(clip)
        fitting = batch_memory(device) // (PIXEL_BYTES * clip.grid[0] * clip.grid[1])
        self._longest = min(max(fitting, self._usual), GPU_GROWTH * self._usual)

    def follow(self, camera_is_still: bool) -> None:
        """A still camera's windows stay short, since each tests whether it has begun to move."""
        self.core = min(self._usual if camera_is_still else 2 * self.core, self._longest)

    def shrink(self) -> bool:
        """Halve it for good, as when memory has run out. False if it is too short for that."""
        if self.core <= MARGIN:
            return False
        self.core = self._longest = self.core // 2
        return True


def windows(clip: Clip, frames: range, usual: int) -> Iterator[Window]:
    """Windows whose cores tile `frames`, most of them `usual` frames long."""
    length = clip.shape[0]
    start = frames.start
    while start < frames.stop:
        stop = start + usual
        # A stub of a few frames would be segmented poorly, so the last window takes it along.
        if frames.stop - stop < usual // 3:
            stop = frames.stop
        around = range(max(start - MARGIN, 0), min(stop + MARGIN, length))
        borders = [0, *cuts_in(clip, range(around.start, around.stop + 1)), length]
        first = max(border for border in borders if border <= start)
        last = min(border for border in borders if border > start)
        core = range(start, min(stop, last))
        seen = range(max(around.start, first), min(around.stop, last))
        yield Window(seen, core, opens_shot=start == first, closes_shot=seen.stop == last)
        start = core.stop
