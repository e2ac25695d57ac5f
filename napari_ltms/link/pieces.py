"""Cutting a frame's foreground into connected pieces, and a piece among several owners."""

from collections.abc import Sequence

import cv2
import numpy as np
from scipy import ndimage
from skimage.morphology import local_maxima, reconstruction
from skimage.segmentation import watershed

from napari_ltms.arrays import Floats, Image, Labels, Mask
from napari_ltms.link.track import colour_bins

SEAM = 0.04
"""Of a subject's size: gaps this narrow in it, such as a car's windows, are closed."""

HOLE_SHARE = 0.25
"""A hole larger than this share of its subject is ground seen through it."""

NECK_DEPTH = 0.12
"""Round subjects are parted where a neck is this much narrower, relative to their radius."""


def pixels_by_label(labels: Labels) -> dict[int, Labels]:
    """Each label's pixels, (N, 2) as (x, y)."""
    found = cv2.findNonZero((labels != 0).view(np.uint8))
    if found is None:
        return {}
    points: Labels = found.reshape(-1, 2)
    values = labels[points[:, 1], points[:, 0]]
    order = np.argsort(values, kind="stable")
    present, starts = np.unique(values[order], return_index=True)
    return dict(zip(present.tolist(), np.split(points[order], starts[1:]), strict=True))


def connected_pieces(foreground: Mask) -> Labels:
    return cv2.connectedComponents(foreground.view(np.uint8))[1]


def mend(foreground: Mask, seam: float = SEAM) -> Mask:
    """Close the seams and holes that a subject has wherever it matches the ground behind it."""
    pieces, mended = connected_pieces(foreground), foreground.copy()
    for index, box in enumerate(ndimage.find_objects(pieces), 1):
        piece = pieces[box] == index
        radius = round(seam * np.sqrt(piece.sum()))
        disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * radius + 1,) * 2)
        margin = radius + 1
        closed = cv2.morphologyEx(np.pad(piece, margin).view(np.uint8), cv2.MORPH_CLOSE, disc)
        gaps: Labels = cv2.connectedComponents(1 - closed, connectivity=4)[1]
        small = np.bincount(gaps.ravel()) < HOLE_SHARE * piece.sum()
        small[0], small[gaps[0, 0]] = True, False
        mended[box] |= small[gaps][margin:-margin, margin:-margin]
    return mended


def round_pieces(foreground: Mask) -> Labels:
    """Pieces, with touching round subjects parted at their necks by a watershed."""
    pieces = connected_pieces(foreground)
    count = pieces.max()
    for index, box in enumerate(ndimage.find_objects(pieces), 1):
        piece = np.pad(pieces[box] == index, 1)
        depth = cv2.distanceTransform(piece.view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
        # OpenCV's last digit varies with where the array lies in memory, and ties decide here.
        depth = np.sqrt(np.rint(depth**2))
        lowered = depth - max(NECK_DEPTH * depth.max(), 0.7)
        deep = depth > 0.4 * depth.max()
        if _has_one_summit(depth, deep, depth >= lowered.max()):
            continue
        peaks = local_maxima(reconstruction(lowered, depth)) & deep
        found, seeds = cv2.connectedComponents(peaks.astype(np.uint8))
        if found > 2:
            parts = watershed(-depth, seeds, mask=piece, connectivity=2)[1:-1, 1:-1]
            pieces[box][parts > 1] = parts[parts > 1] + count - 1
            count += found - 2
    return pieces


def _has_one_summit(depth: Floats, deep: Mask, top: Mask) -> bool:
    """Whether all deep peaks lie on one connected top: a quick way to see that there is no neck."""
    peaks = deep & (depth == cv2.dilate(depth, np.ones((3, 3), np.uint8)))
    return bool(top[peaks].all() and connected_pieces(top).max() == 1)


def share_out(
    points: Labels, expected: Sequence[Labels], looks: Sequence[Floats], image: Image | None
) -> Labels:
    """For each pixel (N, 2) of a piece, which owner it goes to.

    Each owner has the pixels where it is expected, and its look. Nearness decides, and colour
    where the expectations meet, which keeps errors of the flow from adding up.
    """
    corner = points.min(0)
    width, height = points.max(0) - corner + 1
    columns, rows = (points - corner).T
    bins = None if image is None else colour_bins(image[points[:, 1], points[:, 0]])
    costs = []
    for own, look in zip(expected, looks, strict=True):
        away = np.ones((height, width), np.uint8)
        away[tuple((own - corner).clip(0, (width - 1, height - 1)).T[::-1])] = 0
        cost = cv2.distanceTransform(away, cv2.DIST_L2, 3)
        if bins is not None:
            cost[rows, columns] -= np.log(look[bins] + 2e-3).astype(np.float32)
        costs.append(cv2.blur(cost, (3, 3))[rows, columns])
    return np.argmin(costs, axis=0)
