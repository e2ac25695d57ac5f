"""Rectangular parts of a frame, so that work on an object costs no more than its size."""

from collections.abc import Iterable
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from napari_ltms.arrays import Labels, Mask

type Box = tuple[slice, slice]
"""Rows and columns."""


def whole(shape: tuple[int, ...]) -> Box:
    return np.s_[0 : shape[0], 0 : shape[1]]


def shape_of(box: Box) -> tuple[int, int]:
    return box[0].stop - box[0].start, box[1].stop - box[1].start


def box_of(mask: Mask) -> Box:
    x, y, width, height = cv2.boundingRect(mask.view(np.uint8))
    return np.s_[y : y + height, x : x + width]


def boxes_of(labels: Labels) -> dict[int, Box]:
    rows, columns = box_of(labels > 0)
    found = ndimage.find_objects(labels[rows, columns]) if rows.stop else []
    return {i: shifted(box, rows.start, columns.start) for i, box in enumerate(found, 1) if box}


def union(boxes: Iterable[Box]) -> Box:
    rows, columns = (
        slice(min(side.start for side in sides), max(side.stop for side in sides))
        for sides in zip(*boxes, strict=True)
    )
    return rows, columns


def clipped(box: Box, to: Box) -> Box:
    """The part of `box` in `to`, which may be empty."""
    rows, columns = (
        slice(*(min(max(end, limit.start), limit.stop) for end in (side.start, side.stop)))
        for side, limit in zip(box, to, strict=True)
    )
    return rows, columns


def shifted(box: Box, down: int, right: int) -> Box:
    return np.s_[
        box[0].start + down : box[0].stop + down, box[1].start + right : box[1].stop + right
    ]


def relative(box: Box, to: Box) -> Box:
    """`box` as an index into an array that covers `to`."""
    return shifted(box, -to[0].start, -to[1].start)


def grown(box: Box, margin: float, shape: tuple[int, ...]) -> Box:
    rows, columns = (slice(side.start - round(margin), side.stop + round(margin)) for side in box)
    return clipped((rows, columns), whole(shape))


def scaled(box: Box, old: tuple[int, ...], new: tuple[int, ...]) -> Box:
    """The least box in a frame of shape `new` that covers this one of a frame of shape `old`."""
    rows, columns = (
        slice(side.start * after // before, -(-side.stop * after // before))
        for side, before, after in zip(box, old, new, strict=False)
    )
    return rows, columns


def reframed(values: NDArray[Any], old: Box, new: Box) -> NDArray[Any]:
    """Values that cover one box as they lie in another, with zeros around them."""
    result, shared = np.zeros((*shape_of(new), *values.shape[2:]), values.dtype), clipped(old, new)
    if all(shape_of(shared)):
        result[relative(shared, new)] = values[relative(shared, old)]
    return result
