"""Measuring and sampling the regions of a label image, straight from its runs."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from napari_ltms.project.runs import Indices, Runs

_GOLDEN = (5**0.5 - 1) / 2


@dataclass(frozen=True)
class Regions:
    """One entry for each label in the image, background too, by rising id."""

    ids: Indices
    areas: Indices
    centres: NDArray[np.float64]
    """(K, 2): x and y, the first pixel's centre being (0, 0)."""
    boxes: Indices
    """(K, 4): left, top, width and height."""
    _starts: Indices
    _lengths: Indices

    @classmethod
    def of(cls, labels: Runs) -> Regions:
        height, width = labels.shape
        lines = Runs(np.arange(height) * width, np.zeros(height, np.uint64), labels.shape)
        pieces, _ = labels.split_by(lines)
        order = np.argsort(pieces.values.astype(np.uint16), kind="stable")
        starts, lengths = pieces.starts[order], pieces.lengths[order]
        ids, first = np.unique(pieces.values[order].astype(np.intp), return_index=True)
        y, x = np.divmod(starts, width)
        areas = np.add.reduceat(lengths, first)
        sums = np.add.reduceat(np.stack([x + (lengths - 1) / 2, y], 1) * lengths[:, None], first)
        low = np.minimum.reduceat(np.stack([x, y], 1), first)
        high = np.maximum.reduceat(np.stack([x + lengths, y + 1], 1), first)
        return cls(ids, areas, sums / areas[:, None], np.hstack([low, high - low]), starts, lengths)

    def spread(self, count: int) -> Indices:
        """The flat indices (K, count) of pixels spread evenly over each region."""
        # Equal steps could fall in with the row length, and sample one column only.
        steps = np.arange(count)
        shares = (steps + steps**2 * _GOLDEN % 1) / count
        ranks = (np.cumsum(self.areas) - self.areas)[:, None] + (
            shares * self.areas[:, None]
        ).astype(np.intp)
        before = np.cumsum(self._lengths) - self._lengths
        piece = np.searchsorted(before, ranks, "right") - 1
        return self._starts[piece] + ranks - before[piece]
