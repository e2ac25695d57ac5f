"""Image helpers for values from 0 to 1."""

import numpy as np

from napari_ltms.arrays import Floats, Image
from napari_ltms.detect.background.pixels import SQUARE, local_range

__all__ = ["SQUARE", "local_range", "to_floats"]


def to_floats(image: Image) -> Floats:
    return image.astype(np.float32) * np.float32(1 / 255)
