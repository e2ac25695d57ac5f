"""The calls that compute masks, or train the network. Each imports torch only when it runs."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Unpack

from napari_ltms.api.arguments import Footage, OnProgress, as_clip, clip_of, opened
from napari_ltms.errors import LtmsError
from napari_ltms.io.files import PathLike
from napari_ltms.io.masks.request import ImportKeywords, ImportOptions
from napari_ltms.jobs.batch import segment_into
from napari_ltms.jobs.exchange.import_masks import import_masks, is_imported
from napari_ltms.progress import Job, Progress, finish
from napari_ltms.project.project import Project
from napari_ltms.settings import LinkSettings, PropagateSettings, SegmentSettings, frame_range
lazy from napari_ltms.devices import choose_device
lazy from napari_ltms.jobs.adapt import train as train_job
lazy from napari_ltms.jobs.link import link as link_job
lazy from napari_ltms.jobs.propagate import propagate as propagate_job
lazy from napari_ltms.jobs.refine import refine as refine_job
lazy from napari_ltms.models.ltms.config import TrainSettings


def run_resumably[Result](job: Job[Result], on_progress: OnProgress) -> Result:
    """Like `finish`, but Ctrl+C always reaches the job as an interruption, never as Cancel."""

    def report(progress: Progress) -> None:
        try:
            if on_progress is not None:
                on_progress(progress)
        except BaseException as error:
            with suppress(StopIteration):
                job.throw(error)
            raise

    return finish(job, report)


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
    run_resumably(segment_into(clip, output, settings, overwrite), on_progress)
    return Path(output).expanduser()


def refine(
    project: Project | PathLike,
    settings: SegmentSettings | None = None,
    *,
    source: Footage | None = None,
    on_progress: OnProgress = None,
) -> None:
    """Improve the outlines with pretrained models, keeping what a person drew or confirmed."""
    settings = settings or SegmentSettings(quality="best")
    with opened(project) as target:
        clip = clip_of(target, source, settings.device)
        run_resumably(refine_job(target, clip, settings), on_progress)


def link_objects(
    project: Project | PathLike,
    settings: LinkSettings | None = None,
    *,
    source: Footage | None = None,
    on_progress: OnProgress = None,
) -> None:
    """Give the project's masks one id for each individual, whatever tool made them."""
    with opened(project) as target:
        clip = clip_of(target, source, "cpu")
        run_resumably(link_job(target, clip, settings or LinkSettings()), on_progress)


def propagate(
    project: Project | PathLike,
    keyframes: PathLike | None = None,
    settings: PropagateSettings | None = None,
    *,
    source: Footage | None = None,
    on_progress: OnProgress = None,
    **options: Unpack[ImportKeywords],
) -> None:
    """Spread the project's keyframes through time, after importing those in `keyframes`.

    `options` are those of `import_masks`.
    """
    reading = ImportOptions(**options)
    if keyframes is None and reading != ImportOptions():
        raise LtmsError("The options for reading masks need masks to read (--keyframes).")
    settings = settings or PropagateSettings()
    choose_device(settings.device)
    with opened(project) as target:
        clip = clip_of(target, source, settings.device)
        frame_range(settings.frames, clip.shape[0])
        steps = len(target.history)
        # Importing them again would drop the checkpoint of an interrupted run.
        if keyframes is not None and not is_imported(target, keyframes, reading):
            finish(import_masks(target, keyframes, reading), on_progress)
        try:
            run_resumably(propagate_job(target, clip, settings), on_progress)
        except Exception:
            # The keyframes alone would be half of what was asked for.
            if target.history[steps:] == ["Import masks"]:
                target.undo()
            raise


def train(
    sources: Sequence[Footage],
    output: PathLike,
    settings: TrainSettings | None = None,
    *,
    weights: PathLike | None = None,
    from_scratch: bool = False,
    scenes: int = 0,
    overwrite: bool = False,
    on_progress: OnProgress = None,
) -> Path:
    """Fine-tune the network on footage, with no labels. An interrupted call resumes."""
    clips = [as_clip(source) for source in sources]
    training = train_job(
        clips,
        Path(output),
        settings,
        weights=None if weights is None else Path(weights),
        from_scratch=from_scratch,
        scenes=scenes,
        overwrite=overwrite,
    )
    return finish(training, on_progress)
