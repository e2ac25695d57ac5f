"""The camera's motion: a robust fit to each frame's flow."""

import torch.nn.functional as F
from torch import Tensor

from napari_ltms.motion.fit import fit_motion, frame_parameters
from napari_ltms.motion.loss import STILL_FLOW
from napari_ltms.motion.model import model_flow, monomials

CAMERA_PIXELS = 32 * 56
"""Samples a frame: plenty for 12 parameters."""

CENTRE_WEIGHT = 0.15
"""Against 1.15 at the rim: people film their subject in the middle."""


def fit_frames(flow: Tensor, weights: Tensor, steps: int, start: Tensor | None = None) -> Tensor:
    """One model (T, 2, 6) per frame of flow (T, 2, H, W), with pixel weights (T, H, W)."""
    basis = flow.new_ones(1, 1)
    start = None if start is None else start[:, None, None]
    control = fit_motion(flow[:, None], weights[:, None, None], basis, steps, start)
    return frame_parameters(control, basis)[:, 0, 0]


def camera_flow(flow: Tensor) -> Tensor:
    """The flow (T, 2, H, W) of the motion that dominates the frame, and above all its rim."""
    height, width = flow.shape[-2:]
    shrink = min((CAMERA_PIXELS / (height * width)) ** 0.5, 1.0)
    size = (max(round(height * shrink), 1), max(round(width * shrink), 1))
    small = F.interpolate(flow, size, mode="nearest-exact")
    outward = monomials(*size, flow.device)[:, 1:3].abs().amax(1).view(size)
    prior = (CENTRE_WEIGHT + outward**4).expand(len(flow), *size)
    parameters = fit_frames(small, prior, steps=4)
    # L1 alone still bends towards a large object; Cauchy weights let go of it.
    for _ in range(3):
        error = (small - model_flow(parameters, *size)).square().sum(1).sqrt()
        typical = error.flatten(1).nanmedian(1).values[:, None, None] + 2 * STILL_FLOW
        weights = prior / (1 + (error / (2 * typical)).square())
        parameters = fit_frames(small, weights.nan_to_num(), steps=1, start=parameters)
    return model_flow(parameters, height, width)
