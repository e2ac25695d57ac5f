"""Plain ground: a floor that subjects stand far out from, so that it need never be uncovered."""

from collections.abc import Sequence

import cv2
import numpy as np

from napari_ltms.arrays import Image, Mask
from napari_ltms.detect.background.alignment import SIDE
from napari_ltms.detect.background.lighting import smooth_ground
from napari_ltms.detect.background.pixels import (
    LEAST_NOISE,
    difference,
    grow,
    label,
    noise_level,
    soften,
    weighted_median,
)

GROUND_SHARE = 0.55
"""Of a frame, the least that is plain ground."""

LARGEST_SUBJECT = 0.2
"""Of a frame. Anything larger is scenery, such as the land below a clear sky."""

STANDS_OUT = 2.7
"""Times the ground's own noise level, that the bolder part of the things on it must reach."""

FIXTURE_SHARE = 0.9
"""A mark on plain ground is a fixture if this share of it never changes."""


def is_plain(frame: Image, in_the_open: bool = False) -> bool:
    """Whether a frame shows only separate things on a ground that is faint beside them.

    `in_the_open` also rules out anything that reaches far in from the edge, as a mast or a tree
    against the sky does. Under a moving camera it would be taken for a subject.
    """
    step = max(round(max(frame.shape[:2]) / SIDE), 1)
    small = np.ascontiguousarray(soften(frame)[::step, ::step])
    differences = difference(small, smooth_ground(small))
    noise = noise_level(differences)
    grain = noise_level(difference(small, cv2.blur(small, (9, 9))))
    marks = cv2.connectedComponentsWithStats((differences > noise).view(np.uint8))[2]
    shares = marks[:, cv2.CC_STAT_AREA] / differences.size
    if shares[0] < GROUND_SHARE or shares[1:].max(initial=0) > LARGEST_SUBJECT:
        return False
    starts, sides, size = marks[1:, :2], marks[1:, 2:4], differences.shape[::-1]
    at_edge = ((starts == 0) | (starts + sides == size)).any(1)
    if in_the_open and (2 * sides[at_edge] > size).any():
        return False
    # Any texture passes for grain, but then nothing stands far out of it.
    values = differences[differences > noise].astype(float)
    stands_out = bool(np.sum(values**3) > STANDS_OUT * noise * np.sum(values**2))
    return noise < 2 * grain and (stands_out or grain <= LEAST_NOISE)


def moving_marks(image: Image, samples: Sequence[Image], steady: bool) -> tuple[Mask, Image]:
    """The traces in a median of subjects that never leave a place, and the ground under them."""
    ground = np.median([smooth_ground(one) for one in samples[::5]], axis=0).astype(np.uint8)
    noise = np.median([noise_level(difference(soften(one), ground)) for one in samples[::5]])
    soft = soften(image)
    contrast, others = difference(soft, ground), map(soften, samples)
    if steady:
        # Painted lines shift and glare a little, so a mark must go away to be a subject's.
        strays = sum(difference(one, ground) < contrast // 3 for one in others)
    else:
        strays = sum(difference(one, soft) > np.maximum(contrast // 4, noise) for one in others)
    count, marks = label(grow(contrast > noise, 2) if steady else contrast > 0.3 * noise)
    weight = contrast.ravel().astype(np.float32) ** 2
    area = np.bincount(marks.ravel(), weight, count)
    fixed = np.bincount(marks.ravel(), weight * np.ravel(strays <= 0.1 * len(samples)), count)
    moving = fixed < FIXTURE_SHARE * area
    moving[0] = False
    if moving.any() and not steady:
        # A cell that lies still weighs about as much as those that stir.
        moving[1:] |= np.abs(np.log2(area[1:] / weighted_median(area[moving], area[moving]))) < 2
    return moving[marks], ground
