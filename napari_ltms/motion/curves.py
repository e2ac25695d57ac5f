"""Splines in time through per-frame fits, without going back to the flow.

A model that differs from a frame's own fit by d pixels (root mean square over the object) has
an L1 error of about sqrt(r^2 + d^2) there, r being the fit's. The spline minimises the sum of
that over the object's pixels, so a frame of bad flow pulls little.
"""

import numpy as np
from scipy.linalg import solveh_banded
from scipy.sparse import csr_array

from napari_ltms.motion.frame_fit import SMOOTHING_PX, Doubles
from napari_ltms.motion.spline import SPLINE_REACH, sparse_spline_basis

STEPS = 5
ANCHOR = 1e-10
"""Holds to the per-frame fits the terms that a small object's pixels leave open."""
GAP_WEIGHT = 1e-5
"""Of a frame where the object is absent, relative to the least weight of any other."""


def fit_spline(
    parameters: Doubles, moments: Doubles, residual: Doubles, areas: Doubles, spacing: int
) -> tuple[Doubles, Doubles]:
    """The control points (L, 2, 6), and the spline's value in each frame (T, 2, 6).

    `parameters` is (T, 2, 6) and NaN in gaps, though not at either end; `moments` is (T, 6, 6).
    """
    present = np.isfinite(residual)
    nearest = np.flatnonzero(present)[np.cumsum(present) - 1]
    target, moments = parameters[nearest].mT, moments[nearest]  # (T, 6, 2)
    floor = residual[nearest] ** 2 + SMOOTHING_PX**2
    anchored = moments + ANCHOR * np.eye(6)

    def distance(other: Doubles) -> Doubles:
        difference = other - target
        return np.einsum("tic,tic->t", difference, moments @ difference).clip(0)

    basis = sparse_spline_basis(len(present), spacing)
    count = basis.shape[1]
    pairs = [
        csr_array((basis[:, : count - lag] * basis[:, lag:]).T)
        for lag in range(min(SPLINE_REACH + 1, count))
    ]
    # A frame that is like neither of its neighbours starts with little weight.
    beside = np.pad(target, ((1, 1), (0, 0), (0, 0)), "reflect")
    gaps = np.minimum(distance(beside[:-2]), distance(beside[2:]))
    control, values = np.zeros((count, 12)), np.zeros_like(target)
    for _ in range(STEPS):
        weights = np.where(present, areas, 1.0) / np.sqrt(floor + gaps)
        weights[~present] = GAP_WEIGHT * weights[present].min()
        weighted = weights[:, None, None] * anchored
        pull = basis.T @ (weighted @ (target - values)).reshape(-1, 12)
        bands = _bands(pairs, weighted.reshape(-1, 36))
        change = solveh_banded(bands, pull.reshape(-1, 2), lower=True, check_finite=False)
        control += change.reshape(count, 12)
        values = (basis @ control).reshape(-1, 6, 2)
        gaps = distance(values)
    values[~present] = np.nan
    return control.reshape(-1, 6, 2).mT, values.mT


def _bands(pairs: list[csr_array], moments: Doubles) -> Doubles:
    """The lower bands of `sum_t b_t b_t' (x) M_t`, as LAPACK stores them."""
    count = pairs[0].shape[0]
    columns = np.zeros((count, 6, 6 * len(pairs) + 5))
    for lag, pair in enumerate(pairs):
        columns[: count - lag, :, 6 * lag : 6 * lag + 6] = (pair @ moments).reshape(-1, 6, 6)
    bands = np.stack([columns[:, i, i : i + 6 * len(pairs)] for i in range(6)], 1)
    bands = bands.reshape(6 * count, -1).T
    # Damping, lest rounding make the matrix indefinite. Each step solves for a change, so it
    # does not bias where they end.
    bands[0] *= 1 + 1e-12
    return bands
