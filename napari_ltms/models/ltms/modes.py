"""Finding one coherent motion among several, to start a fit from."""

import torch
from torch import Tensor

MODE_TRIALS = 8


def closeness(error: Tensor, width: Tensor) -> Tensor:
    """1 for no error, and a half for an error of one `width`."""
    return (error / width).square_().add_(1).reciprocal_()


def around_mode(flow: Tensor, weights: Tensor, width: Tensor, reach: float = 0.7) -> Tensor:
    """How near each pixel (B, T, 1, H, W) is to the heaviest cluster of flow and position.

    A quadratic can join two distant objects, so nearness falls off over `reach` half-frames.
    """
    axes = [torch.linspace(-1, 1, side, device=flow.device) for side in flow.shape[-2:]]
    position = torch.stack(torch.meshgrid(*axes, indexing="ij")).expand_as(flow)
    points = torch.cat([flow / (3 * width), position / reach], 2).movedim(2, -1).flatten(1, 3)
    mass = weights.flatten(1).cumsum(1)
    marks = (torch.arange(MODE_TRIALS, device=flow.device) + 0.5) / MODE_TRIALS * mass[:, -1:]
    picks = torch.searchsorted(mass, marks).clamp_max(mass.shape[1] - 1)
    distance = torch.cdist(points.take_along_dim(picks[..., None], 1), points)
    near = distance.square_().clamp_max_(20).neg_().exp_()
    best = (near @ weights.flatten(1)[..., None]).argmax(1, keepdim=True)
    return near.take_along_dim(best, 1).view_as(weights)
