"""The calls that edit whole objects. Each is one step of the project's history."""

from collections.abc import Iterable

from napari_ltms.api.arguments import Footage, OnProgress, clip_of, opened
from napari_ltms.io.files import PathLike
from napari_ltms.progress import finish
from napari_ltms.project import object_edits
from napari_ltms.project.project import Project
lazy from napari_ltms.jobs.split import split_by_motion as split_by_motion_job


def merge(project: Project | PathLike, objects: Iterable[int], into: int) -> None:
    """Give all these objects the id, name and class of `into`."""
    with opened(project) as target:
        finish(object_edits.merge(target, objects, into))


def delete(project: Project | PathLike, objects: Iterable[int], start: int = 0) -> None:
    """Make these objects background, from frame `start` on."""
    with opened(project) as target:
        finish(object_edits.delete(target, objects, start))


def split_by_motion(
    project: Project | PathLike,
    label: int,
    *,
    device: str = "auto",
    source: Footage | None = None,
    on_progress: OnProgress = None,
) -> int:
    """Give the smaller of an object's two motions a new id, and return that id."""
    with opened(project) as target:
        return finish(
            split_by_motion_job(target, clip_of(target, source, device), label, device), on_progress
        )
