"""Finding things by their motion: LT-MS segments, cleaned by the graph."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from napari_ltms.arrays import Image, Labels
from napari_ltms.detect.contract import Search
from napari_ltms.detect.evidence import motion_evidence
from napari_ltms.detect.flow_window import FlowWindow
from napari_ltms.detect.foreground import find_foreground
from napari_ltms.detect.segments import LinkedSegments
from napari_ltms.instances import Instances
from napari_ltms.models.dino import STRIDE, semantic_evidence
from napari_ltms.motion.grids import graph_grid, image_tensor, resize_labels
from napari_ltms.motion.volume import Volume
from napari_ltms.progress import Job, Progress
from napari_ltms.video.resampling import resize
from napari_ltms.video.windows import Window


class MotionDetector:
    def __init__(self, search: Search) -> None:
        self._search = search
        self._segments = LinkedSegments(search.settings, search.device)
        self._is_first = True

    def detect(self, window: Window, progress: Progress) -> Job[list[Instances]]:
        search, clip = self._search, self._search.clip
        if self._is_first and not window.opens_shot:
            self._continue_from(window.core.start - 1)
        self._is_first = False
        with FlowWindow.reading_ahead(search, window):
            seen = yield from FlowWindow.load(search, window, progress)
            volume = seen.volume
            masks = self._segments(volume.forward * (clip.grid[1] / volume.size[1]), seen.moments)
            if search.settings.raw:
                segments = _hardened(resize(masks[seen.inner], clip.grid))
                return seen.instances(torch.zeros_like(masks[:, :1]), segments)
            yield progress
            evidence = motion_evidence(volume, 1 - masks[:, :1])
            yield progress
            semantic = yield from self._semantic(volume, seen.images, evidence, progress)
            belief = find_foreground(volume, evidence, semantic)
            yield progress
            return seen.instances(belief, _hardened(masks[seen.inner]))

    def _semantic(
        self, volume: Volume, images: Image | None, evidence: Tensor, progress: Progress
    ) -> Job[Tensor | None]:
        dino, features = self._search.features, []
        if dino is None or images is None:
            return None
        for image in images[::STRIDE]:
            features.append(dino.describe(image_tensor(image[None], self._search.device)[0]))
            yield progress
        return semantic_evidence(volume, torch.stack(features), evidence)

    def _continue_from(self, frame: int) -> None:
        search, k = self._search, self._search.settings.k
        if search.segments_before is not None:
            raw = resize_labels(search.segments_before(frame), graph_grid(search.clip))
            index = torch.from_numpy(raw.astype(np.int64) - 1).clamp(0, k - 1)
            masks = F.one_hot(index, k).movedim(-1, 0).float()
            self._segments.remember(frame, masks.to(search.device))


def _hardened(masks: Tensor) -> Labels:
    return masks.max(1).indices.to(torch.uint8).cpu().numpy() + 1
