"""A frame as the flow carrier sees it: its colours, its cells, and its links to the last."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from napari_ltms.arrays import Floats, Image, Labels
from napari_ltms.video.boxes import Box
from napari_ltms.video.cells import HASH_PRIMES
from napari_ltms.video.warp import reverse_flow, warp

OPPONENT = np.array([[1, 1, 1], [4.5, -2.25, -2.25], [-2.25, -2.25, 4.5]], np.float32) / 3
"""Brightness and two colour differences, which are stretched as they vary less."""

COLOUR_STEP = 0.1
"""On a scale of 0 to 1: the side of a cell, and the difference that makes two colours unlike."""

TEXTURE_BLUR = 1.5
"""Pixels."""

TABLE_SIZE = 2**15
SHIFTS = np.array([0.25, 0.75], np.float32)
"""Of two grids of cells, whose mean hides the cells' borders."""

type Cells = Labels
"""(2, H, W): each pixel's cell in either grid."""


@dataclass(frozen=True)
class Picture:
    colours: Floats
    """(H, W, 3), in colour steps."""

    @classmethod
    def of(cls, image: Image) -> Picture:
        return cls(cv2.transform(image.astype(np.float32), OPPONENT / (255 * COLOUR_STEP)))

    @cached_property
    def by_colour(self) -> Cells:
        return _cells(self.colours)

    @cached_property
    def by_texture(self) -> Cells:
        """By the colour around a pixel, and how much it varies."""
        mean = blur(self.colours, TEXTURE_BLUR)
        deviation = np.sqrt(blur(squared(self.colours - mean), TEXTURE_BLUR).clip(0))
        return _cells(cv2.merge([mean, np.sqrt(deviation / COLOUR_STEP)]))

    def by_place(self, box: Box, origin: Floats, side: float) -> Cells:
        """By colour and by place in a grid of squares, which has a corner at `origin` (x, y)."""
        rows, columns = (
            np.floor((np.arange(span.start, span.stop) - zero) / side + SHIFTS[:, None])
            for span, zero in zip(box, origin[::-1], strict=True)
        )
        cells = self.by_colour[:, *box] + (rows * HASH_PRIMES[3]).astype(np.int32)[..., None]
        return (cells + (columns * HASH_PRIMES[4]).astype(np.int32)[:, None]) & TABLE_SIZE - 1

    def smooth(self, values: Floats, box: Box) -> Floats:
        """Even out the values in a box between neighbours of like colour."""
        colours, values = self.colours[box], values.copy()
        for gap in (1, 2):
            for one, other in ((np.s_[gap:], np.s_[:-gap]), (np.s_[:, gap:], np.s_[:, :-gap])):
                if values[one].size:
                    likeness = np.exp(-squared(colours[one] - colours[other])) / 2
                    exchange = likeness * (values[other] - values[one])
                    values[one] += exchange
                    values[other] -= exchange
        return values


@dataclass(frozen=True)
class Step:
    """From one frame to its neighbour, forward or backward in time. Flows are (H, W, 2)."""

    last: Picture
    picture: Picture
    push: Floats
    """From the last frame to this one."""
    camera: Floats
    """The camera's share of that."""

    @cached_property
    def pull(self) -> Floats:
        """From this frame to the last."""
        return reverse_flow(self.push)

    @cached_property
    def trust(self) -> Floats:
        """In each pixel's link to the last frame: 0 if it changes colour or has no way back."""
        change = squared(warp(self.last.colours, self.pull) - self.picture.colours)
        miss = squared(warp(self.push, self.pull) + self.pull)
        return np.exp(-np.minimum(change / 2 + miss, 20))

    @cached_property
    def trust_before(self) -> Floats:
        """The same, for the last frame's pixels."""
        return warp(self.trust, self.push)


def count(cells: Cells, weights: Floats) -> Floats:
    """The sum of the weights (H, W) in each cell, (2, TABLE_SIZE)."""
    flat = weights.ravel()
    return np.array([np.bincount(grid.ravel(), flat, TABLE_SIZE) for grid in cells], np.float32)


def look_up(table: Floats, cells: Cells) -> Floats:
    return (table[0].take(cells[0]) + table[1].take(cells[1])) / 2


def squared(vectors: Floats) -> Floats:
    """The squared lengths (H, W) of vectors (H, W, C)."""
    return cv2.transform(vectors * vectors, np.ones((1, vectors.shape[2]), np.float32))


def blur(values: Floats, sigma: float) -> Floats:
    """Nearly a Gaussian, at a cost that does not grow with its width."""
    size = (int(sigma * 6**0.5) | 1,) * 2
    return cv2.blur(cv2.blur(values, size), size)


def _cells(features: Floats) -> Cells:
    # Small enough that the sums are exact in single precision.
    factors = np.array([HASH_PRIMES[: features.shape[2]]], np.float32) % TABLE_SIZE
    sums = [cv2.transform(np.floor(features + shift), factors) for shift in SHIFTS]
    return np.array(sums, np.int32) & TABLE_SIZE - 1
