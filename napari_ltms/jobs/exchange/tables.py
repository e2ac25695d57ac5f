"""The motion, control-point and tracks tables. Headers carry the units."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from math import nan

import numpy as np

from napari_ltms.measure.analysis import CAMERA, DEFAULT_SPACING, Analysis, analysis_of
from napari_ltms.measure.motion import Motion
from napari_ltms.motion.kinematics import PLAIN_TERMS
from napari_ltms.progress import Job
from napari_ltms.project.project import Project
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
    motion = analysis.motion()

    def rows() -> Iterator[Row]:
        for label, who in _subjects(analysis.project):
            spline, own = motion.curve(label, "spline", spacing), motion.curve(label, "frame")
            terms = motion.plain_terms(label, "spline", spacing)
            values = np.column_stack([spline.thetas, terms, own.thetas, own.residual])
            for frame, row in zip(spline.frames, values, strict=True):
                if not np.isnan(row[-1]):
                    yield (*who, *_when(motion, frame), *row.tolist())

    own = (f"frame_{name}" for name in _THETAS)
    return Table((*_WHO, *_WHEN, *_THETAS, *_terms(motion), *own, "residual (px/frame)"), rows())


def control_point_table(analysis: Analysis, spacing: int) -> Job[Table]:
    """The control points of each spline. They are evenly spaced, so `frame` may be fractional."""
    yield from analysis.update()
    motion = analysis.motion()
    times = motion.inputs.times

    def rows() -> Iterator[Row]:
        for label, who in _subjects(analysis.project):
            curve = motion.curve(label, "spline", spacing)
            frames = curve.control_frames
            seconds = np.interp(frames, range(len(times)), times) if times else frames * nan
            values = np.column_stack([frames, seconds, curve.control_thetas])
            yield from ((*who, point, *row.tolist()) for point, row in enumerate(values))

    return Table((*_WHO, "point", *_WHEN, *_THETAS), rows())


def tracks_table(analysis: Analysis, spacing: int) -> Job[Table]:
    """For each object in each frame: centroid, box, area, and how it moves. It needs no spline."""
    project = analysis.project
    yield from analysis.update(f for f, one in enumerate(project.summaries) if len(one.areas))
    motion = analysis.motion()
    units, scale = motion.units, motion.units.pixel_size

    def rows() -> Iterator[Row]:
        for label, found in project.objects.items():
            track, relative = motion.track(label), motion.track(label, relative=True)
            values = np.column_stack(
                [
                    *(track.centres * scale, track.boxes * scale, track.areas * scale**2),
                    *(
                        units.convert(np.column_stack([one.velocity, one.speed]))
                        for one in (track, relative)
                    ),
                    *(track.heading, track.distance * scale),
                ]
            )
            who, flags = (label, found.name, found.category), track.partial.tolist()
            for frame, row, flag in zip(track.frames.tolist(), values, flags, strict=True):
                yield (*who, *_when(motion, frame), *row.tolist(), int(flag))

    places = ("x", "y", "box_left", "box_top", "box_width", "box_height")
    shape = (*(f"{name} ({units.length})" for name in places), f"area ({units.length}^2)")
    velocity = _terms(motion)[:3]
    against_camera = (f"relative_{name}" for name in velocity)
    travel = ("heading (deg)", f"distance ({units.length})", "partial")
    return Table((*_WHO, *_WHEN, *shape, *velocity, *against_camera, *travel), rows())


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


def _when(motion: Motion, frame: int) -> Row:
    return frame, motion.inputs.times[frame] if motion.inputs.times else nan


def _terms(motion: Motion) -> list[str]:
    pairs = zip(PLAIN_TERMS, motion.units.of_terms, strict=True)
    return [f"{name} ({unit})" for name, unit in pairs]
