"""JSON files of annotations, told apart by what they hold."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from napari_ltms.errors import FileError
from napari_ltms.io.files import files_with_suffix, reading
from napari_ltms.io.masks import coco, labelme
from napari_ltms.io.masks.model import StoredMasks
from napari_ltms.io.masks.request import Request
from napari_ltms.io.masks.shapes import Drawing, read_drawings

SNIFFED = 2**16
"""Bytes at the start of a file, in which LabelMe's show their list of shapes."""


def labelme_files(folder: Path) -> list[Path]:
    return [file for file in files_with_suffix(folder, (".json",)) if has_shapes(file)]


def has_shapes(file: Path) -> bool:
    with file.open("rb") as stream:
        head = stream.read(SNIFFED)
    # Sorted keys put the shapes after the embedded image.
    return b'"shapes"' in head or b'"imageData"' in head


def coco_files(folder: Path) -> list[Path]:
    found = ((file, file.read_bytes()) for file in files_with_suffix(folder, (".json",)))
    return [file for file, text in found if b'"annotations"' in text and b'"segmentation' in text]


def read(path: Path, files: Sequence[Path], request: Request) -> StoredMasks:
    """One file, or several that share a video's frames between them."""
    drawings: list[Drawing] = []
    is_complete = True
    for file in files:
        with reading(file, "JSON"):
            document = json.loads(file.read_bytes())
        if labelme.is_labelme(document):
            drawings.append(labelme.drawing_in(file, document, request.size))
            is_complete = False
        elif coco.is_coco(document):
            with reading(file, "COCO or YouTube-VIS"):
                drawings += coco.drawings_in(document, request.size)
                is_complete &= coco.is_complete(document)
        else:
            raise FileError(file, why_unread(document))
    return read_drawings(path, drawings, request, is_complete)


def why_unread(document: Any) -> str:
    entry = document[0] if isinstance(document, list) and document else None
    if isinstance(entry, dict) and "image_id" in entry:
        return "is a list of COCO results, without the list of images that names their frames."
    if isinstance(entry, dict) and entry.keys() & {"annotations", "annotation_id"}:
        return "is Label Studio's own JSON. Export COCO or brush PNG files from it."
    return "is not COCO, YouTube-VIS or LabelMe: it has no list of annotations or shapes."
