"""Showing SAM 2 the part of a frame that holds the objects, and reading its masks back."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
import torch
from torch import Tensor

from napari_ltms.arrays import Floats, Image, Mask
from napari_ltms.devices import choose_device
from napari_ltms.errors import LtmsError
from napari_ltms.models.pretrained import fetch_model
from napari_ltms.models.sam import PATCH, Encoding, Memory, Sam
from napari_ltms.progress import Job, Progress
from napari_ltms.settings import ModelSettings
from napari_ltms.video.boxes import Box, clipped, grown, relative, scaled, shape_of
from napari_ltms.video.clip import Clip

INPUT_SIZE = 448
"""A whole number of the encoder's attention windows; 512 would be padded to half as much again."""

MARGIN = 0.35
"""Around the objects, as a share of the longer side of their box."""

LEAST_MARGIN = 0.05
"""Of the frame's longer side, so that a small object is seen in its setting."""

LARGEST_DECODE = 1920


def load_sam(clip: Clip, models: ModelSettings, device: str, size: int = INPUT_SIZE) -> Job[Sam]:
    if clip.video is None:
        raise LtmsError("SAM 2 needs the video's images, and there is only flow.")
    chosen = choose_device(device)
    folder = yield from fetch_model(models.sam)
    yield Progress("Loading SAM 2", 0, 1)
    return Sam(folder, chosen, size)


def with_margin(box: Box, shape: tuple[int, ...], times: float = 1) -> Box:
    """The part of a frame to look at for what lies in a box."""
    return grown(box, times * max(MARGIN * max(shape_of(box)), LEAST_MARGIN * max(shape)), shape)


def read_frames(clip: Clip, start: int, stop: int) -> list[Image]:
    """Frames large enough for crops."""
    assert clip.video is not None
    height, width = (round(side * _decode_scale(clip)) for side in clip.shape[1:])
    return list(clip.video.frames_8bit(start, stop, size=(height, width)))


@dataclass(frozen=True)
class Crop:
    """An encoded part of one frame."""

    sam: Sam
    box: Box
    encoding: Encoding

    @classmethod
    def of(cls, sam: Sam, clip: Clip, frame: int, box: Box, image: Image | None = None) -> Crop:
        """`image` is the frame from `read_frames`, if it is at hand."""
        image = read_frames(clip, frame, frame + 1)[0] if image is None else image
        part = image[scaled(box, clip.shape[1:], image.shape)]
        pixels = torch.from_numpy(_fit(part, (sam.size, sam.size))).to(sam.device)
        return cls(sam, box, sam.encode(pixels.permute(2, 0, 1) / 255))

    def part(self, box: Box) -> Crop:
        """The tokens that cover a box, which must overlap this one."""
        size, grid = shape_of(self.box), shape_of(self.encoding.window)
        window = scaled(relative(clipped(box, self.box), self.box), size, grid)
        rows, columns = (
            slice(*(side.start + round(end * pixels / tokens) for end in (span.start, span.stop)))
            for side, span, pixels, tokens in zip(self.box, window, size, grid, strict=True)
        )
        return Crop(self.sam, (rows, columns), self.encoding.part(window))

    def shrink(self, mask: Mask) -> Mask:
        """A mask of the box on the grid of SAM's answers."""
        share = _fit(mask.astype(np.float32), self.encoding.fine[0].shape[2:])
        return share > 0.5 * share.max()

    def enlarge(self, logits: Tensor) -> Floats:
        """One of SAM's answers in the box's own pixels."""
        return cv2.resize(logits.cpu().numpy(), shape_of(self.box)[::-1])

    def remember(self, mask: Mask) -> Memory:
        """From a mask of the box."""
        share = _fit(mask.astype(np.float32), [PATCH * n for n in shape_of(self.encoding.window)])
        return self.sam.remember(self.encoding, torch.from_numpy(share).to(self.sam.device))


def _decode_scale(clip: Clip) -> float:
    return min(LARGEST_DECODE / max(clip.shape[1:]), 1.0)


def _fit(image: Floats, shape: Sequence[int]) -> Floats:
    shrinking = image.shape[0] > shape[0] and image.shape[1] > shape[1]
    mode = cv2.INTER_AREA if shrinking else cv2.INTER_LINEAR
    return cv2.resize(image, (shape[1], shape[0]), interpolation=mode)
