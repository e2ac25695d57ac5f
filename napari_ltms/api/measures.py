"""The calls that calibrate a project and measure its objects. Tables come as their columns."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from napari_ltms.api.arguments import Footage, OnProgress, clip_of, opened
from napari_ltms.errors import LtmsError
from napari_ltms.io.files import PathLike
from napari_ltms.jobs.exchange.arrays import Arrays, model_arrays
from napari_ltms.jobs.exchange.formats import ExportOptions
from napari_ltms.jobs.exchange.tables import make_table
from napari_ltms.measure.analysis import Reconstruction, analysis_of
from napari_ltms.measure.motion import DEFAULT_SPACING
from napari_ltms.measure.quantities import Columns
from napari_ltms.progress import finish
from napari_ltms.project import zones as stored
from napari_ltms.project.calibration import (
    Calibration,
    calibration_of,
    pixel_size_from,
    set_calibration,
    stated_calibration,
)
from napari_ltms.project.project import Project
from napari_ltms.settings import Model, Polygon
from napari_ltms.video.clip import Clip


def calibrate(
    project: Project | PathLike,
    fps: float | None = None,
    pixel_size: float | None = None,
    unit: str | None = None,
    *,
    line: Sequence[float] | None = None,
    length: float | None = None,
    reset: bool = False,
) -> Calibration:
    """State the frame rate, the width of a pixel in `unit`, or both. Returns what is in effect.

    In place of `pixel_size`, give a `line` (x1, y1, x2, y2) in pixels and its `length` in `unit`.
    What is left out stays as it is; with `reset`, it goes back to what the video's file says.
    """
    if line is not None or length is not None:
        if line is None or length is None or pixel_size is not None:
            raise LtmsError("Give either a pixel size, or a line together with its length.")
        pixel_size = pixel_size_from(np.ravel(line).tolist(), length)
    given = Calibration(fps=fps, pixel_size=pixel_size, unit=unit)
    is_change = reset or given != Calibration()
    with opened(project, to_read=not is_change) as target:
        if is_change:
            set_calibration(target, given if reset else given.over(stated_calibration(target)))
        return calibration_of(target)


def zones(project: Project | PathLike) -> dict[str, Polygon]:
    """The corners of each of the project's zones, in the video's pixels."""
    with opened(project, to_read=True) as target:
        return stored.zones_of(target)


def set_zones(project: Project | PathLike, zones: Mapping[str, ArrayLike]) -> None:
    """Replace the project's zones. Each is (x, y, width, height), or three or more corners."""
    with opened(project) as target:
        stored.set_zones(target, zones)


def summary(
    project: Project | PathLike,
    *,
    zones: Mapping[str, ArrayLike] | None = None,
    moving_above: float | None = None,
    on_progress: OnProgress = None,
) -> Columns:
    """A row for each object: distance, speed, and its time in the project's zones and in these."""
    options = ExportOptions(zones=stored.checked_zones(zones or {}), moving_above=moving_above)
    return _columns("summary", project, options, None, on_progress)


def tracks(
    project: Project | PathLike,
    *,
    masks_only: bool = False,
    source: Footage | None = None,
    on_progress: OnProgress = None,
) -> Columns:
    """Each object's position, shape, speed and intensity, in each frame that it is in.

    With `masks_only` it reads no video, and leaves out the columns that need it.
    """
    return _columns("tracks", project, ExportOptions(masks_only=masks_only), source, on_progress)


def curves(
    project: Project | PathLike,
    *,
    spacing: int = DEFAULT_SPACING,
    source: Footage | None = None,
    on_progress: OnProgress = None,
) -> Columns:
    """The motion model of the camera (id 0) and of each object, in each frame."""
    return _columns("motion", project, ExportOptions(spacing=spacing), source, on_progress)


def motion_models(
    project: Project | PathLike,
    model: Model = "spline",
    *,
    spacing: int = DEFAULT_SPACING,
    source: Footage | None = None,
    on_progress: OnProgress = None,
) -> dict[int, Arrays]:
    """By id, with 0 for the camera: its `frames` (N,), `parameters` (N, 12) and `residual` (N,),
    and its spline's `control_frames` (L,) and `control_points` (L, 12). NaN marks a gap."""
    ExportOptions(spacing=spacing, model=model).check("arrays")
    with opened(project, to_read=True) as target:
        analysis = analysis_of(target, _clip(target, source))
        return finish(model_arrays(analysis, model, spacing), on_progress)


def reconstruct(
    project: Project | PathLike,
    frame: int,
    model: Model = "frame",
    *,
    spacing: int = DEFAULT_SPACING,
    source: Footage | None = None,
    on_progress: OnProgress = None,
) -> Reconstruction:
    """One frame's flows: `.measured`, `.composite`, `.residual`, and `.model(id)` of one object."""
    ExportOptions(spacing=spacing, model=model).check("arrays")
    with opened(project, to_read=True) as target:
        if not 0 <= frame < target.shape[0]:
            raise LtmsError(f"There is no frame {frame} among {target.shape[0]}.")
        analysis = analysis_of(target, _clip(target, source))
        if model != "frame":
            finish(analysis.update(), on_progress)
        return analysis.reconstruct(frame, model, spacing)


def _clip(project: Project, source: Footage | None) -> Clip | None:
    return None if source is None else clip_of(project, source)


def _columns(
    name: str,
    project: Project | PathLike,
    options: ExportOptions,
    source: Footage | None,
    on_progress: OnProgress,
) -> Columns:
    options.check(name)
    with opened(project, to_read=True) as target:
        table = finish(make_table(name, target, _clip(target, source), options), on_progress)
        rows = list(table.rows)
    return {name: np.array([row[i] for row in rows]) for i, name in enumerate(table.header)}
