"""Flow chains: the links of the spacetime graph, applied by warping and never built."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

ROUND_TRIP_PIXELS = 0.5
"""A link is doubted when going there and back misses by this much, plus the share below."""

ROUND_TRIP_SHARE = 0.25
"""Of the pixel's motion against the camera, as the flow of fast things is less exact."""

COLOUR_CHANGE = 0.1
"""A link is doubted when the colours at its ends differ by this much, on a scale of 0 to 1."""


def length(vectors: Tensor) -> Tensor:
    """The lengths (T, 1, H, W) of vectors (T, 2, H, W)."""
    return (vectors[:, :1].square() + vectors[:, 1:].square()).sqrt_()


def coordinates(height: int, width: int, device: torch.device) -> Tensor:
    """Each pixel's (x, y), from -1 to 1 across the image, as (2, H, W)."""
    rows = (torch.arange(height, device=device) + 0.5) * (2 / height) - 1
    columns = (torch.arange(width, device=device) + 0.5) * (2 / width) - 1
    return torch.stack(torch.meshgrid(columns, rows, indexing="xy"))


def endpoints(flow: Tensor) -> Tensor:
    """Where flow (T, 2, H, W) takes each pixel, as a sampling grid (T, H, W, 2)."""
    height, width = flow.shape[-2:]
    scale = flow.new_tensor([2 / width, 2 / height])[:, None, None]
    ends = torch.addcmul(coordinates(height, width, flow.device), flow, scale)
    return torch.stack(ends.unbind(1), -1)


def sample(values: Tensor, ends: Tensor) -> Tensor:
    """Values (T, C, H, W) at the points of a sampling grid, the border extended."""
    return F.grid_sample(values, ends, padding_mode="border", align_corners=False)


def in_view(ends: Tensor) -> Tensor:
    """Which points of a sampling grid lie in the image, (T, 1, H, W)."""
    near = ends.abs() < 1
    return (near[..., 0] & near[..., 1])[:, None]


def colour_change(images: Tensor, others: Tensor, ends: Tensor) -> Tensor:
    """How much each pixel differs from what it meets in the other image, (T, 1, H, W)."""
    return sample(others, ends).sub_(images).abs_().mean(1, keepdim=True)


@dataclass(frozen=True)
class Links:
    """Each pixel's link to one neighbouring frame."""

    camera: Tensor  # (T, 2, H, W): the flow that the camera alone would cause
    speed: Tensor  # (T, 1, H, W): against the camera
    ends: Tensor  # (T, H, W, 2)
    change: Tensor  # (T, 1, H, W): of colour along the link; 0 with no images
    trust: Tensor  # (T, 1, H, W): from 0, where occluded or wrong, to 1

    @classmethod
    def measure(
        cls, flow: Tensor, opposite: Tensor, camera: Tensor, images: Tensor | None, step: int
    ) -> Links:
        """Links to frame t + step. `opposite` is the flow the other way."""
        ends = endpoints(flow)
        miss = length(sample(opposite.roll(-step, 0), ends).add_(flow))
        change = torch.zeros_like(miss)
        if images is not None:
            change = colour_change(images, images.roll(-step, 0), ends)
        speed = length(flow - camera)
        allowed = ROUND_TRIP_PIXELS + ROUND_TRIP_SHARE * speed
        doubt = (miss / allowed).square_() + (change / COLOUR_CHANGE).square_()
        # Trust that underflows would slow every later product.
        trust = doubt.clamp_max_(20).neg_().exp_() * in_view(ends)
        trust[-1 if step > 0 else 0] = 0
        return cls(camera, speed, ends, change, trust)

    def fetch(self, values: Tensor, frame: int) -> Tensor:
        """The neighbouring frame's values (C, H, W), as seen from `frame`."""
        return sample(values[None], self.ends[frame : frame + 1])[0]


@dataclass(frozen=True)
class Chains:
    forward: Links
    backward: Links

    def average(self, values: Tensor, decay: float) -> Tensor:
        """The mean of values (T, C, H, W) along each pixel's chains, both ways.

        A node's weight falls by `decay` a frame and by the trust of each link on the way,
        so two sweeps serve chains of any length.
        """
        own = torch.cat([values, torch.ones_like(values[:, :1])], 1)
        past, future = own.clone(), own.clone()
        for t in range(1, len(own)):
            past[t].addcmul_(
                self.backward.fetch(past[t - 1], t), self.backward.trust[t], value=decay
            )
        for t in reversed(range(len(own) - 1)):
            ahead = self.forward.fetch(future[t + 1], t)
            future[t].addcmul_(ahead, self.forward.trust[t], value=decay)
        total = past.add_(future).sub_(own)
        return total[:, :-1] / total[:, -1:]


def invert_flow(forward: Tensor) -> Tensor:
    """Each frame's backward flow, by fixed-point iteration on the flow of the frame before.

    This costs a fiftieth of estimating it, and the masks lose about one point of J.
    """
    before = forward.roll(1, 0)
    backward = -before
    for _ in range(2):
        backward = sample(before, endpoints(backward)).neg_()
    backward[0] = -forward[0]
    return backward
