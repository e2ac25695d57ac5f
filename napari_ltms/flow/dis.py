"""Dense inverse search (Kroeger et al., 2016), the default flow estimator."""

import cv2
import numpy as np
from numpy.typing import NDArray

SMALLEST_SIDE = 32
"""Pixels. OpenCV's pyramid fails on thinner images, so they are padded."""


class DisFlow:
    """Estimates flow between two 8-bit images. One instance serves one thread."""

    def __init__(self) -> None:
        self._dis = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
        # Searching at full size matters more to the masks than dense patches or long refinement.
        self._dis.setFinestScale(0)
        self._dis.setPatchStride(4)
        self._dis.setGradientDescentIterations(12)
        self._dis.setVariationalRefinementIterations(2)

    def __call__(self, first: NDArray[np.uint8], second: NDArray[np.uint8]) -> NDArray[np.float32]:
        """The flow (H, W, 2) from one grey or RGB image to the next."""
        height, width = first.shape[:2]
        flow = self._dis.calc(_grey(first), _grey(second), None)  # type: ignore[call-overload]
        return flow[:height, :width]


def _grey(image: NDArray[np.uint8]) -> NDArray[np.uint8]:
    grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY) if image.ndim == 3 else image
    padding = [(0, max(SMALLEST_SIDE - side, 0)) for side in grey.shape]
    return np.pad(grey, padding, mode="edge").astype(np.uint8, copy=False)
