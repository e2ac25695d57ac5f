"""Segmenting many videos, here or on a dask.distributed cluster with shared storage."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

lazy from distributed import Client, as_completed

from napari_ltms.api.arguments import OnProgress, opened
from napari_ltms.api.automatic import run_resumably
from napari_ltms.api.workers import worker_device
from napari_ltms.errors import LtmsError, describe_error
from napari_ltms.io.files import PathLike, absolute
from napari_ltms.io.video import warn_of
from napari_ltms.jobs.batch import (
    Outcome,
    StudyResult,
    Task,
    places,
    run_tasks,
    study_tasks,
    summarise_study,
)
from napari_ltms.progress import finish
from napari_ltms.project.project import Project
from napari_ltms.project.study import Study
from napari_ltms.settings import FlowSettings, Order, SegmentSettings

CONNECT_SECONDS = 10


def run_task(task: Task, on_progress: OnProgress = None) -> Outcome:
    return run_resumably(task.job(), on_progress)


def run_on_worker(task: Task) -> Outcome:
    with worker_device(task.settings.device) as device:
        return run_task(replace(task, settings=task.settings.model_copy(update={"device": device})))


def segment_many(
    sources: Sequence[PathLike],
    folder: PathLike,
    settings: SegmentSettings | None = None,
    flow_settings: FlowSettings | None = None,
    *,
    channel: int | None = None,
    plane: int | None = None,
    series: int | None = None,
    order: Order | None = None,
    scheduler: str | None = None,
    overwrite: bool = False,
    on_progress: OnProgress = None,
) -> Iterator[Outcome]:
    """Make a project in `folder` for each video, and yield each outcome as it comes.

    Finished projects are skipped, interrupted ones resume, and a bad file stops no other.
    """
    choices = settings or SegmentSettings(), flow_settings or FlowSettings()
    tasks = [
        Task(*place, *choices, channel, plane, overwrite, series, order)
        for place in places(sources, folder)
    ]
    if scheduler is None:
        yield from (run_task(task, on_progress) for task in tasks)
    else:
        yield from run_on_cluster(tasks, scheduler)


def save_study(project: Project | PathLike, path: PathLike, *, overwrite: bool = False) -> Path:
    """Write the settings that made a project, with its region, zones and calibration, as JSON."""
    with opened(project, to_read=True) as source:
        return Study.of_project(source).save(path, overwrite)


def run_study(
    study: Study | PathLike,
    sources: Sequence[PathLike],
    folder: PathLike,
    *,
    device: str = "auto",
    scheduler: str | None = None,
    overwrite: bool = False,
    on_progress: OnProgress = None,
) -> StudyResult:
    """As `segment_many` with a study's settings, and then write one summary of all in `folder`."""
    study = study if isinstance(study, Study) else Study.load(study)
    tasks = study_tasks(study, sources, folder, device, overwrite)
    if scheduler is None:
        outcomes = run_resumably(run_tasks(tasks), on_progress)
    else:
        outcomes = list(run_on_cluster(tasks, scheduler))
    return finish(summarise_study(outcomes), on_progress)


def with_absolute_weights(task: Task) -> Task:
    """Workers have their own current folders."""
    own, flow = task.settings, task.flow_settings
    models = {key: str(absolute(name)) for key, name in own.models if Path(name).is_dir()}
    weights = own.weights and absolute(own.weights)
    raft_weights = flow.raft_weights and absolute(flow.raft_weights)
    changes = {"weights": weights, "models": own.models.model_copy(update=models)}
    return replace(
        task,
        settings=own.model_copy(update=changes),
        flow_settings=flow.model_copy(update={"raft_weights": raft_weights}),
    )


def run_on_cluster(tasks: Sequence[Task], scheduler: str) -> Iterator[Outcome]:
    """The scheduler gives a dead worker's video to another, which resumes from its checkpoint."""
    try:
        client = Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise LtmsError(f"Cannot reach the scheduler at {scheduler} ({error}).") from error
    with client:
        futures = {
            client.submit(run_on_worker, with_absolute_weights(task), pure=False): task
            for task in tasks
        }
        for future in as_completed(futures, loop=client.loop):
            try:
                outcome = future.result()
                # The worker's own warnings stay on its machine.
                for note in outcome.notes:
                    warn_of(outcome.source, note)
                yield outcome
            except Exception as error:
                yield futures[future].failure(describe_error(error))
