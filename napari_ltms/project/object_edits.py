"""Edits of whole objects. Each is one step of the history, and survives Refine.

They are jobs, and one that is cancelled changes nothing.
"""

from collections.abc import Collection, Iterable, Mapping
from functools import partial

from napari_ltms.errors import LtmsError
from napari_ltms.progress import Job, Progress
from napari_ltms.project.frame import Frame
from napari_ltms.project.lineage import parents_after
from napari_ltms.project.project import Project

FRAMES_PER_STEP = 64
"""Edited between two chances to cancel."""


def merge(project: Project, objects: Iterable[int], into: int) -> Job[None]:
    """Give all these objects the id, name and class of `into`."""
    mapping = dict.fromkeys([into, *objects], into)
    if len(mapping) < 2:
        raise LtmsError("Choose two or more objects to merge.")
    yield from relabel(project, "Merge", mapping)


def delete(project: Project, objects: Iterable[int], start: int = 0) -> Job[None]:
    """Make these objects background, from frame `start` on."""
    yield from relabel(project, "Delete", dict.fromkeys(objects, 0), start)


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


def relabel(
    project: Project,
    name: str,
    mapping: Mapping[int, int],
    start: int = 0,
    category: str = "",
    confirmed: Mapping[int, set[int]] = frozendict(),
    values: Mapping[str, object] = frozendict(),
    parents: Mapping[int, int] = frozendict(),
) -> Job[None]:
    """The same step can confirm objects by frame and set parents, under the new ids, or values."""
    if not mapping and not confirmed:
        raise LtmsError("Choose an object first.")
    require_objects(project, mapping)
    mapping = {int(old): int(new) for old, new in mapping.items()}
    objects = project.objects
    # A keyframe can speak of an object that it does not show: one erased, or confirmed absent.
    concerned = set(project.keyframes()).union(*(objects[i].frames.tolist() for i in mapping))
    frames = sorted({frame for frame in concerned if mapping and frame >= start}.union(confirmed))

    def change(frame: int, old: Frame) -> Frame:
        new = old.relabelled(mapping) if frame >= start else old
        return Frame(new.pixels, new.confirmed.union(confirmed.get(frame, ())))

    with project.draft(name, role="person") as draft:
        for done, frame in enumerate(frames):
            if done % FRAMES_PER_STEP == 0:
                yield Progress(name, done, len(frames))
            draft.edit(frame, partial(change, frame))
        for label, parent in (parents_after(objects, mapping, start) | dict(parents)).items():
            if parent != (objects[label].parent if label in objects else 0):
                draft.set_parent(label, parent)
        if category:
            draft.rename(max(mapping.values()), "", category)
        for key, value in values.items():
            draft.set_value(key, value)
        draft.commit()
