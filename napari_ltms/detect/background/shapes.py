"""Cutting a frame's foreground into connected pieces."""

import cv2
import numpy as np
from scipy import ndimage
from skimage.morphology import local_maxima, reconstruction
from skimage.segmentation import watershed

from napari_ltms.arrays import Floats, Labels, Mask

SEAM = 0.04
"""Of a subject's size: gaps this narrow in it, such as a car's windows, are closed."""

HOLE_SHARE = 0.25
"""A hole larger than this share of its subject is ground seen through it."""

NECK_DEPTH = 0.12
"""Round subjects are parted where a neck is this much narrower, relative to their radius."""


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
