"""Differences between 8-bit images, and the noise in them."""

import cv2
import numpy as np

from napari_ltms.arrays import Floats, Image, Labels, Mask

LEAST_NOISE = 8.0
"""Grey levels. Smaller differences are compression, however clean the video."""

NOISE_MARGIN = 5.0
"""Times the median difference: about 4.5 standard deviations of one channel."""

SQUARE = np.ones((3, 3), np.uint8)


def soften(image: Image) -> Image:
    return cv2.GaussianBlur(image, (3, 3), 0.6)


def largest_channel(image: Image) -> Image:
    red, green, blue = cv2.split(image)
    return cv2.max(cv2.max(red, green), blue)


def difference(image: Image, other: Image) -> Image:
    return largest_channel(cv2.absdiff(image, other))


def local_range(image: Image) -> Image:
    """The range of values around each pixel, (H, W)."""
    return largest_channel(cv2.morphologyEx(image, cv2.MORPH_GRADIENT, SQUARE))


def colours(image: Image, pixels: Labels) -> Floats:
    """(3, N) at flat indices."""
    return image.reshape(-1, 3).take(pixels, 0).T.astype(np.float32, order="C")


def grow(mask: Mask, pixels: int = 1) -> Mask:
    return cv2.dilate(mask.view(np.uint8), SQUARE, iterations=pixels).view(bool)


def label(mask: Mask, connectivity: int = 8) -> tuple[int, Labels]:
    """The number of connected regions, with the background, and their labels."""
    return cv2.connectedComponents(mask.view(np.uint8), connectivity=connectivity)


def mask_of(pixels: Labels, like: Image) -> Mask:
    mask = np.zeros(like.shape[:2], bool)
    mask.ravel()[pixels] = True
    return mask


def peaks(regions: Labels, values: Image) -> Floats:
    """For each region, a mean that leans far towards its largest values but hangs on none."""
    weights = np.square(np.square(values, dtype=np.float64))
    return np.bincount(regions, weights * values) / (np.bincount(regions, weights) + 1e-9)


def weighted_median(values: Floats, weights: Floats) -> float:
    order = values.argsort()
    total = weights[order].cumsum()
    return float(values[order[total.searchsorted(total[-1] / 2)]])


def noise_level(differences: Image) -> float:
    """The difference that noise does not reach, given that most pixels are background."""
    counts, level = np.bincount(differences[::3, ::3].ravel()), 255.0
    # The second round leaves out the subjects, of which a crowd would raise the median.
    for _ in range(2):
        counts = counts[: int(level) + 1]
        # Interpolated, since a whole grey level is a large step in a clean video.
        median = np.interp(counts.sum() / 2, counts.cumsum(), np.arange(len(counts)) + 0.5)
        level = max(NOISE_MARGIN * float(median), LEAST_NOISE)
    return level
