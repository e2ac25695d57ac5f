"""Ids to show at once, while the rest of the shot is still to be seen."""

from collections import Counter, deque
from collections.abc import Callable, Sequence
from itertools import count

import numpy as np

from napari_ltms.link.detections import Indices
from napari_ltms.link.tracklets import Step

SHORTEST_SHOWN = 4
"""Frames. Anything briefer is probably flicker."""

RESTING_IDS = 40
"""An id is used again only after this many others have been given up."""


class ProvisionalIds:
    """An instance keeps the id of the one that it chiefly continues."""

    def __init__(self, new_id: Callable[[], int]) -> None:
        self._new_id, self._free = new_id, deque[int]()
        self._keys, self._chains = count(), list[int]()
        self._ids: dict[int, int] = {}

    def assign(self, steps: Sequence[Step]) -> list[Indices]:
        """For each frame, the id of the scenery and of each instance; 0 hides it."""
        frames, clear = [], Counter[int]()
        for step in steps:
            heirs = step.heir_of.tolist()
            self._chains = [next(self._keys) if heir < 0 else self._chains[heir] for heir in heirs]
            frames.append(self._chains)
            scores = step.detections["score"]
            clear.update(
                chain for chain, score in zip(self._chains, scores, strict=True) if score > 0.5
            )
        tables = []
        for chains in frames:
            self._free += [self._ids.pop(chain) for chain in sorted(self._ids.keys() - chains)]
            for chain in chains:
                if chain not in self._ids and clear[chain] >= min(SHORTEST_SHOWN, len(steps)):
                    self._ids[chain] = self._take()
            tables.append(np.array([0, *(self._ids.get(c, 0) for c in chains)], np.uint16))
        return tables

    def _take(self) -> int:
        if len(self._free) > RESTING_IDS:
            return self._free.popleft()
        return self._new_id()
