"""Pixels that a frame lacks, such as the border of NaN that registration leaves."""

import math
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import distance_transform_edt

LEAST_FIELD = 0.25
"""Of the frame. With fewer numbers than this, NaN marks the background around a subject."""
LEAST_SOLIDITY = 0.9
"""Of their convex hull. Numbers that fill less are subjects, not a field of view."""
BRIGHTNESS_SAMPLES = 4096


def known_pixels(image: NDArray[Any]) -> NDArray[np.bool_]:
    finite = np.isfinite(image)
    return np.asarray(finite.all(axis=2)) if image.ndim == 3 else finite


def is_field_of_view(known: NDArray[np.bool_]) -> bool:
    """Whether the numbers of a frame are a picture with a border, and no thresholded subjects."""
    if known.mean() < LEAST_FIELD:
        return False
    hull = cv2.convexHull(np.argwhere(known).astype(np.int32))
    return bool(known.sum() >= LEAST_SOLIDITY * cv2.contourArea(hull))


def brighter_by(image: NDArray[Any], other: NDArray[Any]) -> Any:
    """What bleaching or flicker adds, which would leave a seam where two frames are joined."""
    step = max(math.isqrt(image.shape[0] * image.shape[1] // BRIGHTNESS_SAMPLES), 1)
    difference = image[::step, ::step] - other[::step, ::step]
    difference = difference[known_pixels(difference)]
    return np.median(difference, axis=0) if len(difference) else np.float32(0)


def usual_picture(frames: list[NDArray[np.float32]]) -> NDArray[np.float32]:
    """Each pixel's median over the frames that have it, or else the nearest such median."""
    frames = [np.where(np.isfinite(frame), frame, np.nan) for frame in frames]
    fullest = max(frames, key=lambda frame: known_pixels(frame).sum())
    ranked = np.sort([frame - brighter_by(frame, fullest) for frame in frames], axis=0)
    middle = np.isfinite(ranked).sum(axis=0, keepdims=True) // 2
    median = np.take_along_axis(ranked, middle, axis=0)[0]
    unknown = ~known_pixels(median)
    rows, columns = distance_transform_edt(unknown, return_distances=False, return_indices=True)
    return np.nan_to_num(median[rows, columns])


def filled(image: NDArray[np.float32], usual: NDArray[np.float32]) -> NDArray[np.float32]:
    """The frame with the usual picture where it has none, so that nothing seems to move there."""
    known = known_pixels(image)
    if known.all():
        return image
    usual = cv2.resize(usual, known.shape[::-1], interpolation=cv2.INTER_LINEAR).astype(np.float32)
    usual += brighter_by(image, usual)
    usual[known] = image[known]
    return usual
