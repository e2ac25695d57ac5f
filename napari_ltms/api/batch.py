"""Segmenting many videos, here or on a dask.distributed cluster with shared storage."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

lazy from distributed import Client, as_completed

from napari_ltms.api.arguments import OnProgress
from napari_ltms.api.automatic import segment
from napari_ltms.api.workers import worker_device
from napari_ltms.errors import FileError, LtmsError, describe_error
from napari_ltms.io.files import PathLike, absolute
from napari_ltms.io.output import distinct_names
from napari_ltms.io.video import warn_of
from napari_ltms.project.opening import open_clip
from napari_ltms.project.project import Project
from napari_ltms.project.provenance import describe_run, last_run
from napari_ltms.project.unnamed import SUFFIX
from napari_ltms.settings import FlowSettings, Order, SegmentSettings
from napari_ltms.video.clip import Clip

CONNECT_SECONDS = 10


@dataclass(frozen=True)
class Outcome:
    """What became of one video in `segment_many`."""

    source: Path
    """The video."""
    output: Path
    """Its project."""
    status: Literal["done", "skipped", "failed"]
    """It is `skipped` if its project was already there."""
    cause: str = ""
    """Why it failed, in one line that names the file; or a doubt about a video that was skipped."""
    notes: tuple[str, ...] = ()
    """The video's own, such as frames that are missing from it."""


@dataclass(frozen=True)
class Task:
    """One video's work, as plain values that can go to another machine."""

    source: Path
    output: Path
    settings: SegmentSettings
    flow_settings: FlowSettings
    channel: int | None
    plane: int | None
    overwrite: bool
    series: int | None = None
    order: Order | None = None

    def run(self, on_progress: OnProgress = None) -> Outcome:
        try:
            shown = self.flow_settings, self.channel, self.plane
            clip = open_clip(self.source, None, *shown, series=self.series, order=self.order)
            notes = clip.video.notes if clip.video else ()
            if self.output.exists() and not self.overwrite:
                return Outcome(self.source, self.output, "skipped", self._check_is_result_of(clip))
            segment(
                clip, self.output, self.settings, overwrite=self.overwrite, on_progress=on_progress
            )
        except Exception as error:
            return self.failure(describe_error(error))
        return Outcome(self.source, self.output, "done", notes=notes)

    def run_on_worker(self) -> Outcome:
        with worker_device(self.settings.device) as device:
            return replace(self, settings=self.settings.model_copy(update={"device": device})).run()

    def failure(self, cause: str) -> Outcome:
        named = cause if str(self.source) in cause else f"{self.source}: {cause}"
        return Outcome(self.source, self.output, "failed", named)

    def _check_is_result_of(self, clip: Clip) -> str:
        """Returns a remark if that cannot be told."""
        with Project.open_to_read(self.output) as project:
            made_with = last_run(project, "Segment")
            stored = project.inputs.video or project.inputs.flow
        footage = clip.video or clip.flow_source
        if not (stored and footage and stored.fingerprint == footage.fingerprint()):
            raise FileError(self.output, "already exists, and was made from another video.")
        if made_with is None:
            return "it does not record the settings that made it"
        for name, wanted in describe_run(self.settings, clip).items():
            if made_with.get(name, wanted) != wanted:
                cause = (
                    f"already exists, and was made with {name} = {made_with[name]}, not {wanted}."
                )
                raise FileError(self.output, f"{cause} Choose another folder, or use --overwrite.")
        return ""


def output_names(sources: Sequence[Path]) -> list[str]:
    return [name + SUFFIX for name in distinct_names(sources)]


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
    paths, folder = list(dict.fromkeys(map(absolute, sources))), absolute(folder)
    if folder.is_file():
        raise FileError(folder, "is a file, where a folder for the projects is needed.")
    choices = settings or SegmentSettings(), flow_settings or FlowSettings()
    tasks = [
        Task(path, folder / name, *choices, channel, plane, overwrite, series, order)
        for path, name in zip(paths, output_names(paths), strict=True)
    ]
    if scheduler is None:
        yield from (task.run(on_progress) for task in tasks)
    else:
        yield from run_on_cluster([with_absolute_weights(task) for task in tasks], scheduler)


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
        futures = {client.submit(Task.run_on_worker, task, pure=False): task for task in tasks}
        for future in as_completed(futures, loop=client.loop):
            try:
                outcome = future.result()
                # The worker's own warnings stay on its machine.
                for note in outcome.notes:
                    warn_of(outcome.source, note)
                yield outcome
            except Exception as error:
                yield futures[future].failure(describe_error(error))
