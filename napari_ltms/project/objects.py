"""The table of objects, counted from the frames' summaries."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from napari_ltms.project.frame import Summary


class Naming(NamedTuple):
    name: str = ""
    category: str = ""


@dataclass(frozen=True, eq=False)
class ObjectInfo:
    id: int
    name: str
    """The person's name for it, or "Object 3"."""
    category: str
    """Its class; empty until the person gives one."""
    frames: NDArray[np.intp]
    """The frames that it is in, rising."""
    areas: NDArray[np.uint32]
    """Its pixels in each of those frames."""

    @property
    def span(self) -> range:
        return range(self.frames[0], self.frames[-1] + 1)

    @property
    def area(self) -> float:
        return float(self.areas.mean())


def list_objects(
    summaries: Sequence[Summary], names: Mapping[int, Naming]
) -> dict[int, ObjectInfo]:
    tables = [summary.areas for summary in summaries]
    ids, areas = np.concatenate(tables).T
    frames = np.repeat(np.arange(len(tables)), [len(table) for table in tables])
    order = np.argsort(ids.astype(np.uint16), kind="stable")
    objects = {}
    for rows in np.split(order, np.flatnonzero(np.diff(ids[order])) + 1) if len(ids) else ():
        label = int(ids[rows[0]])
        name, category = names.get(label, Naming())
        name = name or f"Object {label}"
        objects[label] = ObjectInfo(label, name, category, frames[rows], areas[rows])
    return objects
