"""Dense inverse search (Kroeger et al., 2016), the default flow estimator."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
from numpy.typing import NDArray

from napari_ltms.arrays import Image

SMALLEST_SIDE = 32
"""Pixels. OpenCV's pyramid fails on thinner images, so they are padded."""


class DisFlow:
    """Estimates flow between 8-bit images of one size. Thread-safe."""

    def __init__(self) -> None:
        # An estimator serves one thread at a time, and a new one spends a quarter on its buffers.
        self._idle: list[cv2.DISOpticalFlow] = []

    def __call__(self, first: Image, second: Image) -> NDArray[np.float32]:
        """The flow (H, W, 2) from one grey or RGB image to the next."""
        try:
            estimator = self._idle.pop()
        except IndexError:
            estimator = _new_estimator()
        flow = estimator.calc(_grey(first), _grey(second), None)  # type: ignore[call-overload]
        self._idle.append(estimator)
        return flow[: first.shape[0], : first.shape[1]]

    def pairs(self, firsts: Sequence[Image], seconds: Sequence[Image]) -> list[NDArray[np.float32]]:
        # Whole pairs keep the cores busier than OpenCV's threads within one pair do.
        with ThreadPoolExecutor(cv2.getNumThreads()) as pool:
            return list(pool.map(self, firsts, seconds))


def _new_estimator() -> cv2.DISOpticalFlow:
    estimator = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    # Searching at full size matters more to the masks than dense patches or long refinement.
    estimator.setFinestScale(0)
    estimator.setPatchStride(4)
    estimator.setGradientDescentIterations(12)
    estimator.setVariationalRefinementIterations(2)
    return estimator


def _grey(image: Image) -> Image:
    grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY) if image.ndim == 3 else image
    padding = [(0, max(SMALLEST_SIDE - side, 0)) for side in grey.shape]
    return np.pad(grey, padding, mode="edge").astype(np.uint8, copy=False)
