"""Building the plate of a still camera from a sample of its frames."""

from collections.abc import Sequence

import cv2
import numpy as np
from scipy import ndimage

from napari_ltms.arrays import Floats, Mask
from napari_ltms.detect.background.exposure import relight, smooth_ground
from napari_ltms.detect.background.plate import (
    NOISE_MARGIN,
    PLAIN_CONTRAST,
    SQUARE,
    Plate,
    difference,
    local_range,
    noise_level,
)
from napari_ltms.detect.background.view import IDENTITY, move

NOISIEST = 60 / 255
"""Frames that differ by more than this nearly everywhere show different things."""

FLAT_RANGE = 4 / 255

TURNOVER = 4.0
"""Subjects must sweep this many times their own area, or the median would hold them."""

RESTLESS_SHARE = 0.02
"""With more of the frame never at rest, subjects move on the spot, which flow sees better."""

BLANK_SHARE = 0.55
"""Of a frame, the least that is featureless ground in a blank scene."""

LARGEST_SUBJECT = 0.2
"""Of a blank scene's frame. Anything larger is scenery, such as the land below a clear sky."""

FIXTURE_SHARE = 0.8
"""A mark on blank ground is a fixture if this share of it never changes."""


def is_mostly_flat(frame: Floats) -> bool:
    """Whether most of a frame has no texture for flow to hold on to."""
    return bool(np.median(local_range(cv2.blur(frame, (3, 3)))[::4, ::4]) < FLAT_RANGE)


def is_blank(frame: Floats) -> bool:
    """Whether a frame shows only separate subjects on a featureless ground."""
    differences = difference(frame, smooth_ground(frame))
    noise = noise_level(differences)
    grain = noise_level(difference(frame, cv2.blur(frame, (9, 9))))
    if noise > min(2 * grain, NOISIEST):
        return False
    marks, count = ndimage.label(differences > noise, SQUARE)
    shares = np.bincount(marks.ravel()) / marks.size
    if count == 0:
        return True
    # Fine texture also passes for grain, but then nothing stands far out of it.
    stands_out = differences.max() > 3 * noise
    return bool(stands_out and shares[0] > BLANK_SHARE and shares[1:].max() < LARGEST_SUBJECT)


def blank_plate(samples: Sequence[Floats]) -> Plate:
    """The ground of a blank scene. It is known to be smooth, so it need never be uncovered."""
    stack, median = _evenly_lit(samples)
    return Plate(_clear_ground(median, stack))


def steady_plate(samples: Sequence[tuple[Floats, Floats]]) -> Plate | None:
    """The empty scene behind frames of one view, or None if its subjects never uncover it.

    Each frame comes with the view's drift in it.
    """
    returns = [d if d is IDENTITY else cv2.invertAffineTransform(d) for _, d in samples]
    stack, image = _evenly_lit(
        [move(s, back) for (s, _), back in zip(samples, returns, strict=True)]
    )
    ones = np.ones(image.shape[:2], np.float32)
    seen = np.mean([cv2.warpAffine(ones, back, ones.shape[::-1]) for back in returns], axis=0)
    unknown = (seen < 0.75).astype(np.float32)
    first = Plate(image, unknown)
    subjects, _, ghosts = np.array([first.compare(sample) for sample in stack]).swapaxes(0, 1)
    plate = Plate(_heal(image, stack, ghosts))
    found = subjects | ghosts
    if np.any(found, axis=0).sum() < min(TURNOVER, len(found) / 3) * np.sum(found) / len(found):
        return None
    if (plate.image != image).any():
        # Where a subject rested for long, its variation is no measure of the background's.
        stack = np.where((plate.image != image).any(-1, keepdims=True), plate.image, stack)
    deviations = np.sort([difference(sample, plate.image) for sample in stack], axis=0)
    usual = deviations[len(stack) // 3]
    unrest = (NOISE_MARGIN * (usual - np.median(usual))).clip(0)
    restless = unrest > np.maximum(plate.slack, PLAIN_CONTRAST)
    return None if restless.mean() > RESTLESS_SHARE else Plate(plate.image, unrest + unknown)


def _evenly_lit(samples: Sequence[Floats]) -> tuple[Floats, Floats]:
    """The samples under one exposure, and their median."""
    reference = sorted(samples, key=lambda sample: float(sample.mean()))[len(samples) // 2]
    stack = np.stack([relight(sample, reference) for sample in samples])
    return stack, np.sort(stack, axis=0)[len(stack) // 2]


def _heal(median: Floats, stack: Floats, ghosts: Mask) -> Floats:
    """Where a subject rested for most of the time, take the ground from the frames without it."""
    # One frame is no proof: a plain subject that covers a mark looks just like a ghost.
    places, _ = ndimage.label(ndimage.binary_dilation(ghosts.sum(0) >= 2, SQUARE, iterations=2))
    healed = median.copy()
    for index, box in enumerate(ndimage.find_objects(places), 1):
        place = places[box] == index
        vacated = ghosts[:, *box][:, place].mean(1)
        views = stack[vacated > 0.5 * vacated.max()][:, *box][:, place]
        ground = np.median(views, axis=0)
        agreed = np.abs(views - ground).mean() < 0.2 * np.abs(median[box][place] - ground).mean()
        if len(views) >= 2 and agreed:
            healed[box][place] = ground
    return healed


def _clear_ground(median: Floats, stack: Floats) -> Floats:
    """Wipe from the median the traces of subjects that crowd a place without ever leaving it."""
    ground = np.median([smooth_ground(sample) for sample in stack[::3]], axis=0)
    noise = np.median([noise_level(difference(sample, ground)) for sample in stack[::3]])
    contrast = difference(median, ground)
    swing = np.quantile([difference(sample, median) for sample in stack], 0.85, axis=0)
    marks, count = ndimage.label(contrast > 0.3 * noise, SQUARE)
    steady = swing < np.maximum(0.5 * contrast, 0.6 * noise)
    fixtures = ndimage.mean(steady, marks, np.arange(count + 1)) > FIXTURE_SHARE
    fixtures[0] = True
    return np.where(fixtures[marks][..., None], median, ground)
