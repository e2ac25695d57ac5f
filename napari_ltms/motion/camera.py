"""The camera's motion: a robust fit to each frame's flow."""

import torch
from torch import Tensor

from napari_ltms.motion.fit import fit_motion, frame_parameters
from napari_ltms.motion.model import model_flow


def fit_frames(flow: Tensor, weights: Tensor, steps: int, start: Tensor | None = None) -> Tensor:
    """One model (T, 2, 6) per frame of flow (T, 2, H, W), with pixel weights (T, H, W)."""
    basis = flow.new_ones(1, 1)
    start = None if start is None else start[:, None, None]
    control = fit_motion(flow[:, None], weights[:, None, None], basis, steps, start)
    return frame_parameters(control, basis)[:, 0, 0]


def camera_flow(flow: Tensor) -> Tensor:
    """The flow (T, 2, H, W) of the dominant motion."""
    parameters = fit_frames(flow, torch.ones_like(flow[:, 0]), steps=6)
    return model_flow(parameters, *flow.shape[-2:])
