"""Showing SAM 2 the part of a frame that holds the objects, and reading its masks back."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import cv2
import numpy as np
import torch
from torch import Tensor

from napari_ltms.arrays import Floats, Image, Labels, Mask
from napari_ltms.devices import choose_device
from napari_ltms.errors import LtmsError
from napari_ltms.models.pretrained import fetch_model
from napari_ltms.models.sam import Encoding, Memory, Sam
from napari_ltms.progress import Job, Progress
from napari_ltms.settings import ModelSettings
from napari_ltms.video.clip import Clip

INPUT_SIZE = 448
"""A whole number of the encoder's attention windows; 512 would be padded to half as much again."""

MARGIN = 0.35
"""Around the objects, as a share of the longer side of their box."""

LEAST_MARGIN = 0.05
"""Of the frame's longer side, so that a small object is seen in its setting."""

LARGEST_DECODE = 1920
type Box = tuple[slice, slice]


def load_sam(clip: Clip, models: ModelSettings, device: str, size: int = INPUT_SIZE) -> Job[Sam]:
    if clip.video is None:
        raise LtmsError("SAM 2 needs the video's images, and there is only flow.")
    chosen = choose_device(device)
    folder = yield from fetch_model(models.sam)
    yield Progress("Loading SAM 2", 0, 1)
    return Sam(folder, chosen, size)


def box_around(masks: Iterable[Mask], shape: tuple[int, ...]) -> Box:
    """The part of a frame to look at for these masks: all of it if they are empty."""
    boxes = np.array([box for m in masks if (box := cv2.boundingRect(m.view(np.uint8)))[2]])
    if not len(boxes):
        return np.s_[0 : shape[0], 0 : shape[1]]
    low, high = boxes[:, :2].min(0), (boxes[:, :2] + boxes[:, 2:]).max(0)
    margin = round(max(MARGIN * (high - low).max(), LEAST_MARGIN * max(shape)))
    (left, top), (right, bottom) = (low - margin).clip(0), np.minimum(high + margin, shape[::-1])
    return np.s_[top:bottom, left:right]


def read_frames(clip: Clip, start: int, stop: int) -> list[Image]:
    """Frames large enough for close-ups."""
    assert clip.video is not None
    height, width = (round(side * _decode_scale(clip)) for side in clip.shape[1:])
    return list(clip.video.frames_8bit(start, stop, size=(height, width)))


@dataclass(frozen=True)
class CloseUp:
    """An encoded part of one frame."""

    sam: Sam
    box: Box
    encoding: Encoding

    @classmethod
    def of(cls, sam: Sam, clip: Clip, frame: int, box: Box, image: Image | None = None) -> CloseUp:
        """`image` is the frame from `read_frames`, if it is at hand."""
        image = read_frames(clip, frame, frame + 1)[0] if image is None else image
        scale = _decode_scale(clip)
        part = image[*(slice(int(side.start * scale), round(side.stop * scale)) for side in box)]
        pixels = torch.from_numpy(_fit(part, sam.size)).to(sam.device)
        return cls(sam, box, sam.encode(pixels.permute(2, 0, 1) / 255))

    def shrink(self, mask: Mask) -> Mask:
        """A mask of the frame on the grid of SAM's answers."""
        share = _fit(mask[self.box].astype(np.float32), self.sam.size // 4)
        return share > 0.5 * share.max()

    def enlarge(self, logits: Tensor) -> Floats:
        """One of SAM's answers in the box's own pixels."""
        height, width = (side.stop - side.start for side in self.box)
        return cv2.resize(logits.cpu().numpy(), (width, height))

    def remember(self, mask: Mask) -> Memory:
        share = _fit(mask[self.box].astype(np.float32), self.sam.size)
        return self.sam.remember(self.encoding, torch.from_numpy(share).to(self.sam.device))

    def compose(self, logits: Mapping[int, Tensor], prior: Labels, bonus: float = 0.0) -> Labels:
        """The frame's labels from each object's logits. `prior` gets a bonus where they contend."""
        labels = np.zeros_like(prior)
        inside = labels[self.box]
        best = np.zeros(inside.shape, np.float32)
        for label, values in logits.items():
            claim = self.enlarge(values)
            claim[(claim > 0) & (prior[self.box] == label)] += bonus
            inside[claim > best] = label
            np.maximum(best, claim, out=best)
        return labels


def _decode_scale(clip: Clip) -> float:
    return min(LARGEST_DECODE / max(clip.shape[1:]), 1.0)


def _fit(image: Floats, size: int) -> Floats:
    shrinking = min(image.shape[:2]) > size
    mode = cv2.INTER_AREA if shrinking else cv2.INTER_LINEAR
    return cv2.resize(image, (size, size), interpolation=mode)
