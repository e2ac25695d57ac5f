"""An individual as it looked when last seen alone, to be found again in other frames."""

from collections.abc import Callable
from functools import cached_property

import cv2
import numpy as np

from napari_ltms.arrays import Floats, Image, Labels, Mask
from napari_ltms.link.detections import Indices

SAMPLES = 128
"""Pixels of a body that are compared in the search for its pose."""

COLOUR_LEVELS = 6
"""For each channel, in a body's histogram."""

SAME_COLOUR = 20.0
"""Grey levels at which the match of two pixels has fallen to 1 / e."""

FIRST_TURN = 0.25
"""Radians: the search's first step in angle."""

INERTIA = 0.04
"""What a first step away from the expected pose costs, where a perfect fit scores 1."""

type Fit = Callable[[Indices, Indices, Floats], Floats]
"""Scores a body's pixels, of the given colours (N, 3), at the places x and y (poses, N)."""


def _lattice(reach: int) -> Floats:
    steps = np.arange(-reach, reach + 1)
    return np.stack(np.meshgrid(steps, steps, [-1, 0, 1]), -1).reshape(-1, 3).astype(np.float32)


_PER_CHANNEL = np.full(3, -1 / (3 * SAME_COLOUR), np.float32)
_COARSE, _FINE = _lattice(2), _lattice(1)


def colour_match(first: Floats, second: Floats) -> Floats:
    """From 0 to 1, for colours (..., N, 3) and (N, 3)."""
    # Flat, since numpy is slow along an axis of three.
    differences = np.abs(first.reshape(-1, second.size) - second.ravel()).reshape(-1, 3)
    return np.exp(differences @ _PER_CHANNEL).reshape(first.shape[:-1])


def colour_bins(colours: Image) -> Labels:
    levels = colours.astype(np.int32) * COLOUR_LEVELS >> 8
    return (levels[..., 0] * COLOUR_LEVELS + levels[..., 1]) * COLOUR_LEVELS + levels[..., 2]


class Body:
    """A rigid patch of image, with a pose and a velocity against the scenery."""

    def __init__(self, points: Indices, image: Image, velocity: Floats) -> None:
        """`points` (N, 2) are its pixels in the image, as (x, y)."""
        self.centre: Floats = points.mean(0)
        self.angle = 0.0
        self.velocity = velocity
        self.size = float(np.sqrt(len(points)))
        self._corner = points.min(0)
        self._anchor = self.centre - self._corner
        left, top = self._corner
        x, y = (points - self._corner).T
        self._mask = np.zeros((y.max() + 1, x.max() + 1), np.uint8)
        self._mask[y, x] = 1
        self._patch = image[top : top + y.max() + 1, left : left + x.max() + 1].astype(np.float32)
        some = np.linspace(0, len(points) - 1, min(len(points), SAMPLES), dtype=np.intp)
        self._offsets = (points[some] - self.centre).astype(np.float32)
        self._colours = self._patch[y[some], x[some]]

    def advance(self, frames: int, drift: Floats) -> None:
        """Move as expected, while the scenery drifts. `frames` is negative going back in time."""
        self.centre = self.centre + frames * self.velocity + drift

    def search(self, fit: Fit) -> float:
        """Take the nearby pose that fits best, from coarse to fine. Returns its score."""
        stride = max(0.15 * self.size + 0.25 * float(np.hypot(*self.velocity)), 1.0)
        first = np.array([stride, stride, FIRST_TURN], np.float32)
        best, lattice, step = np.zeros(3, np.float32), _COARSE, 1.0
        while True:
            moves = best + step * lattice
            poses = moves * first + np.array([*self.centre, self.angle], np.float32)
            cos, sin = np.cos(poses[:, 2:]), np.sin(poses[:, 2:])
            dx, dy = self._offsets.T
            x, y = poses[:, :1] + cos * dx - sin * dy, poses[:, 1:2] + sin * dx + cos * dy
            scores = fit(np.rint(x).astype(np.intp), np.rint(y).astype(np.intp), self._colours)
            scores = scores.mean(1)
            chosen = np.argmax(scores - INERTIA * (moves * moves).sum(1))
            best, lattice, step = moves[chosen], _FINE, step / 2
            if step * stride < 0.4:
                self.centre, self.angle = poses[chosen, :2].astype(float), float(poses[chosen, 2])
                return float(scores[chosen])

    def compare(self, points: Indices, colours: Floats) -> tuple[Floats, Floats]:
        """How far outside the body these pixels lie, and how well their colours match it there."""
        x, y, beyond = self._in_patch(points)
        outside, nearest = self._surroundings
        return outside[y, x] + beyond, colour_match(nearest[y, x], colours)

    def pixels(self, grid: tuple[int, int]) -> Indices:
        """The pixels (N, 2) that it now covers."""
        radius = np.hypot(*self._mask.shape)
        low = np.floor(self.centre - radius).clip(0).astype(int)
        high = np.minimum(np.ceil(self.centre + radius).astype(int), grid[::-1]).clip(low)
        box = np.mgrid[low[0] : high[0], low[1] : high[1]].reshape(2, -1).T
        x, y, beyond = self._in_patch(box)
        covered: Mask = (self._mask[y, x] > 0) & (beyond < 0.71)
        return box[covered]

    @cached_property
    def histogram(self) -> Floats:
        counts = np.bincount(colour_bins(self._patch[self._mask > 0]), None, COLOUR_LEVELS**3)
        return counts / counts.sum()

    @cached_property
    def _surroundings(self) -> tuple[Floats, Floats]:
        """Each pixel of the patch: its distance from the body, and the nearest colour in it."""
        outside, nearest = cv2.distanceTransformWithLabels(
            1 - self._mask, cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL
        )
        return outside, self._patch[self._mask > 0][nearest.astype(np.intp) - 1]

    def _in_patch(self, points: Indices) -> tuple[Indices, Indices, Floats]:
        """The nearest pixel of the patch to each point, and the distance to it."""
        cos, sin = np.cos(self.angle), np.sin(self.angle)
        dx, dy = points[:, 0] - self.centre[0], points[:, 1] - self.centre[1]
        u, v = cos * dx + sin * dy + self._anchor[0], cos * dy - sin * dx + self._anchor[1]
        height, width = self._mask.shape
        x, y = u.clip(0, width - 1), v.clip(0, height - 1)
        return np.rint(x).astype(np.intp), np.rint(y).astype(np.intp), np.hypot(u - x, v - y)
