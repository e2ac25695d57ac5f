"""Scores of identity: IDF1, and swaps."""

from collections import Counter

import numpy as np
from scipy import ndimage
from scipy.optimize import linear_sum_assignment

from napari_ltms.measure.scores import ious, overlaps


def idf1(frames):
    """Ristani et al.'s IDF1, from 0 to 100.

    Each frame gives the number of true things, the number found, and the (true id, found id)
    pairs that match.
    """
    together, total = Counter(), 0
    for true, found, pairs in frames:
        together.update(pairs)
        total += true + found
    if not together:
        return 0.0
    rows, columns = (np.unique(ids, return_inverse=True)[1] for ids in np.array([*together]).T)
    counts = np.zeros((rows.max() + 1, columns.max() + 1))
    counts[rows, columns] = [*together.values()]
    return 200 * counts[linear_sum_assignment(counts, maximize=True)].sum() / total


def match_boxes(labels, true_ids, true_boxes):
    """Boxes are (left, top, right, bottom), and match from an IoU of 0.5."""
    found = {i: box for i, box in enumerate(ndimage.find_objects(labels), 1) if box}
    boxes = np.reshape([[x.start, y.start, x.stop, y.stop] for y, x in found.values()], (-1, 4))
    low = np.maximum(true_boxes[:, None, :2], boxes[:, :2])
    high = np.minimum(true_boxes[:, None, 2:], boxes[:, 2:])
    shared = (high - low).clip(0).prod(-1)
    true_areas, areas = ((b[:, 2:] - b[:, :2]).prod(-1) for b in (true_boxes, boxes))
    rows, columns = np.nonzero(shared >= 0.5 * (true_areas[:, None] + areas - shared))
    return len(true_ids), len(found), zip(true_ids[rows], np.array([*found])[columns], strict=True)


def match_points(labels, true_ids, points):
    """A point (x, y) matches the mask that it lies in."""
    x, y = np.rint(points).astype(int).clip(0, np.subtract(labels.shape, 1)[::-1]).T
    pairs = [pair for pair in zip(true_ids, labels[y, x], strict=True) if pair[1]]
    return len(true_ids), np.count_nonzero(np.bincount(labels.ravel())[1:]), pairs


def match_masks(labels, truth):
    """Masks match from an IoU of 0.5."""
    found, true, shared = overlaps(labels, truth)
    rows, columns = np.nonzero(ious(shared) >= 0.5)
    pairs = [pair for pair in zip(true[columns], found[rows], strict=True) if all(pair)]
    return np.count_nonzero(true), np.count_nonzero(found), pairs


def changes_of_id(frames, lasting=15):
    """Each (frame, true id) at which a thing takes another id and keeps it. A swap is two."""
    settled, recent, changes = {}, {}, []
    for frame, (_, _, pairs) in enumerate(frames):
        for true, found in pairs:
            label, start, count = recent.get(true, (0, 0, 0))
            recent[true] = (found, start, count + 1) if label == found else (found, frame, 1)
            if recent[true][2] == lasting:
                if settled.get(true, found) != found:
                    changes.append((start, true))
                settled[true] = found
    return changes
