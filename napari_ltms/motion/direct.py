"""Segmenting with no network: minimise the LT-MS loss directly over the masks.

The motion models and the masks are improved in turn. Given the models, a mean-field step
gives each pixel to those that explain it best, pooled over its neighbours in space and,
which is the consistency term, in time.
"""

import torch
import torch.nn.functional as F
from torch import Tensor

from napari_ltms.motion.camera import camera_flow
from napari_ltms.motion.fit import fit_motion, frame_parameters
from napari_ltms.motion.loss import STILL_FLOW, residuals, unoccluded
from napari_ltms.motion.spline import spline_basis
from napari_ltms.video.resampling import resize

WORKING_PIXELS = 56 * 96
"""The masks are solved on about this many pixels a frame, then enlarged."""

ROUNDS = 6
CONSISTENCY = 1.0
"""The pull of the same pixel in a neighbouring frame, in units of the mean residual."""

SHARPNESS = 2.0
"""Logits per mean residual."""


@torch.no_grad()
def minimise(flow: Tensor, k: int, within: Tensor | None = None) -> Tensor:
    """Soft masks (T, K, H, W) of K motions in flow (T, 2, H, W).

    `within`, (T, H, W), limits the fit to one region, which is how a segment is split by motion.
    """
    height, width = flow.shape[-2:]
    known = flow.isfinite().all(1)
    region = (known if within is None else known & within)[:, None].float()
    shrink = min((WORKING_PIXELS * len(flow) / region.sum().clamp_min(1).item()) ** 0.5, 1.0)
    small = (max(round(height * shrink), 1), max(round(width * shrink), 1))
    share = resize(region, small)
    flow = resize(flow.nan_to_num(0, 0, 0) * region, small)
    flow = flow / share.clamp_min(1e-6)

    # A shaking camera is not smooth in time, and would swamp the splines.
    flow = flow - camera_flow(flow.where(share > 0, torch.nan))
    masks = _seed(flow, share, k)
    basis = spline_basis(len(flow))
    linked = unoccluded(flow[None])[0] if len(flow) > 1 else flow[:0, :1]
    control = None
    for _ in range(ROUNDS):
        control = fit_motion(flow[None], (masks * share)[None], basis, steps=2, start=control)
        errors = residuals(flow[None], frame_parameters(control, basis))[0] * share
        typical = (errors * masks).sum((1, 2, 3)) / share.sum((1, 2, 3)).clamp_min(1)
        errors = errors / typical.clamp_min(STILL_FLOW)[:, None, None, None]
        logits = -F.avg_pool2d(errors, 3, 1, 1, count_include_pad=False)
        logits[1:] += CONSISTENCY * masks[:-1] * linked
        logits[:-1] += CONSISTENCY * masks[1:] * linked
        masks = (SHARPNESS * logits).softmax(1)
    return resize(masks, (height, width))


def _seed(flow: Tensor, share: Tensor, k: int) -> Tensor:
    """Hard masks from k-means on the flow vectors, one centre being the dominant motion."""
    lengths = flow.abs().sum(1, keepdim=True) * share
    scale = lengths.sum((1, 2, 3), keepdim=True) / share.sum((1, 2, 3), keepdim=True).clamp_min(1)
    points = (flow / scale.clamp_min(STILL_FLOW)).movedim(1, -1).reshape(-1, 2)
    weights = share.flatten()
    centres = points.new_zeros(1, 2)
    for count in range(2, k + 1):
        distance = torch.cdist(points, centres).amin(1) * weights
        # A far point, though not the farthest, which is likely a fault of the flow.
        far = distance.topk(max(int(0.02 * weights.sum().item()), 1)).indices[-1]
        centres = torch.cat([centres, points[far][None]])
        for _ in range(3):
            nearest = F.one_hot(torch.cdist(points, centres).argmin(1), count).float()
            members = nearest * weights[:, None]
            centres = members.T @ points / members.sum(0).clamp_min(1e-6)[:, None]
    return nearest.view(len(flow), *flow.shape[-2:], k).movedim(-1, 1)
