"""Finding scene cuts: a sudden, lasting change that neither motion nor lighting explains."""

from functools import cache

import cv2
import numpy as np

from napari_ltms.arrays import Floats, Image
from napari_ltms.video.warp import warp

THUMBNAIL = (64, 40)
"""Width and height. At this size even a fast pan is a few pixels."""

LEAST_CHANGE = 0.04
"""The mean unexplained difference, on a scale of 0 to 1, below which nothing is a cut."""

SUDDENNESS = 2.0
"""How many times the change must exceed that of its neighbours. A flash has two and is none."""

CUT_CONTEXT = 2
"""Neighbouring changes looked at on each side."""

SAME_DETAIL = 0.5
"""Frames whose detail correlates this well show one scene, however it is lit or shifted."""

BLANK = 10
"""Grey levels. A frame with no more range is dark, dazzled or covered, and shows no new scene."""


def find_cuts(images: Image) -> list[int]:
    """The indices in `images` (T, H, W, 3) at which a new shot begins."""
    thumbnails = [_thumbnail(image) for image in images]

    @cache
    def change(index: int) -> float:
        return _unexplained_change(thumbnails[index - 1], thumbnails[index])

    def is_cut(index: int) -> bool:
        if _change(thumbnails[index - 1], thumbnails[index]) <= LEAST_CHANGE:
            return False
        around = range(max(index - CUT_CONTEXT, 1), min(index + CUT_CONTEXT + 1, len(images)))
        others = [change(other) for other in around if other != index]
        sudden = bool(others) and change(index) > max(LEAST_CHANGE, SUDDENNESS * max(others))
        return sudden and not _is_same_scene(images[index - 1], images[index])

    return list(filter(is_cut, range(1, len(images))))


def _thumbnail(image: Image) -> Image:
    # Averaging is far quicker by a whole factor.
    return cv2.resize(
        cv2.resize(image, np.multiply(THUMBNAIL, 4).tolist()),
        THUMBNAIL,
        interpolation=cv2.INTER_AREA,
    )


def _change(first: Image, second: Image) -> float:
    return cv2.norm(first, second, cv2.NORM_L1) / (255 * first.size)


def _unexplained_change(first: Image, second: Image) -> float:
    gain = np.median((first + 1.0) / (second + 1.0))
    second = cv2.convertScaleAbs(second, alpha=float(gain))
    greys = [cv2.cvtColor(image, cv2.COLOR_RGB2GRAY) for image in (first, second)]
    estimator = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
    flow = estimator.calc(*greys, None)  # type: ignore[call-overload]
    return min(_change(first, second), _change(first, warp(second, flow)))


def _is_same_scene(first: Image, second: Image) -> bool:
    """Whether the camera was only bumped, or the lights switched."""
    if any(np.ptp(_thumbnail(image), (0, 1)).max() < BLANK for image in (first, second)):
        return True
    before, after = _detail(first), _detail(second)
    spectrum = np.fft.rfft2(before) * np.fft.rfft2(after).conj()
    best = np.fft.irfft2(spectrum, before.shape).max()
    return bool(best > SAME_DETAIL * np.linalg.norm(before) * np.linalg.norm(after))


def _detail(image: Image) -> Floats:
    """Levelled, so that neither a bold subject nor the edge of a light outweighs the rest."""
    grey: Floats = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY).astype(np.float32)
    grey = cv2.resize(grey, np.multiply(THUMBNAIL, 2).tolist(), interpolation=cv2.INTER_AREA)
    detail = cv2.GaussianBlur(grey, (0, 0), 0.7) - cv2.blur(grey, (7, 7))
    return detail / np.sqrt(np.abs(cv2.blur(detail**2, (9, 9))) + 0.25)
