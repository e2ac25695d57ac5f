"""COCO's run-length code: column by column, starting with a run of zeros."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray
from pycocotools import mask as coco_mask

from napari_ltms.io.limits import Unusable, check_size
from napari_ltms.io.masks.model import Labels

LONGEST_COUNT = 35
"""Bits, in steps of five: more than any frame needs."""


class Region(NamedTuple):
    label: int
    rle: dict[str, Any]
    area: int
    box: list[float]
    """x, y, width, height."""


def encode_regions(labels: Labels) -> Iterator[Region]:
    """Every object of a frame, from one pass over its pixels however many there are."""
    height, width = labels.shape
    flat = cv2.transpose(labels).ravel()
    edges = np.concatenate([[0], np.flatnonzero(flat[1:] != flat[:-1]) + 1, [flat.size]])
    values = flat[edges[:-1]]
    order = np.argsort(values, kind="stable")
    present, firsts = np.unique(values[order], return_index=True)
    for label, runs in zip(present.tolist(), np.split(order, firsts[1:]), strict=True):
        if label:
            bounds = np.column_stack([edges[runs], edges[runs + 1]]).ravel()
            counts = np.trim_zeros(np.diff(bounds, prepend=0, append=flat.size), "b")
            rle: Any = pack_counts(counts.tolist(), height, width)
            yield Region(int(label), rle, int(counts[1::2].sum()), coco_mask.toBbox(rle).tolist())


def pack_counts(counts: list[int], height: int, width: int) -> dict[str, Any]:
    plain: Any = {"size": [height, width], "counts": counts}
    packed: Any = coco_mask.frPyObjects(plain, height, width)
    return {"size": [height, width], "counts": packed["counts"].decode()}


def unpack_counts(text: str) -> list[int]:
    """Read here because pycocotools' C code trusts the text to be well formed."""
    counts: list[int] = []
    value = shift = 0
    for character in text:
        code = ord(character) - 48
        if not 0 <= code < 64 or shift > LONGEST_COUNT:
            raise Unusable("holds a run-length code that is damaged.")
        value |= (code & 31) << shift
        shift += 5
        if not code & 32:
            value -= (code & 16) << (shift - 4)
            counts.append(value + (counts[-2] if len(counts) > 2 else 0))
            value = shift = 0
    return counts


def counts_of(rle: Any) -> list[int]:
    counts = rle["counts"]
    return unpack_counts(counts) if isinstance(counts, str) else counts


def polygons_of(segmentation: list[Any]) -> list[NDArray[np.float64]]:
    """Some tools leave out the outer list when there is one polygon."""
    polygons = [segmentation] if np.isscalar(segmentation[0]) else segmentation
    return [np.asarray(polygon, float).ravel() for polygon in polygons]


def centre_of(segmentation: Any) -> tuple[float, float]:
    """Roughly, as x and y, without painting it."""
    if isinstance(segmentation, list):
        points = np.concatenate(polygons_of(segmentation)).reshape(-1, 2)
    else:
        # The first and last pixel of every run.
        ends = np.cumsum(counts_of(segmentation))
        places = np.concatenate([ends[:-1:2], ends[1::2] - 1])
        points = np.column_stack(np.divmod(places, segmentation["size"][0]))
    x, y = (points.min(axis=0) + points.max(axis=0)) / 2 if len(points) else (0, 0)
    return x, y


class Canvas:
    """A frame of labels, onto which COCO segmentations are painted."""

    def __init__(self, height: int, width: int) -> None:
        check_size(height, width)
        self._size = height, width
        self._flat = np.zeros(height * width, np.uint16)

    def labels(self) -> NDArray[Any]:
        return cv2.transpose(self._flat.reshape(self._size[::-1]))

    def paint(self, segmentation: Any, label: int) -> None:
        """Paint a run-length code, packed or not, or a list of polygons."""
        if isinstance(segmentation, list):
            for polygon in polygons_of(segmentation):
                self._paint_polygon(polygon, label)
            return
        counts = counts_of(segmentation)
        fits = tuple(segmentation["size"]) == self._size and sum(counts) == self._flat.size
        if not fits or min(counts) < 0:
            raise Unusable("holds a run-length code that does not fit its frame.")
        runs = np.array(counts, np.int64)
        lengths, skipped = runs[1::2], np.cumsum(runs[0::2])
        self._flat[np.arange(lengths.sum()) + skipped[: len(lengths)].repeat(lengths)] = label

    def _paint_polygon(self, corners: NDArray[np.float64], label: int) -> None:
        if len(corners) < 6:
            return
        if not np.isfinite(corners).all():
            raise Unusable("holds a polygon with a corner that is no number.")
        # pycocotools takes memory in proportion to a polygon's perimeter.
        if not np.abs(np.diff(corners.reshape(-1, 2), axis=0, prepend=0)).sum() < 2**22:
            raise Unusable("holds a polygon that is far larger than its frame.")
        (rle,) = coco_mask.frPyObjects([corners.tolist()], *self._size)
        self.paint({"size": rle["size"], "counts": bytes(rle["counts"]).decode()}, label)
