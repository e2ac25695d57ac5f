"""Carrying a person's merges, splits and deletions over to masks found afresh."""

import cv2
import numpy as np
from numpy.typing import NDArray

from napari_ltms.project.runs import Runs

SAME_THING = 0.5
"""Share of a region that another must cover to be the same thing, found again."""
AGREEMENT = 0.9
"""Share of its reassigned pixels on which a mask must agree to keep its own borders."""


def follow_reassignments(labels: Runs, reassigned: Runs) -> Runs:
    """Relabel what the new `labels` found again. `reassigned` is label + 1, or 0 where open."""
    if not reassigned.values.any():
        return labels
    pieces, ruled = labels.split_by(reassigned)
    found, lengths = pieces.values, pieces.lengths
    result = found.copy()
    to_divide = []
    for label in np.unique(found[(ruled > 0) & (ruled != found + 1) & (found > 0)]):
        mine = found == label
        overlap = {r: lengths[mine & (ruled == r)].sum() for r in set(ruled[mine].tolist()) - {0}}
        covered = sum(overlap.values())
        if overlap.get(int(label) + 1, 0) >= AGREEMENT * covered:
            continue
        if covered <= SAME_THING * lengths[mine].sum():
            for ruling, area in overlap.items():
                if area > SAME_THING * lengths[ruled == ruling].sum():
                    result[mine & (ruled == ruling)] = ruling - 1
        elif len(overlap) == 1:
            result[mine] = next(iter(overlap)) - 1
        else:
            to_divide.append(mine)
    if not to_divide:
        return pieces.with_values(result)
    image = pieces.with_values(result).decode()
    given = pieces.with_values(ruled - 1).decode()
    for mine in to_divide:
        region = pieces.with_values(mine).decode() > 0
        seeds = pieces.with_values(mine & (ruled > 0)).decode() > 0
        _fill_from_nearest(image, region, seeds, given)
    return Runs.encode(image)


def _fill_from_nearest(
    image: NDArray[np.uint16],
    region: NDArray[np.bool_],
    seeds: NDArray[np.bool_],
    given: NDArray[np.uint16],
) -> None:
    left, top, width, height = cv2.boundingRect(region.view(np.uint8))
    box = np.s_[top : top + height, left : left + width]
    _, found = cv2.distanceTransformWithLabels(
        (~seeds[box]).view(np.uint8), cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL
    )
    nearest = np.asarray(found, np.int32)
    table = np.zeros(nearest.max() + 1, np.uint16)
    table[nearest[seeds[box]]] = given[box][seeds[box]]
    np.copyto(image[box], table[nearest], where=region[box])
