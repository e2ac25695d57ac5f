"""Splitting the instances that hold several individuals.

Each individual's body is carried into the contact from where it was last alone. Where one has
no such past, the contact is gone through again, backwards from where they part.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from napari_ltms.arrays import Floats, Image, Labels
from napari_ltms.link.body import Body
from napari_ltms.link.counting import Flow
from napari_ltms.link.detections import Indices, Pixels
from napari_ltms.link.footage import Footage
from napari_ltms.link.motion import STEPS, recent_velocity
from napari_ltms.link.sharing import seed_bodies, share_out
from napari_ltms.link.shot import Shot

BRIEFLY_ALONE = 4
"""Frames. Between two contacts, a shorter sight gives no velocity, so the body is carried on."""


@dataclass(frozen=True)
class Held:
    """A body as it was in a frame at the end of a tracklet."""

    body: Body
    frame: int


class Contacts:
    def __init__(self, shot: Shot, flow: Flow, footage: Footage) -> None:
        self._shot, self._footage, self._individuals = shot, footage, flow.individuals
        self._neighbours: dict[int, defaultdict[int, list[tuple[int, int]]]] = {
            step: defaultdict(list) for step in (1, -1)
        }
        taken = flow.along > 0
        for (source, target, _), amount in zip(
            flow.edges[taken].tolist(), flow.along[taken], strict=True
        ):
            self._neighbours[1][source].append((target, amount))
            self._neighbours[-1][target].append((source, amount))
        self.crowded = flow.individuals > 1
        """For each tracklet, whether bodies are carried through it."""
        brief = np.flatnonzero((flow.individuals == 1) & (shot.durations < BRIEFLY_ALONE))
        self.crowded[brief] = [self._is_between_contacts(tracklet) for tracklet in brief.tolist()]
        self.centres: dict[int, Floats] = {}
        """Of the bodies (N, 2) in each crowded detection."""
        self.owners: dict[int, Labels] = {}
        """The body of each of its pixels."""
        self._incomplete: set[int] = set()

    def split(self) -> Iterator[int]:
        """Yields each frame that it works on."""
        yield from self._sweep(set(np.flatnonzero(self.crowded).tolist()), 1)
        yield from self._sweep(self._incomplete.copy(), -1)

    def _sweep(self, tracklets: set[int], step: int) -> Iterator[int]:
        shot, table = self._shot, self._shot.detections
        rows = np.flatnonzero(np.isin(table["tracklet"], list(tracklets)))
        work: defaultdict[int, list[int]] = defaultdict(list)
        for row, frame in zip(rows.tolist(), table["frame"][rows].tolist(), strict=True):
            work[frame].append(row)
        sources: defaultdict[int, list[int]] = defaultdict(list)
        for other in {o for t in tracklets for o, _ in self._neighbours[-step][t]} - tracklets:
            sources[int(table["frame"][self._end(other, step)])].append(other)
        held: dict[int, list[Held]] = {}
        for frame, image in self._footage.read(sorted(work.keys() | sources.keys())[::step]):
            pixels, first = Pixels.of(shot.labels(frame)), shot.rows_in(frame).start
            for row in work[frame]:
                tracklet, points = int(table["tracklet"][row]), pixels.points(row - first)
                if row == self._end(tracklet, -step):
                    held[tracklet] = self._arrivals(tracklet, frame, points, image, held, step)
                held[tracklet] = self._share(row, held[tracklet], points, image, step)
            for tracklet in sources[frame]:
                row = self._end(tracklet, step)
                bodies = self._bodies(row, pixels.points(row - first), image, step)
                held[tracklet] = [Held(body, frame) for body in bodies]
            yield frame

    def _share(
        self, row: int, held: list[Held], points: Indices, image: Image, step: int
    ) -> list[Held]:
        frame = int(self._shot.detections["frame"][row])
        bodies = [self._advanced(each, frame) for each in held]
        self.owners[row] = share_out(bodies, points, image, step).astype(np.uint16)
        self.centres[row] = np.array([body.centre for body in bodies])
        return [Held(body, frame) for body in bodies]

    def _advanced(self, held: Held, frame: int) -> Body:
        drift = self._shot.drift_at(frame) - self._shot.drift_at(held.frame)
        held.body.advance(frame - held.frame, drift)
        return held.body

    def _arrivals(
        self,
        tracklet: int,
        frame: int,
        points: Indices,
        image: Image,
        held: dict[int, list[Held]],
        step: int,
    ) -> list[Held]:
        """The bodies that enter a tracklet, which are taken from those that held them."""
        arrivals: list[Held] = []
        for other, amount in self._neighbours[-step][tracklet]:
            held[other].sort(key=lambda each: _distance(each, frame, points))
            arrivals += held[other][:amount]
            held[other] = held[other][amount:]
            if step > 0 and other in self._incomplete:
                self._incomplete.add(tracklet)
        if missing := self._individuals[tracklet] - len(arrivals):
            self._incomplete.add(tracklet)
            known = [self._advanced(each, frame) for each in arrivals]
            arrivals = [Held(b, frame) for b in known + seed_bodies(known, missing, points, image)]
        return arrivals

    def _bodies(self, row: int, points: Indices, image: Image, step: int) -> list[Body]:
        """Those in the detection with which a tracklet ends, that is not being swept."""
        shot, tracklet = self._shot, int(self._shot.detections["tracklet"][row])
        if row not in self.owners:
            rows = self._history(tracklet, step)
            velocity = recent_velocity(shot.places[rows], shot.detections["frame"][rows])
            return [Body(points, image, velocity)]
        rows = shot.rows_of(tracklet)[::step][-STEPS - 1 :]
        frames = shot.detections["frame"][rows]
        places = np.array([self.centres[each] for each in rows]) - shot.drift_at(frames)[:, None]
        parts = [points[self.owners[row] == index] for index in range(places.shape[1])]
        return [
            Body(part if len(part) else points, image, recent_velocity(places[:, index], frames))
            for index, part in enumerate(parts)
        ]

    def _history(self, tracklet: int, step: int) -> Indices:
        """The latest detections of an individual that is alone, in the order of the sweep."""
        rows = self._shot.rows_of(tracklet)[::step]
        while len(rows) <= STEPS and (earlier := self._neighbours[-step][tracklet]):
            if self.crowded[tracklet := earlier[0][0]]:
                break
            rows = np.concatenate([self._shot.rows_of(tracklet)[::step], rows])
        return rows[-STEPS - 1 :]

    def _end(self, tracklet: int, step: int) -> int:
        return int((self._shot.last_rows if step > 0 else self._shot.first_rows)[tracklet])

    def _is_between_contacts(self, tracklet: int) -> bool:
        sides = (self._neighbours[step][tracklet] for step in (1, -1))
        return all(side and self._individuals[side[0][0]] > 1 for side in sides)


def _distance(held: Held, frame: int, points: Indices) -> float:
    expected = held.body.centre + (frame - held.frame) * held.body.velocity
    return float(
        np.hypot(*(points - expected).T).min() + 0.01 * np.hypot(*(points.mean(0) - expected))
    )
