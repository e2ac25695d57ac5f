"""Imported masks that carry no ids take those of the project's objects under them."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable

import cv2
import numpy as np
from numpy.typing import NDArray

from napari_ltms.arrays import Labels, Mask
from napari_ltms.io.limits import MAX_ID
from napari_ltms.io.masks.model import labels_in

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


def best_overlaps(labels: Labels, present: Labels) -> list[tuple[int, int]]:
    """Pairs of ids of which one lies mostly within the other, the closest in outline first."""
    both = (labels > 0) & (present > 0)
    codes = labels[both].astype(np.int64) << 16 | present[both]
    pairs, shared = np.unique(codes, return_counts=True)
    own, other = pairs >> 16, pairs & MAX_ID
    sizes, areas = np.bincount(labels.ravel())[own], np.bincount(present.ravel())[other]
    order = np.argsort(-shared / (sizes + areas - shared), kind="stable")
    order = order[(2 * shared > np.minimum(sizes, areas))[order]]
    return list(zip(own[order].tolist(), other[order].tolist(), strict=True))


class Adoption:
    """Replaces made-up ids, frame after frame, by the project's own or by new ones."""

    def __init__(
        self, made_up: Collection[int], stated: Collection[int], new_id: Callable[[], int]
    ) -> None:
        self._made_up, self._stated, self._new_id = made_up, stated, new_id
        self._latest: dict[int, int] = {}
        self.origins: dict[int, int] = {}
        """For each id that was given, the made-up one that it replaced."""

    def apply(self, labels: Labels, present: Labels) -> Labels:
        wanting = [label for label in labels_in(labels) if label in self._made_up]
        found: dict[int, int] = {}
        taken: set[int] = set()
        for own, other in best_overlaps(labels, present) if wanting else ():
            if own in self._made_up and own not in found and self._is_free(other, taken):
                found[own] = other
                taken.add(other)
        for own in (label for label in wanting if label not in found):
            label = self._latest.get(own, 0)
            while not self._is_free(label, taken):
                label = self._new_id()
            found[own] = label
            taken.add(label)
        self._latest |= found
        self.origins |= {label: own for own, label in found.items()}
        lookup = np.arange(MAX_ID + 1, dtype=np.uint16)
        lookup[list(found)] = list(found.values())
        return lookup.take(labels)

    def _is_free(self, label: int, taken: Collection[int]) -> bool:
        return label > 0 and label not in taken and label not in self._stated
