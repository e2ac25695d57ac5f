"""Smoothing within a frame. Values are (T, C, H, W)."""

import torch
from torch import Tensor

EDGE_CONTRAST = 0.15
"""A colour step of this size, on a scale of 0 to 1, cuts the smoothing across it to 1 / e."""

SNAP_REACH = 3.0
"""Pixels of the working grid by which an outline may move to meet an edge."""


def log_odds(share: Tensor, floor: float = 0.02) -> Tensor:
    """The floor bounds what one source can say against the others."""
    return ((share + floor) / (1 + floor - share)).log_()


def opponent_colours(images: Tensor) -> Tensor:
    """Brightness and two colour differences, which are stretched as they vary less."""
    brightness = images.mean(1, keepdim=True)
    return torch.cat([brightness, 2.25 * (images[:, ::2] - brightness)], 1)


class EdgeAwareFilter:
    """Spreads values along rows and columns, but not across the image's edges.

    This is the recursive form of the domain transform (Gastal and Oliveira, 2011).
    """

    def __init__(self, colours: Tensor, reach: float) -> None:
        def pulls(axis: int) -> tuple[Tensor, ...]:
            contrast = colours.diff(dim=axis).abs_().sum(1, keepdim=True)
            pull = contrast.div_(-EDGE_CONTRAST).sub_(1 / reach).exp_()
            return pull.movedim(axis, 0).contiguous().unbind()

        self._pulls = {axis: pulls(axis) for axis in (2, 3)}

    def __call__(self, values: Tensor) -> Tensor:
        for axis in (2, 3, 2):
            swept = values.movedim(axis, 0).clone(memory_format=torch.contiguous_format)
            lines, pulls = swept.unbind(), self._pulls[axis]
            for index, pull in enumerate(pulls):
                lines[index + 1].lerp_(lines[index], pull)
            for index in reversed(range(len(pulls))):
                lines[index].lerp_(lines[index + 1], pulls[index])
            values = swept.movedim(0, axis)
        return values.contiguous()


def typical_height(values: Tensor) -> Tensor:
    """The level (T, 1, 1, 1) of what stands out in each frame, be it large or small."""
    squares = values.square()
    return (values * squares).sum((1, 2, 3), keepdim=True) / (
        squares.sum((1, 2, 3), keepdim=True) + 1e-20
    )


def snap_to_edges(shares: Tensor, images: Tensor) -> Tensor:
    """Make shares (T, C, H, W) that were enlarged follow the edges of images (T, 3, H, W)."""
    return EdgeAwareFilter(opponent_colours(images), SNAP_REACH)(shares)
