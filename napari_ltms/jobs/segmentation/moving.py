"""Finding the foreground of a window by its motion: LT-MS segments, cleaned by the graph."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from napari_ltms.arrays import Floats, Image, Labels, Mask
from napari_ltms.detect.evidence import motion_evidence
from napari_ltms.detect.foreground import find_foreground
from napari_ltms.detect.govos import primary_object
from napari_ltms.jobs.segmentation.raw_segments import LinkedSegments
from napari_ltms.link.tracker import Observation
from napari_ltms.models.dino import STRIDE, Dino, semantic_evidence
from napari_ltms.motion.grids import build_volume, graph_grid, image_tensor, load_flow, outline
from napari_ltms.motion.volume import Volume
from napari_ltms.progress import Job, Progress
from napari_ltms.settings import SegmentSettings
from napari_ltms.video.clip import Clip
from napari_ltms.video.resampling import resize
from napari_ltms.video.warp import resize_flow
from napari_ltms.video.windows import Window


@dataclass(frozen=True)
class Found:
    """The frames of a window's core."""

    observations: list[Observation]
    segments: Labels | None
    """The raw segments (T, h, w), from 0 to K - 1."""


class MovingCamera:
    def __init__(
        self,
        clip: Clip,
        settings: SegmentSettings,
        device: torch.device,
        dino: Dino | None,
        masks: Callable[[int], Labels] | None,
    ) -> None:
        """`masks` gives a frame's labels, for GO-VOS to take as features."""
        self._clip, self._settings, self._device, self._masks = clip, settings, device, masks
        self._dino = dino
        self.segments = None if settings.method == "govos" else LinkedSegments(settings, device)

    def observe(
        self, window: Window, images: Image | None, region: Mask | None, progress: Progress
    ) -> Job[Found]:
        clip = self._clip
        fields = yield from load_flow(clip, window.frames, progress)
        if window.closes_shot and window.frames.stop < clip.shape[0]:
            # Flow across a cut means nothing.
            fields[-1] = fields[-2] if len(fields) > 1 else np.zeros_like(fields[0])
        volume = build_volume(fields, images, graph_grid(clip), self._device, region)
        raw = None
        if self.segments is None:
            belief = primary_object(volume, self._mask_features(window, volume))
        else:
            masks = self.segments(volume.forward * (clip.grid[1] / volume.size[1]), window.frames)
            raw = self._harden(masks[window.inner])
            if self._settings.raw:
                return Found([], raw)
            yield progress
            evidence = motion_evidence(volume, 1 - masks[:, :1])
            yield progress
            semantic = yield from self._semantic(volume, images, evidence, progress)
            belief = find_foreground(volume, evidence, semantic)
        yield progress

        shown = None if images is None else images[window.inner]
        foreground = outline(belief[window.inner], shown, clip.grid)
        if region is not None:
            foreground &= region
        cameras = volume.camera.movedim(1, -1).cpu().numpy()
        observations = [
            Observation(
                frame,
                mask,
                None if images is None else images[index],
                flow=_constant(fields[index]),
                camera=resize_flow(np.ascontiguousarray(cameras[index]), clip.grid),
            )
            for frame, mask in zip(window.core, foreground, strict=True)
            for index in [window.frames.index(frame)]
        ]
        return Found(observations, raw)

    def _semantic(
        self, volume: Volume, images: Image | None, evidence: Tensor, progress: Progress
    ) -> Job[Tensor | None]:
        if self._dino is None or images is None:
            return None
        features = []
        for image in images[::STRIDE]:
            features.append(self._dino.describe(image_tensor(image[None], self._device)[0]))
            yield progress
        return semantic_evidence(volume, torch.stack(features), evidence)

    def _harden(self, masks: Tensor) -> Labels:
        if self._settings.raw:
            masks = resize(masks, self._clip.grid)
        return masks.max(1).indices.to(torch.uint8).cpu().numpy()

    def _mask_features(self, window: Window, volume: Volume) -> Tensor | None:
        if self._masks is None:
            return None
        masks = [torch.from_numpy(self._masks(frame) > 0)[None, None] for frame in window.frames]
        return torch.cat([resize(mask.float(), volume.size) for mask in masks]).to(self._device)


def _constant(flow: Floats) -> Callable[[], Floats]:
    return lambda: flow
