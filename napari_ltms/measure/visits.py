"""When a path is inside a zone, and how often it goes in."""

import numpy as np

from napari_ltms.arrays import Mask
from napari_ltms.motion.frame_fit import Doubles
from napari_ltms.project.runs import Indices
from napari_ltms.settings import Polygon


def is_inside(points: Doubles, zone: Polygon) -> Mask:
    """For points (N, 2). One on the border between two zones is in just one of them."""
    rows = _within_box(points, zone, 0)
    (x, y), inside = points[rows].T, np.zeros(len(points), np.bool_)
    crossed = np.zeros(len(rows), np.bool_)
    for edge in zip(zone, zone[1:] + zone[:1], strict=True):
        # Taken from its top, an edge that two zones share rounds alike in both.
        (x1, y1), (x2, y2) = sorted(edge, key=lambda corner: corner[1])
        if y1 < y2:
            border: Doubles = (y - y1) * (x2 - x1) / (y2 - y1)
            crossed ^= (y1 <= y) & (y < y2) & (x - x1 < border)
    inside[rows] = crossed
    return inside


def count_entries(points: Doubles, inside: Mask, zone: Polygon, margin: float) -> int:
    """Starting inside is an entry. To enter again, the path must first be `margin` outside."""
    rows = _within_box(points, zone, margin)
    rows = rows[~inside[rows]]
    places, corners = points[rows] @ np.array([1, 1j]), np.array(zone) @ np.array([1, 1j])
    is_near = np.zeros(len(rows), np.bool_)
    for start, edge in zip(corners, np.roll(corners, -1) - corners, strict=True):
        along = ((places - start) / (edge or 1)).real.clip(0, 1)
        is_near |= abs(places - start - along * edge) < margin
    decided = np.delete(inside, rows[is_near])
    return int(np.count_nonzero(decided & ~np.append(False, decided[:-1])))


def _within_box(points: Doubles, zone: Polygon, margin: float) -> Indices:
    (left, top), (right, bottom) = np.min(zone, 0) - margin, np.max(zone, 0) + margin
    x, y = points.T
    return np.flatnonzero((left <= x) & (x <= right) & (top <= y) & (y <= bottom))
