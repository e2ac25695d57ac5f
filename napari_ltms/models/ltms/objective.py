"""The label-free training loss: fit motion models to the masks, then score the masks.

`paper` is the paper's reconstruction term. It is linear in the masks, so its gradient dies as
soon as the softmax saturates. `mixture` is the likelihood of which that term is a bound,

    -log sum_k g_k p_k,    p_k = w_k^-2 (1 + |f - f_k| / w_k)^-4,

with heavy tails, so that a slow object counts as much as a fast one. The first segment has the
narrower width w and no cost of use, which makes it the background.
"""

import math

import torch
from torch import Tensor

from napari_ltms.models.ltms.config import TrainSettings
from napari_ltms.models.ltms.features import NOISE_FLOOR, length
from napari_ltms.models.ltms.modes import around_mode, closeness
from napari_ltms.motion.fit import fit_motion, frame_parameters
from napari_ltms.motion.loss import (
    consistency_loss,
    product_consistency_loss,
    reconstruction_loss,
    residuals,
)
from napari_ltms.motion.spline import linear_basis, spline_basis

BACKGROUND_WIDTH = 0.15
"""Of the typical speed of what moves. Gentler parallax than this stays in the background."""

OBJECT_WIDTH = 2.0
"""Times the background's: limbs stray from their body's model."""

OBJECT_COST = 1.0
"""Nats a pixel. Keeps spare segments empty."""

STRAY_LIKELIHOOD = 0.005
"""Added for objects, so that fast flow which no model explains is not taken for background."""


def typical_speed(flow: Tensor) -> Tensor:
    """The speed (B, 1, 1, 1, 1) of what moves, however little of the frame it covers."""
    speed = length(flow[..., ::2, ::2]).flatten(1)
    weighted = speed.square().mean(1) / (speed.mean(1) + 0.05 * NOISE_FLOOR)
    return (weighted + 5 * NOISE_FLOOR).view(-1, 1, 1, 1, 1)


def training_loss(logits: Tensor, flow: Tensor, settings: TrainSettings, ramp: float = 1) -> Tensor:
    """The loss of logits (B, T, K, H, W) on flow (B, T, 2, H, W) that has no camera motion.

    `ramp` rises from 0 to 1 early in training, while the masks must not yet be held still.
    """
    make_basis = spline_basis if settings.time_model == "spline" else linear_basis
    basis = make_basis(flow.shape[1]).to(flow.device)
    masks = logits.softmax(2)
    coarse_flow, coarse_masks = flow[..., ::2, ::2], masks[..., ::2, ::2]
    if settings.reconstruction == "mixture":
        loss = _mixture_loss(flow, masks, basis)
    else:
        parameters = frame_parameters(fit_motion(coarse_flow, coarse_masks, basis, 4), basis)
        # Without some entropy at the start, one segment takes everything.
        entropy = -(masks * logits.log_softmax(2)).sum(2).mean()
        loss = reconstruction_loss(flow, masks, parameters) - 0.1 * (1 - ramp) * entropy
    if settings.consistency == "difference":
        loss = loss + ramp * consistency_loss(coarse_flow, coarse_masks)
    elif settings.consistency == "product":
        loss = loss + ramp * product_consistency_loss(coarse_masks)
    return loss.mean()


def _mixture_loss(flow: Tensor, masks: Tensor, basis: Tensor) -> Tensor:
    with torch.no_grad():
        speed = typical_speed(flow)
        width = BACKGROUND_WIDTH * speed
        parameters = _fit_in_turn(flow[..., ::2, ::2], masks[..., ::2, ::2], basis, width)
        errors = residuals(flow, parameters).div_(width)
        errors[:, :, 1:] /= OBJECT_WIDTH
        likelihood = errors.add_(1).reciprocal_().square_().square_()
        likelihood[:, :, 1:].mul_(math.exp(-OBJECT_COST) / OBJECT_WIDTH**2).add_(STRAY_LIKELIHOOD)
        # As the paper's division by the total flow does, let small objects count too.
        moving = 1 - closeness(length(flow[..., ::2, ::2]), 2 * width).mean((1, 2, 3, 4))
    return -((masks * likelihood).sum(2) + 1e-8).log().mean((1, 2, 3)) * (moving + 0.02).rsqrt()


def _fit_in_turn(flow: Tensor, masks: Tensor, basis: Tensor, width: Tensor) -> Tensor:
    """Parameters (B, T, K, 2, 6). Each segment fits what those before it left unexplained.

    An unused segment thus offers the network the next object, not a copy of the background.
    """
    left = torch.ones_like(masks[:, :, :1])
    fitted = []
    for segment, mask in enumerate(masks.split(1, 2)):
        weights = (mask + 1e-3) * left
        near = around_mode(flow, weights, width) if segment else closeness(length(flow), width)
        control = None
        for _ in range(2):
            control = fit_motion(flow, weights * near, basis, steps=1, start=control)
            parameters = frame_parameters(control, basis)
            near = closeness(residuals(flow, parameters), width)
        fitted.append(parameters)
        left = left * (1 - near).square()
    return torch.cat(fitted, 2)
