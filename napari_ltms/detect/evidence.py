"""How much each pixel, taken alone, looks like a thing that moves against the scene."""

import torch
from torch import Tensor

from napari_ltms.motion.volume import Volume
from napari_ltms.video.chains import Links, colour_change, coordinates, endpoints, in_view
from napari_ltms.video.resampling import blur

# The weights of the cues, in log-odds. Each cue but the signal-to-noise ratio runs from 0 to 1.
PRIOR = -5.25
SEGMENT_WEIGHT = 4.0
SPEED_WEIGHT = 1.0
SIGNAL_WEIGHT = 0.75
SUPPORT_WEIGHT = 3.5
RIM_WEIGHT = -3.0
"""Parallax and faults of the flow gather at the frame's rim."""

FLOW_NOISE = 0.02
"""Pixels: the least error that a flow is taken to have."""

IMAGE_NOISE = 0.005
ASSUMED_SUPPORT = 0.5
"""With no images, motion well above the noise is taken to be this well supported."""


def motion_evidence(volume: Volume, moving: Tensor) -> Tensor:
    """Log-odds (T, 1, H, W). `moving` is each pixel's share in segments that are not background."""
    speed = _least(volume.forward_links.speed, volume.backward_links.speed)
    noise = 2.5 * speed[..., ::3, ::3].flatten(1).median(1).values + FLOW_NOISE
    signal = torch.log1p(speed / noise[:, None, None, None]).clamp_max_(2.5)
    support = ASSUMED_SUPPORT * signal / 2.5 if volume.images is None else _support(volume)

    weights = speed.square() * support
    leading = (speed * weights).sum((1, 2, 3)) / (weights.sum((1, 2, 3)) + 1e-9)
    relative = (speed / (leading[:, None, None, None] + FLOW_NOISE)).clamp_max_(1).sqrt_()
    rim = coordinates(*volume.size, speed.device).abs().amax(0) ** 4
    return (
        (PRIOR + RIM_WEIGHT * rim)
        + SEGMENT_WEIGHT * moving
        + SPEED_WEIGHT * relative
        + SIGNAL_WEIGHT * signal
        + SUPPORT_WEIGHT * support
    )


def _support(volume: Volume) -> Tensor:
    """How much better the flow explains the images than the camera's motion does, 0 to 1.

    Flow that bleeds past an edge, or is invented on a blank surface, gains nothing.
    """
    images = volume.images
    assert images is not None

    def changes(links: Links, step: int) -> Tensor:
        ends = endpoints(links.camera)
        by_camera = colour_change(images, images.roll(-step, 0), ends)
        return torch.cat([by_camera, links.change], 1) * (in_view(ends) & in_view(links.ends))

    ahead, behind = changes(volume.forward_links, 1), changes(volume.backward_links, -1)
    by_camera, by_flow = blur(_least(ahead, behind), 1.5).split(1, 1)
    return blur(((by_camera - by_flow) / (by_camera + by_flow + IMAGE_NOISE)).clamp_min_(0), 3.0)


def _least(ahead: Tensor, behind: Tensor) -> Tensor:
    """Background that is covered in one direction of time is in plain view in the other."""
    least = torch.minimum(ahead, behind)
    least[0], least[-1] = ahead[0], behind[-1]
    return least
