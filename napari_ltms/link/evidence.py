"""How strongly each detection says that an individual of its own is there, from -1 to 1."""

import numpy as np
from scipy.ndimage import median_filter
from scipy.spatial import KDTree

from napari_ltms.arrays import Floats, Mask
from napari_ltms.link.detections import COLOUR
from napari_ltms.link.shot import Shot

TRAVEL = 0.15
"""Of its size: what moves this far in steady steps is no fixture."""

STEADY_FRAMES = 5
"""A jump that takes under half as many frames is a flicker, and no travel."""


def evidence_of(shot: Shot, least_area: float, greatest_area: float) -> Floats:
    table = shot.detections
    evidence = (2 * table["score"] - 1).clip(-1, 1)
    if not table["seen_moving"].all():
        likeness = _likeness_to_travellers(shot, evidence)[table["tracklet"]]
        evidence = np.minimum(evidence, np.where(table["seen_moving"], 1, 2 * likeness - 1))
    evidence[table["area"] < least_area] = -1
    # What is too large for one may be several.
    return np.minimum(evidence, table["area"] <= greatest_area)


def _likeness_to_travellers(shot: Shot, evidence: Floats) -> Floats:
    """By tracklet, from 0 to 1. A resting animal looks like a moving one; bedding does not."""
    travellers = _travels(shot) & (shot.totals(evidence) > 0)
    if not travellers.any():
        return np.ones(len(travellers))
    appearance = shot.detections["appearance"].astype(np.float32)
    means = np.column_stack([shot.totals(column) for column in appearance.T])
    means /= shot.durations[:, None]
    colours, sizes = means[:, COLOUR], means[:, COLOUR.stop :].mean(1)
    distances, _ = KDTree(colours[travellers]).query(colours)
    too_small = (sizes[travellers].min() - sizes).clip(0)
    return np.exp(-(distances**2) / colours.shape[1] - too_small**2)


def _travels(shot: Shot) -> Mask:
    sizes = np.sqrt(shot.totals(shot.detections["area"]) / shot.durations)
    travels = np.zeros(len(sizes), bool)
    for tracklet in np.flatnonzero(shot.durations > STEADY_FRAMES).tolist():
        steps = np.diff(shot.places[shot.rows_of(tracklet)], axis=0)
        path = np.cumsum(median_filter(steps, (STEADY_FRAMES, 1), mode="constant"), axis=0)
        extent = np.minimum(*(np.ptp(p, axis=0).max() for p in (path, np.cumsum(steps, axis=0))))
        travels[tracklet] = extent > TRAVEL * sizes[tracklet]
    return travels
