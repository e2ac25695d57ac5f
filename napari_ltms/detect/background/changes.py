"""The pixels in which a frame differs from the empty scene by more than noise and light."""

import cv2
import numpy as np

from napari_ltms.arrays import Floats, Image, Labels, Mask
from napari_ltms.detect.background.model import Expectation
from napari_ltms.detect.background.pixels import (
    SQUARE,
    colours,
    difference,
    grow,
    label,
    mask_of,
    noise_level,
    peaks,
    soften,
)
from napari_ltms.detect.background.shadows import Shadows

WEAK, STRONG = 0.6, 1.5
"""Times the noise level. A region of weak differences counts if it holds strong ones."""

LEAST_PIXELS = 4

OUTLINE_LEVEL = 0.4
"""A subject ends where the difference falls to this share of its own, which sheds halos."""

PLAIN_CONTRAST = 40
"""Grey levels. A difference this large belongs to the subject however bold the rest of it is."""

CAMOUFLAGED = 0.025
"""The share of a region that must be faint but rough, for that part to be more than ringing."""


class Changes:
    """Pixels are given by their flat indices, as few of a frame's change."""

    def __init__(self, frame: Image, scene: Expectation, shadows: Shadows | None) -> None:
        self._frame, self._scene, self._soft = frame, scene, soften(frame)
        self.differences = difference(self._soft, scene.soft)
        self.noise = noise_level(self.differences)
        self._excess = cv2.subtract(self.differences, scene.tolerance)
        pixels, regions = self._strong_regions(self._excess > int(WEAK * self.noise))
        if (
            shadows is not None
            and (lit := shadows.find(self._soft, scene.soft, pixels, regions)).any()
        ):
            pixels, regions = self._strong_regions(mask_of(pixels[~lit], frame))
        self.pixels, self.index = self._strong_regions(self._trimmed(pixels, regions))
        """The changed pixels, and the connected region of each, from 0."""

    def _strong_regions(self, changed: Mask) -> tuple[Labels, Labels]:
        pixels = np.flatnonzero(changed)
        count, labels = label(changed)
        regions = labels.take(pixels)
        strong = self._excess.take(pixels) > STRONG * self.noise
        kept = np.bincount(regions[strong], minlength=count) >= LEAST_PIXELS
        chosen = kept[regions]
        return pixels[chosen], (np.cumsum(kept) - 1)[regions[chosen]]

    def _trimmed(self, pixels: Labels, regions: Labels) -> Mask:
        """The regions without their halos."""
        frame, amount = self._frame, self.differences.take(pixels)
        now, before = colours(frame, pixels), colours(self._scene.image, pixels)
        darker = now.sum(0) < before.sum(0)
        level = np.minimum(OUTLINE_LEVEL * peaks(regions, amount), PLAIN_CONTRAST)[regions]
        # In a dark place a dark subject cannot differ by much.
        level = np.where(darker, np.minimum(level, (1 - OUTLINE_LEVEL) * before.max(0)), level)
        # Well above the noise, the image as it is gives the sharper outline.
        inside = (amount > level) & (
            (np.abs(now - before).max(0) > level) | (level < 2 * self.noise)
        )
        if self._scene.exact and (rough := self._rough(pixels[~inside])).any():
            # A tail or a fin is faint and rough too, but thin, and would only be fattened.
            apart = (rough & ~grow(mask_of(pixels[inside], frame))).view(np.uint8)
            broad = cv2.morphologyEx(apart, cv2.MORPH_OPEN, np.ones((4, 4), np.uint8)).take(pixels)
            share = np.bincount(regions, apart.take(pixels)) / np.bincount(regions)
            share *= np.bincount(regions, broad) > 0
            inside |= (share > CAMOUFLAGED)[regions] & _joined(rough, pixels[inside]).take(pixels)
        dark, bright = (mask_of(pixels[inside & side], frame) for side in (darker, ~darker))
        # Between its dark and its bright parts, a subject passes through the scene's own colour.
        return dark | bright | (grow(dark) & grow(bright))

    def _rough(self, faint: Labels) -> Mask:
        """Where faint differences are too rough to be light or a halo, as a camouflaged coat's."""
        nearby = cv2.dilate(self.differences, SQUARE, iterations=2).take(faint)
        faint = faint[self.differences.take(faint) >= OUTLINE_LEVEL * nearby]
        now, before = (cv2.extractChannel(image, 1) for image in (self._soft, self._scene.soft))
        signed: Floats = cv2.subtract(now, before, dtype=cv2.CV_16S)
        roughness = cv2.blur(cv2.absdiff(signed, cv2.blur(signed, (5, 5))), (3, 3)).take(faint)
        rough = mask_of(faint[roughness > WEAK / 2 * self.noise], self._frame)
        return cv2.morphologyEx(rough.view(np.uint8), cv2.MORPH_OPEN, SQUARE[:2, :2]).view(bool)


def _joined(rough: Mask, plain: Labels) -> Mask:
    """The rough parts, with the halos that lie between them and the plain ones."""
    both = (rough | mask_of(plain, rough)).view(np.uint8)
    return grow(rough, 2) & cv2.morphologyEx(both, cv2.MORPH_CLOSE, SQUARE, iterations=2).view(bool)
