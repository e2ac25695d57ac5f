"""Detect: a window of frames gives scored instances for each frame. It knows nothing of ids."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Protocol

import torch

from napari_ltms.arrays import Labels, Mask
from napari_ltms.instances import Instances
from napari_ltms.models.dino import Dino
from napari_ltms.progress import Job, Progress
from napari_ltms.settings import SegmentSettings
from napari_ltms.video.clip import Clip
from napari_ltms.video.windows import Window


@dataclass(frozen=True)
class Search:
    """What every detector is made from."""

    clip: Clip
    settings: SegmentSettings
    device: torch.device
    region: Mask | None = None
    """On the working grid. Nothing outside it is found, or disturbs what is."""
    features: Dino | None = None
    """Pretrained features that may be used."""
    masks: Callable[[int], Labels] | None = None
    """A frame's present labels at the video's size, for a detector that starts from them."""
    segments_before: Callable[[int], Labels] | None = None
    """A frame's stored motion segments, so that a later range can continue their numbers."""


class Detector(Protocol):
    def detect(self, window: Window, progress: Progress) -> Job[Iterable[Instances] | None]:
        """The instances of each frame of the window's core, or None if it does not suit.

        Windows come in order. `progress` is yielded wherever the job may be cancelled.
        """
