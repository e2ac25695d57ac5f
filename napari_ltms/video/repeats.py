"""Frames that only repeat the one before, as screen recordings and rate conversions have."""

from collections.abc import Sequence
from itertools import pairwise

import cv2
import numpy as np

from napari_ltms.arrays import Floats, Image, Mask

REPEAT = 0.15
"""Of the change between frames that differ. Compression alters a repeated frame a little."""

PATCH = (7, 7)


def is_repeated(images: Image | None, flows: Sequence[Floats]) -> Mask:
    """For each frame, whether the next one shows the same moment. Flows count with no images."""
    changes = flows[:-1] if images is None else [cv2.absdiff(*pair) for pair in pairwise(images)]
    # The patch that changes most, so that a small subject counts as much as a large one.
    sizes = np.array([cv2.norm(cv2.blur(change, PATCH), cv2.NORM_INF) for change in changes])
    return np.append(sizes < REPEAT * np.quantile(sizes, 0.9) if len(sizes) else sizes > 0, False)
