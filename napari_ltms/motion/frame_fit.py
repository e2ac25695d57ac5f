"""The L1 fit of a quadratic model to each region of one frame, from samples of its flow.

`fit.py` weighs every pixel for every mask, which suits a few soft masks. Here a frame may hold
hundreds of small objects, so each is fitted on its own pixels, in its own coordinates.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

type Doubles = NDArray[np.float64]

STEPS = 12
OVERRELAXATION = 1.7
SMOOTHING_PX = 1e-3
"""Residuals below this count as squares, not as lengths."""
AFFINE_VECTORS = 12
QUADRATIC_VECTORS = 96
"""Flow vectors that a region needs for these terms. With fewer they would only fit noise."""
RIDGE = 1e-6
"""Holds at zero the terms that a thin region cannot tell apart, relative to its weight."""


@dataclass(frozen=True)
class FrameFit:
    """NaN for a region whose flow is all unknown."""

    parameters: Doubles  # (K, 2, 6)
    moments: Doubles  # (K, 6, 6): the mean product of each two monomials
    residual: Doubles  # (K,): the mean L1 error


def terms_at(points: Doubles) -> Doubles:
    """The six monomials (..., 6) of points (..., 2)."""
    x, y = points[..., 0], points[..., 1]
    return np.stack([np.ones_like(x), x, y, x * x, x * y, y * y], -1)


def fit_regions(points: Doubles, flow: Doubles, vectors: Doubles) -> FrameFit:
    """Fit samples: `points` (K, P, 2) in [-1, 1], `flow` (K, P, 2), NaN where unknown.

    `vectors` (K,) says how many distinct flow vectors each region covers.
    """
    known = np.asarray(np.isfinite(flow).all(2))
    share = (known / known.sum(1, keepdims=True).clip(1))[:, None]  # (K, 1, P)
    target = np.where(known[..., None], flow, 0.0).mT  # (K, 2, P)
    centre = share @ points
    scale = np.sqrt(share @ (points - centre) ** 2).clip(1e-4)
    needed = np.array([0, *[AFFINE_VECTORS] * 2, *[QUADRATIC_VECTORS] * 3])
    allowed = (vectors * known.mean(1))[:, None] >= needed
    terms = terms_at((points - centre) / scale) * allowed[:, None]  # (K, P, 6)
    products = (terms[..., None] * terms[..., None, :]).reshape(*known.shape, 36)

    local = np.zeros((len(points), 2, 6))
    residual, weights = target, np.broadcast_to(share, target.shape)
    for step in range(STEPS):
        normal = (weights @ products).reshape(-1, 2, 6, 6)
        normal += (RIDGE * normal[..., :1, :1] + 1e-30) * np.eye(6)
        change = np.linalg.solve(normal, ((weights * residual) @ terms)[..., None])[..., 0]
        local += change * (OVERRELAXATION if 0 < step < STEPS - 2 else 1.0)
        residual = target - local @ terms.mT
        weights = share / np.abs(residual).clip(SMOOTHING_PX)

    unknown = np.where(known.any(1), 0.0, np.nan)
    whole = terms_at(points)
    return FrameFit(
        parameters=local @ _to_image(centre[:, 0], scale[:, 0]) + unknown[:, None, None],
        moments=(whole.mT * share) @ whole,
        residual=(share * np.abs(residual)).sum((1, 2)) + unknown,
    )


def _to_image(centre: Doubles, scale: Doubles) -> Doubles:
    """(K, 6, 6): each monomial of (point - centre) / scale, in the image's monomials."""
    (a, c), (b, d) = (1 / scale).T, (-centre / scale).T
    o = np.zeros_like(a)
    rows = [
        [o + 1, o, o, o, o, o],
        [b, a, o, o, o, o],
        [d, o, c, o, o, o],
        [b * b, 2 * a * b, o, a * a, o, o],
        [b * d, a * d, b * c, o, a * c, o],
        [d * d, o, 2 * c * d, o, o, c * c],
    ]
    return np.moveaxis(np.array(rows), 2, 0)
