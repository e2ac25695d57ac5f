"""A moving square, the files that other tools would save of it, and a project to import into."""

import json

import numpy as np
from PIL import Image

import napari_ltms as ltms
from napari_ltms.project.inputs import InputFile, Inputs

SIZE = (48, 64)


def square(frame, top=8, side=12):
    mask = np.zeros(SIZE, bool)
    mask[top : top + side, 4 + 3 * frame : 4 + 3 * frame + side] = True
    return mask


def corners(frame, top=8, side=12):
    left = 4 + 3 * frame
    return [left, top, left + side, top, left + side, top + side, left, top + side]


def two_squares(frame):
    return square(frame) + np.uint8(2) * square(9 - frame, 30, 10)


def save(path, pixels, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    pixels = pixels * np.uint8(255) if pixels.dtype == bool else pixels
    Image.fromarray(pixels).save(path, **options)
    return path


def save_text(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text if isinstance(text, str) else json.dumps(text), encoding="utf-8")
    return path


def coco(names, shapes):
    """`shapes` holds the index of an image, a polygon, and more fields."""
    return {
        "images": [
            {"id": index, "file_name": name, "height": SIZE[0], "width": SIZE[1]}
            for index, name in enumerate(names)
        ],
        "categories": [{"id": 1, "name": "mouse"}, {"id": 2, "name": "ball"}],
        "annotations": [
            {"id": count, "image_id": image, "category_id": 1, "segmentation": [polygon], **more}
            for count, (image, polygon, more) in enumerate(shapes)
        ],
    }


def blank_project(folder, length=6, frame_names=None, video="clip.mp4"):
    inputs = Inputs(video=InputFile(path=folder / video), frame_names=frame_names)
    name = f"project{len(list(folder.glob('*.ltms')))}.ltms"
    return ltms.Project.create(folder / name, (length, *SIZE), inputs)


class Imported:
    def __init__(self, path, folder, length=6, frame_names=None, video="clip.mp4", **options):
        with blank_project(folder, length, frame_names, video) as project:
            self.frames = ltms.import_masks(project, path, **options)
            self.labels = project.labels[:]
            self.classes = {label: one.category for label, one in project.objects.items()}
            self.parents = {label: one.parent for label, one in project.objects.items()}

    def shows(self, draw, frames=range(6)):
        """Whether just these frames came in, each as `draw` gives it."""
        return self.frames == list(frames) and all(
            np.array_equal(self.labels[frame], draw(frame)) for frame in frames
        )
