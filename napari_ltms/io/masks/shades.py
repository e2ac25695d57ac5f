"""Whether the values in an image are ids, the shades of one object, or a photograph."""

from typing import Any, Literal

import cv2
import numpy as np
from numpy.typing import NDArray
lazy from skimage.measure import label as label_patches

type Content = Literal["ids", "one-object", "photograph"]

WHITE = 255
NOISE = 24
"""Levels by which lossy compression and video's limited range move black or white."""
DIMMEST = 64
"""A drawing's brightest value is at least this. Below it, the values are ids."""
FEW_VALUES = 8
ROUGH_PATCH = 200
"""Pixels. The patches of one value in a photograph are smaller than this on average."""
TURN_SHARE = 0.005
"""Of the mid-tones, darker or brighter than all around them. Blurred masks have a tenth of this."""
FEWEST_TURNS = 8
AROUND = np.ones((3, 3), np.uint8)
RING = np.array([[1, 1, 1], [1, 0, 1], [1, 1, 1]], np.uint8)


def is_solid(image: NDArray[Any]) -> NDArray[np.bool_]:
    """Where a pixel has eight neighbours of its own value."""
    return cv2.dilate(image, AROUND) == cv2.erode(image, AROUND)


def is_sloped(image: NDArray[Any]) -> NDArray[np.bool_]:
    """Where a pixel has both a brighter and a darker neighbour, as on a smoothed edge."""
    return (cv2.dilate(image, AROUND) > image) & (cv2.erode(image, AROUND) < image)


def count_patches(image: NDArray[Any]) -> tuple[int, int]:
    """How many values other than 0 there are, and in how many connected patches."""
    patches = label_patches(image, connectivity=1, return_num=True)[1]
    return len(np.unique(image[image != 0])), int(patches)


def is_compact(image: NDArray[Any]) -> bool:
    """Whether each value lies together, as an object does, and not scattered along edges."""
    values, patches = count_patches(image)
    return bool(patches <= 2 * values and np.count_nonzero(image) >= 3 * patches)


def is_rough(image: NDArray[Any]) -> bool:
    """Whether there is no plain ground, and the same values turn up all over."""
    if np.count_nonzero(image) < image.size / 2:
        return False
    values, patches = count_patches(image)
    return values > FEW_VALUES and patches > max(2 * values, image.size / ROUGH_PATCH)


def mid_tones(shades: NDArray[np.uint8]) -> NDArray[np.bool_]:
    peak = int(shades.max())
    return (shades > peak * NOISE // WHITE) & (shades < peak - peak * NOISE // WHITE)


def is_textured(shades: NDArray[np.uint8]) -> bool:
    """Whether the mid-tones far outnumber the brightest, and go up and down as edges do not."""
    peak = int(shades.max())
    middle = (shades > peak // 4) & (shades < peak - peak // 4)
    if 4 * np.count_nonzero(shades >= peak - peak // 10) > np.count_nonzero(middle):
        return False
    turns = middle & ((shades < cv2.erode(shades, RING)) | (shades > cv2.dilate(shades, RING)))
    return bool(turns.sum() >= max(FEWEST_TURNS, TURN_SHARE * middle.sum()))


def histogram(shades: NDArray[Any]) -> NDArray[np.intp]:
    return np.bincount(shades.ravel(), minlength=WHITE + 1)


def judge(shades: NDArray[np.uint8], is_lossy: bool = False) -> Content | None:
    """What 8-bit values on a ground of 0 show. None if there is no more than one other value."""
    counts = histogram(shades[shades > 0])
    if np.count_nonzero(counts) <= 1:
        return None
    peak, between = int(shades.max()), mid_tones(shades)
    is_bright = peak >= WHITE - NOISE
    if is_rough(shades):
        is_two_tone = between.sum() < min(2 * int(counts[WHITE - NOISE :].sum()), shades.size / 4)
        return "one-object" if is_two_tone and not is_textured(shades) else "photograph"
    if peak < DIMMEST:
        return "ids"
    if not between.any():
        return "one-object" if is_lossy or (is_bright and is_noisy(shades, counts)) else "ids"
    solid = histogram(shades[between & is_solid(shades)])
    has_plateau = ((solid >= 4) & (5 * solid >= counts)).any()
    if has_plateau or (np.count_nonzero(counts) > FEW_VALUES and is_compact(shades)):
        return "ids"
    if not is_lossy and is_sloped(shades)[between].mean() < 0.5:
        return "ids"
    return "photograph" if is_textured(shades) else "one-object"


def is_noisy(shades: NDArray[np.uint8], counts: NDArray[np.intp]) -> bool:
    """Whether values near black and near white are a codec's errors, and not ids such as 1, 255."""
    main = WHITE - NOISE + int(counts[WHITE - NOISE :].argmax())
    others = (shades > 0) & (shades != main)
    values, patches = count_patches(shades * others)
    if patches > 2 * values and is_solid(shades)[others].mean() < 0.1:
        return True
    if np.flatnonzero(counts[WHITE - NOISE :]).tolist() == [NOISE]:
        return False
    blobs = label_patches(shades > 0)
    return bool(np.isin(blobs[others], np.unique(blobs[shades == main])).mean() > 0.5)
