"""Edits of whole objects. Each is one step of the history, and survives Refine.

They are jobs, and one that is cancelled changes nothing.
"""

from collections.abc import Collection, Iterable, Mapping

from napari_ltms.errors import LtmsError
from napari_ltms.progress import Job, Progress
from napari_ltms.project.lineage import parents_after
from napari_ltms.project.project import Project

FRAMES_PER_STEP = 64
"""Edited between two chances to cancel."""


def merge(project: Project, objects: Iterable[int], into: int) -> Job[None]:
    """Give all these objects the id, name and class of `into`."""
    mapping = dict.fromkeys([into, *objects], into)
    if len(mapping) < 2:
        raise LtmsError("Choose two or more objects to merge.")
    yield from _relabel(project, "Merge", mapping)


def delete(project: Project, objects: Iterable[int], start: int = 0) -> Job[None]:
    """Make these objects background, from frame `start` on."""
    yield from _relabel(project, "Delete", dict.fromkeys(objects, 0), start)


def swap(project: Project, first: int, second: int, start: int = 0) -> Job[None]:
    """Exchange two ids from frame `start` on. Names stay with the ids."""
    if first == second:
        raise LtmsError("Choose two different objects to swap.")
    yield from _relabel(project, "Swap ids", {first: second, second: first}, start)


def split_from(project: Project, label: int, start: int) -> Job[int]:
    """Give an object a new id from frame `start` on, and return that id."""
    require_objects(project, [label])
    found = project.objects[label]
    if not found.span.start < start < found.span.stop:
        raise LtmsError(f"{found.name} is not on both sides of frame {start}: nothing to split.")
    part = project.new_id()
    yield from _relabel(project, "Split from this frame", {label: part}, start, found.category)
    return part


def classify(project: Project, objects: Collection[int], category: str) -> None:
    """Give all these objects one class. Their names stay."""
    require_objects(project, objects)
    with project.draft("Set class", role="person") as draft:
        for label in objects:
            draft.set_category(label, category)
        draft.commit()


def require_objects(project: Project, objects: Iterable[int]) -> None:
    known = project.objects
    if missing := [label for label in objects if label not in known]:
        raise LtmsError(f"There is no object {min(missing)}.")


def _relabel(
    project: Project, name: str, mapping: Mapping[int, int], start: int = 0, category: str = ""
) -> Job[None]:
    if not mapping:
        raise LtmsError("Choose an object first.")
    require_objects(project, mapping)
    mapping = {int(old): int(new) for old, new in mapping.items()}
    objects = project.objects
    # A keyframe can speak of an object that it does not show: one erased, or confirmed absent.
    concerned = set(project.keyframes()).union(*(objects[i].frames.tolist() for i in mapping))
    frames = sorted(frame for frame in concerned if frame >= start)
    with project.draft(name, role="person") as draft:
        for done, frame in enumerate(frames):
            if done % FRAMES_PER_STEP == 0:
                yield Progress(name, done, len(frames))
            draft.edit(frame, lambda old: old.relabelled(mapping))
        for label, parent in parents_after(objects, mapping, start).items():
            if parent != (objects[label].parent if label in objects else 0):
                draft.set_parent(label, parent)
        if category:
            draft.rename(max(mapping.values()), "", category)
        draft.commit()
