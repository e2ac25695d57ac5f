"""Following instances from frame to frame for as long as there is no doubt.

A tracklet ends at every contact, parting or jump, where edges record what it may have become.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from napari_ltms.arrays import Floats, Image, Labels
from napari_ltms.instances import Instances
from napari_ltms.link.detections import Indices, Pixels, Table, gaps_between, lengths, measure
from napari_ltms.link.shot import EDGE, Shot, pack

LEAST_OVERLAP = 0.2
"""Of the smaller instance, for two to be connected."""

LEAST_REACH = 0.04
"""Of the frame's longer side: how far even the smallest thing may jump."""

RIVAL = 0.35
"""Of the reach. What jumps may have landed on anything this little further than the nearest."""


@dataclass(frozen=True)
class Step:
    """One frame as it was followed."""

    detections: Table
    heir_of: Indices
    """For each, the instance of the frame before that it chiefly continues, or -1."""
    pixels: Pixels
    velocities: Floats
    flow: Floats | None


class TrackletBuilder:
    def __init__(self, regions: Labels) -> None:
        """`regions` (h, w) is 0 outside the view, and numbers the places that nothing leaves."""
        self._regions = regions
        inner = cv2.erode((regions > 0).view(np.uint8), np.ones((5, 5), np.uint8), borderValue=0)
        self._rim = inner == 0
        self._packed: list[bytes] = []
        self._drift = [np.zeros(2)]
        self._tables: list[Table] = []
        self._edges = [np.zeros(0, EDGE)]
        self._previous: Step | None = None
        self._start = self._count = 0

    def add(self, instances: Instances, image: Image | None) -> Step:
        """Take the shot's next frame."""
        pixels = Pixels.of(instances.labels)
        table = measure(instances, pixels, image, self._rim)
        table["region"][pixels.owner] = self._regions[pixels.y, pixels.x]
        table["tracklet"] = -1
        step = Step(
            table, np.full(len(table), -1), pixels, np.zeros((len(table), 2)), instances.flow
        )
        if self._previous is None:
            self._start = instances.frame
        else:
            middle = np.divide(self._regions.shape[::-1], 2)
            self._drift.append(self._drift[-1] + _moved_by(instances.camera, middle))
        if self._previous is not None and len(self._previous.detections) and len(table):
            self._connect(self._previous, step, instances)
        else:
            self._begin(table)
        self._packed.append(pack(instances.labels))
        self._tables.append(table)
        self._previous = step
        return step

    def shot(self) -> Shot:
        frames = range(self._start, self._start + len(self._packed))
        detections, edges = np.concatenate(self._tables), np.concatenate(self._edges)
        drift = np.array(self._drift, np.float32)
        return Shot(frames, self._regions.shape, self._packed, drift, detections, edges)

    def _connect(self, previous: Step, step: Step, instances: Instances) -> None:
        old, new = previous.detections, step.detections
        by_camera = _moved_by(instances.camera, old["centre"])
        shifts, sources, targets, shared = _overlaps(previous, by_camera, instances.labels)
        shares = np.minimum(shared / np.minimum(old["area"][sources], new["area"][targets]), 1)
        kept = (shares >= LEAST_OVERLAP) & (old["region"][sources] == new["region"][targets])
        sources, targets, shared, costs = (
            sources[kept],
            targets[kept],
            shared[kept],
            1 - shares[kept],
        )
        jumps = self._jumps(old, new, shifts, sources, targets)
        order = np.argsort(np.concatenate([-shared, jumps[2]]), kind="stable")
        pairs = zip((sources, targets, costs), jumps, strict=True)
        sources, targets, costs = (np.concatenate(pair)[order] for pair in pairs)

        # Written from the weakest edge to the strongest, so that the strongest stays.
        chief_source, chief_target = np.full(len(new), -1), np.full(len(old), -1)
        chief_source[targets[::-1]], chief_target[sources[::-1]] = sources[::-1], targets[::-1]
        mutual = (chief_source[targets] == sources) & (chief_target[sources] == targets)
        step.heir_of[targets[mutual]] = sources[mutual]
        step.velocities[targets] = previous.velocities[chief_source[targets]]

        sure = (np.bincount(sources)[sources] == 1) & (np.bincount(targets)[targets] == 1)
        before, after = sources[sure], targets[sure]
        moved = new["centre"][after] - old["centre"][before] - by_camera[before]
        step.velocities[after] = (step.velocities[after] + moved) / 2
        new["tracklet"][after] = old["tracklet"][before]
        self._begin(new)
        if not sure.all():
            edges = np.zeros(len(sure), EDGE)
            edges["source"], edges["target"] = old["tracklet"][sources], new["tracklet"][targets]
            edges["cost"] = costs
            self._edges.append(edges[~sure])

    def _jumps(
        self, old: Table, new: Table, shifts: Floats, sources: Indices, targets: Indices
    ) -> tuple[Indices, Indices, Floats]:
        """Edges for the instances that overlap nothing, to whatever lies within their reach."""
        lost = np.flatnonzero(np.bincount(sources, minlength=len(old)) == 0)
        found = np.flatnonzero(np.bincount(targets, minlength=len(new)) == 0)
        costs: dict[tuple[int, int], float] = {}
        least = LEAST_REACH * max(self._regions.shape)
        for index in lost.tolist():
            gaps = gaps_between(old[index], new, shifts[index])
            costs |= {(index, i): cost for i, cost in _nearest(old[index], new, gaps, least)}
        for index in found.tolist():
            gaps = gaps_between(old, new[index], shifts)
            costs |= {(i, index): cost for i, cost in _nearest(new[index], old, gaps, least)}
        ends = np.array(list(costs), np.intp).reshape(-1, 2)
        return ends[:, 0], ends[:, 1], np.array(list(costs.values()))

    def _begin(self, table: Table) -> None:
        fresh = np.flatnonzero(table["tracklet"] < 0)
        table["tracklet"][fresh] = self._count + np.arange(len(fresh))
        self._count += len(fresh)


def _moved_by(camera: Floats, points: Floats) -> Floats:
    return points @ camera[:, :2].T + camera[:, 2] - points


def _overlaps(
    previous: Step, by_camera: Floats, labels: Labels
) -> tuple[Floats, Indices, Indices, Indices]:
    """Each earlier instance's expected shift, and the pixels that it then shares with each."""
    x, y, owner = previous.pixels.x, previous.pixels.y, previous.pixels.owner
    if previous.flow is None:
        shifts = previous.velocities + by_camera
        dx, dy = (axis.take(owner) for axis in shifts.T)
    else:
        dx, dy = previous.flow[y, x].T
        sums = [np.bincount(owner, axis, len(by_camera)) for axis in (dx, dy)]
        shifts = np.column_stack(sums) / previous.detections["area"][:, None]
    x, y = np.rint(x + dx).astype(np.intp), np.rint(y + dy).astype(np.intp)
    inside = (x >= 0) & (x < labels.shape[1]) & (y >= 0) & (y < labels.shape[0])
    pairs = owner[inside] << 16 | labels[y[inside], x[inside]]
    pairs, shared = np.unique(pairs[pairs & 0xFFFF > 0], return_counts=True)
    return shifts, pairs >> 16, (pairs & 0xFFFF) - 1, shared


def _nearest(own: Table, others: Table, gaps: Floats, least: float) -> list[tuple[int, float]]:
    distances = gaps / max(float(lengths(own)), least) + (others["region"] != own["region"])
    near = np.flatnonzero(distances < min(distances.min() + RIVAL, 1))
    return list(zip(near.tolist(), (1 + 2 * distances[near]).tolist(), strict=True))
