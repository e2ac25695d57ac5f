"""Making a project for each of many videos. A bad file stops no other."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Literal

from napari_ltms.errors import FileError, describe_error
from napari_ltms.io.files import PathLike, absolute
from napari_ltms.io.output import distinct_names
from napari_ltms.jobs.building import building
from napari_ltms.jobs.exchange.export_many import export_many
from napari_ltms.jobs.exchange.sources import Member, as_one_of
from napari_ltms.progress import Job
from napari_ltms.project.opening import open_clip
from napari_ltms.project.project import Project
from napari_ltms.project.provenance import describe_run, last_run
from napari_ltms.project.study import Study
from napari_ltms.project.unnamed import SUFFIX
from napari_ltms.settings import FlowSettings, Order, SegmentSettings, frame_range
from napari_ltms.video.clip import Clip
lazy from napari_ltms.jobs.segment import segment


@dataclass(frozen=True)
class Outcome:
    """What became of one video in `segment_many` or `run_study`."""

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
    study: Study | None = None

    def job(self) -> Job[Outcome]:
        try:
            shown = self.flow_settings, self.channel, self.plane
            clip = open_clip(self.source, None, *shown, series=self.series, order=self.order)
            if self.study:
                self.study.require_fits(clip)
            if self.output.exists() and not self.overwrite:
                outcome = Outcome(
                    self.source, self.output, "skipped", self._check_is_result_of(clip)
                )
            else:
                yield from segment_into(clip, self.output, self.settings, self.overwrite)
                notes = clip.video.notes if clip.video else ()
                outcome = Outcome(self.source, self.output, "done", notes=notes)
            self._apply_study()
        except Exception as error:
            return self.failure(describe_error(error))
        return outcome

    def _apply_study(self) -> None:
        if self.study:
            # A project that needs no change may well be open in a window.
            with Project.open_to_read(self.output) as project:
                if self.study.is_applied_to(project):
                    return
            with Project.open(self.output) as project:
                self.study.apply(project)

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


def segment_into(
    clip: Clip, output: PathLike, settings: SegmentSettings, overwrite: bool
) -> Job[None]:
    """Make a new project, or go on with one that was interrupted."""
    frame_range(settings.frames, clip.shape[0])
    with building(clip, output, overwrite, settings.model_dump_json(exclude={"device"})) as project:
        clip.device = settings.device
        yield from segment(project, clip, settings)


def places(sources: Sequence[PathLike], folder: PathLike) -> list[tuple[Path, Path]]:
    """Each video once, with the path of its project."""
    paths, folder = list(dict.fromkeys(map(absolute, sources))), absolute(folder)
    if folder.is_file():
        raise FileError(folder, "is a file, where a folder for the projects is needed.")
    return [(path, folder / name) for path, name in zip(paths, output_names(paths), strict=True)]


@dataclass(frozen=True)
class StudyResult:
    """What `run_study` made."""

    outcomes: list[Outcome]
    """One for each video."""
    summary: Path | None
    """The table of all the videos that did not fail. None if all did."""


def study_tasks(
    study: Study, sources: Sequence[PathLike], folder: PathLike, device: str, overwrite: bool
) -> list[Task]:
    settings = study.segment.model_copy(update={"device": device})
    choices = settings, study.flow, study.channel, study.plane, overwrite
    return [Task(video, output, *choices, study=study) for video, output in places(sources, folder)]


def run_tasks(tasks: Sequence[Task]) -> Job[list[Outcome]]:
    outcomes = []
    for number, task in enumerate(tasks, 1):
        outcomes.append((yield from as_one_of(task.job(), task.source.name, number, len(tasks))))
    return outcomes


def summarise_study(outcomes: list[Outcome]) -> Job[StudyResult]:
    """An earlier summary is kept, since someone may have added to it."""
    done = sorted(outcome.output for outcome in outcomes if outcome.status != "failed")
    if not done:
        return StudyResult(outcomes, None)
    paths = (done[0].with_name(f"summary{f'-{number}' * (number > 1)}.csv") for number in count(1))
    path = next(path for path in paths if not path.exists())
    return StudyResult(outcomes, (yield from export_many(map(Member, done), "summary", path)))
