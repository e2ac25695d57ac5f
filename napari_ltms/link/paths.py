"""The way of each individual through the tracklets, before appearance has its say.

A sighting is one individual in one detection. A run is a stretch of sightings with no doubt in
it. A passage leads from one run to the next, through a contact or straight across a doubtful edge.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np

from napari_ltms.arrays import Floats, Mask
from napari_ltms.link.contacts import Contacts
from napari_ltms.link.counting import Flow
from napari_ltms.link.detections import Indices, Table
from napari_ltms.link.matching import best_matching
from napari_ltms.link.shot import Shot

APPROACH = 20
"""Frames before and after a stay at the rim that show where a thing was heading."""

EXITS_PER_TURN = 5
"""With this many entries and exits for each turn at the rim, a turn is more likely one of each."""


@dataclass(frozen=True)
class Paths:
    """Sightings in the order of their paths, each path in the order of time."""

    shot: Shot
    rows: Indices
    """The detection of each."""
    bodies: Indices
    """Which of the detection's bodies it is."""
    places: Floats
    areas: Floats
    clear: Mask
    """Whether it is alone in its detection."""
    path: Indices
    leaves: Mask
    """Whether its path was cut here, as one thing left the view just where another came in."""
    first: Indices
    """The first sighting of each run."""
    last: Indices

    @cached_property
    def frames(self) -> Indices:
        return self.shot.detections["frame"][self.rows]

    @cached_property
    def passages(self) -> Indices:
        """The runs that a passage leads on from, to the run with the next number."""
        return np.flatnonzero(self.path[self.last[:-1]] == self.path[self.first[1:]])

    @cached_property
    def run_before(self) -> Indices:
        """The run that each sighting lies in or, within a passage, comes from."""
        return np.searchsorted(self.first, np.arange(len(self.rows)), "right") - 1

    def detections(self, sightings: Indices) -> Table:
        return self.shot.detections[self.rows[sightings]]


def trace_paths(shot: Shot, flow: Flow, contacts: Contacts) -> Paths:
    # A strand is one body's stay in one tracklet.
    first_strand: Indices = np.cumsum(flow.individuals) - flow.individuals
    strands, numbers = _chains(_connect(shot, flow, contacts, first_strand), flow.individuals.sum())
    tracklets: Indices = np.repeat(np.arange(len(first_strand)), flow.individuals)[strands]
    durations: Indices = shot.durations[tracklets]
    rows: Indices = np.concatenate([shot.rows_of(tracklet) for tracklet in tracklets.tolist()])
    bodies: Indices = np.repeat(strands - first_strand[tracklets], durations)
    path: Indices = np.repeat(numbers, durations)
    clear: Mask = np.repeat(~contacts.crowded[tracklets], durations)
    table = shot.detections
    places, areas = shot.places[rows], table["area"][rows]
    for sighting in np.flatnonzero(~clear).tolist():
        row = int(rows[sighting])
        centres = contacts.centres[row]
        places[sighting] = centres[bodies[sighting]] - shot.drift_at(table["frame"][row])
        areas[sighting] /= len(centres)

    begins: Mask = np.diff(path, prepend=-1) != 0
    leaves = _handovers(places, areas, table["at_rim"][rows], begins)
    begins |= np.roll(leaves, 1)
    ends: Mask = np.roll(begins, -1)
    after_contact: Mask = np.roll(~clear, 1)
    cut: Mask = begins | ~clear | after_contact
    seams: Indices = np.cumsum(durations)[:-1]
    cut[seams[_contested(flow, tracklets[:-1], tracklets[1:])]] = True
    # A path that begins or ends in a contact has a run of one sighting there.
    in_run: Mask = clear | begins | ends
    before_cut: Mask = np.roll(cut, -1)
    first, last = np.flatnonzero(in_run & cut), np.flatnonzero(in_run & before_cut)
    return Paths(shot, rows, bodies, places, areas, clear, np.cumsum(begins), leaves, first, last)


def _handovers(places: Floats, areas: Floats, at_rim: Mask, begins: Mask) -> Mask:
    """Where a path turns back at the rim, in a shot in which most things that get there leave."""
    starts = np.flatnonzero(at_rim & (begins | ~np.roll(at_rim, 1)))
    stops = np.flatnonzero(at_rim & np.roll(begins | ~at_rim, -1))
    turns, crossings, path = [], 0, np.cumsum(begins)
    for start, stop in zip(starts.tolist(), stops.tolist(), strict=True):
        if begins[start] or begins[(stop + 1) % len(begins)]:
            crossings += 1
            continue
        own = np.searchsorted(path, path[start] + np.arange(2))
        before, after = np.clip([start - APPROACH, stop + APPROACH], own[0], own[1] - 1)
        coming, going = places[start] - places[before], places[after] - places[stop]
        # Further than its own size each way, which a thing that wobbles does not go.
        if coming @ going < -areas[before]:
            turns.append(start + int((places[start : stop + 1] @ coming).argmax()))
    leaves = np.zeros(len(begins), bool)
    leaves[turns] = crossings > EXITS_PER_TURN * len(turns)
    return leaves


def _chains(following: dict[int, int], count: int) -> tuple[Indices, Indices]:
    """The strands in the order of their chains, and the number of each one's chain."""
    strands: list[int] = []
    numbers: list[int] = []
    for number, strand in enumerate(sorted(set(range(count)) - set(following.values()))):
        while strand >= 0:
            strands.append(strand)
            numbers.append(number)
            strand = following.get(strand, -1)
    return np.array(strands), np.array(numbers)


def _connect(shot: Shot, flow: Flow, contacts: Contacts, first_strand: Indices) -> dict[int, int]:
    """The strand that follows each, along the edges that individuals take."""

    def centres(row: int) -> Floats:
        return contacts.centres.get(row, shot.detections["centre"][row : row + 1])

    pairs: list[tuple[int, int]] = []
    distances: list[float] = []
    for source, target, _ in flow.edges[flow.along > 0].tolist():
        ends, starts = centres(shot.last_rows[source]), centres(shot.first_rows[target])
        if shot.durations[source] > 1:
            ends = 2 * ends - centres(shot.rows_of(source)[-2])
        distances += np.linalg.norm(ends[:, None] - starts, axis=2).ravel().tolist()
        earlier, later = int(first_strand[source]), int(first_strand[target])
        pairs += product(range(earlier, earlier + len(ends)), range(later, later + len(starts)))
    sources, targets = np.array(pairs, np.intp).reshape(-1, 2).T
    squares = np.square(distances)
    chosen = best_matching(sources, targets, 10 * squares.max(initial=0) + 1 - squares)
    return dict(zip(sources[chosen].tolist(), targets[chosen].tolist(), strict=True))


def _contested(flow: Flow, sources: Indices, targets: Indices) -> Mask:
    """Whether another individual's tracklet was within reach of each of these steps."""
    edges, size = flow.edges, len(flow.individuals)
    edges = edges[(flow.individuals[edges["source"]] > 0) & (flow.individuals[edges["target"]] > 0)]
    leaving, entering = (np.bincount(edges[end], minlength=size) for end in ("source", "target"))
    return (leaving[sources] > 1) | (entering[targets] > 1)
