"""The K motion segments of a video: found in short chunks, and linked from each to the next."""

from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np
import torch
from scipy.optimize import linear_sum_assignment
from torch import Tensor

from napari_ltms.models.ltms.segmenter import MotionSegmenter
from napari_ltms.motion.direct import minimise
from napari_ltms.settings import SegmentSettings

CHUNK = 16
"""Flows that the segmenter takes as one volume, or up to half as many more."""

OVERLAP = 2
RIM = 0.1
"""Of the frame's sides. Direct minimisation calls background what fills most of this rim."""


class LinkedSegments:
    """Soft masks of window after window. Segment 0 is the background."""

    def __init__(self, settings: SegmentSettings, device: torch.device) -> None:
        self._k, self._one_go = settings.k, settings.one_go
        self._segment: Callable[[Sequence[Tensor], int], list[Tensor]] = (
            _direct
            if settings.method == "direct"
            else MotionSegmenter(settings.weights, device).many
        )
        self._earlier: dict[int, Tensor] = {}

    def remember(self, frame: int, masks: Tensor) -> None:
        """Have the next window continue these masks (K, H, W)."""
        self._earlier[frame] = masks

    def __call__(self, flow: Tensor, frames: Sequence[int]) -> Tensor:
        """Masks (T, K, H, W) of the flow (T, 2, H, W) of these frames."""
        count = 1 if self._one_go else max(round(len(frames) / CHUNK), 1)
        borders = list(pairwise(len(frames) * index // count for index in range(count + 1)))
        chunks = [slice(max(start - OVERLAP, 0), stop) for start, stop in borders]
        found = self._segment([flow[chunk] for chunk in chunks], self._k)

        earlier, overlaps = self._earlier, []
        for chunk, masks in zip(chunks, found, strict=True):
            later = dict(zip(frames[chunk], masks, strict=True))
            overlaps.append(self._overlap(earlier, later))
            earlier = later
        # All the chunks are linked in one trip to the host and back.
        orders = torch.tensor(_linked(torch.stack(overlaps).cpu()), device=found[0].device)

        linked = found[0].new_empty(len(frames), *found[0].shape[1:])
        for (start, stop), masks, order in zip(borders, found, orders, strict=True):
            torch.index_select(masks[start - stop :], 1, order, out=linked[start:stop])
        # All of them, since a window that runs out of memory later on is begun again.
        self._earlier = dict(zip(frames, linked, strict=True))
        return linked

    def _overlap(self, earlier: dict[int, Tensor], later: dict[int, Tensor]) -> Tensor:
        """The IoU (K - 1, K - 1) of the segments but the background, in the frames both have."""
        shared = [frame for frame in later if frame in earlier]
        if not shared:
            return torch.eye(self._k - 1, device=next(iter(later.values())).device)
        old, new = (
            torch.stack([chunk[frame][1:] for frame in shared]) for chunk in (earlier, later)
        )
        overlap = torch.einsum("tahw,tbhw->ab", old, new)
        union = old.sum((0, 2, 3))[:, None] + new.sum((0, 2, 3)) - overlap
        return overlap / (union + 1)


def _linked(overlaps: Tensor) -> list[list[int]]:
    """The order of each chunk's segments in which they continue those of the chunk before."""
    orders, order = [], np.arange(overlaps.shape[1])
    for overlap in overlaps.numpy():
        _, order = linear_sum_assignment(overlap[order], maximize=True)
        orders.append([0, *(order + 1).tolist()])
    return orders


def _direct(flows: Sequence[Tensor], k: int) -> list[Tensor]:
    return [_background_first(minimise(flow, k)) for flow in flows]


def _background_first(masks: Tensor) -> Tensor:
    rows, columns = (max(int(RIM * side), 1) for side in masks.shape[-2:])
    on_rim = masks.sum((0, 2, 3)) - masks[..., rows:-rows, columns:-columns].sum((0, 2, 3))
    return masks[:, on_rim.argsort(descending=True)]
