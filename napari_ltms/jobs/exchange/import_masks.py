"""Masks from other tools, taken into a project as confirmed frames."""

from collections.abc import Iterator

import numpy as np

from napari_ltms.arrays import Labels, Mask
from napari_ltms.errors import FileError
from napari_ltms.io.files import PathLike, spread
from napari_ltms.io.masks.model import DEFAULT_CLASS
from napari_ltms.io.masks.pictures import SAMPLED_MASKS
from napari_ltms.io.masks.registry import open_masks
from napari_ltms.jobs.exchange.white_masks import label_white, object_under
from napari_ltms.progress import Job, Progress
from napari_ltms.project.frame import Strength
from napari_ltms.project.project import Project


def is_imported(project: Project, path: PathLike) -> bool:
    """Whether all these masks are confirmed frames of the project already."""
    stored, keyframes = open_masks(path), project.keyframes()
    for index, frame in enumerate(stored.frames_in(project.shape[0], project.inputs.frame_names)):
        if keyframes.get(frame) != Strength.CONFIRMED:
            return False
        labels, is_white = stored.read_with_kind(index)
        held = project.labels[frame]
        if not np.array_equal(labels, held > 0 if is_white else held):
            return False
    return True


def import_masks(project: Project, path: PathLike) -> Job[list[int]]:
    """Replace and confirm the frames that `path` has masks for, and return those frames.

    It is one step of the history: an error or Cancel leaves the project as it was.
    """
    stored = open_masks(path)
    length, height, width = project.shape
    frames = stored.frames_in(length, project.inputs.frame_names)

    def read(index: int) -> tuple[Labels, bool]:
        labels, is_white = stored.read_with_kind(index)
        if labels.shape != (height, width):
            size = "{1}x{0}".format(*labels.shape)
            cause = f"is {size}, but the video is {width}x{height}."
            raise FileError(stored.path, f"the mask of frame {frames[index]} {cause}")
        return labels, is_white

    def white_over_labels() -> Iterator[tuple[Mask, Labels]]:
        for index in spread(len(frames), SAMPLED_MASKS):
            yield read(index)[0] > 0, project.labels[frames[index]]

    has_objects, white_id = bool(project.objects), 0
    with project.draft("Import masks", role="person") as draft:
        try:
            for index, frame in enumerate(frames):
                labels, is_white = read(index)
                if is_white and has_objects and labels.any():
                    white_id = white_id or object_under(white_over_labels()) or draft.new_id()
                    labels = label_white(labels > 0, white_id, draft.previous(frame))
                draft.write(frame, labels)
                yield Progress("Importing masks", index + 1, len(frames))
            for label, about in stored.objects.items():
                category = "" if about.category == DEFAULT_CLASS else about.category
                known = project.objects.get(label)
                if about.name or category:
                    name = about.name or (known.name if known else "")
                    draft.rename(label, name, category or (known.category if known else ""))
            draft.commit()
        finally:
            draft.discard()
    return frames
