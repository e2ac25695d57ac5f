"""The K motion segments of a video: found in short cuts, and linked from each to the next."""

from collections.abc import Callable

import torch
from scipy.optimize import linear_sum_assignment
from torch import Tensor

from napari_ltms.motion.direct import minimise
from napari_ltms.network.segmenter import MotionSegmenter
from napari_ltms.settings import SegmentSettings

CUT = 16
"""Flows given to the segmenter at once, or up to half as many more."""

OVERLAP = 2
RIM = 0.1
"""Of the frame's sides. Direct minimisation calls background what fills most of this rim."""


class LinkedSegments:
    """Soft masks of window after window. Segment 0 is the background."""

    def __init__(self, settings: SegmentSettings, device: torch.device) -> None:
        self._k, self._one_go = settings.k, settings.one_go
        self._segment: Callable[[Tensor, int], Tensor] = (
            _direct if settings.method == "direct" else MotionSegmenter(settings.weights, device)
        )
        self._earlier: dict[int, Tensor] = {}

    def remember(self, frame: int, masks: Tensor) -> None:
        """Have the next window continue these masks (K, H, W)."""
        self._earlier[frame] = masks

    def __call__(self, flow: Tensor, frames: range) -> Tensor:
        """Masks (T, K, H, W) of the flow (T, 2, H, W) of these frames."""
        count = 1 if self._one_go else max(round(len(frames) / CUT), 1)
        parts = []
        for index in range(count):
            start, stop = (len(frames) * i // count for i in (index, index + 1))
            lead = min(start, OVERLAP)
            masks = self._segment(flow[start - lead : stop], self._k)
            masks = masks[:, self._order(masks, frames[start - lead : stop])]
            self._earlier = dict(zip(frames[start - lead : stop], masks, strict=True))
            parts.append(masks[lead:])
        return torch.cat(parts)

    def _order(self, masks: Tensor, frames: range) -> list[int]:
        shared = [frame for frame in frames if frame in self._earlier]
        if not shared:
            return list(range(self._k))
        old = torch.stack([self._earlier[frame] for frame in shared])[:, 1:]
        new = masks[[frames.index(frame) for frame in shared], 1:]
        overlap = torch.einsum("tahw,tbhw->ab", old, new)
        union = old.sum((0, 2, 3))[:, None] + new.sum((0, 2, 3)) - overlap
        _, order = linear_sum_assignment((overlap / (union + 1)).cpu().numpy(), maximize=True)
        return [0, *(order + 1).tolist()]


def _direct(flow: Tensor, k: int) -> Tensor:
    masks = minimise(flow, k)
    rows, columns = (max(int(RIM * side), 1) for side in masks.shape[-2:])
    on_rim = masks.sum((0, 2, 3)) - masks[..., rows:-rows, columns:-columns].sum((0, 2, 3))
    return masks[:, on_rim.argsort(descending=True)]
