"""A window of video as the graph sees it."""

from dataclasses import dataclass
from functools import cached_property

from torch import Tensor

from napari_ltms.motion.camera import camera_flow
from napari_ltms.video.chains import Chains, Links, invert_flow
from napari_ltms.video.filters import EdgeAwareFilter, opponent_colours

EDGE_REACH = 10.0
"""Pixels over which values spread where the image is flat."""


@dataclass(frozen=True)
class Volume:
    """Frames of one shot. The first's backward flow and the last's forward flow lead nowhere."""

    forward: Tensor  # (T, 2, H, W)
    images: Tensor | None  # (T, 3, H, W), from 0 to 1

    @cached_property
    def backward(self) -> Tensor:
        return invert_flow(self.forward)

    @property
    def size(self) -> tuple[int, int]:
        return self.forward.shape[2], self.forward.shape[3]

    @cached_property
    def camera(self) -> Tensor:
        """The camera's share of the forward flow."""
        return camera_flow(self.forward)

    @cached_property
    def forward_links(self) -> Links:
        return Links.measure(self.forward, self.backward, self.camera, self.images, 1)

    @cached_property
    def backward_links(self) -> Links:
        return Links.measure(self.backward, self.forward, invert_flow(self.camera), self.images, -1)

    @property
    def chains(self) -> Chains:
        return Chains(self.forward_links, self.backward_links)

    @cached_property
    def colours(self) -> Tensor:
        """What tells regions apart: colour or, with no images, motion against the camera."""
        if self.images is not None:
            return opponent_colours(self.images)
        motion = self.forward - self.camera
        scale = motion.abs().amax((1, 2, 3), keepdim=True).clamp_min(1.0)
        return (motion / scale)[:, (0, 1, 1)] * motion.new_tensor([1, 1, 0])[:, None, None]

    @cached_property
    def smooth(self) -> EdgeAwareFilter:
        return EdgeAwareFilter(self.colours, EDGE_REACH)
