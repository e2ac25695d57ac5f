"""Projects as an export reads them: by name, repaired, and unchanged while it runs."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from napari_ltms.errors import LtmsError
from napari_ltms.io.files import PathLike, absolute, blaming, files_with_suffix, resolved
from napari_ltms.io.lazy import FrameArray
from napari_ltms.io.limits import MAX_ID
from napari_ltms.io.masks.model import Description, Masks, numbered_names
from napari_ltms.io.output import distinct_names
from napari_ltms.io.video import IMAGE_SUFFIXES
from napari_ltms.progress import Job, Progress
from napari_ltms.project.calibration import calibrated_inputs
from napari_ltms.project.database import DamagedFramesError
from napari_ltms.project.opening import input_places
from napari_ltms.project.project import Project
from napari_ltms.project.unnamed import SUFFIX
from napari_ltms.video.clip import Clip

type Losses = dict[Path, Sequence[int]]
"""The frames of each project that are damaged beyond repair."""


@dataclass(frozen=True)
class Member:
    """One of the projects of an export."""

    source: Project | PathLike
    """An open project, which stays open, or the file of one."""
    clip: Clip | None = None
    """Its video, where that is open already or has no file."""

    @property
    def file(self) -> Path:
        return self.source.file if isinstance(self.source, Project) else absolute(self.source)

    @property
    def title(self) -> Path:
        """The file; for a project that has no name yet, its video's."""
        source = self.source
        return origin_of(source) if isinstance(source, Project) and not source.path else self.file

    @contextmanager
    def opened(self, losses: Losses) -> Iterator[Project]:
        """The project, or a repaired copy of it. Frames that are lost are added to `losses`."""
        with ExitStack() as own:
            project = self.source
            if not isinstance(project, Project):
                project = own.enter_context(Project.open_to_read(project))
            if project.damaged_frames():
                project = own.enter_context(project.private_copy())
                if lost := project.repair().emptied:
                    losses[project.file] = lost
            yield project


def by_name(members: Iterable[Member]) -> dict[str, Member]:
    """Each project once, under its file's name, with its folders where names would clash."""
    distinct = list({resolved(member.file): member for member in members}.values())
    if not distinct:
        raise LtmsError("There are no projects to export.")
    named: dict[str, Member] = {}
    taken: set[str] = set()
    for stem, member in zip(distinct_names([one.title for one in distinct]), distinct, strict=True):
        stem = stem.removesuffix(SUFFIX)
        names = (stem if number == 1 else f"{stem}_{number}" for number in count(1))
        name = next(name for name in names if name.casefold() not in taken)
        named[name] = member
        taken.add(name.casefold())
    return named


def origin_of(project: Project) -> Path:
    source = project.inputs.video or project.inputs.flow
    return source.path if source and source.path else project.file


class Renumbered(FrameArray):
    """The same objects, with ids from 1 up."""

    def __init__(self, masks: Masks) -> None:
        super().__init__(masks.labels.shape, np.uint16)
        self._masks = masks
        self._ids = np.zeros(MAX_ID + 1, np.uint16)
        self._ids[sorted(masks.objects)] = range(1, len(masks.objects) + 1)

    def read_frame(self, index: int) -> NDArray[Any]:
        return self._ids.take(self._masks.frame(index))


def renumbered(masks: Masks) -> Masks:
    ids = {old: new for new, old in enumerate(sorted(masks.objects), 1)}
    objects = {
        ids[old]: replace(about, parent=ids.get(about.parent, 0))
        for old, about in sorted(masks.objects.items())
    }
    return replace(masks, labels=Renumbered(masks), objects=objects)


def project_masks(project: Project, renumber: bool = False) -> Masks:
    inputs, origin = calibrated_inputs(project), origin_of(project)
    images = files_with_suffix(origin, IMAGE_SUFFIXES) if inputs.video and origin.is_dir() else []
    names = inputs.frame_names or numbered_names(project.shape[0])
    # A project file can come from anyone, and these names become files.
    if len({name.casefold() for name in names}) != project.shape[0] or any(
        Path(name).name != name for name in names
    ):
        names = numbered_names(project.shape[0])
    masks = Masks(
        project.labels,
        {
            label: Description(one.name, one.category, one.parent)
            for label, one in project.objects.items()
        },
        names,
        origin.stem,
        next((image.suffix for image in images if image.stem == names[0]), Masks.image_suffix),
        None if inputs.times is None else np.array(inputs.times),
        inputs.pixel_size,
        inputs.unit,
    )
    return renumbered(masks) if renumber else masks


def counted(steps: Iterator[None], total: int, path: PathLike) -> Job[None]:
    with closing(steps), blaming(path):  # type: ignore[type-var]
        for done, _ in enumerate(steps, 1):
            yield Progress("Exporting", done, total)


@contextmanager
def watching(project: Project) -> Iterator[Callable[[], None]]:
    """Give a check that fails once the labels are edited: an export shows one moment."""
    digests = [summary.digest for summary in project.summaries]
    changes: list[object] = []

    def note(change: object) -> None:
        changes.append(change)

    def check() -> None:
        if changes:
            changes.clear()
            if digests != [summary.digest for summary in project.summaries]:
                raise LtmsError("The masks changed during the export. Export them again.")

    project.changed.connect(note)
    try:
        yield check
        project.wait_for_edit()
        note("an edit that has not been announced yet")
        check()
    finally:
        project.changed.disconnect(note)


def protected_paths(project: Project, clip: Clip | None, name: str) -> list[Path]:
    """What an export called `name` must not replace."""
    places = input_places(project)
    if clip and clip.video and clip.video.path:
        places.append(clip.video.path)
    # In a folder of frames, a file that is named like one of them may be that frame.
    if Path(name).stem.casefold() in map(str.casefold, project.inputs.frame_names or ()):
        places += [place / name for place in places if (place / name).exists()]
    return [project.file, *places]


def report_losses(losses: Mapping[Path, Sequence[int]], path: Path) -> None:
    for file, lost in losses.items():
        others = "".join(f"{other} is damaged too. " for other in losses if other != file)
        raise DamagedFramesError(file, lost, f"All the others were exported to {path}. {others}")


def as_one_of[Result](job: Job[Result], name: str, number: int, total: int) -> Job[Result]:
    which = f": {name} ({number} of {total})" * (total > 1)
    with closing(job):
        try:
            progress = next(job)
            while True:
                try:
                    yield replace(progress, stage=progress.stage + which)
                except KeyboardInterrupt as interruption:
                    progress = job.throw(interruption)  # which a job tells from Cancel
                else:
                    progress = next(job)
        except StopIteration as stop:
            result: Result = stop.value
            return result


def watched(project: Project, steps: Iterator[None], total: int, blame: PathLike) -> Job[None]:
    with watching(project) as check_unchanged, closing(counted(steps, total, blame)) as job:
        for progress in job:
            yield progress
            check_unchanged()
