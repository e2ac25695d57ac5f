"""What the pictures themselves say about their order, where the file does not."""

from collections.abc import Callable
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from napari_ltms.io.files import spread

type Read = Callable[[int], NDArray[Any]]

PAIRS = 5
SIDE = 64
"""Pixels. Reducing the pictures to this averages their noise away."""
JUMP = 1.5
"""One difference must be this many times another to be of another kind."""


def usual_difference(read: Read, firsts: range, apart: int) -> float:
    def small(index: int) -> NDArray[Any]:
        image = np.nan_to_num(np.asarray(read(index), np.float32), posinf=0, neginf=0)
        image = image.mean(axis=2) if image.ndim == 3 else image
        return cv2.resize(image, (SIDE, SIDE), interpolation=cv2.INTER_AREA)

    sampled = [firsts[place] for place in spread(len(firsts), PAIRS)]
    return float(np.median([np.abs(small(one) - small(one + apart)).mean() for one in sampled]))


def take_turns(read: Read, length: int, period: int) -> bool:
    """Whether pictures are more like those `period` on than like the next, as channels are."""
    if length <= period:
        return False
    firsts = range(length - period)
    return usual_difference(read, firsts, 1) > JUMP * usual_difference(read, firsts, period)


def jump_between_rounds(read: Read, length: int, period: int) -> bool:
    """Whether the picture changes more after each `period` frames than within them."""
    between = usual_difference(read, range(period - 1, length - 1, period), 1)
    return between > JUMP * usual_difference(read, range(period - 2, length - 1, period), 1)
