"""One row for each object: how far and how fast it went, and its time in each zone."""

import math

import numpy as np

from napari_ltms.errors import LtmsError
from napari_ltms.measure.measurements import Measurements, measure_project
from napari_ltms.measure.quantities import Columns, Quantity, as_columns
from napari_ltms.measure.shapes import ellipses
from napari_ltms.measure.tracks import Track
from napari_ltms.measure.visits import count_entries, is_inside
from napari_ltms.motion.frame_fit import Doubles
from napari_ltms.progress import Job, Progress
from napari_ltms.project.project import Project
from napari_ltms.project.zones import Zones, zones_of
from napari_ltms.settings import Polygon

MOVING_LENGTHS, MOVING_FRAMES = 0.25, 25
"""By default an object moves when it covers this share of its length in a second, or in this many
frames if they take longer, as in a time-lapse. That is 2 cm/s for a mouse."""
EXIT_LENGTHS = 0.1
"""Share of its length by which it must leave a zone. Less is jitter or sway on the border."""

_OVERALL = frozendict(
    time_seen=(0, 1),
    distance=(1, 0),
    mean_speed=(1, -1),
    max_speed=(1, -1),
    time_moving=(0, 1),
    moving_above=(1, -1),
    mean_area=(2, 0),
    gaps=(0, 0),
    time_missing=(0, 1),
    gap_distance=(1, 0),
)
"""The powers of length and time in each column."""
_PER_ZONE = frozendict(time_in=(0, 1), entries=(0, 0), latency=(0, 1), distance_in=(1, 0))


def summarise(
    project: Project, zones: Zones | None = None, moving_above: float | None = None
) -> Job[Columns]:
    """`zones` are added to the project's. `moving_above` is a speed in the table's units."""
    if moving_above is not None and not 0 <= moving_above < math.inf:
        raise LtmsError(f"--moving-above is a speed of 0 or more, not {moving_above}.")
    zones = zones_of(project) | dict(zones or {})
    measured = yield from measure_project(project)
    dimensions = dict(_OVERALL) | {
        f"{name}_{zone}": powers for zone in zones for name, powers in _PER_ZONE.items()
    }
    table = np.zeros((len(measured.rows), len(dimensions)))
    for row, label in enumerate(measured.rows):
        yield Progress("Summarising", row, len(table))
        table[row] = _Subject(measured, label).row(zones, moving_above)

    frames = measured.shapes["frame"]
    ends = np.array([frames[rows[[0, -1]]] for rows in measured.rows.values()]).reshape(-1, 2)
    known = [project.objects.get(label) for label in measured.rows]
    who: Columns = {
        "id": np.array(list(measured.rows), np.intp),
        "name": np.array([one.name if one else "" for one in known], str),
        "class": np.array([one.category if one else "" for one in known], str),
        "parent": np.array([one.parent if one else 0 for one in known], np.intp),
        "first_frame": ends[:, 0],
        "last_frame": ends[:, 1],
    }
    quantities = (
        Quantity(name, values if any(powers) else values.astype(np.intp), *powers)
        for (name, powers), values in zip(dimensions.items(), table.T, strict=True)
    )
    return who | as_columns(quantities, [measured.units])


class _Subject:
    """In pixels and usual frame intervals. Each frame lasts until the next one is taken."""

    def __init__(self, measured: Measurements, label: int) -> None:
        self.clock, self.units = measured.clock, measured.units
        self.track: Track = measured.track(label)
        self.length = float(np.median(ellipses(measured.shapes_of(label))[0]))
        self.durations: Doubles = self.clock.intervals[self.track.frames]
        self.steps: Doubles = np.diff(self.track.distance)
        self.is_gap = self.track.gap_before[1:] > 0
        self.if_travels = 1 if len(self.steps) else math.nan
        """As a factor, it makes unknown what one frame cannot tell."""

    def row(self, zones: Zones, moving_above: float | None) -> list[float]:
        in_zones = (value for zone in zones.values() for value in self._in_zone(zone))
        return [*self._overall(self._threshold(moving_above)), *in_zones]

    def _threshold(self, stated: float | None) -> float:
        period = self.units.period or 1
        if stated is not None:
            return stated * period / self.units.pixel_size
        return MOVING_LENGTHS * max(self.length, 1) / max(MOVING_FRAMES, 1 / period)

    def _overall(self, threshold: float) -> list[float]:
        track, durations = self.track, self.durations
        speed, span = track.speed, slice(track.frames[0], track.frames[-1] + 1)
        return [
            durations.sum(),
            track.distance[-1] * self.if_travels,
            float(np.average(speed, weights=durations)),
            speed.max(),
            durations[speed > threshold].sum() * self.if_travels,
            threshold,
            track.areas.mean(),
            int(self.is_gap.sum()),
            np.delete(self.clock.intervals[span], track.frames - span.start).sum(),
            self.steps[self.is_gap].sum(),
        ]

    def _in_zone(self, zone: Polygon) -> list[float]:
        track = self.track
        inside = is_inside(track.centres, zone)
        halves: Doubles = inside / 2
        shares: Doubles = np.where(self.is_gap, 0, halves[:-1] + halves[1:])
        return [
            self.durations[inside].sum(),
            count_entries(track.centres, inside, zone, EXIT_LENGTHS * self.length),
            self.clock.times[track.frames[inside.argmax()]] if inside.any() else math.nan,
            float(self.steps @ shares) * self.if_travels,
        ]
