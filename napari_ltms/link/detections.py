"""What is measured of each instance. A table of detections has a row for each, in frame order."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from napari_ltms.arrays import Floats, Image, Labels, Mask
from napari_ltms.instances import Instances

# Not NDArray, whose overloads take mypy minutes on tables that are indexed by one another.
type Table = Any
type Indices = Any

BANDS = 3
"""Colour is averaged over the top, middle and bottom of an instance, as clothes differ so."""

COLOUR_UNIT, SIZE_UNIT = 30.0, 0.5
"""Grey levels, and the logarithm of a length: roughly how much two things differ."""

COLOUR = slice(0, 3 * BANDS)
"""Where the colours lie in an appearance. The logarithms of length and width follow."""

DETECTION = np.dtype(
    [
        ("frame", np.int32),
        ("tracklet", np.int32),
        ("region", np.int32),
        ("centre", np.float32, 2),
        ("spread", np.float32, (2, 2)),
        ("area", np.float32),
        ("score", np.float32),
        ("apart", np.float32),
        ("at_rim", np.bool_),
        ("seen_moving", np.bool_),
        ("appearance", np.float16, 3 * BANDS + 2),
    ]
)
"""`spread` is the covariance of its pixels. `apart` runs from 0, for a scrap beside something much
larger, to 1. `at_rim` is whether it touches the edge of the view."""

PART_SHARE = 0.3
"""Of a neighbour's area: anything smaller may well be a part of it."""

BESIDE = 0.5
"""Of a thing's size: the gap across which a part may belong to it."""

HOSTS = 32
"""Only this many of a frame's largest instances can have parts, which keeps a crowd cheap."""

_OPPONENT = np.array([[1, 1, 1], [4, -2, -2], [-2, -2, 4]], np.float32).T / 3


@dataclass(frozen=True)
class Pixels:
    """The labelled pixels of a frame, in row-major order."""

    x: Indices
    y: Indices
    owner: Indices
    """Each one's label, less one."""

    @classmethod
    def of(cls, labels: Labels) -> Pixels:
        flat = np.flatnonzero(labels > 0)
        y, x = np.divmod(flat, labels.shape[1])
        return cls(x, y, labels.ravel()[flat].astype(np.intp) - 1)

    def points(self, owner: int) -> Indices:
        """One instance's pixels (N, 2), as (x, y)."""
        own = self.owner == owner
        return np.column_stack([self.x[own], self.y[own]])


def measure(instances: Instances, pixels: Pixels, image: Image | None, rim: Mask) -> Table:
    count = len(instances.scores)
    table = np.zeros(count, DETECTION)
    if not count:
        return table
    x, y, owner = pixels.x, pixels.y, pixels.owner
    area = np.bincount(owner, minlength=count).clip(1)

    def mean(values: Floats) -> Floats:
        return np.bincount(owner, values, count) / area

    centre = np.column_stack([mean(x), mean(y)])
    dx, dy = x - centre[:, 0].take(owner), y - centre[:, 1].take(owner)
    # A pixel is a square, with a variance of its own.
    xx, xy, yy = mean(dx * dx) + 1 / 12, mean(dx * dy), mean(dy * dy) + 1 / 12
    table["frame"], table["centre"], table["area"] = instances.frame, centre, area
    table["spread"] = np.column_stack([xx, xy, xy, yy]).reshape(-1, 2, 2)
    table["score"], table["seen_moving"] = instances.scores, instances.seen_moving
    table["at_rim"][owner[rim[y, x]]] = True
    axes = (xx + yy)[:, None] / 2 + np.hypot((xx - yy) / 2, xy)[:, None] * (1, -1)
    table["appearance"][:, COLOUR.stop :] = np.log(axes) / (2 * SIZE_UNIT)
    if image is not None:
        # The rows of an even patch reach the square root of three standard deviations.
        height = dy / np.sqrt(12 * yy).take(owner) + 0.5
        bands = owner * BANDS + (height * BANDS).astype(np.intp).clip(0, BANDS - 1)
        table["appearance"][:, COLOUR] = _band_colours(image[y, x], bands, count)
    table["apart"] = _apart(table)
    return table


def gaps_between(first: Table, second: Table, shift: Floats | float = 0.0) -> Floats:
    """Between the rims of their ellipses, once the first have shifted. The tables broadcast."""
    offset = second["centre"] - first["centre"] - shift
    dx, dy = offset[..., 0], offset[..., 1]
    squared = dx * dx + dy * dy + 1e-6

    def radius(spread: Floats) -> Floats:
        xx, xy, yy = spread[..., 0, 0], spread[..., 0, 1], spread[..., 1, 1]
        return 2 * np.sqrt(np.abs(xx * dx * dx + 2 * xy * dx * dy + yy * dy * dy) / squared)

    radii = radius(first["spread"]) + radius(second["spread"])
    return (np.sqrt(squared) - radii).clip(0)


def lengths(table: Table) -> Floats:
    """About the long axis of each, in pixels."""
    return 4 * np.sqrt(table["spread"][..., 0, 0] + table["spread"][..., 1, 1])


def _band_colours(colours: Image, bands: Indices, count: int) -> Floats:
    sums = np.column_stack([np.bincount(bands, channel, count * BANDS) for channel in colours.T])
    sums = sums.reshape(count, BANDS, 3)
    sizes = np.bincount(bands, minlength=count * BANDS).reshape(count, BANDS, 1)
    # One pixel of the overall colour stands in for an empty band.
    overall = sums.sum(1, keepdims=True) / sizes.sum(1, keepdims=True).clip(1)
    return ((sums + overall) / (sizes + 1) @ _OPPONENT).reshape(count, -1) / COLOUR_UNIT


def _apart(table: Table) -> Floats | float:
    area = table["area"]
    if area.min() >= PART_SHARE * area.max():
        return 1.0
    hosts = table[np.argsort(area)[-HOSTS:]]
    nearness = np.exp(-gaps_between(table[:, None], hosts) / (BESIDE * np.sqrt(hosts["area"])))
    slightness = 1 - np.minimum(area[:, None] / (PART_SHARE * hosts["area"]), 1) ** 2
    # What is only coming into view may be as large as any.
    entering = table["at_rim"][:, None] & ~hosts["at_rim"]
    return 1 - (nearness * slightness * ~entering).max(1)
