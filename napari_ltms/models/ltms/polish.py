"""Polishing: direct minimisation that shares the network's foreground out among the segments.

The network knows better than the flow what is foreground, since it has learned to undo the
estimator's faults, so that is kept. Which motion a pixel has is decided here, by fitting.
"""

from functools import lru_cache

import torch
import torch.nn.functional as F
from torch import Tensor

from napari_ltms.models.ltms.features import NOISE_FLOOR, length
from napari_ltms.models.ltms.modes import around_mode, closeness
from napari_ltms.motion.fit import fit_motion, frame_parameters
from napari_ltms.motion.loss import residuals
from napari_ltms.motion.spline import spline_basis
from napari_ltms.video.resampling import blur

ROUNDS = 2

WIDTH = 0.2
"""The error that one segment tolerates, as a share of the foreground's mean speed."""

REACH = 1.7
"""Pixels of the halved grid, over which a segment attracts its surroundings."""

SEED_REACH = 0.45
"""In half-frames: the size of the patch that a segment starts from."""

FRESH_SHARE = 0.06
"""A segment stays empty unless this much of what it would take is still unclaimed."""

COHESION = 1.5
"""The weight of that attraction, where the flow's own evidence weighs 4."""

VOLUME = (1, 2, 3, 4)
"""Every axis but the batch's."""


def polish(flow: Tensor, masks: Tensor) -> Tensor:
    """Better masks (B, T, K, H, W), given flow (B, T, 2, H, W) that has no camera motion."""
    background = masks[:, :, :1]
    flow = _halved(flow)
    weights = _halved(1 - background).square() + 1e-8
    width = WIDTH * (_total(length(flow) * weights) / _total(weights) + NOISE_FLOOR)
    basis = _basis(masks.shape[1], flow.device)
    shares = _seed(flow, weights, basis, width, masks.shape[2] - 1)
    used = (shares.amax((1, 3, 4), keepdim=True) > 0).log()
    coverage = _blur(weights, 0.8)
    control = None
    for _ in range(ROUNDS):
        control = fit_motion(flow, shares * weights, basis, steps=1, start=control)
        misfit = (residuals(flow, frame_parameters(control, basis)) + width).log_()
        support = _blur_in_time(_blur(shares * weights, REACH))
        logits = COHESION * (support + 1e-5).log() - 4 * _blur(misfit * weights, 0.8) / coverage
        shares = (logits + used).softmax(2)
    shares = F.interpolate(shares.flatten(0, 1), masks.shape[-2:], mode="bilinear")
    return torch.cat([background, (1 - background) * shares.unflatten(0, masks.shape[:2])], 2)


def _seed(flow: Tensor, weights: Tensor, basis: Tensor, width: Tensor, count: int) -> Tensor:
    """First shares (B, T, count, h, w): each takes the heaviest motion left, where it is found."""
    claims, everything = [], weights
    for _ in range(count):
        near = around_mode(flow, weights, 1.5 * width, SEED_REACH)
        control = fit_motion(flow, weights * near.square(), basis, steps=1)
        support = _blur(weights * near, 2 * REACH)
        support = support / (support + 0.1 * support.amax(VOLUME, keepdim=True) + 1e-20)
        claim = support * closeness(residuals(flow, frame_parameters(control, basis)), 2 * width)
        # A seed on the crumbs of an earlier segment would only split that one in two.
        fresh = _total(claim * weights) >= FRESH_SHARE * _total(claim * everything)
        claims.append((claim.square() + 1e-12) * fresh)
        weights = weights * (1 - claim) ** 3
    shares = torch.cat(claims, 2)
    return shares / shares.sum(2, keepdim=True)


@lru_cache(maxsize=8)
def _basis(frames: int, device: torch.device) -> Tensor:
    """Kept, since a copy from the host makes a GPU wait."""
    return spline_basis(frames).to(device)


def _total(volume: Tensor) -> Tensor:
    return volume.sum(VOLUME, keepdim=True)


def _halved(volume: Tensor) -> Tensor:
    return F.avg_pool2d(volume.flatten(0, 1), 2).unflatten(0, volume.shape[:2])


def _blur(volume: Tensor, sigma: float) -> Tensor:
    return blur(volume, sigma, fade=True)


def _blur_in_time(volume: Tensor) -> Tensor:
    padded = F.pad(volume, (0, 0, 0, 0, 0, 0, 1, 1))
    return volume + 0.6 * (padded[:, 2:] + padded[:, :-2])
