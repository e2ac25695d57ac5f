"""The outcome of linking: a track for each sighting, and who was born of whom."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from napari_ltms.arrays import Mask
from napari_ltms.link.assignment import Joins
from napari_ltms.link.detections import Indices
from napari_ltms.link.parts import find_parts
from napari_ltms.link.paths import Paths


@dataclass(frozen=True)
class Tracks:
    paths: Paths
    numbers: Indices
    """Each sighting's track, from 1 in the order in which they appear. 0 is none."""
    parents: dict[int, int]

    @cached_property
    def sightings(self) -> list[Indices]:
        """Those of each track, in the order of time. The first entry holds those of none."""
        order = np.lexsort((self.paths.frames, self.numbers))
        return np.split(order, np.cumsum(np.bincount(self.numbers))[:-1])


def find_mothers(paths: Paths) -> dict[int, int]:
    """For each run that begins where an instance divides, the last sighting of that instance."""
    shot = paths.shot
    sighting_of = dict(
        zip(paths.rows[paths.clear].tolist(), np.flatnonzero(paths.clear).tolist(), strict=True)
    )
    forks = np.sort(shot.forks, order="cost")[::-1]
    rows = dict(
        zip(forks["target"].tolist(), shot.last_rows[forks["source"]].tolist(), strict=True)
    )
    fresh = np.setdiff1d(np.arange(len(paths.first)), paths.passages + 1)
    tracklets = paths.detections(paths.first[fresh])["tracklet"]
    return {
        run: sighting_of[rows[tracklet]]
        for run, tracklet in zip(fresh.tolist(), tracklets.tolist(), strict=True)
        if rows.get(tracklet) in sighting_of
    }


def follow_joins(
    paths: Paths, joins: Joins, mothers: dict[int, int], least_frames: int, has_parts: bool
) -> Tracks:
    of_run = np.arange(len(paths.first))
    for index in np.argsort(paths.frames[paths.first[joins.later]], kind="stable"):
        of_run[joins.later[index]] = of_run[joins.earlier[index]]
    numbers = of_run[paths.run_before] + 1
    for later, sighting in zip(joins.later.tolist(), joins.sightings.tolist(), strict=True):
        numbers[sighting : paths.first[later]] = of_run[later] + 1
    if has_parts:
        numbers = _join_parts(Tracks(paths, numbers, {}))
    parents = _divide(Tracks(paths, numbers, {}), mothers)

    lasting: Mask = np.bincount(numbers) >= max(least_frames, 1)
    in_time = numbers[np.lexsort((paths.rows, paths.frames))]
    present, first = np.unique(in_time[lasting[in_time]], return_index=True)
    renumbered = np.zeros(len(lasting), np.intp)
    renumbered[present[np.argsort(first)]] = np.arange(len(present)) + 1
    pairs = renumbered[np.array(list(parents.items()), np.intp).reshape(-1, 2)]
    return Tracks(
        paths,
        renumbered[numbers],
        {child: parent for child, parent in pairs.tolist() if child and parent},
    )


def _join_parts(tracks: Tracks) -> Indices:
    wholes = DisjointSet(range(len(tracks.sightings)))
    for pair in find_parts(tracks.paths, tracks.sightings):
        wholes.merge(*pair)
    return np.array([wholes[number] for number in wholes])[tracks.numbers]


def _divide(tracks: Tracks, mothers: dict[int, int]) -> dict[int, int]:
    """End each mother's track where she divides. This changes the numbers in place."""
    paths, numbers, parents = tracks.paths, tracks.numbers, {}
    members = dict(enumerate(tracks.sightings))
    for run, mother in sorted(mothers.items(), key=lambda item: paths.frames[item[1]]):
        parent = int(numbers[mother])
        after = paths.frames[members[parent]] > paths.frames[mother]
        if after.any():
            sister = len(members)
            members[sister], members[parent] = members[parent][after], members[parent][~after]
            numbers[members[sister]] = sister
            parents[sister] = parent
        parents[int(numbers[paths.first[run]])] = parent
    return parents
