"""Writing a project's masks, tables, flow and overlay. An export is complete or absent."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from napari_ltms.errors import FileError, LtmsError
from napari_ltms.io.files import PathLike, blaming, files_with_suffix
from napari_ltms.io.flow_files import write_flo
from napari_ltms.io.lazy import FrameArray
from napari_ltms.io.limits import MAX_ID
from napari_ltms.io.masks.model import Description, Masks, as_labels, labels_in, numbered_names
from napari_ltms.io.masks.registry import MASK_FORMATS
from napari_ltms.io.output import staged
from napari_ltms.io.table import write_table
from napari_ltms.io.video import IMAGE_SUFFIXES
from napari_ltms.jobs.exchange.tables import make_table
from napari_ltms.measure.analysis import DEFAULT_SPACING
from napari_ltms.progress import Job, Progress
from napari_ltms.project.database import DamagedFramesError
from napari_ltms.project.opening import input_places, project_clip
from napari_ltms.project.project import Project
from napari_ltms.video.clip import Clip
from napari_ltms.video.warp import resize_flow
lazy from napari_ltms.io.overlay import write_overlay


@dataclass(frozen=True)
class ExportFormat:
    name: str
    label: str
    suffix: str
    """Empty for a plain folder."""


FORMATS = frozendict(
    {
        entry.name: entry
        for entry in (
            *(ExportFormat(name, one.label, one.suffix) for name, one in MASK_FORMATS.items()),
            ExportFormat("overlay", "Overlay video", ".mp4"),
            ExportFormat("flow", "Flow (.flo files)", ""),
            ExportFormat("motion", "Motion parameters (CSV)", ".csv"),
            ExportFormat("control-points", "Spline control points (CSV)", ".csv"),
            ExportFormat("tracks", "Tracks (CSV)", ".csv"),
        )
    }
)


@dataclass(frozen=True)
class ExportOptions:
    renumber: bool = False
    """Give the objects of a mask format ids from 1 up."""
    spacing: int = DEFAULT_SPACING
    """Frames between the control points of the tables' splines."""

    def check(self, format: str) -> None:
        if self.spacing < 1:
            raise LtmsError(f"Control points are at least one frame apart, not {self.spacing}.")
        check_format(format, FORMATS)
        if self.renumber and format not in MASK_FORMATS:
            raise LtmsError(f"Only masks can be renumbered, not '{format}'.")


PLAIN = ExportOptions()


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


def project_masks(project: Project) -> Masks:
    inputs = project.inputs
    source = inputs.video or inputs.flow
    origin = source.path if source and source.path else project.file
    images = files_with_suffix(origin, IMAGE_SUFFIXES) if inputs.video and origin.is_dir() else []
    names = inputs.frame_names or numbered_names(project.shape[0])
    # A project file can come from anyone, and these names become files.
    if len({name.casefold() for name in names}) != project.shape[0] or any(
        Path(name).name != name for name in names
    ):
        names = numbered_names(project.shape[0])
    return Masks(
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


def write_flow(clip: Clip, masks: Masks, folder: Path) -> Iterator[None]:
    """In the video's pixels. The last frame has no next one, and so no file."""
    folder.mkdir()
    source = clip.flow_source
    for frame, name in enumerate(masks.frame_names[: len(source or masks.frame_names[1:])]):
        flow = clip.flow(frame, frame + 1)[0] if source is None else source[frame]
        write_flo(folder / f"{name}.flo", resize_flow(flow, clip.shape[1:]))
        yield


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


def check_format(name: str, known: Collection[str]) -> None:
    if name not in known:
        raise LtmsError(f"Unknown format '{name}'. Choose from: {', '.join(known)}.")


def output_path(path: PathLike, format: str, as_folder: bool = False) -> Path:
    """A name with no extension gets the format's, by which it is known again."""
    path, own = Path(path).expanduser(), "" if as_folder else FORMATS[format].suffix
    if not path.suffix[1:2].isalpha():
        return path if path.is_dir() else Path(f"{path}{own}")
    suffix = path.suffix.lower()
    meant = [name for name, one in FORMATS.items() if one.suffix == suffix]
    if meant and suffix != own and (own, suffix) != (".csv", ".txt"):
        if as_folder:
            raise FileError(path, "is a file's name, but this export is a folder.")
        writes = f"a {own} file" if own else "a folder"
        cause = f"'{format}' writes {writes}. For this name, use --format {' or '.join(meant)}."
        raise FileError(path, cause)
    return path


def protected_paths(project: Project, clip: Clip | None, name: str) -> list[Path]:
    """What an export called `name` must not replace."""
    places = input_places(project)
    if clip and clip.video and clip.video.path:
        places.append(clip.video.path)
    # In a folder of frames, a file that is named like one of them may be that frame.
    if Path(name).stem.casefold() in map(str.casefold, project.inputs.frame_names or ()):
        places += [place / name for place in places if (place / name).exists()]
    return [project.file, *places]


@contextmanager
def undamaged(project: Project, losses: dict[Path, Sequence[int]]) -> Iterator[Project]:
    """The project, or a repaired copy of it. The frames that are lost are added to `losses`."""
    if not project.damaged_frames():
        yield project
        return
    with project.private_copy() as copy:
        if lost := copy.repair().emptied:
            losses[project.file] = lost
        yield copy


def report_losses(losses: Mapping[Path, Sequence[int]], path: Path) -> None:
    for file, lost in losses.items():
        others = "".join(f"{other} is damaged too. " for other in losses if other != file)
        raise DamagedFramesError(file, lost, f"All the others were exported to {path}. {others}")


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
    path = output_path(path, format)
    losses: dict[Path, Sequence[int]] = {}
    with (
        staged(path, overwrite, protected_paths(project, clip, path.name)) as fresh,
        undamaged(project, losses) as whole,
    ):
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
    masks, total = project_masks(project), project.shape[0]
    with watching(project) as check_unchanged:
        if format in MASK_FORMATS:
            masks = renumbered(masks) if options.renumber else masks
            steps = MASK_FORMATS[format].write(masks, fresh)
        elif format == "flow":
            steps = write_flow(clip := clip or project_clip(project), masks, fresh)
        elif format == "overlay":
            if (video := (clip := clip or project_clip(project)).video) is None:
                raise LtmsError("An overlay needs a video, and this project has only flow.")
            steps = write_overlay(video, masks, fresh)
        else:
            table = yield from make_table(format, project, clip, options.spacing)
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
