"""Splines in time through per-frame fits, without going back to the flow.

A model that differs from a frame's own fit by d pixels (root mean square over the object) has
an L1 error of about sqrt(r^2 + d^2) there, r being the fit's. The spline minimises the sum of
that over the object's pixels, so a frame of bad flow pulls little.
"""

from functools import lru_cache
from threading import Lock
from typing import Any

import numpy as np
from cachetools import LRUCache
from numpy.typing import NDArray
from scipy.linalg import solveh_banded
from scipy.sparse import csr_array
from scipy.sparse.linalg import spsolve

from napari_ltms.motion.frame_fit import SMOOTHING_PX, Doubles
from napari_ltms.motion.spline import SPLINE_REACH, sparse_spline_basis

STEPS = 5
ANCHOR = 1e-10
"""Holds to the per-frame fits the terms that a small object's pixels leave open."""
GAP_WEIGHT = 1e-5
"""Of a frame where the object is absent, relative to the least weight of any other."""
BLOCK = 400
"""Control points solved at once. Blocks are kept by their content, so an edit refits only one."""
MARGIN = 32
"""Control points on each side of a block. A frame's pull about halves with each that it passes."""
LOCAL_SPACING = 3
"""Frames. A closer spline all but interpolates, so a frame's pull carries too far for blocks."""
CACHED_POINTS = 100_000

_blocks: LRUCache[tuple[int, ...], Doubles] = LRUCache(
    CACHED_POINTS, lambda block: min(len(block), CACHED_POINTS)
)
_blocks_lock = Lock()
_basis = lru_cache(maxsize=4)(sparse_spline_basis)


def fit_spline(
    parameters: Doubles, moments: Doubles, residual: Doubles, areas: Doubles, spacing: int
) -> tuple[Doubles, Doubles]:
    """The control points (L, 2, 6), and the spline's value in each frame (T, 2, 6).

    `parameters` is (T, 2, 6) and NaN in gaps, though not at either end; `moments` is (T, 6, 6).
    """
    present = np.isfinite(residual)
    nearest = np.flatnonzero(present)[np.cumsum(present) - 1]
    floor = residual[nearest] ** 2 + SMOOTHING_PX**2
    fits = (parameters[nearest].mT, moments[nearest], floor, areas, present)
    basis = _basis(len(present), spacing)
    count = basis.shape[1]
    control = np.empty((count, 12))
    size = BLOCK if spacing >= LOCAL_SPACING else count
    for first in range(0, count, size):
        start = max(first - MARGIN, 0) * len(present) // count
        stop = min(first + size + MARGIN, count) * len(present) // count
        some: list[NDArray[Any]] = [array[start:stop] for array in fits]
        key = (len(present), spacing, first, *(hash(array.tobytes()) for array in some))
        with _blocks_lock:
            block = _blocks.get(key)
        if block is None:
            used = np.unique(basis[start:stop].nonzero()[1])
            block = _solve(basis[start:stop, used[0] : used[-1] + 1], *some)
            block = block[first - used[0] :][:size]
            with _blocks_lock:
                _blocks[key] = block
        control[first : first + size] = block
    values = (basis @ control).reshape(-1, 6, 2)
    values[~present] = np.nan
    return control.reshape(-1, 6, 2).mT, values.mT


def fit_translation(velocity: Doubles, spacing: int) -> tuple[Doubles, Doubles]:
    """The least-squares spline of velocities (T, 2), NaN in gaps: (L, 2) and (T, 2).

    A dart is no outlier, so every frame counts in full.
    """
    present = np.isfinite(velocity[:, 0])
    nearest = np.flatnonzero(present)[np.cumsum(present) - 1]
    basis = _basis(len(present), spacing)
    weighted = basis.T * np.where(present, 1, GAP_WEIGHT)
    control = spsolve((weighted @ basis).tocsc(), weighted @ velocity[nearest]).reshape(-1, 2)
    return control, np.where(present[:, None], basis @ control, np.nan)


def _solve(
    basis: csr_array,
    target: Doubles,
    moments: Doubles,
    floor: Doubles,
    areas: Doubles,
    present: NDArray[np.bool_],
) -> Doubles:
    """Control points (L, 12) for a `basis` (T, L) and a `target` (T, 6, 2)."""
    anchored = moments + ANCHOR * np.eye(6)

    def distance(other: Doubles) -> Doubles:
        difference = other - target
        return np.einsum("tic,tic->t", difference, moments @ difference).clip(0)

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
        weights[~present] = GAP_WEIGHT * (weights[present].min() if present.any() else 1.0)
        weighted = weights[:, None, None] * anchored
        pull = basis.T @ (weighted @ (target - values)).reshape(-1, 12)
        bands = _bands(pairs, weighted.reshape(-1, 36))
        change = solveh_banded(bands, pull.reshape(-1, 2), lower=True, check_finite=False)
        control += change.reshape(count, 12)
        values = (basis @ control).reshape(-1, 6, 2)
        gaps = distance(values)
    return control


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
