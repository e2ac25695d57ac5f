"""Growing a rough scribble to the region that it stands for."""

import cv2
import numpy as np
from scipy import ndimage
from skimage.segmentation import watershed

from napari_ltms.arrays import Floats, Image, Labels, Mask
from napari_ltms.carry.contract import Anchor
from napari_ltms.motion.grids import enlarge_labels, resize_labels

SQUARE = np.ones((3, 3), np.uint8)

THIN = 0.3
"""A stroke whose width is under this share of its length may be a scribble."""

REACH = 0.75
"""Of the stroke's length: how far the region may extend from it."""

SHARPER = 1.3
"""The region's outline must be this much sharper than the stroke's, or the stroke was exact."""


def grow_scribbles(anchor: Anchor, drawn: Mask, image: Image | None) -> Labels:
    """The frame's labels, with each scribble grown within the label that it was drawn over."""
    size = anchor.labels.shape if image is None else image.shape[:2]
    labels, before = resize_labels(anchor.labels, size), resize_labels(anchor.before, size)
    fixed = resize_labels(drawn.view(np.uint8), size) > 0
    edges: Floats = np.zeros(size, np.float32)
    if image is not None:
        smooth = cv2.GaussianBlur(image.astype(np.float32), (0, 0), 1.2)
        edges = cv2.morphologyEx(smooth, cv2.MORPH_GRADIENT, SQUARE).max(2)
    grown = anchor.labels.copy()
    changed = fixed & (labels != before)
    for label in np.unique(labels[changed]).tolist():
        strokes, count = ndimage.label(changed & (labels == label), SQUARE)
        for stroke in (strokes == index for index in range(1, count + 1)):
            old = int(np.bincount(before[stroke]).argmax())
            region = _region(stroke, (labels == old) & ~fixed, edges)
            if region is not None:
                # Wider than the region only where that reaches the old label's own outline.
                region |= (cv2.dilate(region.view(np.uint8), SQUARE, iterations=2) > 0) & (
                    labels != old
                )
                full = enlarge_labels(region.astype(np.uint16), grown.shape) > 0
                grown[full & (anchor.labels == old) & ~drawn] = label
    return grown


def _region(stroke: Mask, open_to: Mask, edges: Floats) -> Mask | None:
    length = max(cv2.boundingRect(stroke.view(np.uint8))[2:])
    width = 2 * cv2.distanceTransform(np.pad(stroke, 1).view(np.uint8), cv2.DIST_L2, 3).max()
    if width > THIN * length:
        return None
    # A stroke along an outline trims it; a scribble lies within what it stands for.
    beside = (cv2.dilate(stroke.view(np.uint8), SQUARE, iterations=2) > 0) & ~stroke
    if not beside.any() or open_to[beside].mean() < 0.7:
        return None
    far = cv2.distanceTransform((~stroke).view(np.uint8), cv2.DIST_L2, 3) > REACH * length
    pieces, _ = ndimage.label(open_to | stroke, SQUARE)
    piece = pieces == pieces[stroke][0]
    if not (piece & far).any() and piece.mean() < 0.5:
        return piece
    region = watershed(edges, stroke + 2 * (far & piece), mask=piece) == 1
    sharper = _sharpness(region, piece, edges) > SHARPER * _sharpness(stroke, piece, edges)
    return region if sharper else None


def _sharpness(region: Mask, within: Mask, edges: Floats) -> float:
    rim = (cv2.dilate(region.view(np.uint8), SQUARE) > 0) & ~region & within
    return float(edges[rim].mean()) if rim.any() else 0.0
