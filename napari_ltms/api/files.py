"""The calls that move masks in and out, score them, and follow a moved video."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Unpack, cast

from numpy.typing import ArrayLike, NDArray

from napari_ltms.api.arguments import Footage, OnProgress, as_clip, clip_of, opened
from napari_ltms.errors import FileError, LtmsError
from napari_ltms.io.files import PathLike
from napari_ltms.io.masks.request import EmptyFrames, ImportKeywords, ImportOptions, Values
from napari_ltms.jobs.building import building
from napari_ltms.jobs.exchange import export as exporting
from napari_ltms.jobs.exchange import import_masks as importing
from napari_ltms.jobs.exchange.choices import Compared, Format, Protocol
from napari_ltms.jobs.exchange.export_many import export_many
from napari_ltms.jobs.exchange.formats import ExportOptions
from napari_ltms.jobs.exchange.import_labels import import_labels
from napari_ltms.jobs.exchange.sources import Member
from napari_ltms.measure.analysis import DEFAULT_SPACING
from napari_ltms.progress import finish
from napari_ltms.project import opening
from napari_ltms.project.database import READ_ONLY
from napari_ltms.project.project import Project
from napari_ltms.project.unnamed import SUFFIX
from napari_ltms.project.zones import checked_zones
from napari_ltms.settings import Model
lazy from napari_ltms.jobs.exchange.evaluate import Evaluation
lazy from napari_ltms.jobs.exchange.evaluate import evaluate as evaluate_job


def export(
    project: Project | PathLike | Iterable[Project | PathLike],
    format: Format,
    path: PathLike,
    *,
    renumber: bool = False,
    spacing: int = DEFAULT_SPACING,
    every: int = 1,
    confirmed: bool = False,
    images: bool = False,
    polygons: bool = False,
    val: float | None = None,
    zones: Mapping[str, ArrayLike] | None = None,
    moving_above: float | None = None,
    masks_only: bool = False,
    model: Model = "frame",
    overwrite: bool = False,
    source: Footage | None = None,
    on_progress: OnProgress = None,
) -> Path:
    """Write masks, a table, the flow or an overlay video. The export is complete or absent.

    A list of projects gives a folder with an entry for each, or one table with a `video` column.
    `yolo`, and `coco` with `images`, give one training set, of one frame in `every`; `val` is the
    share of the videos that it keeps for validation.
    """
    options = ExportOptions(
        renumber=renumber,
        spacing=spacing,
        every=every,
        confirmed=confirmed,
        images=images,
        polygons=polygons,
        val=val,
        zones=checked_zones(zones or {}),
        moving_above=moving_above,
        masks_only=masks_only,
        model=model,
    )
    if not isinstance(project, Project | str | os.PathLike):
        if source is not None:
            raise LtmsError("`source` is the video of one project, not of a list.")
        members = map(Member, project)
        return finish(export_many(members, format, path, overwrite, options), on_progress)
    with opened(project, to_read=True) as target:
        clip = None if source is None else clip_of(target, source)
        job = exporting.export(target, format, path, clip, overwrite, options)
        return finish(job, on_progress)


def import_masks(
    target: Project | Footage,
    masks: PathLike | NDArray[Any],
    output: PathLike | None = None,
    *,
    names: str | None = None,
    first_frame: int | None = None,
    frame_step: int = 1,
    values: Values = "auto",
    background: str | None = None,
    empty_frames: EmptyFrames = "auto",
    overwrite: bool = False,
    on_progress: OnProgress = None,
) -> list[int]:
    """Take masks in as confirmed frames, and return those frames.

    `target` is a project; or else a video or flows, of which `output` becomes a new project.
    `masks` is a path, or a (T, H, W) array, whose empty frames are left out. The options
    from `names` to `empty_frames` settle what files leave open, as those of `ltms import` do.
    """
    options = ImportOptions(names, first_frame, frame_step, values, background, empty_frames)
    if not isinstance(masks, str | os.PathLike) and options != ImportOptions():
        raise LtmsError("The options for reading masks apply to files, not to an array.")
    if is_project(target) != (output is None):
        raise LtmsError("Masks go into a project as it is, or with a video into a new one (-o).")
    if output is None:
        destination = opened(cast("Project | PathLike", target))
    else:
        destination = building(as_clip(target), output, overwrite, None)
    with destination as project:
        if isinstance(masks, str | os.PathLike):
            return finish(importing.import_masks(project, masks, options), on_progress)
        return finish(import_labels(project, masks), on_progress)


def is_project(source: object) -> bool:
    if isinstance(source, str | os.PathLike):
        return Path(source).suffix.lower() == SUFFIX
    return isinstance(source, Project)


def relink(project: Project | PathLike, path: PathLike) -> None:
    """Tell a project where its video or its flow has moved. Different content is refused."""
    with opened(project) as target:
        if target.read_only and target is not project:
            raise FileError(target.file, READ_ONLY)
        opening.relink(target, path)


def evaluate(
    predicted: Project | PathLike,
    truth: Project | PathLike,
    protocol: Protocol = "automatic",
    *,
    options_for: Compared = "truth",
    on_progress: OnProgress = None,
    **options: Unpack[ImportKeywords],
) -> Evaluation:
    """Score a project or masks against the truth, for one sequence or a folder of them.

    J is the area that two masks share, divided by the area that either covers. F scores outlines.
    `options` are those of `import_masks`, for reading the masks that `options_for` names.
    """
    paths = saved_path(predicted), saved_path(truth)
    job = evaluate_job(*paths, protocol, ImportOptions(**options), options_for)
    return finish(job, on_progress)


def saved_path(masks: Project | PathLike) -> PathLike:
    if not isinstance(masks, Project):
        return masks
    masks.save()
    return masks.file
