"""Robust, smooth fits to an image: its lighting against another, or its plain ground."""

from functools import lru_cache

import cv2
import numpy as np

from napari_ltms.arrays import Floats, Image, Labels
from napari_ltms.detect.background.pixels import colours

FIT_SAMPLES = 700
FIT_STEPS = 4
FIELD_SIDE = 32
"""A smooth field is worked out on a grid of this side, and then enlarged."""

RIDGE = 0.6
OFFSET = 13.0
"""The offset's term is small, so that on a single grey level the ridge prefers a gain."""


def relight(image: Image, like: Image) -> Image:
    """`image` under the exposure and lighting of another.

    Each channel gets an offset and a gain that varies smoothly over the frame. What
    differs in a minority of the pixels, such as a passing object, does not sway the fit.
    """
    pixels, places = sparse_pixels(*image.shape[:2]), _sparse_places(*image.shape[:2])
    source, target = colours(image, pixels), colours(like, pixels)
    gain = _middle((target + 1) / (source + 1))
    terms = np.concatenate([source[..., None] * places, np.full((*source.shape, 1), OFFSET)], -1)
    weights = _robust_fit(terms, target - gain * source, RIDGE)
    weights[:, :1] += gain
    field = (_FIELD_PLACES @ weights[:, :6].T).clip(0)
    # In whole numbers it is several times as quick, and still exact to a grey level.
    unit = field.max() / 255 + 1e-9
    gains = cv2.resize(np.rint(field / unit).astype(np.uint8), image.shape[1::-1])
    offsets = np.column_stack([np.eye(3), OFFSET * weights[:, 6]])
    return cv2.transform(cv2.multiply(image, gains, scale=unit), offsets)


def smooth_ground(image: Image) -> Image:
    """The smooth surface on which most of the image lies."""
    values, places = (
        colours(image, sparse_pixels(*image.shape[:2])),
        _sparse_places(*image.shape[:2]),
    )
    level = _middle(values)
    weights = _robust_fit(np.broadcast_to(places, (3, *places.shape)), values - level, 1e-6)
    weights[:, :1] += level
    field = (_FIELD_PLACES @ weights.T).clip(0).astype(np.float32)
    return cv2.convertScaleAbs(cv2.resize(field, image.shape[1::-1]))


@lru_cache(maxsize=8)
def sparse_pixels(height: int, width: int) -> Labels:
    """The flat indices of a sparse grid."""
    stride = max(int((height * width / FIT_SAMPLES) ** 0.5), 1)
    return np.add.outer(np.arange(0, height, stride) * width, np.arange(0, width, stride)).ravel()


def _places(pixels: Labels, height: int, width: int) -> Floats:
    """The terms (N, 6) of a quadratic in the pixels' places."""
    rows, columns = np.divmod(pixels, width)
    y, x = (2 * rows + 1) / height - 1, (2 * columns + 1) / width - 1
    return np.stack([np.ones_like(x), x, y, x * x, x * y, y * y], -1)


@lru_cache(maxsize=8)
def _sparse_places(height: int, width: int) -> Floats:
    return _places(sparse_pixels(height, width), height, width)


_FIELD_PLACES = _places(np.arange(FIELD_SIDE**2).reshape(FIELD_SIDE, -1), FIELD_SIDE, FIELD_SIDE)


def _middle(values: Floats) -> Floats:
    """The median along the last axis, without the overhead of NumPy's."""
    return np.sort(values)[..., [values.shape[-1] // 2]]


def _robust_fit(terms: Floats, target: Floats, ridge: float) -> Floats:
    """Weights (C, P) with `terms @ weights` near `target` (C, N), reweighted from zero."""
    residual = target
    for _ in range(FIT_STEPS):
        error = np.abs(residual).sum(0)
        trust = 1 / (1 + (error / (2 * _middle(error) + 0.5)) ** 2) ** 2
        weighted = terms.mT * (trust / trust.sum())
        normal = weighted @ terms + ridge * np.eye(terms.shape[-1])
        weights = np.linalg.solve(normal, weighted @ target[..., None])
        residual = target - (terms @ weights)[..., 0]
    return weights[..., 0]
