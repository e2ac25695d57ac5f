"""The tables of measures and of motion. Headers carry the units."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import repeat
from math import nan

import numpy as np
from numpy.typing import NDArray

from napari_ltms.jobs.exchange.formats import PLAIN, ExportOptions
from napari_ltms.jobs.exchange.sources import Member
from napari_ltms.measure.analysis import CAMERA, analysis_of
from napari_ltms.measure.intensity import measure_intensities
from napari_ltms.measure.measurements import (
    Measurements,
    measure_project,
    outline_quantities,
    travel_quantities,
    velocity_quantities,
)
from napari_ltms.measure.quantities import Columns, Quantity, as_columns, table_units
from napari_ltms.measure.shapes import SHAPE
from napari_ltms.measure.summary import summarise
from napari_ltms.motion.frame_fit import Doubles
from napari_ltms.motion.kinematics import PLAIN_TERMS, Units
from napari_ltms.progress import Job
from napari_ltms.project.inputs import Inputs
from napari_ltms.project.project import Project
from napari_ltms.video.clip import Clip

type Row = tuple[str | int | float, ...]
"""NaN stands for a value that is unknown."""

_WHO = ("id", "name", "class")
_WHEN = ("frame", "time (s)")


@dataclass(frozen=True)
class Table:
    header: tuple[str, ...]
    rows: Iterator[Row]


def motion_table(project: Project, clip: Clip | None, options: ExportOptions) -> Job[Table]:
    """For the camera (id 0) and each object in each frame: the spline, and the frame's own fit."""
    analysis = analysis_of(project, clip)
    yield from analysis.update()
    motion, units, spacing = analysis.motion(), table_units(project), options.spacing
    seconds = _seconds(motion.inputs, motion.length)

    def columns(label: int) -> Columns:
        spline, own = motion.curve(label, "spline", spacing), motion.curve(label, "frame")
        terms = motion.plain_terms(label, "spline", spacing, units=Units()).T
        quantities = [
            *_thetas(spline.thetas),
            *(
                Quantity(name, values, int(place < 3), -1, "deg" * (name == "rotation"))
                for place, (name, values) in enumerate(zip(PLAIN_TERMS, terms, strict=True))
            ),
            *_thetas(own.thetas, "frame_"),
            Quantity("residual", own.residual, fixed_unit="px/frame"),
        ]
        found = _when(np.array(spline.frames, np.intp), seconds) | as_columns(quantities, units)
        return {name: values[~np.isnan(own.residual)] for name, values in found.items()}

    return _by_object(project, [CAMERA, *project.objects], columns)


def control_point_table(project: Project, clip: Clip | None, options: ExportOptions) -> Job[Table]:
    """The control points of each spline. They are evenly spaced, so `frame` may be fractional."""
    analysis = analysis_of(project, clip)
    yield from analysis.update()
    motion = analysis.motion()
    seconds = _seconds(motion.inputs, motion.length)

    def columns(label: int) -> Columns:
        curve = motion.curve(label, "spline", options.spacing)
        frames, thetas = curve.control_frames, _thetas(curve.control_thetas)
        when = frames, np.interp(frames, np.arange(len(seconds)), seconds)
        points = {"point": np.arange(len(frames))} | dict(zip(_WHEN, when, strict=True))
        return points | as_columns(thetas, [Units()])

    return _by_object(project, [CAMERA, *project.objects], columns)


def tracks_table(project: Project, clip: Clip | None, options: ExportOptions) -> Job[Table]:
    """For each object in each frame: its place, its shape, and how it moves."""
    measured = yield from measure_project(project)
    motion = intensities = None
    if measured.rows and not options.masks_only:
        analysis = analysis_of(project, clip)
        yield from analysis.update(np.unique(measured.shapes["frame"]).tolist())
        motion = analysis.motion()
        if video := analysis.clip.video:
            intensities = yield from measure_intensities(project, video)
    seconds, units = _seconds(measured.inputs, project.shape[0]), table_units(project)

    if not (labels := list(measured.rows)):
        measured = Measurements(project, np.ones(1, SHAPE))  # only for its headings

    def columns(label: int) -> Columns:
        track = (motion or measured).track(label)
        relative = motion.track(label, relative=True) if motion else track
        quantities = [
            *outline_quantities(track),
            *velocity_quantities(track),
            *(() if options.masks_only else velocity_quantities(relative, "relative_")),
            *travel_quantities(track),
            *measured.axes(label),
            *measured.nearest_neighbour(label),
            *(intensities.of(label, track.frames) if intensities else ()),
        ]
        return _when(track.frames, seconds) | as_columns(quantities, units)

    return _by_object(project, labels, columns)


def summary_table(project: Project, clip: Clip | None, options: ExportOptions) -> Job[Table]:
    """A row for each object. It reads no video."""
    columns = yield from summarise(project, options.zones, options.moving_above)
    return Table(("video", *columns), _rows([Member(project).title.stem], columns))


TABLES: frozendict[str, Callable[[Project, Clip | None, ExportOptions], Job[Table]]] = frozendict(
    {
        "motion": motion_table,
        "control-points": control_point_table,
        "tracks": tracks_table,
        "summary": summary_table,
    }
)


def make_table(
    name: str, project: Project, clip: Clip | None = None, options: ExportOptions = PLAIN
) -> Job[Table]:
    """Measure the frames that need it, and give one of `TABLES`, whose rows are made lazily."""
    return TABLES[name](project, clip, options)


def _by_object(project: Project, labels: list[int], columns: Callable[[int], Columns]) -> Table:
    who: dict[int, Row] = {i: (i, one.name, one.category) for i, one in project.objects.items()}
    who[CAMERA] = CAMERA, "Camera", ""
    rows = (row for label in labels for row in _rows(who[label], columns(label)))
    return Table((*_WHO, *columns(labels[0] if labels else 1)), rows)


def _rows(same: Iterable[str | int | float], columns: Columns) -> Iterator[Row]:
    return zip(*map(repeat, same), *(values.tolist() for values in columns.values()), strict=False)


def _seconds(inputs: Inputs, length: int) -> Doubles:
    return np.array(inputs.times) if inputs.times else np.full(length, nan)


def _when(frames: NDArray[np.integer], seconds: Doubles) -> Columns:
    return dict(zip(_WHEN, (frames, seconds[frames]), strict=True))


def _thetas(values: Doubles, prefix: str = "") -> list[Quantity]:
    return [
        Quantity(f"{prefix}theta{number}", one, fixed_unit="px/frame")
        for number, one in enumerate(values.T, 1)
    ]
