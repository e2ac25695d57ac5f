"""Masks from other tools, taken into a project as confirmed frames."""

from collections.abc import Iterator, Mapping

import numpy as np

from napari_ltms.arrays import Labels, Mask
from napari_ltms.errors import FileError
from napari_ltms.io.files import PathLike, spread
from napari_ltms.io.masks.labelling import SAMPLED_MASKS
from napari_ltms.io.masks.model import DEFAULT_CLASS, Description, labels_in
from napari_ltms.io.masks.placed import placed
from napari_ltms.io.masks.registry import open_masks
from napari_ltms.io.masks.request import ImportOptions, Request
from napari_ltms.jobs.exchange.matching import Adoption, label_white, object_under
from napari_ltms.progress import Job, Progress
from napari_ltms.project.draft import Draft
from napari_ltms.project.frame import Strength
from napari_ltms.project.project import Project


def request_for(project: Project, options: ImportOptions | None = None) -> Request:
    length, height, width = project.shape
    source = project.inputs.video or project.inputs.flow
    title = source.path.stem if source and source.path else ""
    names = project.inputs.frame_names
    return Request(length, (height, width), names, title, options or ImportOptions())


class IncomingMasks:
    """The masks at a path, for the frames of a project."""

    def __init__(self, project: Project, path: PathLike, options: ImportOptions | None) -> None:
        self._project, request = project, request_for(project, options)
        self.stored = placed(open_masks(path, request), request)
        self.frames = [int(frame) for frame in self.stored.keys]
        self.skips_empty = self.stored.skips_empty(request.options)

    def read(self, index: int) -> tuple[Labels, bool]:
        """The labels, and whether they are black and white."""
        labels, is_white = self.stored.read_with_kind(index)
        _, height, width = self._project.shape
        if labels.shape != (height, width):
            size = "{1}x{0}".format(*labels.shape)
            cause = f"is {size}, but the video is {width}x{height}."
            raise FileError(self.stored.path, f"the mask of frame {self.frames[index]} {cause}")
        return labels, is_white

    def white_over_labels(self) -> Iterator[tuple[Mask, Labels]]:
        for index in spread(len(self.frames), SAMPLED_MASKS):
            yield self.read(index)[0] > 0, self._project.labels[self.frames[index]]


def is_imported(project: Project, path: PathLike, options: ImportOptions | None = None) -> bool:
    """Whether all these masks are confirmed frames of the project already."""
    masks, keyframes = IncomingMasks(project, path, options), project.keyframes()
    is_any_held = False
    for index, frame in enumerate(masks.frames):
        labels, is_white = masks.read(index)
        if masks.skips_empty and not labels.any():
            continue
        held = project.labels[frame]
        if is_white:
            held = (held > 0).astype(np.uint16)
        elif masks.stored.unidentified and len(labels_in(labels)) == len(labels_in(held)):
            unused = iter(range(1, 2**16))
            labels = Adoption(masks.stored.unidentified, (), unused.__next__).apply(labels, held)
        if keyframes.get(frame) != Strength.CONFIRMED or not np.array_equal(labels, held):
            return False
        is_any_held = True
    return is_any_held


def import_masks(
    project: Project, path: PathLike, options: ImportOptions | None = None
) -> Job[list[int]]:
    """Replace and confirm the frames that `path` has masks for, and return those frames.

    It is one step of the history: an error or Cancel leaves the project as it was.
    """
    masks, imported = IncomingMasks(project, path, options), []
    has_objects, white_id = bool(project.objects), 0
    described = masks.stored.objects
    made_up = masks.stored.unidentified if has_objects else ()
    stated = {label: about for label, about in described.items() if label not in made_up}
    with project.draft("Import masks", role="person") as draft:
        adoption = Adoption(made_up, stated, draft.new_id)
        try:
            for index, frame in enumerate(masks.frames):
                labels, is_white = masks.read(index)
                is_drawn = labels.any()
                if is_drawn and is_white and has_objects:
                    white_id = white_id or object_under(masks.white_over_labels()) or draft.new_id()
                    labels = label_white(labels > 0, white_id, draft.previous(frame))
                elif is_drawn and made_up:
                    labels = adoption.apply(labels, draft.previous(frame))
                if is_drawn or not masks.skips_empty:
                    draft.write(frame, labels)
                    imported.append(frame)
                yield Progress("Importing masks", index + 1, len(masks.frames))
            if not imported:
                raise FileError(masks.stored.path, "holds no masks: every frame is empty.")
            adopted = {new: described[own] for new, own in adoption.origins.items()}
            describe_objects(project, draft, stated | adopted)
            draft.commit()
        finally:
            draft.discard()
    return imported


def describe_objects(project: Project, draft: Draft, objects: Mapping[int, Description]) -> None:
    """What the file does not say stays as the project has it."""
    known_objects = project.objects
    for label, about in objects.items():
        category = "" if about.category == DEFAULT_CLASS else about.category
        known = known_objects.get(label)
        if about.name or category:
            name = about.name or (known.name if known else "")
            draft.rename(label, name, category or (known.category if known else ""))
        if about.parent:
            draft.set_parent(label, about.parent)
