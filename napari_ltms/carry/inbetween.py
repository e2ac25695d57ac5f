"""Masks for a frame between two that have them, where the flow carries one onto the other."""

from collections.abc import Sequence

import cv2
import numpy as np

from napari_ltms.arrays import Floats, Labels, Mask, ids_in
from napari_ltms.models.crop import box_around
from napari_ltms.video.warp import resize_flow, warp

LEAST_AGREEMENT = 0.9
"""The IoU, for each object, of its masks carried from either side."""

SOFTNESS = 0.8
"""Pixels of blur, so that two outlines which differ a little blend into the one between them."""


def carry_between(first: Labels, last: Labels, flows: Floats, step: int) -> Labels:
    """The objects on which both sides agree, `step` frames after the first.

    `flows` (n, h, w, 2) lead from the first frame to the last, one frame at a time.
    """
    box = box_around([first > 0, last > 0], first.shape)
    backward = [_reverse(flow) for flow in flows[step - 1 :: -1]]
    ways = (backward, flows[step:])
    to_first, to_last = (resize_flow(_chain(way), first.shape)[box] for way in ways)
    labels = np.zeros_like(first)
    strongest = np.full(labels[box].shape, 0.5, np.float32)
    for label in sorted(ids_in(first[box])):
        early = warp(_soften(first[box] == label), to_first)
        late = warp(_soften(last[box] == label), to_last)
        shared, either = (np.count_nonzero(f(early, late) > 0.5) for f in (np.minimum, np.maximum))
        if shared > LEAST_AGREEMENT * either:
            share = early + (late - early) * (step / len(flows))
            labels[box][share > strongest] = label
            np.maximum(strongest, share, out=strongest)
    return labels


def _soften(mask: Mask) -> Floats:
    return cv2.GaussianBlur(mask.astype(np.float32), (0, 0), SOFTNESS)


def _reverse(flow: Floats) -> Floats:
    return -warp(flow, -warp(flow, -flow))


def _chain(flows: Sequence[Floats] | Floats) -> Floats:
    total = flows[0]
    for flow in flows[1:]:
        total = total + warp(flow, total)
    return total
