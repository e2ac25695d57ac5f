"""The background plate of a still camera, and what differs from it.

Flow is blind to a subject that pauses and invents motion on blank floors. Where the camera
stands still, an image of the empty scene has neither fault.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np
from scipy import ndimage

from napari_ltms.arrays import Floats, Image, Labels, Mask
from napari_ltms.detect.background.exposure import relight
from napari_ltms.detect.background.view import IDENTITY, View, detail, move

LEAST_CONTRAST = 8 / 255
"""Smaller differences are compression, however clean the video."""

NOISE_MARGIN = 5.0
"""Times the median difference: about 4.5 standard deviations of one channel."""

EDGE_SLACK = 0.3
"""Of the plate's local range of values: shake and compression move its edges a little."""

OUTLINE_LEVEL = 0.4
"""A subject ends where the difference falls to this share of its own, which sheds halos."""

PLAIN_CONTRAST = 40 / 255
"""A difference this large belongs to the subject however bright the rest of it is."""

LEAST_PIXELS = 6
PLAIN_PIXELS = 60
"""Anything smaller could be a speck of the scenery that the camera's drift has displaced."""

GHOST_RATIO = 1.5
"""A region is a ghost when its outline is this many times sharper in the plate."""

NEW_OUTLINE, PLAIN_OUTLINE, BOLD_OUTLINE = 0.25, 0.6, 0.75
"""The share of an outline that is sharp and not the scenery's. Light has no such outline."""

SAME_DETAIL = 0.7
"""A region whose detail correlates this well with the plate's is only lit differently."""

SQUARE = np.ones((3, 3), np.uint8)


def to_floats(image: Image) -> Floats:
    return image.astype(np.float32) * np.float32(1 / 255)


def largest_channel(image: Floats) -> Floats:
    return np.maximum(np.maximum(image[..., 0], image[..., 1]), image[..., 2])


def local_range(image: Floats, radius: int = 1) -> Floats:
    """The range of values around each pixel, (H, W)."""
    return largest_channel(cv2.morphologyEx(image, cv2.MORPH_GRADIENT, SQUARE, iterations=radius))


def difference(image: Floats, other: Floats) -> Floats:
    """Lightly smoothed first, so that noise cancels, (H, W)."""
    return largest_channel(np.abs(cv2.GaussianBlur(cv2.subtract(image, other), (3, 3), 0.6)))


def noise_level(differences: Floats) -> float:
    """The difference that noise does not reach, given that most pixels are background."""
    return max(NOISE_MARGIN * float(np.median(differences[::4, ::4])), LEAST_CONTRAST)


class Changes(NamedTuple):
    """How a frame differs from the plate."""

    subjects: Mask
    plain: Mask
    """Subjects that no change of light could mimic. The others must move to be believed."""
    ghosts: Mask
    """Where the plate holds a subject that has left."""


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

    def compare(self, frame: Floats, drift: Floats = IDENTITY) -> Changes:
        expected = relight(move(self.image, drift), frame)
        differences = difference(frame, expected)
        noise = noise_level(differences)
        # Where the camera has drifted off the plate, nothing is known.
        excess = differences - cv2.warpAffine(self.slack, drift, frame.shape[1::-1], borderValue=1)
        regions: Labels = cv2.connectedComponents((excess > 0.6 * noise).view(np.uint8))[1]
        boxes = ndimage.find_objects(regions)
        changes = Changes(*np.zeros((3, *regions.shape), bool))
        for index in np.flatnonzero(np.bincount(regions[excess > 1.5 * noise]) >= LEAST_PIXELS):
            (top, bottom), (left, right) = ((side.start, side.stop) for side in boxes[index - 1])
            box = np.s_[max(top - 4, 0) : bottom + 4, max(left - 4, 0) : right + 4]
            region = regions[box] == index
            strength = float(np.quantile(differences[box][region], 0.97))
            before, now = expected[box], frame[box]
            level = min(OUTLINE_LEVEL * strength, PLAIN_CONTRAST)
            region &= differences[box] > level
            if level > 2 * noise:
                region &= largest_channel(np.abs(now - before)) > level
            rim = cv2.morphologyEx(region.view(np.uint8), cv2.MORPH_GRADIENT, SQUARE) > 0
            if not rim.any() or _same_detail(before, now, region | rim):
                continue
            old, new, step = (local_range(image, 2)[rim] for image in (before, now, now - before))
            changed = np.abs(new - old) > 0.4 * np.maximum(new, old)
            outline = np.mean(changed & (step > max(noise, 0.3 * strength)))
            if outline < NEW_OUTLINE:
                continue
            if old.sum() > GHOST_RATIO * new.sum():
                changes.ghosts[box] |= region
                continue
            changes.subjects[box] |= region
            inside = min(left, top, frame.shape[1] - right, frame.shape[0] - bottom) > 2
            # At the border part of the outline is hidden, so the rest must be beyond doubt.
            bold = outline > BOLD_OUTLINE and strength > 2 * PLAIN_CONTRAST
            clear = inside and outline > PLAIN_OUTLINE and strength > 3 * noise
            if (bold or clear) and np.count_nonzero(region) > PLAIN_PIXELS:
                changes.plain[box] |= region
        return changes


def _same_detail(before: Floats, now: Floats, where: Mask) -> bool:
    old, new = (detail(image)[where] for image in (before, now))
    return bool(old @ new > SAME_DETAIL * np.sqrt((old @ old) * (new @ new)))
