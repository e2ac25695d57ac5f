"""Flow as colour, on the Middlebury wheel: hue is direction and saturation is speed."""

from functools import cache

import cv2
import numpy as np
from numpy.typing import NDArray

# Red, yellow, green, cyan, blue, magenta and red again, at their places in the wheel's 55 steps.
_HUE_STEPS = (0, 15, 21, 25, 36, 49, 55)
_HUES = np.array([(1, 0, 0), (1, 1, 0), (0, 1, 0), (0, 1, 1), (0, 0, 1), (1, 0, 1), (1, 0, 0)])
_TABLE_RADIUS = 255
"""Cells from white to full colour in the look-up table: one for each 8-bit level."""
_LIMIT_PERCENTILE = 99.5
"""A few wild vectors must not wash out the rest."""
_LEAST_LIMIT = 0.5
"""Pixels per frame. On a finer scale, the noise of a still scene would look like motion."""


def colour_flow(flow: NDArray[np.floating], limit: float) -> NDArray[np.uint8]:
    """RGB (H, W, 3) of a flow (H, W, 2): white at rest, full colour from speed `limit` on.

    Unknown pixels are black.
    """
    speed = np.hypot(flow[..., 0], flow[..., 1])
    unknown = ~np.isfinite(speed)
    with np.errstate(invalid="ignore"):
        cells = flow * (_TABLE_RADIUS / np.maximum(speed, limit))[..., None] + _TABLE_RADIUS
    cells[unknown] = -1  # outside the table, which remap fills with black
    return np.asarray(cv2.remap(_table(), cells.astype(np.float32), None, cv2.INTER_NEAREST))


def colour_limit(flow: NDArray[np.floating]) -> float:
    """A speed of two significant digits at which to show flows (..., 2) in full colour."""
    speed = np.hypot(flow[..., 0], flow[..., 1])
    known = speed[np.isfinite(speed)]
    top = np.percentile(known, _LIMIT_PERCENTILE) if known.size else 0
    return float(f"{max(top, _LEAST_LIMIT):.2g}")


def wheel_legend(size: int) -> NDArray[np.uint8]:
    """The wheel as an RGBA image (size, size, 4), clear outside its rim."""
    flow = _unit_square(size)
    inside_rim = (1 - np.linalg.norm(flow, axis=-1)) * size / 2
    alpha = np.round(255 * np.clip(inside_rim, 0, 1)).astype(np.uint8)
    return np.dstack([colour_flow(flow, 1), alpha])


def _unit_square(size: int) -> NDArray[np.float64]:
    axis = np.linspace(-1, 1, size)
    return np.stack(np.meshgrid(axis, axis), axis=-1)


@cache
def _table() -> NDArray[np.uint8]:
    u, v = np.moveaxis(_unit_square(2 * _TABLE_RADIUS + 1), -1, 0)
    step = np.arctan2(v, u) / (2 * np.pi) % 1 * _HUE_STEPS[-1]
    hue = np.stack([np.interp(step, _HUE_STEPS, channel) for channel in _HUES.T], axis=-1)
    saturation = np.minimum(np.hypot(u, v), 1)[..., None]
    return np.round(255 * (1 - saturation * (1 - hue))).astype(np.uint8)
