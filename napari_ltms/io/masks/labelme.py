"""LabelMe, AnyLabeling and their kin: a JSON file of shapes beside each image."""

import base64
import io
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from napari_ltms.io.files import reading
from napari_ltms.io.limits import Unusable, check_size
from napari_ltms.io.masks.identities import as_track
from napari_ltms.io.masks.model import Description, as_text
from napari_ltms.io.masks.rle import encode_regions
from napari_ltms.io.masks.shapes import Drawing, Shape

NO_AREA = ("point", "points", "line", "linestrip")
NO_OBJECT = ("_background_", "__ignore__")
CIRCLE_CORNERS = 90


def is_labelme(document: Any) -> bool:
    return isinstance(document, dict) and isinstance(document.get("shapes"), list)


def drawing_in(file: Path, document: Mapping[str, Any], size: tuple[int, int] | None) -> Drawing:
    with reading(file, "LabelMe's JSON"):
        if document.get("imageHeight"):
            size = int(document["imageHeight"]), int(document["imageWidth"])
        if size is None:
            raise Unusable("does not say how large its image is. Import it with its video.")
        check_size(*size)
        shapes = [
            Shape(
                segmentation,
                as_track(shape.get("group_id")),
                Description(category=as_text(shape.get("label"))),
                is_hole=shape.get("label") in NO_OBJECT,
            )
            for shape in document["shapes"]
            if (segmentation := outline(shape, size))
        ]
    return Drawing(file.stem, size, shapes)


def outline(shape: Mapping[str, Any], size: tuple[int, int]) -> Any:
    kind = shape.get("shape_type") or "polygon"
    if kind in NO_AREA:
        return None
    points = np.array(shape["points"], float)
    if kind == "mask":
        return patch(shape["mask"], points[0], size)
    if kind == "circle":
        angles = np.linspace(0, math.tau, CIRCLE_CORNERS, endpoint=False)
        points = points[0] + math.dist(*points) * np.column_stack([np.cos(angles), np.sin(angles)])
    elif kind == "rectangle" and len(points) == 2:
        (left, top), (right, bottom) = points
        points = np.array([(left, top), (right, top), (right, bottom), (left, bottom)])
    elif kind not in ("polygon", "rectangle", "rotation", "oriented_rectangle", "quadrilateral"):
        raise Unusable(f"has a shape of the type '{kind}', which is not read. Make it a polygon.")
    return [points.ravel()]


def patch(encoded: str, corner: Any, size: tuple[int, int]) -> Any:
    """The AI-mask tool stores a small PNG, and the corner at which it lies."""
    frame = Image.new("L", size[::-1])
    with Image.open(io.BytesIO(base64.b64decode(encoded)), formats=["PNG"]) as image:
        check_size(image.height, image.width)
        frame.paste(image.convert("L"), (int(corner[0]), int(corner[1])))
    regions = encode_regions((np.asarray(frame) > 0).astype(np.uint16))
    return next((region.rle for region in regions), None)
