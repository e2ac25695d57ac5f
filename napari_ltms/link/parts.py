"""Finding tracks that are parts of one thing.

They stay side by side for as long as both are seen, and together cover no more than one of them
does alone: a hand beside its owner, or the two ends of a bus that passes behind a tree.
"""

from collections.abc import Iterator

import numpy as np

from napari_ltms.arrays import Floats, Mask
from napari_ltms.link.detections import BESIDE, PART_SHARE, Indices, gaps_between
from napari_ltms.link.paths import Paths

MOSTLY = 0.8
"""Of the frames that two tracks share."""

LATELY = 20
"""Frames before and after, in which a thing still has the same size. What stays beside another
for much longer is a companion, unless it is small."""


def find_parts(paths: Paths, tracks: list[Indices]) -> Iterator[tuple[int, int]]:
    """Pairs of indices into `tracks`, which holds the sightings of each in the order of time."""
    owners = np.zeros(len(paths.rows), np.intp)
    for index, sightings in enumerate(tracks):
        owners[sightings] = index
    by_frame = np.argsort(paths.frames, kind="stable")
    frames = paths.frames[by_frame]
    for index, sightings in enumerate(tracks):
        if not len(sightings):
            continue
        start, stop = np.searchsorted(frames, paths.frames[sightings[0]] + np.arange(2))
        present = by_frame[start:stop]
        for other in owners[present[_are_beside(paths, sightings[:1], present)]].tolist():
            if other != index and _are_one(paths, sightings, tracks[other]):
                yield index, other


def _are_beside(paths: Paths, first: Indices, second: Indices) -> Mask:
    size: Floats = np.sqrt(np.maximum(paths.areas[first], paths.areas[second]))
    return gaps_between(paths.detections(first), paths.detections(second)) < BESIDE * size


def _are_one(paths: Paths, first: Indices, second: Indices) -> bool:
    shared, *where = np.intersect1d(paths.frames[first], paths.frames[second], return_indices=True)
    one, other = first[where[0]], second[where[1]]
    if np.mean(_are_beside(paths, one, other)) < MOSTLY:
        return False
    small, large = sorted((one, other), key=lambda sightings: paths.areas[sightings].sum())
    # What crosses the rim also shrinks and grows.
    if paths.detections(small)["at_rim"].mean() > MOSTLY:
        return False
    ratios: Floats = paths.areas[small] / paths.areas[large]
    if np.median(ratios) < PART_SHARE:
        return True
    # Two halves that both stay, as of a cell that has divided, are two things.
    both_stay = shared[-1] == paths.shot.frames[-1] and min(ratios[-1], 1 / ratios[-1]) > PART_SHARE
    if len(shared) > 2 * LATELY or both_stay:
        return False
    both = np.concatenate([first, second])
    lately: Mask = np.abs(paths.frames[both] - paths.frames[both].clip(*shared[[0, -1]])) <= LATELY
    whole = np.quantile(paths.areas[both[lately]], MOSTLY)
    return bool(np.median(paths.areas[one] + paths.areas[other]) < (1 + PART_SHARE) * whole)
