"""Names for the kinds of array that pass between the automatic steps."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

# OpenCV declares loose result types, so these document the dtype but cannot enforce it.
type Image = NDArray[Any]
"""uint8 RGB, (..., H, W, 3)."""
type Floats = NDArray[Any]
"""float32."""
type Labels = NDArray[Any]
"""Whole numbers, (..., H, W); 0 is the background."""
type Mask = NDArray[np.bool_]


def ids_in(labels: Labels) -> frozenset[int]:
    return frozenset(np.flatnonzero(np.bincount(labels[labels > 0])).tolist())
