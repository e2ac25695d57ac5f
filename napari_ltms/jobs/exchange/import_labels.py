"""Masks from an array, taken into a project as confirmed frames."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from napari_ltms.errors import LtmsError
from napari_ltms.io.limits import Unusable
from napari_ltms.io.masks.model import as_labels
from napari_ltms.progress import Job, Progress
from napari_ltms.project.draft import Role
from napari_ltms.project.project import Project


def import_labels(
    project: Project, labels: Any, frames: Sequence[int] | None = None, role: Role = "person"
) -> Job[list[int]]:
    """Copy `frames` of a (T, H, W) array, as one step of the history, and return those frames.

    By default they are those that are not empty: the others have not been annotated yet.
    As a guess, they are not confirmed, and leave alone what a person fixed.
    """
    if tuple(labels.shape) != project.shape:
        raise LtmsError(f"The masks are {tuple(labels.shape)}, but the video is {project.shape}.")
    wanted, copied = range(project.shape[0]) if frames is None else frames, []
    with project.draft("Import masks", role=role) as draft:
        for done, frame in enumerate(wanted, 1):
            try:
                image = as_labels(np.asarray(labels[frame]))
            except Unusable as error:
                raise LtmsError(f"Frame {frame} of the masks {error}") from None
            if frames is not None or image.any():
                draft.write(frame, image)
                copied.append(frame)
            yield Progress("Reading masks", done, len(wanted))
        draft.commit()
    return copied
