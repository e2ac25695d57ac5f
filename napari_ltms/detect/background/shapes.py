"""From components to whole subjects: joining fragments, closing seams, and parting what touches."""

from collections.abc import Sequence

import cv2
import numpy as np
lazy from skimage.morphology import local_maxima, reconstruction
lazy from skimage.segmentation import watershed

from napari_ltms.arrays import Floats, Labels, Mask
from napari_ltms.detect.background.components import Components
from napari_ltms.detect.background.pixels import SQUARE, label

GAP = 0.24
"""Of the usual subject's size: pieces this near may be one subject, as on both sides of a pole."""

SEAM = 0.04
"""Of a subject's size: gaps this narrow in it, such as a car's windows, are closed."""

FRAGMENT = 0.25
"""Of a subject's area. Anything smaller is a part of it, and a hole this large is ground."""

WHOLE = 1.3
"""Times the usual subject's area, that the pieces of one subject may add up to."""

NECK_DEPTH = 0.12
"""Round subjects are parted where a neck is this much narrower, relative to their radius."""

ROUND = 0.85
"""The share of its convex hull that a round subject fills."""

type Box = tuple[slice, slice]
type Sides = Sequence[bool]
"""Whether the frame's edge cuts a shape off at the top, left, bottom and right."""


def box_between(start: Labels, stop: Labels) -> Box:
    return slice(max(start[0], 0), stop[0]), slice(max(start[1], 0), stop[1])


def join_fragments(found: Components, chosen: Mask, usual: Floats, rounded: bool) -> Labels:
    """For each component, the one that it is a part of. `usual` is a subject's area at each."""
    owners, totals = np.arange(len(chosen)), found.area.copy()
    small = np.flatnonzero(chosen & (totals < WHOLE / 2 * usual) & ~(rounded & found.cut_off))
    if not small.size:
        return owners
    labels = found.painted((owners + 1) * chosen)
    for index in small[np.argsort(totals[small])]:
        gap = round(GAP * usual[index] ** 0.5) + 1
        around = labels[box_between(found.starts[index] - gap, found.stops[index] + gap)]
        outside = around != index + 1
        if not (others := outside & (around > 0)).any():
            continue
        distances = cv2.distanceTransform(outside.view(np.uint8), cv2.DIST_L2, 3)[others]
        own, other = owners[index], owners[around[others][distances.argmin()] - 1]
        size, total = totals[own] / usual[index], (totals[own] + totals[other]) / usual[index]
        if distances.min() <= gap and own != other and (total < WHOLE or size < FRAGMENT):
            totals[other] += totals[own]
            owners[owners == own] = other
    return owners


def subjects_in(shape: Mask, usual: float, rounded: bool, cut: Sides = (False,) * 4) -> list[Mask]:
    """Each subject in a shape, mended. `rounded` says whether the video's subjects are round."""
    # The halves of a round subject are round too, so the slit between them must be closed.
    whole = _mended(shape, GAP / 2 if rounded and label(shape)[0] > 2 else SEAM)
    large = np.count_nonzero(shape) > WHOLE * usual > 0
    if not (rounded or large):
        return [whole]
    depth = _depth(whole, cut)
    parts = _round_parts(depth, usual) if rounded else []
    if large and not parts:
        parts = _whole_parts(depth, usual)
    return parts or [whole]


def _depth(shape: Mask, cut: Sides) -> Floats:
    """Each pixel's distance from the outline, with a margin of one. The frame's edge is none."""
    (top, left, bottom, right), padded = map(int, cut), _padded(shape, 1)
    inner = np.s_[top : padded.shape[0] - bottom, left : padded.shape[1] - right]
    depth = np.zeros(padded.shape, np.float32)
    depth[inner] = cv2.distanceTransform(padded[inner], cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    depth = depth.clip(max=max(shape.shape))
    # OpenCV's last digit varies with where the array lies in memory, and ties decide here.
    return np.sqrt(np.rint(depth**2))


def is_round(shape: Mask) -> bool:
    outlines = cv2.findContours(shape.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    points = np.concatenate(outlines)
    sides = cv2.minAreaRect(points)[1]
    filled = sum(map(cv2.contourArea, outlines)) > ROUND * cv2.contourArea(cv2.convexHull(points))
    return filled and max(sides) < 2 * min(sides)


def _round_parts(depth: Floats, usual: float) -> list[Mask]:
    """Round subjects meet at a neck, however slight."""
    lowered = depth - max(NECK_DEPTH * depth.max(), 0.7)
    deep = depth > 0.3 * np.sqrt(usual / np.pi)
    summits = deep & (depth == cv2.dilate(depth, SQUARE))
    top = depth >= lowered.max()
    if top[summits].all() and label(top)[0] == 2:
        return []
    seeds = local_maxima(reconstruction(lowered, depth)) & deep
    parts = _flooded(depth, label(seeds > 0)[1])
    return parts if 2 * sum(map(is_round, parts)) >= len(parts) else []


def _whole_parts(depth: Floats, usual: float) -> list[Mask]:
    """Other subjects are parted only where they touch by a leg or a wing, and each is whole."""
    bodies = label(depth > depth.max() / 2)[1]
    while parts := _flooded(depth, bodies):
        whole = np.array([False, *(part.sum() > WHOLE / 3 * usual for part in parts)])
        if whole[1:].all():
            break
        bodies = (np.cumsum(whole) * whole)[bodies]
    return parts


def _flooded(depth: Floats, seeds: Labels) -> list[Mask]:
    if seeds.max() < 2:
        return []
    parts = (watershed(-depth, seeds, connectivity=2) * (depth > 0))[1:-1, 1:-1]
    return [parts == index + 1 for index in range(seeds.max())]


def _mended(shape: Mask, seam: float) -> Mask:
    """Without the seams and holes that a subject has wherever it matches the ground behind it."""
    area = np.count_nonzero(shape)
    radius = round(seam * area**0.5)
    margin = radius + 1
    closed = _padded(shape, margin)
    if radius:
        disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * radius + 1,) * 2)
        closed = cv2.morphologyEx(closed, cv2.MORPH_CLOSE, disc)
    count, gaps = label(closed == 0, connectivity=4)
    if count > 2:
        small = np.bincount(gaps.ravel()) < FRAGMENT * area
        small[0], small[gaps[0, 0]] = True, False
        closed = small[gaps]
    return closed[margin:-margin, margin:-margin].view(bool)


def _padded(shape: Mask, margin: int) -> Labels:
    padded = np.zeros((shape.shape[0] + 2 * margin, shape.shape[1] + 2 * margin), np.uint8)
    padded[margin:-margin, margin:-margin] = shape
    return padded
