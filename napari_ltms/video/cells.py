"""Regression on colour, place and time, as one-hot features.

Each pixel falls in one cell of a grid over (t, y, x, colour). F'F is then diagonal, and
GO-VOS's regress and project steps come down to a mean over each cell.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

TABLE_SIZE = 2**19
"""Cells are hashed into a table, since nearly all of the grid is empty."""

HASH_PRIMES = (7919, 104729, 1299709, 611953, 350377, 15485863)
RIDGE = 0.5


@dataclass(frozen=True)
class CellSize:
    frames: float
    pixels: float
    colour: float
    grids: int
    """Shifted copies of the grid, averaged to hide the cells' borders."""


class ColourCells:
    def __init__(self, colours: Tensor, size: CellSize) -> None:
        """`colours` is (T, 3, H, W)."""
        self._grids = [_hash_cells(colours, size, grid / size.grids) for grid in range(size.grids)]

    def project(self, values: Tensor, weights: Tensor | None = None) -> Tensor:
        """Replace values (T, C, H, W) by their means, weighted (T, 1, H, W), over each cell."""
        weights = torch.ones_like(values[:, :1]) if weights is None else weights
        channels = (values * weights).transpose(0, 1).flatten(1)
        total = torch.zeros_like(channels)
        for cells in self._grids:
            counts = torch.bincount(cells, weights.flatten(), TABLE_SIZE).add_(RIDGE)
            for channel, result in zip(channels, total, strict=True):
                means = torch.bincount(cells, channel, TABLE_SIZE).div_(counts)
                result.add_(means.index_select(0, cells), alpha=1 / len(self._grids))
        return total.view_as(values.transpose(0, 1)).transpose(0, 1)


def hash_bins(axes: Sequence[Tensor], table_size: int) -> Tensor:
    """The cell of each point, from its coordinates in units of a cell. They broadcast."""
    cells = torch.zeros_like(axes[0], dtype=torch.int32)
    for axis, prime in zip(axes, HASH_PRIMES, strict=False):
        # The offset keeps the coordinates positive, where truncation is a floor.
        cells.add_((axis + 64).int(), alpha=prime)
    return cells.bitwise_and_(table_size - 1)


def _hash_cells(colours: Tensor, size: CellSize, shift: float) -> Tensor:
    frames, height, width = (torch.arange(n, device=colours.device) for n in colours[:, 0].shape)
    axes = (
        *(colours / size.colour).add_(0.5 + shift).unbind(1),
        frames[:, None, None] / size.frames + shift,
        height[:, None] / size.pixels + shift,
        width / size.pixels + shift,
    )
    return hash_bins(axes, TABLE_SIZE).flatten()
