"""The LT-MS loss. Flow is (B, T, 2, H, W) and masks are (B, T, K, H, W); each term is (B,)."""

import torch
from torch import Tensor

from napari_ltms.motion.model import model_flow

STILL_FLOW = 0.01
"""Pixels a frame. The paper divides by the size of the flow, which may be zero."""

OCCLUSION_SHARE = 0.01
"""The share of pixels, those whose flow changes most, that is taken to be occluded."""


def flow_size(flow: Tensor) -> Tensor:
    """The mean L1 length of each frame's flow, (B, T)."""
    return (2 * flow.abs().mean((-3, -2, -1))).clamp_min(STILL_FLOW)


def residuals(flow: Tensor, parameters: Tensor) -> Tensor:
    """The L1 error (B, T, K, H, W) of each model, for parameters (B, T, K, 2, 6)."""
    error = (model_flow(parameters, *flow.shape[-2:]) - flow[:, :, None]).abs()
    return error[:, :, :, 0] + error[:, :, :, 1]


def reconstruction_loss(flow: Tensor, masks: Tensor, parameters: Tensor) -> Tensor:
    """The mean over frames of `sum g |f - f_k| / sum |f|`, leaving out unknown flow."""
    known = flow.isfinite().all(2, keepdim=True)
    flow = flow.where(known, 0.0)
    error = (masks * known * residuals(flow, parameters)).sum(2).mean((-2, -1))
    return (error / flow_size(flow)).mean(1)


def consistency_loss(flow: Tensor, masks: Tensor) -> Tensor:
    """The mean of `|g[t] - g[t-1]|`, leaving out occlusions."""
    if flow.shape[1] < 2:
        return masks.new_zeros(len(masks))
    return (masks.diff(dim=1).abs() * unoccluded(flow)).mean((1, 2, 3, 4))


def unoccluded(flow: Tensor) -> Tensor:
    """Where the flow changes little from one frame to the next, (B, T - 1, 1, H, W)."""
    change = flow.diff(dim=1).abs().sum(2, keepdim=True).nan_to_num()
    occluded = max(int(OCCLUSION_SHARE * change[0].numel()), 1)
    limit = change.flatten(1).topk(occluded, sorted=False).values.amin(1)
    return change <= limit[:, None, None, None, None]


def product_consistency_loss(masks: Tensor) -> Tensor:
    """The paper's eq. 24, `-0.5 g[t] g[t-1] + 0.01 g log g`, in place of the consistency term."""
    pairs = max(masks.shape[1] - 1, 1)
    agreement = (masks[:, 1:] * masks[:, :-1]).sum((1, 2)).mean((1, 2)) / pairs
    negative_entropy = (masks * torch.log(masks.clamp_min(1e-12))).sum(2).mean((1, 2, 3))
    return -0.5 * agreement + 0.01 * negative_entropy
