"""The background model: the empty scene, and what each frame would show of it."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from napari_ltms.arrays import Floats, Image, Labels, Mask
from napari_ltms.detect.background.alignment import IDENTITY, View, move, undo
from napari_ltms.detect.background.lighting import FIT_SAMPLES, relight, sparse_pixels
from napari_ltms.detect.background.pixels import LEAST_NOISE, colours, local_range, soften

EDGE_SLACK = 0.2
"""Of the scene's local range of values: shake and compression move its edges a little."""

UNKNOWN = 255
"""The tolerance where the scene was never seen, or is not to be searched."""

BLURS = 0.7 * 1.5 ** np.arange(7)
"""Gaussian sigmas tried for a frame that is out of focus."""


@dataclass(frozen=True)
class Expectation:
    """The empty scene as one frame would show it."""

    image: Image
    tolerance: Image
    """(H, W): the grey levels by which a pixel may differ, beyond the frame's noise."""
    shift: Floats
    """The affine map from the model to the frame."""
    exact: bool
    """False for a plain ground, whose faint pattern the image lacks."""

    @cached_property
    def soft(self) -> Image:
        return soften(self.image)

    @classmethod
    def of(
        cls, image: Image, spread: Image, shift: Floats = IDENTITY, exact: bool = True
    ) -> Expectation:
        slack = cv2.convertScaleAbs(local_range(image), alpha=EDGE_SLACK)
        return cls(image, cv2.max(slack, move(spread, shift, UNKNOWN)), shift, exact)


class BackgroundModel:
    def __init__(self, image: Image, spread: Image, wiped: Mask, steady: bool) -> None:
        """`spread` (H, W) is each pixel's variance, in grey levels: leaves, ripples, flicker.

        `wiped` is where the ground was never seen, and is taken to be like the rest.
        A model that is not `steady` is a plain ground, which is the same wherever the view goes.
        """
        self.image, self.spread, self.wiped, self.steady = image, spread, wiped, steady
        edges = local_range(image)[::2, ::2]
        strongest = np.argsort(edges, axis=None)[-max(edges.size // 20, 1) :]
        rows, columns = np.divmod(strongest[:: len(strongest) // FIT_SAMPLES + 1], edges.shape[1])
        self._edges = 2 * rows * image.shape[1] + 2 * columns
        self._grid = sparse_pixels(*image.shape[:2])
        self._last: tuple[Image, Expectation] | None = None
        self._shift, self._original = IDENTITY, image.copy()
        self._absorbed = np.zeros(image.shape[:2], np.uint8)

    @cached_property
    def view(self) -> View:
        return View(self.image)

    def expect(self, frame: Image) -> Expectation:
        """Fitted to the frame's place, lighting and focus, unless these are as they last were."""
        moved = self._last is None or _error(self._last[0], frame, self._edges) > LEAST_NOISE / 4
        if (
            self._last is None
            or moved
            or _error(self._last[0], frame, self._grid) > LEAST_NOISE / 4
        ):
            if self.steady and moved and (shift := self.view.locate(frame)) is not None:
                self._shift = shift
            image = self._focus(relight(move(self.image, self._shift), frame), frame)
            self._last = frame, Expectation.of(image, self.spread, self._shift, self.steady)
        return self._last[1]

    def absorb(self, frame: Image, where: Mask) -> None:
        """Take part of the frame that was last expected for scenery."""
        back = undo(self._shift)
        inside = move(where.view(np.uint8), back, 0) > 0
        self.image[inside] = relight(move(frame, back), self.image)[inside]
        self._absorbed[inside] = 1
        self._last = None

    def absorbed(self) -> Mask:
        """Where the frame that was last expected shows what has been taken for scenery."""
        return move(self._absorbed, self._shift) > 0

    def original(self, frame: Image) -> Image:
        """What that frame would show if nothing had been."""
        return relight(move(self._original, self._shift), frame)

    def _focus(self, image: Image, frame: Image) -> Image:
        best = image
        least = sharp = _error(image, frame, self._edges)
        for sigma in BLURS if self.steady and sharp > LEAST_NOISE / 2 else ():
            blurred = cv2.GaussianBlur(image, (0, 0), sigma)
            if (error := _error(blurred, frame, self._edges)) >= least:
                break
            best, least = blurred, error
        return relight(best, frame) if least < 2 / 3 * sharp else image


def _error(image: Image, other: Image, pixels: Labels) -> float:
    """The median difference at some pixels."""
    errors = np.abs(colours(image, pixels) - colours(other, pixels)).ravel()
    return float(np.sort(errors)[len(errors) // 2])
