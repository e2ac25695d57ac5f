"""The background plate of a still camera, and what differs from it.

Flow is blind to a subject that pauses and invents motion on blank floors. Where the camera
stands still, an image of the empty scene has neither fault.
"""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from scipy import ndimage

from napari_ltms.arrays import Floats, Image, Mask
from napari_ltms.scene.exposure import relight
from napari_ltms.scene.view import IDENTITY, View, detail, move

LEAST_CONTRAST = 8 / 255
"""Smaller differences are compression, however clean the video."""

NOISE_MARGIN = 5.0
"""Times the median difference: about 4.5 standard deviations of one channel."""

EDGE_SLACK = 0.3
"""Of the plate's local range of values: shake and compression move its edges a little."""

OUTLINE_LEVEL = 0.3
"""A subject ends where the difference falls to this share of its own, which sheds halos."""

PLAIN_CONTRAST = 40 / 255
"""A difference this large belongs to the subject however bright the rest of it is."""

LEAST_PIXELS = 6
GHOST_RATIO = 1.5
"""A region is a ghost when its outline is this many times sharper in the plate."""

SAME_DETAIL = 0.75
"""A region whose detail correlates this well with the plate's is only lit differently."""

SQUARE = np.ones((3, 3), np.uint8)


def to_floats(image: Image) -> Floats:
    return image.astype(np.float32) * np.float32(1 / 255)


def largest_channel(image: Floats) -> Floats:
    return np.maximum(np.maximum(image[..., 0], image[..., 1]), image[..., 2])


def local_range(image: Floats) -> Floats:
    """The range of values around each pixel, (H, W)."""
    return largest_channel(cv2.morphologyEx(image, cv2.MORPH_GRADIENT, SQUARE))


def difference(image: Floats, other: Floats) -> Floats:
    """Lightly smoothed first, so that noise cancels, (H, W)."""
    return largest_channel(np.abs(cv2.GaussianBlur(cv2.subtract(image, other), (3, 3), 0.6)))


def noise_level(differences: Floats) -> float:
    """The difference that noise does not reach, given that most pixels are background."""
    return max(NOISE_MARGIN * float(np.median(differences[::4, ::4])), LEAST_CONTRAST)


@dataclass(frozen=True)
class Plate:
    image: Floats  # (H, W, 3)
    unrest: Floats | float = 0.0
    """How much each pixel varies with nothing there: leaves, ripples, flicker."""

    @cached_property
    def slack(self) -> Floats:
        return np.maximum(EDGE_SLACK * local_range(self.image), self.unrest)

    @cached_property
    def view(self) -> View:
        return View(self.image)

    def compare(self, frame: Floats, drift: Floats = IDENTITY) -> tuple[Mask, Mask]:
        """The subjects in a frame, and the ghosts: where the plate holds one that has left."""
        expected = relight(move(self.image, drift), frame)
        differences = difference(frame, expected)
        noise = noise_level(differences)
        # Where the camera has drifted off the plate, nothing is known.
        excess = differences - cv2.warpAffine(self.slack, drift, frame.shape[1::-1], borderValue=1)
        regions, _ = ndimage.label(excess > 0.6 * noise, SQUARE)
        subjects, ghosts = np.zeros((2, *regions.shape), bool)
        clear = np.bincount(regions[excess > 1.5 * noise], minlength=regions.max() + 1)
        for index, box in enumerate(ndimage.find_objects(regions), 1):
            if clear[index] < LEAST_PIXELS:
                continue
            box = tuple(slice(max(side.start - 4, 0), side.stop + 4) for side in box)
            region = regions[box] == index
            strength = np.quantile(differences[box][region], 0.9)
            region &= differences[box] > min(OUTLINE_LEVEL * strength, PLAIN_CONTRAST)
            rim = cv2.morphologyEx(region.view(np.uint8), cv2.MORPH_GRADIENT, SQUARE) > 0
            before, now = expected[box], frame[box]
            if not rim.any() or _is_lighting(before, now, region, rim, noise):
                continue
            in_plate, in_frame = (local_range(image)[rim].sum() for image in (before, now))
            (ghosts if in_plate > GHOST_RATIO * in_frame else subjects)[box] |= region
        return subjects, ghosts


def _is_lighting(before: Floats, now: Floats, region: Mask, rim: Mask, noise: float) -> bool:
    """A change of light has no outline of its own, or leaves the same detail to be seen."""
    if local_range(now - before)[rim].mean() < noise:
        return True
    old, new = (detail(image)[region | rim] for image in (before, now))
    return bool(old @ new > SAME_DETAIL * np.sqrt((old @ old) * (new @ new)))
