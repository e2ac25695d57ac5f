"""Finding scene cuts: a sudden change that neither motion nor exposure explains."""

from itertools import pairwise

import cv2
import numpy as np

from napari_ltms.arrays import Image
from napari_ltms.video.warp import warp

THUMBNAIL = (64, 40)
"""Width and height. At this size even a fast pan is a few pixels."""

LEAST_CHANGE = 0.04
"""The mean unexplained difference, on a scale of 0 to 1, below which nothing is a cut."""

SUDDENNESS = 2.0
"""How many times the change must exceed that of its neighbours. A flash has two and is none."""

CUT_CONTEXT = 2
"""Neighbouring changes looked at on each side."""


def find_cuts(images: Image) -> list[int]:
    """The indices in `images` (T, H, W, 3) at which a new shot begins."""
    thumbnails = [cv2.resize(image, THUMBNAIL, interpolation=cv2.INTER_AREA) for image in images]
    changes = [_unexplained_change(*pair) for pair in pairwise(thumbnails)]
    cuts = []
    for index, change in enumerate(changes):
        around = changes[max(index - CUT_CONTEXT, 0) : index] + changes[index + 1 :][:CUT_CONTEXT]
        if around and change > max(LEAST_CHANGE, SUDDENNESS * max(around)):
            cuts.append(index + 1)
    return cuts


def _unexplained_change(first: Image, second: Image) -> float:
    second = cv2.convertScaleAbs(second, alpha=(np.median(first) + 1) / (np.median(second) + 1))
    change = cv2.absdiff(first, second).mean() / 255
    if change > LEAST_CHANGE / SUDDENNESS:
        greys = [cv2.cvtColor(image, cv2.COLOR_RGB2GRAY) for image in (first, second)]
        estimator = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
        flow = estimator.calc(*greys, None)  # type: ignore[call-overload]
        change = min(change, cv2.absdiff(first, warp(second, flow)).mean() / 255)
    return float(change)
