"""Link: from the instances of a shot to labels in which each individual has one number."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from napari_ltms.arrays import Floats, Labels
from napari_ltms.link.assignment import Joins, join_runs
from napari_ltms.link.contacts import Contacts
from napari_ltms.link.counting import count_individuals
from napari_ltms.link.detections import BESIDE, Indices, Pixels
from napari_ltms.link.evidence import evidence_of
from napari_ltms.link.footage import Footage
from napari_ltms.link.gaps import GapFiller
from napari_ltms.link.paths import trace_paths
from napari_ltms.link.shot import Shot
from napari_ltms.link.tracks import Tracks, find_mothers, follow_joins


@dataclass(frozen=True)
class Knowledge:
    """What is known of the individuals. Areas are in pixels of the working grid."""

    counts: Indices | None = None
    """By the number of the region."""
    least_area: float = 0.0
    greatest_area: float = np.inf
    least_frames: int = 1
    divisions: bool = False
    masks_are_right: bool = False
    """Then no pixel is added, and none is dropped unless the other fields say so."""


@dataclass(frozen=True)
class Doubt:
    """A link, at the frame and place (x, y) where it could most easily have gone otherwise."""

    frame: int
    x: float
    y: float
    track: int
    margin: float


class Linker:
    def __init__(self, shot: Shot, footage: Footage, known: Knowledge) -> None:
        self._shot, self._footage, self._known = shot, footage, known
        self.parents: dict[int, int] = {}
        self.doubts: list[Doubt] = []
        self.count = 0
        """Tracks are numbered from 1 to this."""
        self._numbers = np.zeros(len(shot.detections), np.int32)
        self._may_be_part = np.zeros(len(shot.detections), bool)
        self._shared: dict[int, Labels] = {}
        """For a detection of several individuals, the track of each pixel."""
        self._filler: GapFiller | None = None

    def link(self) -> Iterator[int]:
        """Settle the tracks. Yields the frame that it is working on, as often as it can."""
        shot, known = self._shot, self._known
        if not len(shot.detections):
            return
        evidence = evidence_of(shot, known.least_area, known.greatest_area)
        flow = count_individuals(shot, evidence, known.counts, known.divisions)
        unheld = flow.individuals[shot.detections["tracklet"]] == 0
        self._may_be_part = unheld & (evidence > 0)
        if flow.individuals.any():
            contacts = Contacts(shot, flow, self._footage)
            yield from contacts.split()
            paths = trace_paths(shot, flow, contacts)
            mothers = find_mothers(paths) if known.divisions else {}
            newborn = np.zeros(len(paths.first), bool)
            newborn[list(mothers)] = True
            joins = join_runs(paths, known.counts, newborn)
            has_parts = known.counts is None and not (known.divisions or known.masks_are_right)
            tracks = follow_joins(paths, joins, mothers, known.least_frames, has_parts)
            self._take(tracks, contacts)
            self.doubts = _doubts(tracks, joins)
            if not known.masks_are_right:
                self._filler = GapFiller(tracks, self._footage)
                yield from self._filler.fill()
        if known.masks_are_right and known.counts is None:
            self._keep_loners()

    def labels(self, frame: int) -> Labels:
        """The tracks' numbers in a frame, (h, w)."""
        instances, rows = self._shot.labels(frame), self._shot.rows_in(frame)
        pixels = Pixels.of(instances)
        numbers = self._numbers[rows.start : rows.stop][pixels.owner]
        for row in self._shared.keys() & rows:
            numbers[pixels.owner == row - rows.start] = self._shared[row]
        parts = np.flatnonzero(self._may_be_part[rows.start : rows.stop])
        if len(parts) and numbers.any():
            _give_parts(pixels, numbers, parts, np.inf if self._known.masks_are_right else BESIDE)
        labels = np.zeros(instances.shape, np.int32)
        carried = {} if self._filler is None else self._filler.bodies.get(frame, {})
        for track, body in carried.items():
            x, y = body.pixels(self._shot.grid).T
            labels[y, x] = track
        shown = numbers > 0
        labels[pixels.y[shown], pixels.x[shown]] = numbers[shown]
        return labels

    def _take(self, tracks: Tracks, contacts: Contacts) -> None:
        paths = tracks.paths
        self.count, self.parents = int(tracks.numbers.max()), tracks.parents
        self._numbers[paths.rows] = tracks.numbers
        by_body = {row: np.zeros(len(each), np.int32) for row, each in contacts.centres.items()}
        for sighting in np.flatnonzero(~paths.clear).tolist():
            by_body[int(paths.rows[sighting])][paths.bodies[sighting]] = tracks.numbers[sighting]
        self._shared = {row: by_body[row].take(owner) for row, owner in contacts.owners.items()}

    def _keep_loners(self) -> None:
        """Give a track to each brief tracklet that never overlapped an individual's."""
        shot, tracklets = self._shot, self._shot.detections["tracklet"]
        held = shot.totals(self._numbers) > 0
        edges = shot.edges[shot.edges["cost"] < 1]
        parts = [edges["source"][held[edges["target"]]], edges["target"][held[edges["source"]]]]
        loners = self._may_be_part & ~np.isin(tracklets, np.concatenate(parts))
        self._may_be_part &= ~loners
        loners &= shot.durations[tracklets] >= self._known.least_frames
        kept, index = np.unique(tracklets[loners], return_inverse=True)
        self._numbers[loners] = self.count + 1 + index
        self.count += len(kept)


def _doubts(tracks: Tracks, joins: Joins) -> list[Doubt]:
    paths, doubts = tracks.paths, []
    for index, sighting in enumerate(joins.sightings.tolist()):
        frame = int(paths.frames[sighting])
        place: Floats = paths.places[sighting] + paths.shot.drift_at(frame)
        if track := int(tracks.numbers[paths.first[joins.later[index]]]):
            margin = float(joins.margins[index])
            doubts.append(Doubt(frame, float(place[0]), float(place[1]), track, margin))
    return doubts


def _give_parts(pixels: Pixels, numbers: Labels, parts: Indices, reach: float) -> None:
    """Give each of these instances the track that lies nearest, within `reach` of their size."""
    tracked = np.flatnonzero(numbers)
    areas = np.bincount(numbers)
    tracked = tracked[:: len(tracked) // 2000 + 1]
    tree = KDTree(np.column_stack([pixels.x[tracked], pixels.y[tracked]]), balanced_tree=False)
    sizes: Indices = np.bincount(pixels.owner).take(parts)
    for part in parts[np.argsort(-sizes)].tolist():
        points = pixels.points(part)
        distances, nearest = tree.query(points[:: len(points) // 50 + 1])
        host = numbers[tracked[nearest[distances.argmin()]]]
        if distances.min() < reach * np.sqrt(areas[host] + len(points)):
            numbers[pixels.owner == part] = host
            areas[host] += len(points)
