"""What the masks alone say of each object in each frame. No video is read and no flow fitted."""

from functools import cached_property

import numpy as np
lazy from scipy.spatial import KDTree

from napari_ltms.measure.quantities import Quantity
from napari_ltms.measure.shapes import Shapes, ellipses, shapes_of
from napari_ltms.measure.tracks import Outlines, Track, measure_track
from napari_ltms.motion.frame_fit import Doubles
from napari_ltms.motion.kinematics import Clock, Units
from napari_ltms.progress import Job
from napari_ltms.project.calibration import calibrated_inputs
from napari_ltms.project.project import Project
from napari_ltms.project.runs import Indices


class Measurements:
    """Of one moment. Get another with `measure_project` after an edit."""

    def __init__(self, project: Project, shapes: Shapes) -> None:
        self.shapes, self.size = shapes, project.shape[1:]
        self.inputs = calibrated_inputs(project)
        self.clock = Clock.of(self.inputs.times, project.shape[0])
        self.units = Units.of(self.clock, self.inputs.pixel_size, self.inputs.unit)
        order = np.argsort(shapes["id"].astype(np.uint16), kind="stable")
        ids, first = np.unique(shapes["id"][order], return_index=True)
        self.rows: dict[int, Indices] = dict(
            zip(ids.tolist(), np.split(order, first)[1:], strict=True)
        )
        """Each object's places in `shapes`, by rising id."""

    def shapes_of(self, label: int) -> Shapes:
        return self.shapes.take(self.rows[label])

    def track(self, label: int) -> Track:
        own = self.shapes_of(label)
        outlines = Outlines(own["frame"], own["centre"], own["box"], own["area"])
        return measure_track(outlines, self.size, self.clock)

    def axes(self, label: int) -> list[Quantity]:
        major, minor, angle = ellipses(self.shapes_of(label))
        return [
            Quantity("major_axis", major, length=1),
            Quantity("minor_axis", minor, length=1),
            Quantity("orientation", angle, fixed_unit="deg"),
        ]

    def nearest_neighbour(self, label: int) -> list[Quantity]:
        """From centroid to centroid. NaN in frames where the object is alone."""
        distance, other = self._neighbours[:, self.rows[label]]
        return [Quantity("nearest_neighbour", distance, length=1), Quantity("nearest_id", other)]

    @cached_property
    def _neighbours(self) -> Doubles:
        # One tree holds all the frames, further apart than any two places in one.
        reach = float(np.hypot(*self.size))
        points = np.column_stack([self.shapes["centre"], 2 * reach * self.shapes["frame"]])
        distances, rows = KDTree(points).query(points, 2, distance_upper_bound=reach)
        # Two objects can share a centroid, as a ring and its core do.
        others = np.where(rows[:, 1] == np.arange(len(rows)), rows[:, 0], rows[:, 1])
        found = np.stack([distances[:, 1], self.shapes["id"].take(others, mode="clip")])
        return np.where(np.isfinite(distances[:, 1]), found, np.nan)


def measure_project(project: Project) -> Job[Measurements]:
    return Measurements(project, (yield from shapes_of(project)))


def outline_quantities(track: Outlines) -> list[Quantity]:
    names = ("x", "y", "box_left", "box_top", "box_width", "box_height")
    places = zip(names, [*track.centres.T, *track.boxes.T], strict=True)
    return [*(Quantity(*one, length=1) for one in places), Quantity("area", track.areas, length=2)]


def velocity_quantities(track: Track, prefix: str = "") -> list[Quantity]:
    values = zip(
        ("velocity_x", "velocity_y", "speed"), [*track.velocity.T, track.speed], strict=True
    )
    return [Quantity(prefix + name, one, length=1, time=-1) for name, one in values]


def travel_quantities(track: Track) -> list[Quantity]:
    return [
        Quantity("heading", track.heading, fixed_unit="deg"),
        Quantity("distance", track.distance, length=1),
        Quantity("partial", track.partial.astype(np.intp)),
        Quantity("gap_before", track.gap_before, fixed_unit="frames"),
    ]
