"""Grouping a window's trajectories into things that move independently.

Neighbouring points of one thing stay neighbours. That first gives rigid pieces, by a multicut as
in Keuper et al. (2015). Pieces that stay attached where they meet are then joined, so that a leg
is no object.
"""

import heapq
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from napari_ltms.arrays import Floats, Labels, Mask
from napari_ltms.detect.trajectories import Trajectories

LONG_LIFE = 16
"""Frames that two points, or pieces, must share for their motion to count in full."""

STRETCH = 1.5
"""Spacings by which two neighbours of one piece may change their distance."""

FAR = 0.7
"""Of the larger one's size: pieces that slide this far along their border are two things."""

PART_SHARE = 0.2
"""Of the larger one's area: a smaller piece is likely to be a limb, however it moves."""

FEW_POINTS = 8
"""The motion of fewer is doubted."""


@dataclass(frozen=True)
class Neighbours:
    """The pairs of points that are side by side at some time."""

    first: Labels
    second: Labels
    life: Floats
    """The frames that both are in."""
    stretch: Floats
    """How much their distance changes in that time, in spacings."""

    @classmethod
    def of(cls, points: Trajectories) -> Neighbours:
        places, count = points.places, points.places.shape[1]
        pairs = [np.zeros((0, 2), np.intp)]
        for frame, alive in zip(places[::4], points.alive[::4], strict=True):
            near = KDTree(frame[alive]).query_pairs(2 * points.spacing, output_type="ndarray")
            pairs.append(np.flatnonzero(alive)[near])
        first, second = np.divmod(np.unique(np.concatenate(pairs) @ (count, 1)), count)
        offsets: Floats = places[::2, first] - places[::2, second]
        distances: Floats = np.hypot(offsets[..., 0], offsets[..., 1]) / points.spacing
        life = 2 * np.count_nonzero(distances >= 0, axis=0)
        return cls(first, second, life, np.fmax.reduce(distances) - np.fmin.reduce(distances))


def group_trajectories(points: Trajectories) -> Labels:
    """The thing that each point belongs to."""
    pairs = Neighbours.of(points)
    if not len(pairs.first):
        return np.zeros(points.places.shape[1], np.intp)
    bonds: Floats = np.minimum(pairs.life / LONG_LIFE, 1) - pairs.stretch / STRETCH
    pieces = _contract(points.places.shape[1], pairs, bonds.clip(-2))
    return _Pieces(points, pairs, np.unique(pieces, return_inverse=True)[1]).joined()


def _contract(count: int, pairs: Neighbours, bonds: Floats) -> Labels:
    """Greedy additive edge contraction: join the two most bonded groups until none attract."""
    around: list[dict[int, float]] = [{} for _ in range(count)]
    queue: list[tuple[float, int, int]] = []
    for a, b, bond in zip(pairs.first.tolist(), pairs.second.tolist(), bonds.tolist(), strict=True):
        around[a][b] = around[b][a] = bond
        if bond > 0:
            queue.append((bond, a, b))
    heapq.heapify_max(queue)
    parents = np.arange(count)
    while queue:
        bond, a, b = heapq.heappop_max(queue)
        if around[a].get(b) != bond:
            continue
        kept, gone = (a, b) if len(around[a]) >= len(around[b]) else (b, a)
        parents[gone] = kept
        del around[kept][gone], around[gone][kept]
        for other, bond in around[gone].items():
            del around[other][gone]
            total = around[kept][other] = around[other][kept] = around[kept].get(other, 0) + bond
            if total > 0:
                heapq.heappush_max(queue, (total, kept, other))
        around[gone] = {}
    while (parents[parents] != parents).any():
        parents = parents[parents]
    return parents


class _Pieces:
    def __init__(self, points: Trajectories, pairs: Neighbours, pieces: Labels) -> None:
        self._pieces, count = pieces, pieces.max() + 1
        self._sizes = np.bincount(pieces)
        steps: Floats = np.diff(points.places, axis=0) / points.spacing
        frames, index = np.nonzero(~np.isnan(steps[..., 0]))
        self._sums = np.zeros((count, len(steps), 3))
        """In each frame, a piece's summed steps and its number of points."""
        moved = np.column_stack([steps[frames, index], np.ones(len(index))])
        np.add.at(self._sums, (pieces[index], frames), moved)
        self._borders = np.zeros((count, count, 3))
        """Between two pieces: the pairs of neighbours, and their summed life and stretch."""
        across = np.column_stack([np.ones(len(pairs.life)), pairs.life, pairs.stretch])
        np.add.at(self._borders, (pieces[pairs.first], pieces[pairs.second]), across)
        self._borders += self._borders.swapaxes(0, 1)
        self._borders[np.diag_indices(count)] = 0

    def joined(self) -> Labels:
        affinity = np.array([self._affinity(piece) for piece in range(len(self._sizes))])
        while affinity.max() > 0:
            gone, kept = divmod(int(affinity.argmax()), len(affinity))
            self._pieces[self._pieces == gone] = kept
            for totals in (self._sums, self._sizes, self._borders):
                totals[kept] += totals[gone]
            self._borders[:, kept] = self._borders[kept]
            self._borders[kept, kept] = self._borders[gone] = self._borders[:, gone] = 0
            affinity[gone] = affinity[:, gone] = 0
            affinity[kept] = affinity[:, kept] = self._affinity(kept)
        return self._pieces

    def _affinity(self, piece: int) -> Floats:
        """With each other piece: 0 if the two are independent, and more the surer they are one."""
        others = np.flatnonzero(self._borders[piece, :, 0])
        border, life, stretch = self._borders[piece, others].T
        own, theirs = self._sums[[piece]], self._sums[others]
        both: Mask = np.minimum(own[..., 2], theirs[..., 2]) > 1
        frames: Floats = both.sum(1)
        relative: Floats = own[..., :2] / own[..., 2:].clip(1)
        relative = (relative - theirs[..., :2] / theirs[..., 2:].clip(1)) * both[..., None]
        # A limb swings back, so only the net motion counts.
        travel: Floats = np.linalg.norm(relative.sum(1), axis=1)
        # The ends of a thing that comes closer also move apart, but it does not tear.
        travel = np.minimum(travel, frames * stretch / life)
        sizes = [(sums[..., 2] * both).sum(1) / frames.clip(1) for sums in (own, theirs)]
        small, large = np.sort(sizes, axis=0).clip(1)
        shares = (frames / LONG_LIFE, small / FEW_POINTS, np.square(small / (PART_SHARE * large)))
        slide: Floats = np.minimum(shares, 1).prod(0) * travel
        # Pieces that were never seen together are taken to differ by a spacing a frame.
        speed: Floats = (np.linalg.norm(relative, axis=2).sum(1) + 1) / (frames + 1)
        closeness: Floats = border / np.minimum(self._sizes[piece], self._sizes[others]) / speed
        affinity = np.zeros(len(self._sizes))
        affinity[others] = np.where(slide < FAR * np.sqrt(large), closeness, 0)
        return affinity
