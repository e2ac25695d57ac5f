"""Folders of PNG files: DAVIS's palette images, and black-and-white images for each object."""

import zlib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from natsort import natsorted
from numpy.typing import NDArray
from PIL import Image

from napari_ltms.io.files import numbers_in, reading, visible_entries
from napari_ltms.io.limits import MAX_FRAMES, Unusable
from napari_ltms.io.masks.colours import VOID, voc_palette
from napari_ltms.io.masks.folders import mask_files
from napari_ltms.io.masks.labelling import Labelling
from napari_ltms.io.masks.model import Description, Masks, StoredMasks, check_id, labels_in
from napari_ltms.io.masks.pictures import open_picture, void_in
from napari_ltms.io.masks.request import ImportOptions, Request
from napari_ltms.io.masks.shades import WHITE

OBJECT_FOLDER = "object_"


def write_davis(masks: Masks, folder: Path) -> Iterator[None]:
    masks.check_ids(VOID - 1, "DAVIS")
    folder.mkdir()
    for index, name in enumerate(masks.frame_names):
        image = Image.fromarray(masks.frame(index).astype(np.uint8))
        image.putpalette(voc_palette().tobytes())
        image.save(folder / f"{name}.png", compress_type=zlib.Z_RLE)
        yield


def write_binary(masks: Masks, folder: Path) -> Iterator[None]:
    if not masks.objects:
        raise Unusable("there are no objects to write.")
    if (files := len(masks.objects) * len(masks.frame_names)) > MAX_FRAMES:
        raise Unusable(f"{files} files are over the limit of {MAX_FRAMES}. Choose another format.")
    folders = {label: folder / f"{OBJECT_FOLDER}{label:03d}" for label in masks.objects}
    for subfolder in folders.values():
        subfolder.mkdir(parents=True)
    blank = encode_png(np.zeros(masks.labels.shape[1:], np.uint8))
    for index, name in enumerate(masks.frame_names):
        labels = masks.frame(index)
        present = set(labels_in(labels))
        for label, subfolder in folders.items():
            white = encode_png((labels == label) * np.uint8(WHITE)) if label in present else blank
            (subfolder / f"{name}.png").write_bytes(white)
        yield


def encode_png(image: NDArray[Any]) -> bytes:
    return cv2.imencode(".png", image)[1].tobytes()


def read_images(path: Path, request: Request) -> StoredMasks:
    """One label image, or a folder of them."""
    files = mask_files(path, request) if path.is_dir() else [path]
    labelling = Labelling(lambda index: open_picture(files[index]), len(files), request.options)

    def decode(index: int) -> NDArray[Any]:
        with reading(files[index], "a mask"):
            return labelling.read(index)

    keys = [file.stem for file in files]
    return StoredMasks(
        path, keys, decode, void=lambda index: void_in(files[index]), may_split_objects=True
    )


def read_labels(folder: Path, request: Request) -> StoredMasks:
    """Images of a format in which every value is an id."""
    return read_images(
        folder, replace(request, options=ImportOptions(values="ids", background="0"))
    )


def read_binary(folder: Path, request: Request) -> StoredMasks:
    """A folder for each object. Its name gives the id, or else the object's name."""
    subfolders = [entry for entry in visible_entries(folder) if entry.is_dir()]
    if request.options.background is None and any(folder.glob(f"{OBJECT_FOLDER}*/")):
        # As exported here, where an object may fill nearly all of the frame.
        request = replace(request, options=replace(request.options, background="black"))
    layers = [layer for entry in subfolders if len(layer := read_images(entry, request))]
    numbers = [(numbers_in(layer.path.name) or (0,))[-1] for layer in layers]
    if 0 in numbers or len(set(numbers)) < len(numbers):
        numbers = list(range(1, len(layers) + 1))
    objects = {}
    sources = defaultdict(list)
    for label, layer in zip(map(check_id, numbers), layers, strict=True):
        is_named = not layer.path.name.removeprefix(OBJECT_FOLDER).isdigit()
        objects[label] = Description(layer.path.name * is_named)
        for index, key in enumerate(layer.keys):
            sources[str(key)].append((label, layer, index))
    names = natsorted(sources)

    def decode(index: int) -> NDArray[Any]:
        labels = None
        for label, layer, place in sources[names[index]]:
            image = layer.read(place)
            if len(labels_in(image)) > 1:
                raise Unusable(f"'{layer.path.name}' is not one object. Give that folder itself.")
            mask = image > 0
            labels = np.zeros(mask.shape, np.uint16) if labels is None else labels
            if mask.shape != labels.shape:
                raise Unusable(f"the masks of frame {names[index]} have mixed sizes.")
            labels[mask] = label
        return np.asarray(labels)

    return StoredMasks(folder, names, decode, objects)
