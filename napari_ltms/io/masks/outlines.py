"""Masks as polygons. Corners are (x, y), and the first pixel covers 0 to 1."""

from collections import defaultdict
from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray
lazy from scipy.sparse import coo_array
lazy from scipy.sparse.csgraph import minimum_spanning_tree
lazy from scipy.spatial import Delaunay
lazy from skimage.measure import find_contours

from napari_ltms.io.masks.model import Labels
from napari_ltms.io.masks.rle import Region

type Points = NDArray[np.float64]

LEVEL = 0.55
"""At 0.5 an outline would run along the pixels' edges. Just inside them, it covers the same pixels
whether a reader tests their centres, as COCO does, or cuts corners to integers, as YOLO does."""


def whole_outline(labels: Labels, region: Region) -> Points:
    """One polygon for all of an object, its holes and separate pieces reached by bare lines."""
    mask, origin = crop(labels, region)
    return outline(mask) + origin


def piece_outlines(labels: Labels, region: Region) -> list[Points]:
    """A polygon for each separate piece of an object, with its holes."""
    mask, origin = crop(labels, region)
    _, pieces, stats, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8))
    return [
        outline(pieces[y : y + height, x : x + width] == piece) + origin + (x, y)
        for piece, (x, y, width, height, _) in enumerate(stats[1:].tolist(), 1)
    ]


def crop(labels: Labels, region: Region) -> tuple[NDArray[np.bool_], tuple[int, int]]:
    x, y, width, height = map(int, region.box)
    return labels[y : y + height, x : x + width] == region.label, (x, y)


def outline(mask: NDArray[np.bool_]) -> Points:
    closed = find_contours(np.pad(mask, 1), LEVEL)
    rings = [squared(ring[:, ::-1]) - 0.5 for ring in closed]
    return corners_of(rings[0] if len(rings) == 1 else joined(rings))


def squared(contour: Points) -> Points:
    """A closed contour with the corners that it cuts put back, and its first point not repeated.

    YOLO adds points along each side, and on a slanted one they would fall in outside pixels.
    """
    one, following = contour[:-1], contour[1:]
    is_on_edge: NDArray[np.bool_] = contour % 1 != 0
    is_kept: NDArray[np.bool_] = is_on_edge[:-1] | ~is_on_edge[1:]
    return np.where(is_kept, one, following)


def corners_of(path: Points) -> Points:
    """Without the points at which a closed path runs straight on."""
    steps: Points = np.diff(path, axis=0, append=path[:1])
    headings: Points = np.arctan2(steps[:, 1], steps[:, 0])
    turns: Points = headings - np.roll(headings, 1)
    return path[np.abs(turns) > 1e-6]


def joined(rings: Sequence[Points]) -> Points:
    """One path around all the rings, which crosses each bridge between them there and back."""
    points = np.concatenate(rings)
    starts = np.cumsum([0, *map(len, rings)])
    ring_of = np.arange(len(rings)).repeat(np.diff(starts))
    bridges = shortest_bridges(points, ring_of)

    def around(point: int) -> list[int]:
        """From this point of a ring to the same again."""
        start, stop = starts[ring_of[point] : ring_of[point] + 2].tolist()
        return [*range(point, stop), *range(start, point + 1)]

    path, waiting = [], around(0)[:-1][::-1]
    while waiting:
        path.append(point := waiting.pop())
        if bridges.get(point):
            other = bridges[point].pop()
            bridges[other].remove(point)
            waiting += [point, *reversed(around(other))]
    return points[path]


def shortest_bridges(points: Points, ring_of: NDArray[np.intp]) -> dict[int, list[int]]:
    """Pairs of points, listed both ways, that join all rings with the least length of line."""
    # A minimum spanning tree lies within the Delaunay triangulation, so not all pairs are tried.
    pairs: NDArray[np.int32] = Delaunay(points).simplices[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2)
    pairs = pairs[ring_of[pairs[:, 0]] != ring_of[pairs[:, 1]]]
    spans: Points = points[pairs[:, 0]] - points[pairs[:, 1]]
    lengths: Points = np.linalg.norm(spans, axis=1)
    pairs = pairs[np.argsort(lengths, kind="stable")]
    ends, shortest = np.unique(np.sort(ring_of[pairs]), axis=0, return_index=True)
    # A pair's rank stands for its length, and names it again in the tree.
    graph = coo_array((shortest + 1, ends.T), shape=(ring_of[-1] + 1,) * 2)
    bridges = defaultdict(list)
    for one, other in pairs[minimum_spanning_tree(graph).data.astype(int) - 1].tolist():
        bridges[one].append(other)
        bridges[other].append(one)
    return bridges
