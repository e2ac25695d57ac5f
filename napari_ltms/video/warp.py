"""Moving flow fields between grids, and images along flow."""

from functools import lru_cache
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import distance_transform_edt


def resize_flow(flow: NDArray[np.float32], size: tuple[int, int]) -> NDArray[np.float32]:
    """Flow (H, W, 2) on a grid of `size`, its vectors rescaled; unknown pixels spoil no others."""
    height, width = size
    if flow.shape[:2] == size:
        return flow
    mode = cv2.INTER_AREA if width < flow.shape[1] else cv2.INTER_LINEAR
    known = np.isfinite(flow)
    if known.all():
        resized = cv2.resize(flow, (width, height), interpolation=mode)
    else:
        total = cv2.resize(np.where(known, flow, 0), (width, height), interpolation=mode)
        share = cv2.resize(known.astype(np.float32), (width, height), interpolation=mode)
        resized = total / np.where(share > 0, share, np.nan)
    # A whole row of factors, since numpy broadcasts slowly along an axis of two.
    scale = np.tile([width / flow.shape[1], height / flow.shape[0]], (width, 1))
    return np.multiply(resized, scale.astype(np.float32), dtype=np.float32)


def fill_unknown(flow: NDArray[np.float32]) -> NDArray[np.float32]:
    """Flow (H, W, 2) with each unknown pixel taking its nearest known one, or zero if none is."""
    if np.isfinite(flow).all():
        return flow
    unknown = ~np.isfinite(flow).all(-1)
    rows, columns = distance_transform_edt(unknown, return_distances=False, return_indices=True)
    return np.nan_to_num(flow[rows, columns], posinf=0, neginf=0)


@lru_cache(maxsize=8)
def pixel_grid(height: int, width: int) -> NDArray[np.float32]:
    """Each pixel's own (x, y), as (H, W, 2)."""
    return np.dstack(np.meshgrid(np.arange(width), np.arange(height))).astype(np.float32)


def warp(image: NDArray[Any], flow: NDArray[np.float32]) -> NDArray[Any]:
    """What each pixel finds in `image` at the end of its flow vector."""
    targets = pixel_grid(*flow.shape[:2]) + flow
    return cv2.remap(image, targets, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def reverse_flow(flow: NDArray[np.float32]) -> NDArray[np.float32]:
    """The flow (H, W, 2) that leads back from where this one leads, by fixed-point iteration."""
    return -warp(flow, -warp(flow, -flow))
