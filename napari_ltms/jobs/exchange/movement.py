"""Tracks for the movement package, as the table that DeepLabCut writes for several animals."""

from collections.abc import Iterator
from itertools import chain
from math import nan

import numpy as np

from napari_ltms.errors import LtmsError
from napari_ltms.jobs.exchange.tables import Row, Table
from napari_ltms.measure.shapes import shapes_of
from napari_ltms.progress import Job
from napari_ltms.project.project import Project

_COORDINATES = ("x", "y", "likelihood")


def movement_table(project: Project) -> Job[Table]:
    """A row for every frame, and each object's centroid in pixels; empty where it is absent."""
    shapes = yield from shapes_of(project)
    ids, places = np.unique(shapes["id"], return_inverse=True)
    if not len(ids):
        raise LtmsError("There are no objects, and movement cannot load a table without any.")
    width = len(ids) * len(_COORDINATES)
    ends = shapes["frame"].searchsorted(np.arange(project.shape[0] + 1))

    def frames() -> Iterator[Row]:
        for frame in range(project.shape[0]):
            rows, values = slice(ends[frame], ends[frame + 1]), np.full((len(ids), 3), nan)
            values[places[rows], :2], values[places[rows], 2] = shapes["centre"][rows], 1
            yield frame, *values.ravel().tolist()

    levels: list[Row] = [
        ("individuals", *(f"id_{label}" for label in ids for _ in _COORDINATES)),
        ("bodyparts", *["centroid"] * width),
        ("coords", *_COORDINATES * len(ids)),
    ]
    return Table(("scorer", *["napari-ltms"] * width), chain(levels, frames()))
