"""The connected regions in which a frame differs from the empty scene, and what each is like."""

import cv2
import numpy as np

from napari_ltms.arrays import Floats, Image, Labels, Mask
from napari_ltms.detect.background.changes import Changes
from napari_ltms.detect.background.model import Expectation
from napari_ltms.detect.background.pixels import SQUARE, colours, mask_of
from napari_ltms.detect.background.shadows import Shadows

GHOST_NOVELTY = 0.4
"""Below this, an outline is the model's and not the frame's: something has left."""

UNCHANGED, MOVED = 0.2, 0.5
"""Shares of its contrast by which a component differs in another frame, at most and at least."""


class Components:
    """Each array has a row for each component."""

    def __init__(self, frame: Image, scene: Expectation, shadows: Shadows | None = None) -> None:
        changes = Changes(frame, scene, shadows)
        self._frame, self._pixels, self._index = frame, changes.pixels, changes.index
        self.area = np.bincount(self._index).astype(np.float64)
        places = np.divmod(self._pixels, frame.shape[1])
        self.centre = np.stack([self._mean(place) for place in places], 1)
        """(N, 2) as (y, x), like the `starts` and `stops` of the boxes."""
        self.starts, self.stops = self.centre.astype(np.int64), self.centre.astype(np.int64)
        for axis, place in enumerate(places):
            np.minimum.at(self.starts[:, axis], self._index, place)
            np.maximum.at(self.stops[:, axis], self._index, place + 1)
        self.cut_off = ((self.starts == 0) | (self.stops == frame.shape[:2])).any(1)

        self._colours, behind = colours(frame, self._pixels), colours(scene.image, self._pixels)
        amount = changes.differences.take(self._pixels).astype(np.float32)
        self.contrast = np.sqrt(self._mean(amount**2))
        """The root mean square difference, in grey levels."""
        self.tint = np.stack([self._mean(channel) for channel in self._colours - behind], 1)
        """(N, 3): the mean signed difference."""
        self.ground = self._mean(behind.max(0))
        """The mean brightness of the scene behind it."""
        tolerance = self._mean(scene.tolerance.take(self._pixels))
        self.clarity = self.contrast / (changes.noise + tolerance)
        """The contrast, in units of what the scene's pixels vary by."""
        step, new, old = self._outlines(scene.image)
        self.sharpness = step / self.contrast
        """The share of its contrast that is lost across its outline. Light fades slowly."""
        self.novelty = (new + 0.1) / (new + old + 0.2)
        """The frame's share in the edges, of frame and model together, along its outline."""
        self.ghosts = self.novelty < GHOST_NOVELTY

    def mask(self, chosen: Mask) -> Mask:
        return mask_of(self._pixels[chosen[self._index]], self._frame)

    def painted(self, values: Labels) -> Labels:
        """An image in which each component has its value."""
        labels = np.zeros(self._frame.shape[:2], np.int32)
        labels.ravel()[self._pixels] = values[self._index]
        return labels

    def change(self, other: Image) -> Floats:
        """How each differs in another frame, as a share of its contrast."""
        changes = np.abs(self._colours - colours(other, self._pixels)).max(0)
        return self._mean(changes) / self.contrast

    def share(self, mask: Mask) -> Floats:
        return self._mean(mask.take(self._pixels))

    def _mean(self, values: Floats) -> Floats:
        return np.bincount(self._index, values) / self.area

    def _outlines(self, scene: Image) -> list[Floats]:
        """The mean step across each outline: in the difference, the frame and the scene."""
        height, width = scene.shape[:2]
        mask = mask_of(self._pixels, scene).view(np.uint8)
        on_rim = cv2.erode(mask, SQUARE).take(self._pixels) == 0
        index, (y, x) = self._index[on_rim], np.divmod(self._pixels[on_rim], width)

        def at(dy: Labels | int, dx: Labels | int) -> Labels:
            return np.minimum(abs(y + dy), height - 1) * width + np.minimum(abs(x + dx), width - 1)

        filled = cv2.boxFilter(mask, -1, (3, 3), normalize=False).view(np.int8).take
        outward = np.stack(
            [filled(at(-1, 0)) - filled(at(1, 0)), filled(at(0, -1)) - filled(at(0, 1))]
        )
        outward = outward / np.maximum(np.hypot(*outward, dtype=np.float32), 1)
        # Larger things have softer edges, as has everything on a finer grid.
        span = outward * np.maximum(np.sqrt(self.area) / 30, 1)[index]
        inner, outer = (at(*np.rint(span * way).astype(int)) for way in (-1, 2))
        new, old = (colours(image, inner) - colours(image, outer) for image in (self._frame, scene))
        count = len(self.area)
        length = np.maximum(np.bincount(index, minlength=count), 1)
        return [
            np.bincount(index, abs(edge).max(0), count) / length for edge in (new - old, new, old)
        ]
