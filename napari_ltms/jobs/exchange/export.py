"""Writing a project's masks, tables, flow and overlay. An export is complete or absent."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np

from napari_ltms.errors import LtmsError
from napari_ltms.io.files import PathLike, blaming
from napari_ltms.io.flow_files import write_flo
from napari_ltms.io.masks.coco import write_coco
from napari_ltms.io.masks.model import Description, Masks, as_labels, labels_in, numbered_names
from napari_ltms.io.masks.registry import MASK_FORMATS
from napari_ltms.io.output import staged
from napari_ltms.io.table import write_table
from napari_ltms.jobs.exchange.arrays import write_arrays
from napari_ltms.jobs.exchange.formats import (
    FIGURES,
    PLAIN,
    ExportOptions,
    check_format,
    output_path,
)
from napari_ltms.jobs.exchange.movement import movement_table
from napari_ltms.jobs.exchange.sources import (
    Losses,
    Member,
    by_name,
    counted,
    project_masks,
    protected_paths,
    report_losses,
    watching,
)
from napari_ltms.jobs.exchange.tables import make_table
from napari_ltms.jobs.exchange.training_set import (
    chosen_frames,
    nothing_chosen,
    with_video,
    write_training_set,
)
from napari_ltms.measure.analysis import analysis_of
from napari_ltms.progress import Job, Progress
from napari_ltms.project.opening import project_clip
from napari_ltms.project.project import Project
from napari_ltms.video.clip import Clip
from napari_ltms.video.warp import resize_flow
lazy from napari_ltms.io.overlay import write_overlay
lazy from napari_ltms.jobs.exchange.figures import draw_figure


def write_flow(clip: Clip, masks: Masks, folder: Path) -> Iterator[None]:
    """In the video's pixels. The last frame has no next one, and so no file."""
    folder.mkdir()
    source = clip.flow_source
    for frame, name in enumerate(masks.frame_names[: len(source or masks.frame_names[1:])]):
        flow = clip.flow(frame, frame + 1)[0] if source is None else source[frame]
        write_flo(folder / f"{name}.flo", resize_flow(flow, clip.shape[1:]))
        yield


def export(
    project: Project,
    format: str,
    path: PathLike,
    clip: Clip | None = None,
    overwrite: bool = False,
    options: ExportOptions = PLAIN,
) -> Job[Path]:
    """Write a project in one of `FORMATS`. The video is opened only if the format needs it."""
    options.check(format)
    is_set = options.is_training_set(format)
    path, member = output_path(path, format, as_folder=is_set), Member(project, clip)
    losses: Losses = {}
    with staged(path, overwrite, protected_paths(project, clip, path.name)) as fresh:
        if is_set:
            yield from write_training_set(by_name([member]), format, fresh, options, losses)
        else:
            with member.opened(losses) as whole:
                yield from write_project(whole, format, fresh, clip, options, blame=path)
    report_losses(losses, path)
    return path


def write_project(
    project: Project,
    format: str,
    fresh: Path,
    clip: Clip | None,
    options: ExportOptions,
    blame: PathLike,
) -> Job[None]:
    """`blame` is the file that an error names."""
    masks, total = project_masks(project, options.renumber), project.shape[0]
    with watching(project) as check_unchanged:
        if format == "coco" and (options.every > 1 or options.confirmed):
            if not (frames := chosen_frames(project, options)):
                raise nothing_chosen(options)
            steps, total = write_coco(masks, fresh, options.polygons, frames), len(frames)
        elif format == "coco":
            steps = write_coco(masks, fresh, options.polygons)
        elif format in MASK_FORMATS:
            steps = MASK_FORMATS[format].write(masks, fresh)
        elif format == "flow":
            steps = write_flow(clip := clip or project_clip(project), masks, fresh)
        elif format == "overlay":
            clip, video = with_video(project, clip)
            steps = write_overlay(video, masks, fresh, options.colours)
        elif format in FIGURES:
            steps, total = (yield from draw_figure(format, project, fresh, clip, options)), 1
        elif format == "arrays":
            steps = yield from write_arrays(analysis_of(project, clip), fresh, options)
        elif format == "movement":
            table = yield from movement_table(project)
            steps, total = write_table(fresh, table.header, table.rows), total + 4
        else:
            table = yield from make_table(format, project, clip, options)
            steps = write_table(fresh, table.header, table.rows)
            total += sum(len(one.frames) for one in project.objects.values())
        with closing(counted(steps, total, blame)) as job:
            for progress in job:
                yield progress
                check_unchanged()
        if clip and format in ("flow", "overlay"):
            clip.require_unchanged()


def export_labels(labels: Any, format: str, path: PathLike, overwrite: bool = False) -> Job[Path]:
    """Write any (T, H, W) array of ids in a mask format."""
    check_format(format, MASK_FORMATS)
    if len(labels.shape) != 3:
        raise LtmsError(f"Masks have the shape (T, H, W), not {tuple(labels.shape)}.")
    length, path = labels.shape[0], output_path(path, format)
    with staged(path, overwrite) as fresh:
        ids: set[int] = set()
        for frame in range(length):
            with blaming(path):
                ids.update(labels_in(as_labels(np.asarray(labels[frame]))))
            yield Progress("Finding objects", frame + 1, length)
        masks = Masks(labels, dict.fromkeys(sorted(ids), Description()), numbered_names(length))
        yield from counted(MASK_FORMATS[format].write(masks, fresh), length, path)
    return path
