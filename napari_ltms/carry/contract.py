"""Carry: anchors give soft masks, and a confidence in them, for the frames around."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from napari_ltms.arrays import Floats, Labels
from napari_ltms.video.boxes import Box, box_of, boxes_of, reframed, shifted


@dataclass(frozen=True)
class Anchor:
    """A frame whose masks are trusted. Arrays are (H, W)."""

    frame: int
    labels: Labels
    before: Labels
    """The labels without the person's changes."""


@dataclass(frozen=True)
class SoftMask:
    box: Box
    chance: Floats
    """For each pixel of the box, that it shows the object."""
    quality: float = 0.0
    """The IoU with the true mask that the carrier can vouch for."""

    @cached_property
    def tight_box(self) -> Box:
        return shifted(box_of(self.chance > 0.5), self.box[0].start, self.box[1].start)

    def on(self, box: Box) -> Floats:
        """The chances in another box."""
        return reframed(self.chance, self.box, box)

    def moved(self, down: int, right: int) -> SoftMask:
        return SoftMask(shifted(self.box, down, right), self.chance, self.quality)


type Carried = dict[int, SoftMask]
"""A frame's objects by id. One that is hidden or lost is left out."""


class Carrier(Protocol):
    stride: int
    """The most frames from one that it is asked for to the next."""

    def prepare(self, frames: range) -> None:
        """Read these frames, which come next and in this order."""

    def carry(self, frame: int, objects: Collection[int]) -> Carried: ...


def soft_masks(labels: Labels) -> Carried:
    return {
        label: SoftMask(box, (labels[box] == label).astype(np.float32), quality=1.0)
        for label, box in boxes_of(labels).items()
    }


def flatten(
    carried: Carried, shape: tuple[int, ...], incumbent: Labels | None = None
) -> tuple[Labels, Floats]:
    """Each pixel's likeliest label, and the chance that it shows that object.

    Where objects contend for a pixel, the one that has it in `incumbent` keeps it.
    """
    labels, best = np.zeros(shape, np.uint16), np.zeros(shape, np.float32)
    for label, mask in carried.items():
        claim, held = mask.chance, best[mask.box]
        if incumbent is not None:
            claim = claim + ((claim > 0.5) & (incumbent[mask.box] == label))
        labels[mask.box][(claim > held) & (claim > 0.5)] = label
        np.maximum(held, claim, out=held)
    return labels, best
