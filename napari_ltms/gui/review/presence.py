"""In which frames the objects are, reduced to the columns of a timeline."""

from collections.abc import Collection
from heapq import heappop, heappush

import numpy as np
from numpy.typing import NDArray

from napari_ltms.project.objects import ObjectInfo


def peak_per_column(values: NDArray[np.float64], columns: int) -> NDArray[np.float64]:
    """The largest of the frames' values in each column. There are no more columns than frames."""
    firsts = -(-np.arange(columns) * len(values) // columns)
    return np.maximum.reduceat(values, firsts)


def object_counts(objects: Collection[ObjectInfo], length: int) -> NDArray[np.intp]:
    """How many of the objects are in each frame."""
    frames = np.concatenate([np.zeros(0, np.intp), *(found.frames for found in objects)])
    return np.bincount(frames, minlength=length)


def lane_ids(
    objects: Collection[ObjectInfo], length: int, columns: int, most_lanes: int
) -> NDArray[np.uint16] | None:
    """(lanes, columns): the id in each place, or 0. None if more lanes would be needed.

    Objects that never meet share a lane, so that a long video's many passers-by all fit.
    """
    spans = [(found.span, found) for found in objects]
    spans.sort(key=lambda pair: pair[0].start)
    ids = np.zeros((most_lanes, columns), np.uint16)
    free, used = list(range(most_lanes)), 0
    taken: list[tuple[int, int]] = []
    for span, found in spans:
        while taken and taken[0][0] <= span.start:
            heappush(free, heappop(taken)[1])
        if not free:
            return None
        lane = heappop(free)
        heappush(taken, (span.stop, lane))
        ids[lane, found.frames * columns // length] = found.id
        used = max(used, lane + 1)
    return ids[:used]
