"""An object's track: a table with a row for each frame that it is in."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import binary_dilation, binary_propagation, grey_closing

from napari_ltms.arrays import Mask
from napari_ltms.motion.frame_fit import Doubles
from napari_ltms.motion.kinematics import Clock
from napari_ltms.motion.velocity import step_velocities

USUAL_PERCENTILE = 75
"""Of an object's areas. It is more often partly hidden than joined to something else."""
AREA_CHANGE = 0.25
"""A mask that lacks this share of the usual area is partly hidden."""
ONSET = 0.5
"""Share of that loss from which, in the frames before and after, it counts as hidden too."""
PASSING_FRAMES = 31
"""What looks smaller for longer than this may just be further away."""
STRAY_REACH = 1.5
"""A box this many times the usual size holds a stray speck."""
LEAST_JITTER_PX = 0.2
"""A mask moves by whole pixels, however sharp the video is."""
SWAY = 0.004
"""Share of its length by which a body that bends moves its centroid, while going nowhere."""
HIDDEN_JITTER = 0.15
"""Share of the hidden length by which the place of a partly hidden object is in doubt."""
GAP_DOUBT = 1e6
"""How much less is known of a step across a gap than of one that was seen."""
BRIEF_STEPS = 8
"""So few steps from one whole mask to the next are nearly a straight line."""


@dataclass(frozen=True)
class Outlines:
    """What the masks alone say of an object. Rows are frames, and lengths are pixels."""

    frames: NDArray[np.integer]
    centres: Doubles
    """(N, 2): the centroid's x and y."""
    boxes: NDArray[np.integer]
    """(N, 4): left, top, width and height."""
    areas: Doubles

    @cached_property
    def length(self) -> float:
        """The usual diagonal of its box."""
        return _usual(np.hypot(*self.boxes[:, 2:].T))

    @property
    def gap_before(self) -> NDArray[np.integer]:
        """The frames that it was missing from, just before each."""
        return np.diff(self.frames, prepend=self.frames[0] - 1) - 1

    @cached_property
    def hidden(self) -> Doubles:
        """The share that goes out of sight and soon comes back, as behind a pole."""
        whole = grey_closing(self.areas, PASSING_FRAMES, mode="nearest").clip(
            max=_usual(self.areas)
        )
        return self._lacks_part(whole) * (1 - self.areas / whole).clip(0)

    def cut_sides(self, size: tuple[int, int]) -> Mask:
        """(N, 2, 2): whether the border cuts its left and top, and its right and bottom."""
        corners = self.boxes[:, :2]
        return np.stack([corners == 0, corners + self.boxes[:, 2:] == size[::-1]], 1)

    def is_partial(self, size: tuple[int, int]) -> Mask:
        """Where the centroid is not the object's: cut by the border, hidden, or with a speck."""
        is_wide = np.hypot(*self.boxes[:, 2:].T) > STRAY_REACH * self.length
        usual = _usual(self.areas)
        has_stray = is_wide & (self.areas < (1 + AREA_CHANGE) * usual)
        return self.cut_sides(size).any((1, 2)) | has_stray | self._lacks_part(usual)

    def _lacks_part(self, whole: Doubles | float) -> Mask:
        """Where the area falls well short of `whole`, with the frames that lead in and out."""
        # A small mask gains and loses a row of pixels as it moves.
        loss = (whole - self.areas) / np.maximum(AREA_CHANGE * whole, self.length)
        return binary_dilation(binary_propagation(loss > 1, mask=loss > ONSET))


@dataclass(frozen=True)
class Track(Outlines):
    """Time is counted in the video's usual frame intervals; `Units` converts both it and length."""

    partial: Mask
    """See `is_partial`."""
    velocity: Doubles
    """(N, 2), on the way to the next frame or else from the last. NaN if seen only once."""
    raw_velocity: Doubles
    """The same from that one step alone, jitter and all."""
    distance: Doubles
    """Travelled since the first frame. A gap counts as a straight line."""

    @property
    def speed(self) -> Doubles:
        return np.hypot(*self.velocity.T)

    @property
    def heading(self) -> Doubles:
        """Degrees clockwise on the screen from the right, -180 to 180. NaN when it stands still."""
        x, y = self.velocity.T
        return np.where(self.speed > 0, np.degrees(np.arctan2(y, x)), np.nan)


def measure_track(
    outlines: Outlines,
    size: tuple[int, int],
    clock: Clock,
    own_steps: Doubles | None = None,
    camera_steps: Doubles | None = None,
) -> Track:
    """Follow the centroid, and the object's own pixels where its mask is partial.

    `own_steps` (N, 2) is how far those pixels move to the next frame, NaN where unknown. It is
    read only next to partial frames. Without it, a brief partial stretch is a straight line.
    With `camera_steps` (N, 2), the background's motion at the same place, the track is relative
    to the background; it is NaN where that is unknown.
    """
    frames = outlines.frames
    partial, times = outlines.is_partial(size), clock.times[frames]
    intervals, is_gap = np.diff(times), np.diff(frames) > 1
    steps = np.diff(outlines.centres, axis=0)
    cut = outlines.cut_sides(size)
    own_steps = _bridges(partial) if own_steps is None else own_steps[:-1]
    own_steps = _follow_free_sides(own_steps, outlines.boxes, cut)
    steps += _corrections(own_steps - steps, partial, intervals, is_gap)
    unknown = np.zeros(len(steps), np.bool_)
    if camera_steps is not None:
        drift = camera_steps[:-1] * (intervals / clock.intervals[frames[:-1]])[:, None]
        unknown = np.isnan(drift[:, 0])
        steps -= np.nan_to_num(drift)
    hidden = outlines.hidden * ~cut.any((1, 2))
    doubt = SWAY + HIDDEN_JITTER * np.maximum(hidden[:-1], hidden[1:])
    least_jitter = (doubt * outlines.length).clip(LEAST_JITTER_PX)
    moving = step_velocities(times, steps, is_gap | unknown, least_jitter)
    distance = np.append(0, np.cumsum(np.hypot(*moving.T) * intervals))

    goes_on, came_in = np.append(~is_gap, False), np.append(False, ~is_gap)
    step = np.minimum(np.arange(len(frames)) - (came_in & ~goes_on), len(steps) - 1)
    velocity, raw = (
        np.where(unknown[:, None], np.nan, one)[step] if len(steps) else np.full((1, 2), np.nan)
        for one in (moving, steps / intervals[:, None])
    )
    shape = outlines.centres, outlines.boxes, outlines.areas
    return Track(frames, *shape, partial, velocity, raw, distance)


def _usual(values: Doubles) -> float:
    return float(np.percentile(values, USUAL_PERCENTILE, method="nearest"))


def _stretches(partial: Mask) -> tuple[NDArray[np.integer], Mask]:
    """For each step, the number of the last whole mask, and whether there is one on both sides."""
    stretch = np.cumsum(~partial)[:-1]
    return stretch, (stretch > 0) & (stretch < np.count_nonzero(~partial))


def _bridges(partial: Mask) -> Doubles:
    """Steps of zero over brief stretches, which `_corrections` evens out. NaN elsewhere."""
    stretch, is_closed = _stretches(partial)
    is_brief = is_closed & (np.bincount(stretch)[stretch] <= BRIEF_STEPS)
    return np.where(is_brief[:, None], np.zeros(2), np.nan)


def _follow_free_sides(steps: Doubles, boxes: NDArray[np.integer], cut: Mask) -> Doubles:
    """Where the border cuts one side of a box, the opposite side moves with the object.

    Unlike an alignment, which is unsure along a thin body, that never drifts.
    """
    sides = np.stack([boxes[:, :2], boxes[:, :2] + boxes[:, 2:]], 1)
    is_free = ~(cut[:-1] | cut[1:])
    return np.where(is_free.sum(1) == 1, (np.diff(sides, axis=0) * is_free).sum(1), steps)


def _corrections(differences: Doubles, partial: Mask, intervals: Doubles, is_gap: Mask) -> Doubles:
    """What to add to the centroid's steps, given how the own pixels' steps differ from them.

    From one whole mask to the next the centroid is right, so there the corrections sum to zero.
    """
    is_used = (partial[:-1] | partial[1:]) & ~is_gap
    corrections = np.nan_to_num(differences) * is_used[:, None]
    stretch, is_closed = _stretches(partial)
    doubt = intervals * np.where(is_gap, GAP_DOUBT, 1)
    shares = is_closed * doubt / np.bincount(stretch, doubt)[stretch]
    totals = np.stack([np.bincount(stretch, axis)[stretch] for axis in corrections.T], 1)
    return corrections - shares[:, None] * totals
