"""What the network sees: flow with the camera's motion taken out and its scale removed."""

import torch
from torch import Tensor

from napari_ltms.motion.camera import fit_frames
from napari_ltms.motion.model import model_flow, monomials
from napari_ltms.video.resampling import average_pool

FEATURES = 8

CAMERA_GRID = (16, 28)
NOISE_FLOOR = 0.02
"""Pixels of the network's grid. Smaller flow is never stretched to look like motion."""

FAST_SHARE = 0.03
"""The speed that this share of a frame exceeds sets its scale: about one small object."""


def length(flow: Tensor) -> Tensor:
    """The L1 length (..., 1, H, W) of flow (..., 2, H, W)."""
    return flow[..., :1, :, :].abs() + flow[..., 1:, :, :].abs()


def remove_camera(flow: Tensor) -> Tensor:
    """Flow (B, T, 2, H, W) less each frame's background motion.

    A plain L1 fit bends towards a large subject. This one trusts the frame's edges more, and
    then fits again without what it could not explain. The weights were trained on this fit:
    `camera_flow` in its place is slower, and parts objects less well.
    """
    coarse = average_pool(flow.flatten(0, 1), CAMERA_GRID)
    _, _, _, xx, _, yy = monomials(*CAMERA_GRID, flow.device).T
    edges = (0.25 + xx + yy).view(CAMERA_GRID).expand(len(coarse), -1, -1)
    camera = fit_frames(coarse, edges, steps=3)
    error = length(coarse - model_flow(camera, *CAMERA_GRID))[:, 0]
    typical = error.flatten(1).median(1).values[:, None, None] + 0.1 * NOISE_FLOOR
    camera = fit_frames(coarse, edges / (1 + (error / (2 * typical)) ** 2), steps=2, start=camera)
    return flow - model_flow(camera, *flow.shape[-2:]).view_as(flow)


def flow_features(flow: Tensor, own: Tensor) -> Tensor:
    """The network's input (B, T, FEATURES, H, W): `own` is flow (B, T, 2, H, W) less its camera."""
    speed = length(own)
    sampled = speed[..., ::2, ::2].flatten(2)
    fast = sampled.topk(int(FAST_SHARE * sampled.shape[2]) + 1, sorted=False).values.amin(2)
    # Half way between the frame's own scale and the window's, which one bad frame cannot move.
    scale = (fast * fast.median(1, keepdim=True).values).sqrt() + NOISE_FLOOR
    scale = scale[..., None, None, None]
    return torch.cat(
        [
            3 * own / (speed + scale),
            own / (speed + 0.15 * scale),
            0.7 * torch.log(speed / scale + 0.03) + 1,
            # Parallax runs along the camera's motion, and a tracked subject stands still.
            flow / (length(flow) + scale),
            (0.4 * scale.clamp_max(20).log()).expand_as(speed),
        ],
        2,
    )
