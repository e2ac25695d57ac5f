"""The table of objects, counted from the frames' summaries."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from napari_ltms.project.frame import Summary


class Attributes(NamedTuple):
    """What is stored for an id, as opposed to counted from the frames."""

    name: str = ""
    category: str = ""
    parent: int = 0


@dataclass(frozen=True, eq=False)
class ObjectInfo:
    """One object of a project."""

    id: int
    """Its number in the masks."""
    name: str
    """The person's name for it, or "Object 3"."""
    category: str
    """Its class; empty until the person gives one."""
    frames: NDArray[np.intp]
    """The frames that it is in, rising."""
    areas: NDArray[np.uint32]
    """Its pixels in each of those frames."""
    parent: int = 0
    """The object that it came from, such as a cell that divided; 0 for none."""

    @property
    def span(self) -> range:
        """The frames from its first to its last, gaps included."""
        return range(self.frames[0], self.frames[-1] + 1)

    @property
    def area(self) -> float:
        """Its mean area, in pixels."""
        return float(self.areas.mean())


def list_objects(
    summaries: Sequence[Summary], attributes: Mapping[int, Attributes]
) -> dict[int, ObjectInfo]:
    tables = [summary.areas for summary in summaries]
    ids, areas = np.concatenate(tables).T
    frames = np.repeat(np.arange(len(tables)), [len(table) for table in tables])
    order = np.argsort(ids.astype(np.uint16), kind="stable")
    frames, areas = frames[order], areas[order]
    counts = np.bincount(ids)
    present = np.flatnonzero(counts)
    ends = dict(zip(present.tolist(), np.cumsum(counts[present]).tolist(), strict=True))
    objects, start, none = {}, 0, Attributes()
    for label, end in ends.items():
        name, category, parent = attributes.get(label, none)
        name, parent = name or f"Object {label}", parent if parent in ends else 0
        rows, start = slice(start, end), end
        objects[label] = ObjectInfo(label, name, category, frames[rows], areas[rows], parent)
    return objects
