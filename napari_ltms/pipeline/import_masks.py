"""Masks from other tools, taken into a project as confirmed frames."""

from napari_ltms.errors import FileError
from napari_ltms.io.files import PathLike
from napari_ltms.io.masks.model import DEFAULT_CLASS
from napari_ltms.io.masks.registry import open_masks
from napari_ltms.progress import Job, Progress
from napari_ltms.project.project import Project


def import_masks(project: Project, path: PathLike) -> Job[list[int]]:
    """Replace and confirm the frames that `path` has masks for, and return those frames.

    It is one step of the history: an error or Cancel leaves the project as it was.
    """
    stored = open_masks(path)
    length, height, width = project.shape
    frames = stored.frames_in(length, project.inputs.frame_names)
    with project.draft("Import masks", role="person") as draft:
        try:
            for index, frame in enumerate(frames):
                labels = stored.read(index)
                if labels.shape != (height, width):
                    size = "{1}x{0}".format(*labels.shape)
                    cause = (
                        f"the mask of frame {frame} is {size}, but the video is {width}x{height}."
                    )
                    raise FileError(stored.path, cause)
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
