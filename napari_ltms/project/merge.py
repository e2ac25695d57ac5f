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
    spared: frozenset[int] = frozenset()
    """The ids of objects that may neither gain nor lose pixels."""


def merge(
    draft: Draft,
    frame: int,
    proposed: Labels,
    scope: Scope,
    confidence: Floats | None = None,
    raw: Labels | None = None,
    current: Labels | None = None,
) -> None:
    """Write the proposed labels (H, W) within the scope, and keep the frame's own elsewhere.

    `confidence` (H, W) is the chance that a proposed label is better than the present one.
    `raw` holds the frame's motion segments. `current` is for a frame that the job may have
    written before. The draft itself keeps a person's pixels fixed.
    """
    if frame not in scope.frames:
        return
    if scope.region is not None or scope.spared or confidence is not None:
        current = draft.previous(frame) if current is None else current
        accepted = proposed != current
        if scope.region is not None:
            accepted &= scope.region
        if spared := list(scope.spared):
            accepted[accepted] = ~np.isin([proposed[accepted], current[accepted]], spared).any(0)
        if confidence is not None:
            accepted &= confidence > 0.5
        offered, proposed = proposed, current.copy()
        proposed[accepted] = offered[accepted]
    draft.write(frame, proposed, raw)
