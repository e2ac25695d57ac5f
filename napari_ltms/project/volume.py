"""A stored (T, H, W) volume of ids that reads like a numpy array."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from napari_ltms.io.lazy import FrameArray
from napari_ltms.project.runs import Runs


class LabelVolume(FrameArray):
    """Lazy and read-only; every read gives a copy. Frames stored smaller are enlarged."""

    def __init__(self, shape: tuple[int, int, int], read: Callable[[int], Runs]) -> None:
        super().__init__(shape, np.uint16)
        self.runs = read
        """One frame as it is stored."""

    def read_frame(self, index: int) -> NDArray[np.uint16]:
        return self.sample(index, (self.shape[1], self.shape[2]))

    def sample(self, frame: int, size: tuple[int, int]) -> NDArray[np.uint16]:
        """A frame at another (height, width), by the pixel nearest to each centre."""
        return resize_labels(self.runs(frame).decode(), size)


def resize_labels(labels: NDArray[Any], size: tuple[int, int]) -> NDArray[Any]:
    if labels.shape == size:
        return labels
    rows, columns = (
        (2 * np.arange(new) + 1) * old // (2 * new)
        for new, old in zip(size, labels.shape, strict=True)
    )
    return labels.take(rows, axis=0).take(columns, axis=1)
