"""Giving tracks the ids that the project, and above all the person, already has for them."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from napari_ltms.arrays import Labels, Mask
from napari_ltms.link.linker import Doubt
from napari_ltms.link.matching import best_matching
from napari_ltms.measure.scores import overlaps

SAME_OBJECT = 0.2
"""The overlap (IoU) over the whole shot at which a track takes an earlier object's id."""


class Namer:
    def __init__(self) -> None:
        self._shared = Counter[tuple[int, int]]()
        self._fixed: list[tuple[int, int, int]] = []
        """Frame, track, and the id that a person gave it there."""

    def compare(self, frame: int, tracks: Labels, earlier: Labels, fixed: Mask | None) -> None:
        """Note what the tracks of a frame lie on. Frames come in order."""
        numbers, ids, shared = overlaps(tracks, earlier)
        for row, column in zip(*shared.nonzero(), strict=True):
            self._shared[int(numbers[row]), int(ids[column])] += shared[row, column]
        if fixed is not None:
            for label in np.unique(earlier[fixed & (earlier > 0)]).tolist():
                row = shared[:, ids == label].argmax()
                if numbers[row] and ids[shared[row].argmax()] == label:
                    self._fixed.append((frame, int(numbers[row]), label))

    def ids(
        self, count: int, frames: range, doubts: Sequence[Doubt], new_id: Callable[[set[int]], int]
    ) -> Iterator[Labels]:
        """For each frame, the id of each track. `new_id` avoids the ids that it is given."""
        names = self._inherited()
        reserved = {*names.values(), *(label for _, _, label in self._fixed)}
        table = [0, *(names.get(track) or new_id(reserved) for track in range(1, count + 1))]
        # An id that no track has yet waits with a track that has no pixels.
        table += sorted(reserved - set(table))
        swaps = self._swaps(table.copy(), frames.start, doubts)
        current = np.array(table, np.uint16)
        for frame in frames:
            for first, second in swaps[frame]:
                current[[first, second]] = current[[second, first]]
            yield current

    def _inherited(self) -> dict[int, int]:
        if not self._shared:
            return {}
        tracks, ids = np.array(list(self._shared)).T
        shared = np.array(list(self._shared.values()))
        union = np.bincount(tracks, shared)[tracks] + np.bincount(ids, shared)[ids] - shared
        gains = shared * (shared > SAME_OBJECT * union) * (tracks > 0) * (ids > 0)
        chosen = best_matching(tracks, ids, gains)
        return dict(zip(tracks[chosen].tolist(), ids[chosen].tolist(), strict=True))

    def _swaps(
        self, table: list[int], start: int, doubts: Sequence[Doubt]
    ) -> defaultdict[int, list[tuple[int, int]]]:
        """Where a person's id lies on another track than before, the two swap at the weakest
        link since then."""
        swaps = defaultdict[int, list[tuple[int, int]]](list)
        settled: dict[int, int] = {}
        for frame, track, label in self._fixed:
            holder = table.index(label)
            if holder != track:
                since = max(settled.get(each, start - 1) for each in (track, holder))
                own = [d for d in doubts if d.track in (track, holder) and since < d.frame <= frame]
                at = min(own, key=lambda d: d.margin).frame if own else since + 1
                swaps[start if since < start else at].append((track, holder))
                table[track], table[holder] = table[holder], table[track]
                settled[holder] = start - 1 if since < start else at
            settled[track] = frame
        return swaps
