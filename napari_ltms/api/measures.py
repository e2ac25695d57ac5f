"""The calls that measure how objects move. Each gives the columns of the table that is exported."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from napari_ltms.api.arguments import Footage, OnProgress, clip_of, opened
from napari_ltms.io.files import PathLike
from napari_ltms.jobs.exchange.tables import make_table
from napari_ltms.measure.motion import DEFAULT_SPACING
from napari_ltms.progress import finish
from napari_ltms.project.project import Project

type Columns = dict[str, NDArray[Any]]
"""By heading, such as "speed (px/s)". `pandas.DataFrame` takes them as they are."""


def tracks(
    project: Project | PathLike, *, source: Footage | None = None, on_progress: OnProgress = None
) -> Columns:
    """Each object's position, size, speed, heading and distance, in each frame that it is in."""
    return _columns("tracks", project, DEFAULT_SPACING, source, on_progress)


def curves(
    project: Project | PathLike,
    *,
    spacing: int = DEFAULT_SPACING,
    source: Footage | None = None,
    on_progress: OnProgress = None,
) -> Columns:
    """The motion model of the camera (id 0) and of each object, in each frame."""
    return _columns("motion", project, spacing, source, on_progress)


def _columns(
    name: str,
    project: Project | PathLike,
    spacing: int,
    source: Footage | None,
    on_progress: OnProgress,
) -> Columns:
    with opened(project, to_read=True) as target:
        clip = None if source is None else clip_of(target, source)
        table = finish(make_table(name, target, clip, spacing), on_progress)
        rows = list(table.rows)
    return {name: np.array([row[i] for row in rows]) for i, name in enumerate(table.header)}
