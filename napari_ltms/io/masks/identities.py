"""Ids for objects that a file identifies in its own way, or not at all."""

from collections.abc import Hashable, Iterable
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray
lazy from scipy.spatial import KDTree

from napari_ltms.io.limits import MAX_ID, Unusable

NEIGHBOURS = 4
"""Earlier objects that are weighed for each shape in one round of matching."""


def as_track(value: Any) -> Hashable:
    """7, 7.0 and "7" are one track. Trackers write -1 for none."""
    try:
        number = float(value)
    except TypeError, ValueError:
        return str(value) if value else None
    if not number.is_integer():
        return str(value)
    return None if number < 0 else value if isinstance(value, int) else int(number)


def assign_ids(tracks: Iterable[Hashable]) -> dict[Hashable, int]:
    """Every track that can be an id is its own. The others get the next ids that are free."""
    distinct = dict.fromkeys(tracks)
    if len(distinct) > MAX_ID:
        raise Unusable(f"holds {len(distinct)} objects, over the limit of {MAX_ID}.")
    own = {track for track in distinct if isinstance(track, int) and 0 < track <= MAX_ID}
    last = max(own, default=0)
    free = (n for n in chain(range(last + 1, MAX_ID + 1), range(1, last)) if n not in own)
    return {t: t if isinstance(t, int) and t in own else next(free) for t in distinct}


class NearestObjects:
    """Numbers the shapes of one class, frame after frame, by where each object was last seen."""

    def __init__(self) -> None:
        self._centres: NDArray[np.float64] = np.empty((0, 2))

    def number(self, centres: NDArray[np.float64]) -> list[int]:
        """There are never more objects than the fullest frame shows."""
        numbers = np.full(len(centres), -1)
        is_free = np.ones(len(self._centres), bool)
        neighbours = NEIGHBOURS
        while len(waiting := np.flatnonzero(numbers < 0)) and len(free := np.flatnonzero(is_free)):
            ranks = list(range(1, min(neighbours, len(free)) + 1))
            distances, nearest = KDTree(self._centres[free]).query(centres[waiting], ranks)
            order = np.argsort(distances, axis=None, kind="stable")
            shapes, known = waiting[order // len(ranks)], free[np.ravel(nearest)[order]]
            for shape, number in zip(shapes.tolist(), known.tolist(), strict=True):
                if numbers[shape] < 0 and is_free[number]:
                    numbers[shape], is_free[number] = number, False
            neighbours *= 2
        new = numbers < 0
        numbers[new] = len(self._centres) + np.arange(new.sum())
        self._centres = np.concatenate([self._centres, centres[new]])
        self._centres[numbers] = centres
        return numbers.tolist()
