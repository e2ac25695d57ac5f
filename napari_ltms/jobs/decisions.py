"""A person's decisions on who is who. Each is one step of the history.

A decision confirms its objects on both sides of its frame, so Link and Segment keep it.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from napari_ltms.errors import LtmsError
from napari_ltms.measure.identity import DECISIONS, IdentityDoubt, masks_around
from napari_ltms.measure.positions import Positions
from napari_ltms.progress import Job
from napari_ltms.project.object_edits import relabel, require_objects
from napari_ltms.project.project import Project


def accept(project: Project, doubt: IdentityDoubt) -> Job[None]:
    """Say that the ids are right as they are."""
    yield from _decide(
        project, "Accept ids", doubt.objects, [doubt.frame + (doubt.kind == "death")]
    )


def swap(project: Project, first: int, second: int, start: int = 0) -> Job[None]:
    """Exchange two ids from frame `start` on. Names stay with the ids."""
    if first == second:
        raise LtmsError("Choose two different objects to swap.")
    require_objects(project, [first, second])
    if all(project.objects[label].span.stop <= start for label in (first, second)):
        raise LtmsError(f"Neither object is in frame {start} or later: nothing to swap.")
    mapping = {first: second, second: first}
    yield from _decide(project, "Swap ids", [first, second], [start], mapping, start)


def join(project: Project, first: int, second: int) -> Job[None]:
    """Make two tracks that share no frame one, with the id, name and class of `first`."""
    if first == second:
        raise LtmsError("Choose two different objects to join.")
    require_objects(project, [first, second])
    one, other = (project.objects[label].frames for label in (first, second))
    if len(shared := np.intersect1d(one, other)):
        raise LtmsError(
            f"Objects {first} and {second} are both in frame {shared[0]}, so they are not one "
            "track. If they are parts of one thing, merge them."
        )
    frames = np.union1d(one, other)
    handovers = frames[1:][np.diff(np.isin(frames, one))].tolist()
    yield from _decide(project, "Join", [first, second], handovers, {first: first, second: first})


def split_from(project: Project, label: int, start: int) -> Job[int]:
    """Give an object a new id from frame `start` on, and return that id."""
    require_objects(project, [label])
    found = project.objects[label]
    if not found.span.start < start < found.span.stop:
        raise LtmsError(f"{found.name} is not on both sides of frame {start}: nothing to split.")
    part, name = project.new_id(), "Split from this frame"
    yield from _decide(project, name, [label], [start], {label: part}, start, found.category)
    return part


def set_mother(project: Project, daughter: int, mother: int) -> Job[None]:
    """Say whom an object was born of; 0 is nobody. A mother ends where she divides, so what is
    left of her track becomes the sister, with a new id."""
    require_objects(project, filter(None, [mother]))
    require_objects(project, [daughter])
    born, parents, mapping, category = (
        project.objects[daughter].span.start,
        {daughter: mother},
        {},
        "",
    )
    if mother:
        found = project.objects[mother]
        if found.span.start >= born:
            raise LtmsError(f"{found.name} is not there before object {daughter} begins.")
        if found.span.stop > born:
            mapping[mother], category = project.new_id(), found.category
            parents[mapping[mother]] = mother
    objects = list(filter(None, [daughter, mother]))
    yield from _decide(project, "Set mother", objects, [born], mapping, born, category, parents)


def _decide(
    project: Project,
    name: str,
    objects: Sequence[int],
    frames: Sequence[int],
    mapping: Mapping[int, int] = frozendict(),
    start: int = 0,
    category: str = "",
    parents: Mapping[int, int] = frozendict(),
) -> Job[None]:
    require_objects(project, objects)
    positions, decisions = Positions(project).snapshot(), project.value(DECISIONS) or []
    confirmed = defaultdict[int, set[int]](set)
    for frame in frames:
        masks = masks_around(positions, objects, frame)
        decisions.append([(int(mask["frame"]), *mask["centre"].tolist()) for mask in masks])
        for seen, label in masks[["frame", "id"]].tolist():
            confirmed[seen].add(mapping.get(label, label) if seen >= start else label)
    values = {DECISIONS: decisions}
    yield from relabel(project, name, mapping, start, category, confirmed, values, parents)
