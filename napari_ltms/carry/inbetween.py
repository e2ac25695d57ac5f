"""Masks for a frame between two that have them, where the flow carries one onto the other."""

from collections.abc import Mapping, Sequence

import cv2
import numpy as np

from napari_ltms.arrays import Floats
from napari_ltms.carry.contract import Carried, SoftMask
from napari_ltms.video.boxes import grown, union
from napari_ltms.video.warp import resize_flow, reverse_flow, warp

LEAST_AGREEMENT = 0.9
"""The IoU, for each object, of its masks carried from either side."""


def carry_between(
    ends: Mapping[int, tuple[SoftMask, SoftMask]], flows: Floats, step: int, shape: tuple[int, int]
) -> Carried:
    """The objects on whose first and last masks the flow agrees, `step` frames after the first.

    `flows` (n, h, w, 2) lead from the first frame to the last, one frame at a time.
    """
    ways = ([reverse_flow(flow) for flow in flows[step - 1 :: -1]], flows[step:])
    to_first, to_last = (resize_flow(_chain(way), shape) for way in ways)
    carried = {}
    for label, (first, last) in ends.items():
        box = grown(union([first.box, last.box]), 1, shape)
        early, late = warp(first.on(box), to_first[box]), warp(last.on(box), to_last[box])
        shared, either = (np.count_nonzero(f(early, late) > 0.5) for f in (np.minimum, np.maximum))
        if shared > LEAST_AGREEMENT * either:
            # Blurred, two outlines that differ a little blend into the one between them.
            blend = early + (late - early) * (step / len(flows))
            chance = cv2.blur(blend, (3, 3), borderType=cv2.BORDER_REPLICATE)
            carried[label] = SoftMask(box, chance, min(first.quality, last.quality))
    return carried


def _chain(flows: Sequence[Floats] | Floats) -> Floats:
    total = flows[0]
    for flow in flows[1:]:
        total = total + warp(flow, total)
    return total
