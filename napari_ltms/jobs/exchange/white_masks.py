"""Black-and-white masks carry no ids, so they take those of the project's objects under them."""

from collections import Counter
from collections.abc import Iterable

import cv2
import numpy as np
from numpy.typing import NDArray

from napari_ltms.arrays import Labels, Mask

SAME_THING = 0.5
"""The overlap (IoU) at which a separate white piece is another of the project's objects."""


def object_under(pairs: Iterable[tuple[Mask, Labels]]) -> int | None:
    """The id that lies under the most white, in pairs of a mask and the labels that it replaces."""
    areas: Counter[int] = Counter()
    for white, labels in pairs:
        ids, counts = np.unique(labels[white & (labels > 0)], return_counts=True)
        areas.update(dict(zip(ids.tolist(), counts.tolist(), strict=True)))
    return max(areas, key=areas.__getitem__, default=None)


def label_white(white: Mask, label: int, present: Labels) -> Labels:
    """White is `label`, but for separate pieces that the project knows as other things.

    An object is another thing only if it is seen together with `label`; else it may be the same
    one, found again under a new id.
    """
    if not (present == label).any():
        return white * np.uint16(label)
    count, found = cv2.connectedComponents(white.astype(np.uint8))
    pieces = np.asarray(found, np.int64)
    sizes, areas = np.bincount(pieces.ravel()), np.bincount(present.ravel())
    both = white & (present > 0)
    pairs, shared = np.unique(pieces[both] * len(areas) + present[both], return_counts=True)
    piece, other = np.divmod(pairs, len(areas))
    same = shared > SAME_THING * (sizes[piece] + areas[other] - shared)
    ids: NDArray[np.uint16] = np.full(count, label, np.uint16)
    ids[0], ids[piece[same]] = 0, other[same]
    return ids[pieces]
