"""The motion, control-point and tracks tables. Headers carry the units."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from math import nan

import numpy as np

from napari_ltms.measure.analysis import CAMERA, DEFAULT_SPACING, Analysis, analysis_of
from napari_ltms.motion.kinematics import PLAIN_TERMS
from napari_ltms.progress import Job, Progress
from napari_ltms.project.project import Project
from napari_ltms.project.regions import Regions
from napari_ltms.video.clip import Clip

type Row = tuple[str | int | float, ...]
"""NaN stands for a value that is unknown."""

_WHO = ("id", "name", "class")
_WHEN = ("frame", "time (s)")
_THETAS = tuple(f"theta{number} (px/frame)" for number in range(1, 13))


@dataclass(frozen=True)
class Table:
    header: tuple[str, ...]
    rows: Iterator[Row]


def motion_table(analysis: Analysis, spacing: int) -> Job[Table]:
    """For the camera (id 0) and each object in each frame: the spline, and the frame's own fit."""
    yield from analysis.update()

    def rows() -> Iterator[Row]:
        for label, who in _subjects(analysis.project):
            spline, own = analysis.curve(label, "spline", spacing), analysis.curve(label, "frame")
            terms = analysis.plain_terms(label, "spline", spacing)
            values = np.column_stack([spline.thetas, terms, own.thetas, own.residual])
            for frame, row in zip(spline.frames, values, strict=True):
                if not np.isnan(row[-1]):
                    yield (*who, *_when(analysis.project, frame), *row.tolist())

    own = (f"frame_{name}" for name in _THETAS)
    return Table((*_WHO, *_WHEN, *_THETAS, *_terms(analysis), *own, "residual (px/frame)"), rows())


def control_point_table(analysis: Analysis, spacing: int) -> Job[Table]:
    """The control points of each spline. They are evenly spaced, so `frame` may be fractional."""
    yield from analysis.update()
    times = analysis.project.inputs.times

    def rows() -> Iterator[Row]:
        for label, who in _subjects(analysis.project):
            curve = analysis.curve(label, "spline", spacing)
            frames = curve.control_frames
            seconds = np.interp(frames, range(len(times)), times) if times else frames * nan
            values = np.column_stack([frames, seconds, curve.control_thetas])
            yield from ((*who, point, *row.tolist()) for point, row in enumerate(values))

    return Table((*_WHO, "point", *_WHEN, *_THETAS), rows())


def tracks_table(analysis: Analysis, spacing: int) -> Job[Table]:
    """For each object in each frame: centroid, box, area and the velocity of its spline."""
    project, units = analysis.project, analysis.units
    objects = project.objects
    frames = [frame for frame, summary in enumerate(project.summaries) if len(summary.areas)]
    yield from analysis.update(frames)
    shapes = {label: np.empty((len(found.frames), 7)) for label, found in objects.items()}
    for done, frame in enumerate(frames, 1):
        regions = Regions.of(project.labels.runs(frame))
        values = np.column_stack([regions.centres, regions.boxes, regions.areas * units.pixel_size])
        for label, row in zip(regions.ids.tolist(), values * units.pixel_size, strict=True):
            if label in objects:
                shapes[label][objects[label].frames[:-1].searchsorted(frame)] = row
        yield Progress("Measuring objects", done, len(frames))

    def rows() -> Iterator[Row]:
        for label, found in objects.items():
            fitted = analysis.curve(label, "spline", spacing).frames
            velocity = np.hstack(
                [analysis.plain_terms(label, "spline", spacing, to)[:, :3] for to in (False, True)]
            )
            for frame, shape in zip(found.frames.tolist(), shapes[label], strict=True):
                moving = velocity[frame - fitted.start].tolist() if frame in fitted else [nan] * 6
                who = (label, found.name, found.category)
                yield (*who, *_when(project, frame), *shape.tolist(), *moving)

    places = ("x", "y", "box_left", "box_top", "box_width", "box_height")
    shape = (*(f"{name} ({units.length})" for name in places), f"area ({units.length}^2)")
    velocity = _terms(analysis)[:3]
    relative = (f"relative_{name}" for name in velocity)
    return Table((*_WHO, *_WHEN, *shape, *velocity, *relative), rows())


TABLES: frozendict[str, Callable[[Analysis, int], Job[Table]]] = frozendict(
    {
        "motion": motion_table,
        "control-points": control_point_table,
        "tracks": tracks_table,
    }
)


def make_table(
    name: str, project: Project, clip: Clip | None = None, spacing: int = DEFAULT_SPACING
) -> Job[Table]:
    """Fit the frames that need it, and give one of `TABLES`, whose rows are made lazily."""
    return TABLES[name](analysis_of(project, clip), spacing)


def _subjects(project: Project) -> Iterator[tuple[int, Row]]:
    yield CAMERA, (CAMERA, "Camera", "")
    yield from ((i, (i, found.name, found.category)) for i, found in project.objects.items())


def _when(project: Project, frame: int) -> Row:
    return frame, project.inputs.times[frame] if project.inputs.times else nan


def _terms(analysis: Analysis) -> list[str]:
    pairs = zip(PLAIN_TERMS, analysis.units.of_terms, strict=True)
    return [f"{name} ({unit})" for name, unit in pairs]
