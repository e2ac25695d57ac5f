"""Masks that are there already, such as another tool's, as instances."""

import numpy as np
from skimage.measure import label

from napari_ltms.arrays import Labels
from napari_ltms.instances import Instances


def stored_instances(frame: int, labels: Labels, by_component: bool = False) -> Instances:
    """One instance for each id or, for masks that have no ids, each connected component."""
    if by_component:
        numbered, count = label(labels, return_num=True)
    else:
        ids = np.flatnonzero(np.bincount(labels[labels > 0]))
        numbers, count = np.zeros(ids.max(initial=0) + 1, np.uint16), len(ids)
        numbers[ids] = np.arange(count) + 1
        numbered = numbers.take(labels)
    return Instances(frame, numbered, np.ones(count, np.float32))
