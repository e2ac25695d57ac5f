"""Turning stored flow into training batches."""

from collections.abc import Sequence

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter1d
from torch import Tensor

from napari_ltms.models.ltms.features import length, remove_camera
from napari_ltms.models.ltms.modes import closeness
from napari_ltms.models.ltms.objective import typical_speed
from napari_ltms.motion.model import model_flow
from napari_ltms.motion.spline import spline_basis
from napari_ltms.video.resampling import average_pool

type Example = NDArray[np.float16]
"""(2, T, 2, H, W): the flow that the network is shown, then the flow that the loss explains."""


def stack_examples(examples: Sequence[Example], device: torch.device) -> Tensor:
    """Inputs and targets, (2, B, T, 2, H, W)."""
    return torch.from_numpy(np.stack(examples, 1)).to(device).float()


def augmented_batch(
    examples: Sequence[Example], rng: np.random.Generator, device: torch.device
) -> tuple[Tensor, Tensor]:
    """Randomly changed inputs, and clean targets without camera motion, each (B, T, 2, H, W)."""
    shown, exact = torch.stack(
        [_reframed(pair, rng) for pair in stack_examples(examples, device).unbind(1)], 1
    )
    target = remove_camera(exact)
    cameras, speeds = exact - target, typical_speed(target)
    for flow, clean, camera, speed in zip(shown, target, cameras, speeds, strict=True):
        moving = 1 - closeness(length(clean), 0.3 * speed)
        if rng.random() < 0.25:
            flow.copy_(camera + _flailing(flow - camera, moving, rng))
        if rng.random() < 0.3:
            flow += speed * _global_flow(flow, rng)
        if rng.random() < 0.45:
            flow += speed * _relief(flow, rng) * (1 - moving)
        if rng.random() < 0.2:
            for frame in rng.choice(len(flow), max(len(flow) // int(rng.choice([3, 6])), 1)):
                flow[frame] = speed[0] * _corruption(flow, rng)
    gain = _tensor(np.exp(rng.normal(0, 0.15, (len(shown), 1, 1, 1, 1))), shown)
    return shown * gain, target


def _tensor(values: NDArray[np.floating], like: Tensor) -> Tensor:
    return torch.from_numpy(values.astype(np.float32)).to(like.device)


def _reframed(pair: Tensor, rng: np.random.Generator) -> Tensor:
    """An example mirrored, or zoomed in on for a close-up.

    Never played backwards: estimated flow bleeds ahead of an object, which is worth learning.
    """
    if rng.random() < 0.04:
        pair = pair[[1, 1]]  # as a better estimator would show it
    if rng.random() < 0.5:
        pair = pair.flip(-1) * pair.new_tensor([-1, 1]).view(2, 1, 1)
    if rng.random() < 0.15:
        zoom, size = rng.uniform(1.1, 2.2), pair.shape[-2:]
        for axis, side in zip((-2, -1), size, strict=True):
            kept = round(side / zoom)
            pair = pair.narrow(axis, round((side - kept) * rng.uniform(0.2, 0.8)), kept)
        shown = F.interpolate(pair[0], size, mode="bilinear")
        pair = zoom * torch.stack([shown, F.interpolate(pair[1], size, mode="nearest-exact")])
    return pair


def _flailing(own: Tensor, moving: Tensor, rng: np.random.Generator) -> Tensor:
    """Motion turned and stretched by place and by frame, as in a dancer or a running dog."""
    rows = int(rng.integers(4, 14))
    change = rng.normal(size=(len(own), 2, rows, 2 * rows)) + rng.normal(size=(len(own), 2, 1, 1))
    change = gaussian_filter1d(change, rng.uniform(0.4, 1.5), axis=0)
    change *= rng.uniform(0.2, 1.2) / change.std()
    # Estimated flow bleeds past what moves, and so must the change.
    near = (3 * average_pool(moving, (rows, 2 * rows))).clamp_max(1)
    turn, stretch = _enlarged(_tensor(change, own) * near, own).unbind(1)
    u, v = own.unbind(1)
    turned = torch.stack([u * turn.cos() - v * turn.sin(), u * turn.sin() + v * turn.cos()], 1)
    return turned * (0.45 * stretch[:, None]).exp()


def _global_flow(flow: Tensor, rng: np.random.Generator) -> Tensor:
    """A random spline-quadratic motion, as of another camera."""
    basis = spline_basis(len(flow)).numpy()
    control = rng.normal(size=(1, 12)) + 0.4 * rng.normal(size=(basis.shape[1], 12))
    parameters = (basis @ control).reshape(-1, 2, 6) * (1, 0.2, 0.2, 0.1, 0.1, 0.1)
    return model_flow(_tensor(parameters, flow), *flow.shape[-2:])


def _enlarged(coarse: Tensor, flow: Tensor) -> Tensor:
    return F.interpolate(coarse, flow.shape[-2:], mode="bicubic")


def _smooth_noise(cells: NDArray[np.integer], flow: Tensor, rng: np.random.Generator) -> Tensor:
    """A random field (2, H, W) that has so many independent rows and columns."""
    return _enlarged(_tensor(rng.normal(size=(1, 2, *cells)), flow), flow)[0]


def _relief(flow: Tensor, rng: np.random.Generator) -> Tensor:
    """The steady parallax of uneven ground, or the drift of water, which flat layers lack."""
    hills, horizon = _smooth_noise(rng.integers(2, 8, 2), flow, rng)
    field = hills * rng.uniform(0, 0.25)
    if rng.random() < 0.4:
        y = torch.linspace(-1, 1, flow.shape[-2], device=flow.device)[:, None]
        beyond = y * int(rng.choice([1, 1, -1])) + 0.08 * horizon - rng.uniform(-0.2, 0.7)
        rough = _smooth_noise(rng.integers(6, 24, 2), flow, rng)[0]
        ramp = (beyond * rng.uniform(1, 6)).clamp(0, 1)
        field = field + ramp * rng.uniform(0.2, 0.9) * (1 + rng.uniform(0, 0.6) * rough)
    heading = rng.normal(size=2) * (1, 0.4)
    drift = heading / np.abs(heading).sum() + 0.15 * rng.normal(size=(len(flow), 2))
    return field * _tensor(drift, flow)[..., None, None]


def _corruption(flow: Tensor, rng: np.random.Generator) -> Tensor:
    """A flow field that is nothing, or noise of any grain and strength."""
    cells = np.array(flow.shape[-2:]) // 2 ** rng.integers(4) + 1
    strength = np.exp(rng.normal(0, 1)) if rng.random() < 0.75 else 0.0
    return strength * _smooth_noise(cells, flow, rng)
