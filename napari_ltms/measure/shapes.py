"""Each object's place, size and axes in each frame, from the masks' runs alone."""

from collections.abc import Sequence
from itertools import pairwise
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from napari_ltms.measure.per_frame import FrameRows
from napari_ltms.motion.frame_fit import Doubles
from napari_ltms.progress import Job
from napari_ltms.project.project import Project
from napari_ltms.project.runs import Indices, Runs

SHAPE = np.dtype(
    [
        ("frame", "<i4"),
        ("id", "<i4"),
        ("area", "<f8"),
        ("centre", "<f8", 2),  # x, y in the video's pixels
        ("box", "<i4", 4),  # left, top, width, height
        ("covariance", "<f8", 3),  # xx, yy, xy of its pixels' centres
    ]
)
type Shapes = NDArray[np.void]

_kept: WeakKeyDictionary[Project, FrameRows] = WeakKeyDictionary()


def shapes_of(project: Project) -> Job[Shapes]:
    """By frame, and then by id. After an edit, only the frames that changed are read."""
    kept = _kept.setdefault(project, FrameRows())
    return np.frombuffer((yield from kept.update(project, _measure, "Measuring masks")), SHAPE)


def ellipses(shapes: Shapes) -> tuple[Doubles, Doubles, Doubles]:
    """The long and short axis of the ellipse with the same moments, and the long one's angle.

    That is in degrees clockwise on the screen from the right, -90 to 90; NaN for a round mask.
    """
    xx, yy, xy = shapes["covariance"].T
    mean: Doubles = (xx + yy) / 2
    difference: Doubles = np.hypot((xx - yy) / 2, xy)
    doubled: Doubles = np.degrees(np.arctan2(2 * xy, xx - yy))
    major: Doubles = np.sqrt(mean + difference)
    minor: Doubles = np.sqrt((mean - difference).clip(0))
    return 4 * major, 4 * minor, np.where(difference > 1e-6 * mean, doubled / 2, np.nan)


def _measure(frames: Sequence[int], labels: Sequence[Runs]) -> list[bytes]:
    keys, x, y, lengths = _lines(labels)
    if not len(keys):
        return [b""] * len(frames)
    first = np.flatnonzero(np.diff(keys, prepend=-1))
    weights = lengths.astype(np.float64)
    areas = np.add.reduceat(weights, first)

    def mean(values: Doubles | Indices) -> Doubles:
        return np.add.reduceat(values * weights, first) / areas

    middles: Doubles = x + (weights - 1) / 2
    mean_x, mean_y = mean(middles), mean(y)
    within_lines: Doubles = (weights**2 - 1) / 12
    across: Doubles = middles**2 + within_lines
    xx: Doubles = mean(across) - mean_x**2
    yy: Doubles = mean(y * y) - mean_y**2
    xy: Doubles = mean(middles * y) - mean_x * mean_y
    left, top = np.minimum.reduceat(x, first), y[first]
    right, bottom = np.maximum.reduceat(x + lengths, first), np.maximum.reduceat(y, first) + 1

    ids, places = np.divmod(keys[first], len(frames))
    rows = np.zeros(len(first), SHAPE)
    rows["frame"], rows["id"], rows["area"] = np.take(frames, places), ids, areas
    rows["centre"] = np.stack([mean_x, mean_y], 1)
    rows["box"] = np.stack([left, top, right - left, bottom - top], 1)
    rows["covariance"] = np.stack([xx, yy, xy], 1)
    data = rows[np.argsort(places, kind="stable")].tobytes()
    ends = np.bincount(places, minlength=len(frames)).cumsum() * SHAPE.itemsize
    return [data[start:stop] for start, stop in pairwise([0, *ends.tolist()])]


def _lines(labels: Sequence[Runs]) -> tuple[Indices, Indices, Indices, Indices]:
    """The objects' runs, cut at the end of each row of pixels: key, x, y and length.

    They are sorted by their key, which is id * len(labels) + the place in `labels`.
    """
    height, width = labels[0].shape
    starts = np.concatenate([one.starts + n * height * width for n, one in enumerate(labels)])
    ids = np.concatenate([one.values for one in labels]).astype(np.uint16)
    runs = np.flatnonzero(ids)
    runs = runs[np.argsort(ids[runs], kind="stable")]
    ids, starts, ends = ids[runs], starts[runs], np.append(starts, len(labels) * height * width)
    ends, rows = ends[runs + 1], starts // width
    last_rows: Indices = (ends - 1) // width
    counts: Indices = last_rows - rows + 1
    if (counts > 1).any():
        before: Indices = counts.cumsum() - counts
        rows = np.repeat(rows - before, counts)
        rows += np.arange(len(rows))
        ids, starts, ends = (np.repeat(one, counts) for one in (ids, starts, ends))
        starts, ends = np.maximum(starts, rows * width), np.minimum(ends, (rows + 1) * width)
    places = rows // height
    keys: Indices = ids.astype(np.intp) * len(labels) + places
    return keys, starts - rows * width, rows - places * height, ends - starts
