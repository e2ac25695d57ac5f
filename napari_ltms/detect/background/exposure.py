"""Robust, smooth fits to an image: its lighting against another, or its blank ground."""

from functools import lru_cache

import cv2
import numpy as np
import torch

from napari_ltms.arrays import Floats
from napari_ltms.motion.model import monomials

FIT_SAMPLES = 1500
FIT_STEPS = 4

RIDGE = 1e-5
OFFSET = 0.05
"""The offset's term is small, so that on a single grey level the ridge prefers a gain."""

FINEST_STEP = 0.5 / 255
"""Residuals are never taken to be more exact than rounding to 8 bits."""


def relight(image: Floats, like: Floats) -> Floats:
    """`image` (H, W, 3), from 0 to 1, under the exposure and lighting of another.

    Each channel gets an offset and a gain that varies smoothly over the frame. What
    differs in a minority of the pixels, such as a passing object, does not sway the fit.
    """
    source, target, places = _samples(image), _samples(like), _samples(_places(*image.shape[:2]))
    gain = np.median((target + 0.01) / (source + 0.01), axis=1, keepdims=True)
    terms = np.concatenate([source[..., None] * places.T, np.full((*source.shape, 1), OFFSET)], -1)
    weights = _robust_fit(terms, target - gain * source).astype(np.float32)
    weights[:, :1] += gain
    lit = cv2.multiply(image, _places(*image.shape[:2]) @ weights[:, :6].T)
    return cv2.transform(lit, np.column_stack([np.eye(3), OFFSET * weights[:, 6]])).clip(0, 1)


def smooth_ground(image: Floats) -> Floats:
    """The smooth surface (H, W, 3) on which most of the image lies."""
    places, values = _places(*image.shape[:2]), _samples(image)
    level = np.median(values, axis=1, keepdims=True)
    terms = np.broadcast_to(_samples(places).T, (*values.shape, 6))
    return (places @ _robust_fit(terms, values - level).T + level.T).astype(np.float32)


@lru_cache(maxsize=4)
def _places(height: int, width: int) -> Floats:
    return monomials(height, width, torch.device("cpu")).view(height, width, 6).numpy()


def _samples(image: Floats) -> Floats:
    """(H, W, C) as (C, N), on a sparse grid."""
    stride = max(int((image.shape[0] * image.shape[1] / FIT_SAMPLES) ** 0.5), 1)
    return image[::stride, ::stride].reshape(-1, image.shape[2]).T.astype(np.float64)


def _robust_fit(terms: Floats, target: Floats) -> Floats:
    """Weights (C, P) with `terms @ weights` near `target` (C, N), reweighted from zero."""
    residual = target
    for _ in range(FIT_STEPS):
        error = np.abs(residual).sum(0)
        trust = 1 / (1 + (error / (2 * np.median(error) + FINEST_STEP)) ** 2) ** 2
        weighted = terms.mT * (trust / trust.sum())
        normal = weighted @ terms + RIDGE * np.eye(terms.shape[-1])
        weights = np.linalg.solve(normal, weighted @ target[..., None])
        residual = target - (terms @ weights)[..., 0]
    return weights[..., 0]
