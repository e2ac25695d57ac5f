"""Applying carried masks to a frame's labels, changing no more than the correction calls for."""

import cv2
import numpy as np

from napari_ltms.arrays import Labels, Mask
from napari_ltms.motion.grids import resize_labels

SLIVER = 1 / 300
"""Of the frame's longer side. The graph cannot place an outline more finely than this."""

DRIFT = 1 / 30
"""Of the frame's longer side: how far a correction may move on its object in one frame."""

ABSORBED_SHARE = 0.5
"""An object with this much of it under a carried one is that one by another id."""

IDLE_FRAMES = 8
"""A stroke's correction ends when this many frames in a row already agree with it."""

TRACE_SIDE = 160
"""Pixels: the longer side of the small grid on which a correction is traced."""


def amend(current: Labels, carried: Labels, followed: list[int], kept: frozenset[int]) -> Labels:
    """`current` with the followed objects where they were carried to.

    `kept` holds objects that the keyframe shows to be things of their own.
    """
    labels = np.where(np.isin(carried, followed), carried, current * ~np.isin(current, followed))
    others, covered = np.unique(current[(labels != current) & (labels > 0)], return_counts=True)
    for other, count in zip(others.tolist(), covered, strict=True):
        if (
            other
            and other not in kept
            and count > ABSORBED_SHARE * np.count_nonzero(current == other)
        ):
            labels[labels == other] = 0
    return labels


def without_slivers(current: Labels, amended: Labels, frame_side: int) -> Labels:
    """Keep the present outlines, which may be finer, wherever the new ones barely differ."""
    width = 2 * round(SLIVER * frame_side / 2) + 1
    square = np.ones((width, width), np.uint8)
    substantial = cv2.erode((amended != current).view(np.uint8), square)
    return np.where(cv2.dilate(substantial, square, iterations=2), amended, current)


class Correction:
    """Where a stroke's change lies, from frame to frame. The rest of each frame is left alone."""

    def __init__(self, changed: Mask, objects: Mask) -> None:
        scale = min(TRACE_SIDE / max(changed.shape), 1)
        self._size = [max(round(side * scale), 1) for side in changed.shape]
        self._where, self._centre = self._shrink(changed), _centre(self._shrink(objects))
        self._idle = 0
        self.is_over = False

    def confine(self, current: Labels, amended: Labels, objects: Mask) -> Labels:
        """Only the changes that continue the correction. `objects` are the carried ones."""
        if self.is_over:
            return current
        centre = _centre(self._shrink(objects))
        shift = np.nan_to_num(centre - self._centre)
        moved = cv2.warpAffine(self._where, np.column_stack([np.eye(2), shift]), self._size[::-1])
        reach = np.ones((2 * round(DRIFT * max(self._size)) + 1,) * 2, np.uint8)
        near = resize_labels(cv2.dilate(moved, reach), current.shape) > 0
        pieces: Labels = cv2.connectedComponents((amended != current).view(np.uint8))[1]
        continues = np.bincount(pieces[near], minlength=pieces.max() + 1) > 0
        continues[0] = False
        changed = continues[pieces]
        self._idle = 0 if changed.any() else self._idle + 1
        self._where, self._centre = moved if self._idle else self._shrink(changed), centre
        self.is_over = self._idle >= IDLE_FRAMES
        return np.where(changed, amended, current)

    def meets(self, mask: Mask) -> bool:
        return bool((self._shrink(mask) & self._where).any())

    def _shrink(self, mask: Mask) -> Labels:
        share = cv2.resize(mask * np.uint8(255), self._size[::-1], interpolation=cv2.INTER_AREA)
        return (share > 0).view(np.uint8)


def _centre(mask: Labels) -> np.ndarray:
    return np.argwhere(mask).mean(0)[::-1] if mask.any() else np.full(2, np.nan)
