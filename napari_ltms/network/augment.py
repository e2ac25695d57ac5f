"""Turning stored flow into training batches."""

from collections.abc import Sequence

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from torch import Tensor

from napari_ltms.motion.model import model_flow
from napari_ltms.motion.spline import spline_basis
from napari_ltms.network.features import length, remove_camera
from napari_ltms.network.objective import typical_speed

Example = NDArray[np.float16]
"""(2, T, 2, H, W): the flow that the network is shown, then the flow that the loss explains."""


def stack_examples(examples: Sequence[Example], device: torch.device) -> tuple[Tensor, Tensor]:
    """Inputs and targets, each (B, T, 2, H, W). The targets have the camera's motion removed."""
    shown, target = torch.from_numpy(np.stack(examples, 1)).to(device).float()
    return shown, remove_camera(target)


def augmented_batch(
    examples: Sequence[Example], rng: np.random.Generator, device: torch.device
) -> tuple[Tensor, Tensor]:
    """As `stack_examples`, with random changes of which the loss sees only the mirroring."""
    shown, target = stack_examples([_mirrored(example, rng) for example in examples], device)
    for flow, clean, speed in zip(shown, target, typical_speed(target), strict=True):
        if rng.random() < 0.3:
            flow += speed * _global_flow(flow, rng)
        if rng.random() < 0.6:
            flow += speed * _relief(flow, rng) / (1 + (length(clean) / (0.3 * speed)) ** 2)
        if rng.random() < 0.25:
            for frame in rng.choice(len(flow), max(len(flow) // rng.choice([3, 6]), 1)):
                flow[frame] = speed[0] * _corruption(flow, rng)
    gain = _tensor(np.exp(rng.normal(0, 0.35, (len(shown), 1, 1, 1, 1))), shown)
    return shown * gain, target


def _tensor(values: NDArray[np.floating], like: Tensor) -> Tensor:
    return torch.from_numpy(values.astype(np.float32)).to(like.device)


def _mirrored(example: Example, rng: np.random.Generator) -> Example:
    """Mirrored in x or in time. Now and then the clean flow is shown, as better estimators give."""
    signs = np.ones((2, 1, 1), np.float32)
    if rng.random() < 0.08:
        example = example[[1, 1]]
    if rng.random() < 0.5:
        example, signs[0] = example[..., ::-1], -1
    if rng.random() < 0.3:
        example, signs = example[:, ::-1], -signs
    return example * signs


def _global_flow(flow: Tensor, rng: np.random.Generator) -> Tensor:
    """A random spline-quadratic motion, as of another camera."""
    basis = spline_basis(len(flow)).numpy()
    control = rng.normal(size=(1, 12)) + 0.4 * rng.normal(size=(basis.shape[1], 12))
    parameters = (basis @ control).reshape(-1, 2, 6) * (1, 0.2, 0.2, 0.1, 0.1, 0.1)
    return model_flow(_tensor(parameters, flow), *flow.shape[-2:])


def _smooth_noise(rows: int, columns: int, flow: Tensor, rng: np.random.Generator) -> Tensor:
    noise = _tensor(rng.normal(size=(1, 2, rows, columns)), flow)
    return F.interpolate(noise, flow.shape[-2:], mode="bicubic")[0]


def _relief(flow: Tensor, rng: np.random.Generator) -> Tensor:
    """The steady parallax of uneven ground, or the drift of water, which flat layers lack."""
    hills, horizon = _smooth_noise(rng.integers(2, 7), rng.integers(2, 8), flow, rng)
    field = hills * rng.uniform(0, 0.25)
    if rng.random() < 0.4:
        y = torch.linspace(-1, 1, flow.shape[-2], device=flow.device)[:, None]
        beyond = y * rng.choice([1, 1, -1]) + 0.08 * horizon - rng.uniform(-0.2, 0.7)
        rough = _smooth_noise(rng.integers(6, 24), rng.integers(6, 24), flow, rng)[0]
        ramp = (beyond * rng.uniform(1, 6)).clamp(0, 1)
        field = field + ramp * rng.uniform(0.2, 0.9) * (1 + rng.uniform(0, 0.6) * rough)
    heading = rng.normal(size=2) * (1, 0.4)
    drift = heading / np.abs(heading).sum() + 0.15 * rng.normal(size=(len(flow), 2))
    return field * _tensor(drift, flow)[..., None, None]


def _corruption(flow: Tensor, rng: np.random.Generator) -> Tensor:
    """A flow field that is nothing, or noise of any grain and strength."""
    coarseness = 2 ** rng.integers(4)
    rows, columns = (side // coarseness + 1 for side in flow.shape[-2:])
    strength = np.exp(rng.normal(0, 1)) if rng.random() < 0.75 else 0.0
    return strength * _smooth_noise(rows, columns, flow, rng)
