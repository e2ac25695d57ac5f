"""The several forms in which a caller may give footage or a project."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from napari_ltms.errors import LtmsError
from napari_ltms.io.files import PathLike
from napari_ltms.io.flow import FlowSource
from napari_ltms.io.video import as_video
from napari_ltms.progress import Progress
from napari_ltms.project.opening import open_clip, project_clip, require_not_replaced
from napari_ltms.project.project import Project
from napari_ltms.video.clip import Clip

type OnProgress = Callable[[Progress], object] | None
type Footage = PathLike | Clip | Any
"""The path of a video or of flows, a `Clip` from `open_clip`, or a video as an array."""


def as_clip(source: Footage) -> Clip:
    if isinstance(source, Clip):
        return source
    if isinstance(source, str | os.PathLike):
        return open_clip(source)
    return Clip(None, source) if isinstance(source, FlowSource) else Clip(as_video(source))


@contextmanager
def opened(project: Project | PathLike, to_read: bool = False) -> Iterator[Project]:
    """A project that was given open stays open."""
    if isinstance(project, Project):
        yield project
    else:
        with (Project.open_to_read if to_read else Project.open)(project) as own:
            yield own


def clip_of(project: Project, source: Footage | None, device: str = "auto") -> Clip:
    clip = project_clip(project) if source is None else as_clip(source)
    if clip.shape != project.shape:
        raise LtmsError(f"The source is {clip.shape}, and so not the project's: {project.shape}.")
    require_not_replaced(project, clip)
    clip.device = device
    return clip
