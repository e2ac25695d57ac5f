"""Velocity along a path whose positions jitter.

Each step's velocity is the slope of a line through the positions around it. The window doubles
until the slope is precise enough, or until it contradicts a narrower one (Lepski's rule). So a
dart keeps its peak, while a slow or resting subject is averaged over many frames.
"""

from itertools import pairwise, starmap

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy.ndimage import maximum_filter1d

from napari_ltms.arrays import Mask
from napari_ltms.motion.frame_fit import Doubles

type Rows = NDArray[np.intp]

HALF_WINDOWS = (2, 4, 8, 16, 32)
"""Positions on each side of a step."""
PRECISION = 0.03
"""A window is wide enough when the standard error is this share of the speed."""
AGREEMENT = 4.5
"""Standard errors within which a wider window must stay. Jitter exceeds it once in 25,000."""
MOST_CUT = 0.15
"""The largest share of a speed that is given back for the corner that a window cuts."""
MOST_REPEATS = 3
"""Showings of a frame after its first, as in 15 frames a second converted to 60."""
LONGEST_CYCLE = 6
"""Frames from one repeat to the next, as in 25 frames a second converted to 30."""
STANDSTILL = 0.1
"""Share of the motion just before and after, below which a step is that of a repeated frame."""


def step_velocities(times: Doubles, steps: Doubles, is_gap: Mask, least_jitter: Doubles) -> Doubles:
    """The velocity (N, 2) of each displacement in `steps`, between `times` (N + 1,).

    `least_jitter` (N,) is the error that the positions have even if they look smooth. No window
    reaches into or out of a run of gaps.
    """
    intervals = np.diff(times)
    velocity = steps / intervals[:, None]
    if not len(steps):
        return velocity
    edges = np.flatnonzero(np.diff(is_gap, prepend=~is_gap[0], append=~is_gap[-1]))
    for run in starmap(slice, pairwise(edges)):
        velocity[run] = share_among_repeats(
            velocity[run], np.hypot(*velocity[run].T), intervals[run]
        )
    steps = velocity * intervals[:, None]
    jitter = least_jitter.clip(_jitter(times, _path(steps)))
    first, last = (np.repeat(ends, np.diff(edges)) for ends in (edges[:-1], edges[1:]))

    def fit(rows: Rows, half: int, is_open: Mask) -> tuple[Doubles, Doubles, Doubles]:
        """Slope, standard error and `cutting`. Steps that are not open take no time, and add
        only what their own velocity leaves over."""
        spans: Doubles = intervals * is_open
        clock: Doubles = np.append(0, spans.cumsum())
        settled: Doubles = intervals * ~is_open
        path = _path(steps - velocity * settled[:, None])
        window = rows[:, None] + np.arange(1 - half, half + 1)
        inside = (window >= first[rows, None]) & (window <= last[rows, None])
        elapsed = clock.take(window, mode="clip") * inside
        elapsed = (elapsed - (elapsed.sum(1) / inside.sum(1))[:, None]) * inside
        squares = np.square(elapsed)
        spread = squares.sum(1)
        moved = path.take(window, 0, mode="clip") - path[rows, None]
        slopes = (elapsed[:, None] @ moved)[:, 0] / spread[:, None]
        fourth = np.einsum("nw,nw->n", squares, squares)
        return slopes, jitter[rows] / np.sqrt(spread), fourth / (6 * spread)

    is_open, cutting = np.ones(len(steps), np.bool_), np.zeros(len(steps))
    narrower = [(velocity.copy(), jitter * 2**0.5 / intervals)]
    for half in HALF_WINDOWS:
        wanted: Doubles = PRECISION * np.hypot(*velocity.T)
        is_open &= (narrower[-1][1] > wanted) & (last - first >= half)
        rows = np.flatnonzero(is_open)
        if not len(rows):
            break
        slopes, errors, cuts = np.zeros_like(velocity), *np.zeros((2, len(steps)))
        slopes[rows], errors[rows], cuts[rows] = fit(rows, half, is_open)
        differs = np.zeros_like(is_open)
        for other, error in narrower:
            differs[rows] |= np.hypot(*(slopes - other)[rows].T) > AGREEMENT * error[rows]
        # A dart keeps its own motion, so the steps beside it must not count that again.
        is_open &= ~differs
        rows = np.flatnonzero(is_open & maximum_filter1d(differs, 2 * half + 1))
        slopes[rows], errors[rows], cuts[rows] = fit(rows, half, is_open)
        is_open &= errors < narrower[-1][1]
        velocity[is_open], cutting[is_open] = slopes[is_open], cuts[is_open]
        narrower.append((slopes, errors))
    lost: Doubles = cutting * _turning(velocity, intervals) ** 2
    return velocity * (1 + lost.clip(max=MOST_CUT))[:, None]


def _path(steps: Doubles) -> Doubles:
    return np.vstack([np.zeros(2), steps.cumsum(0)])


def _turning(velocity: Doubles, intervals: Doubles) -> Doubles:
    """Radians per unit of time, where the steps before and after agree on a turn; otherwise 0.

    A line through a bend cuts the corner. Its slope lacks this squared, times the fourth moment
    of the window's times over six times the second.
    """
    heading = velocity @ np.array([1, 1j])
    angles: Doubles = np.angle(heading[1:] * heading[:-1].conj())
    spans: Doubles = intervals[1:] + intervals[:-1]
    turns: Doubles = 2 * angles / spans
    before, after = np.append(0, turns), np.append(turns, 0)
    least: Doubles = np.minimum(abs(before), abs(after))
    return np.where(before * after > 0, least, 0)


def share_among_repeats(rates: Doubles, sizes: Doubles, intervals: Doubles) -> Doubles:
    """Even out the standstills and jumps of repeated frames, keeping the total.

    `rates` (N, ...) are amounts per unit of time, and `sizes` (N,) say how much each step moves.
    """
    if len(sizes) <= MOST_REPEATS:
        return rates
    padded = np.pad(sizes, MOST_REPEATS, "reflect")
    largest = maximum_filter1d(padded, MOST_REPEATS, origin=-(MOST_REPEATS // 2))
    around = np.minimum(largest[: len(sizes)], largest[MOST_REPEATS + 1 :][: len(sizes)])
    is_repeat = sizes < STANDSTILL * around
    count, follows_repeat = len(sizes), np.append(False, is_repeat[:-1])
    is_onset = is_repeat & ~follows_repeat
    if is_onset.sum() < 2:
        return rates
    # A repeat shares with all the steps up to the next one if that comes soon, or else with one.
    cycles = np.diff(np.flatnonzero(is_onset), prepend=0, append=count)
    in_cycle = np.repeat(cycles <= LONGEST_CYCLE, cycles)
    starts = np.flatnonzero(is_onset | ~(follows_repeat | in_cycle) | (np.arange(count) == 0))
    lengths = np.diff(starts, append=count)
    means = np.add.reduceat(rates.T * intervals, starts, -1) / np.add.reduceat(intervals, starts)
    if len(lengths) > 3:
        # The first and the last cycle may be cut short, and so lack their repeat or their jump.
        for end, beside in ((0, 1), (-1, -2)):
            if lengths[end] < lengths[beside] == lengths[2 * beside - end]:
                means[..., end] = means[..., beside]
    return np.repeat(means.T, lengths, 0)


def _jitter(times: Doubles, path: Doubles) -> float:
    """The standard deviation of a coordinate, from what no cubic through five points explains."""
    if len(path) < 5:
        return 0.0
    five = sliding_window_view(times, 5)
    weights = 1 / (five[:, :, None] - five[:, None] + np.eye(5)).prod(2)
    weights /= np.linalg.norm(weights, axis=1, keepdims=True)
    left = (sliding_window_view(path, 5, 0) * weights[:, None]).sum(2)
    rayleigh_median = np.sqrt(2 * np.log(2))
    return float(np.median(np.hypot(*left.T)) / rayleigh_median)
