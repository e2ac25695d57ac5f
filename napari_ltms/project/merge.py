"""Merge: the only place where a job changes labels."""

from dataclasses import dataclass

import numpy as np

from napari_ltms.arrays import Floats, Labels, Mask
from napari_ltms.project.draft import Draft


@dataclass(frozen=True)
class Scope:
    """What a job may change. What a person drew or confirmed is always outside it."""

    frames: range
    region: Mask | None = None
    """(H, W). None is the whole frame."""
    objects: frozenset[int] | None = None
    """The ids that may gain or lose pixels. None is all."""


def merge(
    draft: Draft,
    frame: int,
    proposed: Labels,
    scope: Scope,
    confidence: Floats | None = None,
    raw: Labels | None = None,
) -> None:
    """Write the proposed labels (H, W) within the scope, and keep the frame's own elsewhere.

    `confidence` (H, W) is the chance that a proposed label is better than the present one.
    `raw` holds the frame's motion segments. The draft itself keeps a person's pixels fixed.
    """
    if frame not in scope.frames:
        return
    if scope.region is not None or scope.objects is not None or confidence is not None:
        current = draft.previous(frame)
        accepted = proposed != current
        if scope.region is not None:
            accepted &= scope.region
        if scope.objects is not None:
            objects = list(scope.objects)
            accepted &= np.isin(proposed, objects) | np.isin(current, objects)
        if confidence is not None:
            accepted &= confidence > 0.5
        proposed = np.where(accepted, proposed, current)
    draft.write(frame, proposed, raw)
