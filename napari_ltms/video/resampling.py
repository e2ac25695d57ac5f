"""Blurring and resizing tensors whose last two axes are height and width."""

from functools import lru_cache, reduce

import torch
import torch.nn.functional as F
from torch import Tensor

WIDE = 6.0
"""Pixels. From this sigma on, a blur is cheaper by way of a coarse grid."""

SAMPLE_STEP = 0.7
"""Sigmas between the points of that grid."""


def blur(values: Tensor, sigma: float, fade: bool = False) -> Tensor:
    """A Gaussian blur. On these small grids two matrix products beat a convolution.

    With `fade`, what lies outside the frame counts as zero; otherwise it is left out of the mean.
    """
    rows, columns = (_factors(size, sigma, fade, values.device) for size in values.shape[-2:])
    if len(rows) == 1:
        return rows[0] @ values @ columns[0].T
    return rows[0] @ (rows[1] @ values @ columns[1].T) @ columns[0].T


@lru_cache(maxsize=32)
def _factors(size: int, sigma: float, fade: bool, device: torch.device) -> tuple[Tensor, ...]:
    """A matrix that blurs one axis or, for a wide blur, two thin ones whose product does."""
    places = torch.arange(size, device=device) / sigma
    if sigma < WIDE:
        factors = [_bell(places[:, None] - places)]
    else:
        # A Gaussian is two narrower ones in a row, and what lies between them needs few samples.
        samples = torch.arange(-2, size / sigma + 2, SAMPLE_STEP, device=device)
        half = _bell(2**0.5 * (places[:, None] - samples))
        factors = [half * (SAMPLE_STEP * (2 / torch.pi) ** 0.5), half.T]
    weights = reduce(torch.matmul, factors)
    return factors[0] / (2.5 * sigma if fade else weights.sum(1, keepdim=True)), *factors[1:]


def _bell(sigmas: Tensor) -> Tensor:
    return torch.exp(-0.5 * sigmas.square()) * (sigmas.abs() < 4)


def resize(values: Tensor, size: tuple[int, int]) -> Tensor:
    height, width = values.shape[-2:]
    if (height, width) == size:
        return values
    if (height, width) == (2 * size[0], 2 * size[1]):
        rows = values[..., 0::2, :] + values[..., 1::2, :]
        return (rows[..., 0::2] + rows[..., 1::2]).mul_(0.25)
    return F.interpolate(values, size, mode="bilinear", antialias=width > size[1])


def average_pool(values: Tensor, size: tuple[int, int]) -> Tensor:
    """As `adaptive_avg_pool2d`, which has raised on Apple's GPUs unless the sizes divide evenly."""
    rows, columns = (
        _bins(*sides, values.device) for sides in zip(values.shape[-2:], size, strict=True)
    )
    return rows @ values @ columns.T


@lru_cache(maxsize=32)
def _bins(length: int, count: int, device: torch.device) -> Tensor:
    places, bins = torch.arange(length, device=device), torch.arange(count, device=device)[:, None]
    inside = ((places + 1) * count > bins * length) & (places * count < (bins + 1) * length)
    return inside / inside.sum(1, keepdim=True)
