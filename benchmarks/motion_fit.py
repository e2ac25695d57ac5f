"""The spline fit against the paper's solver: 20 L-BFGS iterations from least squares.

python -m benchmarks.motion_fit DATA
"""

import sys
import time
from pathlib import Path

import numpy as np
import torch

from napari_ltms.motion.direct import minimise
from napari_ltms.motion.fit import fit_motion, frame_parameters
from napari_ltms.motion.loss import flow_size, reconstruction_loss, residuals
from napari_ltms.motion.spline import spline_basis
from napari_ltms.project.opening import open_clip
from napari_ltms.video.warp import resize_flow

GRID = (128, 224)


def fit_with_lbfgs(flow, masks, basis):
    control = fit_motion(flow, masks, basis, steps=0).contiguous().requires_grad_()
    weights = masks / flow_size(flow)[..., None, None, None] / masks[:, :, 0].numel()
    solver = torch.optim.LBFGS([control], max_iter=20, line_search_fn="strong_wolfe")

    def evaluate():
        solver.zero_grad()
        loss = (weights * residuals(flow, frame_parameters(control, basis))).sum()
        loss.backward()
        return loss

    solver.step(evaluate)
    return control.detach()


def measure(solver, flow, masks):
    basis = spline_basis(flow.shape[1])
    start = time.perf_counter()
    control = solver(flow, masks, basis)
    seconds = time.perf_counter() - start
    return seconds, reconstruction_loss(flow, masks, frame_parameters(control, basis)).item()


def main(data):
    print("sequence            masks  loss / L-BFGS  times faster")
    ratios = []
    for video in sorted((data / "davis-train/videos").glob("*.mp4"))[::4]:
        fields = [resize_flow(field, GRID) for field in open_clip(video).flow(0, 9)]
        flow = torch.from_numpy(np.stack(fields)).permute(0, 3, 1, 2).contiguous()[None]
        soft = minimise(flow[0], 4)[None]
        hard = (soft == soft.amax(2, keepdim=True)).float()
        for kind, masks in (("soft", soft), ("hard", hard)):
            peer, ours = (measure(solver, flow, masks) for solver in (fit_with_lbfgs, fit_motion))
            ratios.append((ours[1] / peer[1], peer[0] / ours[0]))
            print(f"{video.stem:20}{kind:7}{ratios[-1][0]:13.4f}{ratios[-1][1]:14.1f}")
    losses, speeds = np.array(ratios).T
    print(f"worst loss ratio {losses.max():.4f}, median speed ratio {np.median(speeds):.1f}")
    for repeats in (10, 100):
        long = [volume[..., ::2, ::2].repeat(1, repeats, 1, 1, 1) for volume in (flow, soft)]
        seconds, _ = measure(fit_motion, *long)
        print(f"T = {9 * repeats}: {1000 * seconds / (9 * repeats):.2f} ms a frame")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
