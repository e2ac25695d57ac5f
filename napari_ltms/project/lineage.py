"""Keeping parents right when objects are merged, swapped, split or deleted."""

from collections.abc import Mapping

from napari_ltms.project.objects import ObjectInfo


def parents_after(
    objects: Mapping[int, ObjectInfo], mapping: Mapping[int, int], start: int
) -> dict[int, int]:
    """Each object's parent once the ids are changed by `mapping` from frame `start` on.

    Descent belongs to the masks and not to the ids: it joins a child's first mask to the mask
    that its parent had just before. A merged object takes the parent of its earliest part that
    has one.
    """

    def id_on(frame: int, label: int) -> int:
        return mapping.get(label, label) if frame >= start else label

    parents = dict.fromkeys([*objects, *mapping.values()], 0)
    ancestors: dict[int, int] = {}
    """Leads from each child towards its oldest ancestor."""

    def founder(label: int) -> int:
        while label in ancestors:
            ancestors[label] = ancestors.get(ancestors[label], ancestors[label])
            label = ancestors[label]
        return label

    for child in sorted((o for o in objects.values() if o.parent), key=lambda o: o.span.start):
        born, before = child.span.start, objects[child.parent].frames
        last_seen = int(before[max(int(before.searchsorted(born)) - 1, 0)])
        label, parent = id_on(born, child.id), id_on(last_seen, child.parent)
        # Merging relatives must not make an object its own ancestor.
        if label and parent and not parents[label] and founder(parent) != label:
            parents[label] = ancestors[label] = parent
    parents.pop(0, None)
    return parents
