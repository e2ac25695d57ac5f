"""Building a background model from a sample of the frames."""

from collections.abc import Sequence

import cv2
import numpy as np

from napari_ltms.arrays import Image, Mask
from napari_ltms.detect.background.alignment import IDENTITY, move, undo
from napari_ltms.detect.background.components import UNCHANGED, Components
from napari_ltms.detect.background.ground import moving_marks
from napari_ltms.detect.background.lighting import relight
from napari_ltms.detect.background.model import UNKNOWN, BackgroundModel, Expectation
from napari_ltms.detect.background.pixels import (
    NOISE_MARGIN,
    colours,
    difference,
    grow,
    label,
    noise_level,
    soften,
)
from napari_ltms.detect.background.sampling import Samples


def rough_model(samples: Samples) -> BackgroundModel:
    """Only the median, which is quick but holds whatever rests."""
    stack = _aligned(samples)
    nothing = np.zeros(stack.shape[1:3], np.uint8)
    return BackgroundModel(_ranked(stack, len(stack) // 2), nothing, nothing > 0, samples.steady)


def build_model(samples: Samples, region: Mask) -> BackgroundModel:
    """The empty scene behind the samples, as the probe would show it."""
    stack = _aligned(samples)
    image, hidden = _ranked(stack, len(stack) // 2), np.zeros_like(region)
    if samples.steady:
        image, hidden = _uncover(image, stack)
    image, wiped = _average_near(image, stack), np.zeros_like(hidden)
    if samples.plain:
        wiped, ground = moving_marks(image, list(stack), samples.steady)
        image[wiped] = ground[wiped]
    soft = soften(image)
    usual = _ranked(np.stack([difference(soften(one), soft) for one in stack]), len(stack) // 3)
    # Where a subject stayed for long, what varies is no measure of the background.
    usual[grow(hidden | wiped)] = level = np.median(usual)
    spread = (NOISE_MARGIN * (cv2.blur(usual.astype(np.float32), (3, 3)) - level)).clip(
        0, UNKNOWN - 1
    )
    spread[~region] = UNKNOWN
    return BackgroundModel(image, spread.astype(np.uint8), wiped, samples.steady)


def _aligned(samples: Samples) -> Image:
    """The samples in one place and one light. What one does not show is taken from the others."""
    shifts = samples.shifts
    moved = [move(one, undo(shift)) for one, shift in zip(samples.images, shifts, strict=True)]
    light = sorted(moved, key=cv2.mean)[len(moved) // 2]
    stack = np.stack([relight(one, light) for one in moved])
    whole = [one for one, shift in zip(stack, shifts, strict=True) if shift is IDENTITY]
    if len(whole) == len(stack):
        return stack
    fill = _ranked([relight(samples.probe, light), *whole], len(whole) // 2)
    for one, shift in zip(stack, shifts, strict=True):
        unseen = move(np.zeros(one.shape[:2], np.uint8), undo(shift), UNKNOWN) > UNKNOWN // 2
        one[unseen] = fill[unseen]
    return stack


def _ranked(stack: Image | Sequence[Image], rank: int) -> Image:
    """Each pixel's value of this rank. A bubble sort of whole images is far the quickest way."""
    images = list(stack)
    for done in range(rank + 1):
        for i in range(len(images) - 1, done, -1):
            pair = images[i - 1], images[i]
            images[i - 1], images[i] = np.minimum(*pair), np.maximum(*pair)
    return images[rank].copy()


def _uncover(median: Image, stack: Image) -> tuple[Image, Mask]:
    """Where a subject stayed for most of the time, take the ground from the frames without it.

    Those are the extremes along the colour axis in which the frames differ most. The subject is
    the one of the two that has an outline.
    """
    changes = (stack[:, ::4, ::4] - median[::4, ::4].astype(np.float32)).reshape(-1, 3)
    axis = np.linalg.eigh(changes.T @ changes)[1][:, -1]
    image, hidden = median.copy(), np.zeros(median.shape[:2], bool)
    scene = Expectation.of(median, np.zeros(median.shape[:2], np.uint8))
    for way in (axis, -axis):
        weights = np.r_[way, -255 * way.clip(max=0).sum()] / np.abs(way).sum()
        heights = np.stack([cv2.transform(one, weights[None]) for one in stack])
        level, extreme = _ranked(heights, 1), median.copy()
        for one, height in zip(stack, heights, strict=True):
            cv2.copyTo(one, (height == level).view(np.uint8), extreme)
        found = Components(extreme, scene)
        ghosts = _seen_empty(grow(found.mask(found.ghosts), 3), extreme, median, stack)
        image[ghosts] = extreme[ghosts]
        hidden |= ghosts
    return image, hidden


def _seen_empty(places: Mask, ground: Image, median: Image, stack: Image) -> Mask:
    """The places that two samples show as `ground` all at once, or a third do between them.

    Less is no proof: dark coats that pass a white line cover all of it in turn.
    """
    count, labels = label(places)
    pixels = np.flatnonzero(places)
    index, empty = labels.take(pixels), colours(ground, pixels)
    stake, *errors = (np.square(colours(one, pixels) - empty).sum(0) for one in (median, *stack))
    total = np.bincount(index, stake, count)
    at_once = np.sum([np.bincount(index, e, count) < UNCHANGED**2 * total for e in errors], axis=0)
    in_turn = np.mean([error < UNCHANGED**2 * stake for error in errors], axis=0)
    return ((at_once >= 2) | (np.bincount(index, in_turn * stake, count) > total / 3))[labels]


def _average_near(image: Image, stack: Image) -> Image:
    """The mean of the samples that agree with `image`, which has less noise and no traces."""
    total, count = image.astype(np.float32), np.ones(image.shape[:2], np.float32)
    for one in stack:
        differences = difference(one, image)
        near = (differences < noise_level(differences)).view(np.uint8)
        cv2.accumulate(one, total, near)
        count += near
    return cv2.convertScaleAbs(total / count[..., None])
