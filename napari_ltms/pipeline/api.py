"""The Python interface: each call runs a whole job, and the command line makes the same calls.

`on_progress` is called with each `Progress`. A project may be given open, or by its path.
"""

import glob
import hashlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from os import PathLike as OsPath
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, cast

from napari_ltms.errors import FileError, LtmsError
from napari_ltms.io.files import PathLike
from napari_ltms.io.flow import FlowSource
from napari_ltms.io.output import check_output
from napari_ltms.io.video import as_video
from napari_ltms.pipeline import export as exporting
from napari_ltms.pipeline import import_masks as importing
from napari_ltms.pipeline import opening
from napari_ltms.pipeline.analysis import DEFAULT_SPACING
from napari_ltms.pipeline.choices import Format, Protocol
from napari_ltms.pipeline.clip import Clip
from napari_ltms.progress import Job, Progress, finish
from napari_ltms.project.object_edits import require_objects
from napari_ltms.project.project import Project
from napari_ltms.project.unnamed import SUFFIX
from napari_ltms.settings import PropagateSettings, SegmentSettings, frame_range

if TYPE_CHECKING:
    from napari_ltms.network.config import TrainSettings
    from napari_ltms.pipeline.evaluate import Evaluation

OnProgress: TypeAlias = Callable[[Progress], object] | None
Footage: TypeAlias = PathLike | Clip | Any
"""The path of a video or of flows, a `Clip` from `open_clip`, or a video as an array."""

UNFINISHED = ".unfinished"


def as_clip(source: Footage) -> Clip:
    if isinstance(source, Clip):
        return source
    if isinstance(source, str | OsPath):
        return opening.open_clip(source)
    return Clip(None, source) if isinstance(source, FlowSource) else Clip(as_video(source))


@contextmanager
def opened(project: Project | PathLike, to_read: bool = False) -> Iterator[Project]:
    """A project that was given open stays open."""
    if isinstance(project, Project):
        yield project
    else:
        with (Project.open_to_read if to_read else Project.open)(project) as own:
            yield own


def input_paths(clip: Clip) -> list[Path | None]:
    return [source.path for source in (clip.video, clip.flow_source) if source is not None]


def run_resumably(job: Job[None], on_progress: OnProgress) -> None:
    """Like `finish`, but Ctrl+C always reaches the job as an interruption, never as Cancel."""
    for progress in job:
        try:
            if on_progress is not None:
                on_progress(progress)
        except BaseException as error:
            job.throw(error)


@contextmanager
def building(
    clip: Clip, output: PathLike, overwrite: bool, recipe: str | None
) -> Iterator[Project]:
    """A project that becomes `output` only when it is complete.

    Until then it has another name, which an error removes. After an interruption it stays, and
    the same input and `recipe` take it up again; None is for work that cannot be resumed.
    """
    if Path(output).is_dir():
        raise FileError(output, "is a folder; a project is one file.")
    target = check_output(output, overwrite, input_paths(clip))
    if target.suffix.lower() != SUFFIX:
        raise FileError(output, f"the name of a project ends in {SUFFIX}.")
    sources = [s.fingerprint() for s in (clip.video, clip.flow_source) if s is not None]
    shown = clip.video and (clip.video.channel, clip.video.plane)
    key = hashlib.sha256(repr((sources, shown, clip.settings, recipe)).encode()).hexdigest()
    working = target.with_name(f"{target.name}.{key[:8]}{UNFINISHED}")
    try:
        project = Project.open(working)
    except FileError:
        # This too refuses a file that another run holds open.
        project = opening.new_project(clip, working, overwrite=True)
    try:
        with project:
            yield project
            project.save_as(target, overwrite)
    except BaseException as error:
        only_unnamed = isinstance(error, FileError) and error.path == target
        if recipe is None or (isinstance(error, Exception) and not only_unnamed):
            working.unlink(missing_ok=True)
        raise
    for stale in target.parent.glob(f"{glob.escape(target.name)}.*{UNFINISHED}*"):
        stale.unlink(missing_ok=True)


def segment(
    source: Footage,
    output: PathLike,
    settings: SegmentSettings | None = None,
    *,
    overwrite: bool = False,
    on_progress: OnProgress = None,
) -> Path:
    """Find what moves, and save it as a new project. An interrupted call resumes when repeated."""
    clip, settings = as_clip(source), settings or SegmentSettings()
    frame_range(settings.frames, clip.shape[0])
    recipe = settings.model_dump_json(exclude={"device"})
    with building(clip, output, overwrite, recipe) as project:
        from napari_ltms.pipeline.segment import segment as job

        clip.device = settings.device
        run_resumably(job(project, clip, settings), on_progress)
    return Path(output)


def refine(
    project: Project | PathLike,
    settings: SegmentSettings | None = None,
    *,
    source: Footage | None = None,
    on_progress: OnProgress = None,
) -> None:
    """Sharpen the masks with pretrained models. `source` is needed for a video from memory."""
    from napari_ltms.pipeline.refine import refine as job

    settings = settings or SegmentSettings(quality="best")
    with opened(project) as target:
        clip = clip_of(target, source, settings.device)
        run_resumably(job(target, clip, settings), on_progress)


def propagate(
    project: Project | PathLike,
    keyframes: PathLike | None = None,
    settings: PropagateSettings | None = None,
    *,
    source: Footage | None = None,
    on_progress: OnProgress = None,
) -> None:
    """Spread the project's keyframes through time, after importing those in `keyframes`."""
    from napari_ltms.devices import choose_device
    from napari_ltms.pipeline.propagate import propagate as job

    settings = settings or PropagateSettings()
    choose_device(settings.device)
    with opened(project) as target:
        clip = clip_of(target, source, settings.device)
        frame_range(settings.frames, clip.shape[0])
        before = [(summary.digest, summary.strength) for summary in target.summaries]
        known = set(target.objects)
        # Importing them again would drop the checkpoint of an interrupted run.
        if keyframes is not None and not importing.is_imported(target, keyframes):
            finish(importing.import_masks(target, keyframes), on_progress)
        try:
            require_objects(target, set(settings.objects or ()) - known)
            run_resumably(job(target, clip, settings), on_progress)
        except Exception:
            # The keyframes alone would be half of what was asked for.
            if before != [(summary.digest, summary.strength) for summary in target.summaries]:
                target.undo()
            raise


def split_by_motion(
    project: Project | PathLike,
    label: int,
    *,
    device: str = "auto",
    source: Footage | None = None,
    on_progress: OnProgress = None,
) -> int:
    """Give the smaller of an object's two motions a new id, and return that id."""
    from napari_ltms.pipeline.split import split_by_motion as job

    with opened(project) as target:
        return finish(job(target, clip_of(target, source, device), label, device), on_progress)


def clip_of(project: Project, source: Footage | None, device: str = "auto") -> Clip:
    clip = opening.project_clip(project) if source is None else as_clip(source)
    if clip.shape != project.shape:
        raise LtmsError(f"The source is {clip.shape}, and so not the project's: {project.shape}.")
    clip.device = device
    return clip


def export(
    project: Project | PathLike,
    format: Format,
    path: PathLike,
    *,
    renumber: bool = False,
    spacing: int = DEFAULT_SPACING,
    overwrite: bool = False,
    source: Footage | None = None,
    on_progress: OnProgress = None,
) -> Path:
    """Write masks, a table, the flow or an overlay video. The export is complete or absent."""
    with opened(project, to_read=True) as target:
        clip = None if source is None else clip_of(target, source)
        job = exporting.export(target, format, path, clip, overwrite, renumber, spacing)
        return finish(job, on_progress)


def import_masks(
    target: Project | Footage,
    masks: PathLike,
    output: PathLike | None = None,
    *,
    overwrite: bool = False,
    on_progress: OnProgress = None,
) -> list[int]:
    """Take masks in as confirmed frames, and return those frames.

    `target` is a project; or else a video or flows, of which `output` becomes a new project.
    """
    if is_project(target) != (output is None):
        raise LtmsError("Masks go into a project as it is, or with a video into a new one (-o).")
    if output is None:
        destination = opened(cast("Project | PathLike", target))
    else:
        destination = building(as_clip(target), output, overwrite, None)
    with destination as project:
        return finish(importing.import_masks(project, masks), on_progress)


def is_project(source: object) -> bool:
    if isinstance(source, str | OsPath):
        return Path(source).suffix.lower() == SUFFIX
    return isinstance(source, Project)


def relink(project: Project | PathLike, path: PathLike) -> None:
    """Tell a project where its video or its flow has moved. Different content is refused."""
    with opened(project) as target:
        opening.relink(target, path)


def evaluate(
    predicted: PathLike,
    truth: PathLike,
    protocol: Protocol = "automatic",
    *,
    on_progress: OnProgress = None,
) -> "Evaluation":
    """J and F of a project or of masks against the truth, for one sequence or a folder of them."""
    from napari_ltms.pipeline.evaluate import evaluate as job

    return finish(job(predicted, truth, protocol), on_progress)


def train(
    sources: Sequence[Footage],
    output: PathLike,
    settings: "TrainSettings | None" = None,
    *,
    weights: PathLike | None = None,
    from_scratch: bool = False,
    scenes: int = 0,
    overwrite: bool = False,
    on_progress: OnProgress = None,
) -> Path:
    """Fine-tune the network on footage, with no labels. An interrupted call resumes."""
    from napari_ltms.pipeline.adapt import train as job

    clips = [as_clip(source) for source in sources]
    training = job(
        clips,
        Path(output),
        settings,
        weights=None if weights is None else Path(weights),
        from_scratch=from_scratch,
        scenes=scenes,
        overwrite=overwrite,
    )
    return finish(training, on_progress)
