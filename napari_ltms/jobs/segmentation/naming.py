"""Choosing the id of an object that a search has found."""

from dataclasses import dataclass

import numpy as np

from napari_ltms.arrays import Labels
from napari_ltms.motion.grids import resize_labels
from napari_ltms.project.draft import Draft

SAME_OBJECT = 0.3
"""The overlap (IoU) at which a new object takes the id of one found before."""


@dataclass(frozen=True)
class Namer:
    draft: Draft
    grid: tuple[int, int]
    given: set[int]
    """The ids that this run has given out, which each call adds to."""

    def __call__(self, frame: int, points: Labels) -> int:
        """The id that an earlier run or the person gave this object, or else a new one."""
        before = resize_labels(self.draft.previous(frame), self.grid)
        under = np.bincount(before[points[:, 1], points[:, 0]])
        under[0] = 0
        label = int(under.argmax())
        union = len(points) + np.count_nonzero(before == label) - under[label]
        if under[label] < SAME_OBJECT * union or label in self.given:
            label = self.draft.new_id()
        self.given.add(label)
        return label
