"""Bases in time: a parameter's value in each frame is `basis @ control_points`."""

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.interpolate import BSpline
from scipy.sparse import csr_array, eye_array, vstack

DEFAULT_SPACING = 3
"""Frames between control points: the paper's nu."""

SPLINE_REACH = 3
"""Control points further apart than this share no frame."""


def control_times(frames: int, spacing: int = DEFAULT_SPACING) -> NDArray[np.float64]:
    """The frames, evenly spaced with one at each end, where the control points sit."""
    count = 1 if frames == 1 else 2 + (frames - 2) // spacing
    return np.linspace(0, frames - 1, count)


def sparse_spline_basis(frames: int, spacing: int = DEFAULT_SPACING) -> csr_array:
    """Uniform cubic kernels, one centred on each control point, as a (T, L) matrix.

    The kernels that would sit one step beyond each end are folded back by linear
    extrapolation, which makes constant and linear motion exact up to the ends.
    """
    count = len(control_times(frames, spacing))
    if count == 1:
        return csr_array(np.ones((1, 1)))
    knots = np.arange(-3.0, count + 3)
    kernels = BSpline.design_matrix(np.linspace(0, count - 1, frames), knots, 3)
    before = csr_array(([2.0, -1.0], ([0, 0], [0, 1])), shape=(1, count))
    after = csr_array(([2.0, -1.0], ([0, 0], [count - 1, count - 2])), shape=(1, count))
    return csr_array(kernels @ vstack([before, eye_array(count), after]))


def spline_basis(frames: int, spacing: int = DEFAULT_SPACING) -> torch.Tensor:
    """The spline basis of one window, dense, (T, L)."""
    return torch.from_numpy(sparse_spline_basis(frames, spacing).toarray()).float()


def linear_basis(frames: int) -> torch.Tensor:
    """The basis of the ST-MS baseline, which is linear in time."""
    return spline_basis(frames, spacing=frames)
