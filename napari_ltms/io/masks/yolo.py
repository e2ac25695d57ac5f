"""YOLO's segments: a text file for each frame, of `class x y x y ... [confidence] [track]`."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
lazy import yaml

from napari_ltms.errors import FileError
from napari_ltms.io.files import files_with_suffix, read_lines, reading
from napari_ltms.io.limits import Unusable
from napari_ltms.io.masks.model import Description, StoredMasks, as_text
from napari_ltms.io.masks.names import words_in
from napari_ltms.io.masks.placing import first_number
from napari_ltms.io.masks.request import Request
from napari_ltms.io.masks.shapes import Drawing, Shape, read_drawings

LINE = re.compile(rb"^(?=.*\.[0-9]*[1-9])\W*[0-9.]+([ \t]+[0-9.e+-]+){4,}\s*$")
"""Numbers alone, and a fraction among them: MOTS text has none."""
HEAD = 2**16
"""Bytes in which a label file shows a whole line."""
PREDICTED_NAME = re.compile(r"(?P<video>.+)_(?P<frame>0|[1-9][0-9]*)")
"""Ultralytics numbers the frames of a video from 1, and does not fill with zeros."""
CLASS_LISTS = ("classes.txt", "obj.names")
OVERHANG = 0.1
"""How far, in frames' widths, a corner may lie outside the frame."""


def is_yolo(file: Path) -> bool:
    with file.open("rb") as stream:
        return bool(any(map(LINE.match, stream.read(HEAD).splitlines())))


def label_files(folder: Path) -> list[Path]:
    files = files_with_suffix(folder, (".txt",))
    numbered = [file for file in files if re.search("[0-9]", file.stem)]
    return numbered if any(map(is_yolo, numbered)) else []


def read(path: Path, files: Sequence[Path], request: Request) -> StoredMasks:
    if request.size is None:
        raise Unusable("is YOLO's, whose outlines have no size. Import it with its video.")
    rows = {file: rows_in(file) for file in files}
    names = class_names(files[0].parent)
    is_tracked = has_confidence_and_track([row for found in rows.values() for _, row in found])
    drawings = []
    for file, found in rows.items():
        shapes = []
        for number, row in found:
            extras = 1 if len(row) % 2 == 0 else 2 if is_tracked else 0
            corners = row[1 : len(row) - extras]
            if len(corners) < 6:
                cause = "has a box but no mask. Use a segmentation model, or export polygons."
                raise FileError(file, f"line {number} {cause}")
            if not (np.abs(corners - 0.5) <= 0.5 + OVERHANG).all():
                raise FileError(file, f"line {number} is not a polygon with corners from 0 to 1.")
            track = int(row[-1]) if extras and row[-1].is_integer() and row[-1] >= 0 else None
            about = Description(category=names.get(int(row[0]), f"class {int(row[0])}"))
            polygon = corners.reshape(-1, 2) * request.size[::-1]
            shapes.append(Shape([polygon.ravel()], track, about))
        drawings.append(Drawing(file.stem, request.size, shapes))
    stored = read_drawings(path, drawings, request, is_complete=False)
    return replace(stored, omits_empty=True, first=first_of(files, request))


def rows_in(file: Path) -> list[tuple[int, NDArray[np.float64]]]:
    rows = []
    with reading(file, "YOLO labels"):
        for number, line in read_lines(file):
            try:
                rows.append((number, np.array(line.split(), float)))
            except ValueError:
                raise Unusable(f"line {number} is not 'class x y x y ...'.") from None
    return rows


def has_confidence_and_track(rows: Sequence[NDArray[np.float64]]) -> bool:
    """Whether the last pair of a line is these two, and not one more corner."""
    paired = [row for row in rows if len(row) % 2 and len(row) > 5]
    if not all(row[-1].is_integer() and row[-1] >= 1 for row in paired):
        return False
    # Track 1 looks like a corner on the bottom edge, but such a corner has neighbours there.
    return any(row[-1] > 1 or row[2:-2:2].max() < 1 - OVERHANG / 10 for row in paired)


def first_of(files: Sequence[Path], request: Request) -> int | None:
    found = [match for file in files if (match := PREDICTED_NAME.fullmatch(file.stem))]
    if len(found) < len(files) or request.frame_names or request.options.names:
        return None
    numbers = [int(match["frame"]) for match in found]
    if min(numbers) > 0 and words_in(found[0]["video"]) == words_in(request.title):
        return 1
    return first_number(numbers, request, "Ultralytics counts from 1, most other tools from 0")


def class_names(folder: Path) -> dict[int, str]:
    """From the data set's description, which lies beside the labels or up to two folders above."""
    for place in (folder, *folder.parents[:2]):
        for file in (place / name for name in ("data.yaml", "dataset.yaml", *CLASS_LISTS)):
            if file.is_file():
                with reading(file, "a list of classes"):
                    if file.name in CLASS_LISTS:
                        return dict(enumerate(line for _, line in read_lines(file)))
                    names = (yaml.safe_load(file.read_bytes()) or {}).get("names") or ()
                    pairs = names.items() if isinstance(names, dict) else enumerate(names)
                    return {int(number): as_text(name) for number, name in pairs}
    return {}
