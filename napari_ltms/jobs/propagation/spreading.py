"""One front at work: carrying its objects on, and deciding where each of them ends."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import takewhile

import numpy as np

from napari_ltms.arrays import Labels, Mask
from napari_ltms.jobs.propagation.amendment import Correction, amend, without_slivers
from napari_ltms.jobs.propagation.carriers import Carrier
from napari_ltms.jobs.propagation.fronts import Front
from napari_ltms.models.crop import box_around
from napari_ltms.project.draft import Draft
from napari_ltms.project.project import Project

LONGEST_ABSENCE = 30
"""Frames. What looks like an object after this long is as likely to be another."""


class Spreading:
    def __init__(
        self,
        project: Project,
        draft: Draft,
        front: Front,
        carrier: Carrier | None,
        correction: Correction | None,
    ) -> None:
        """With a `correction`, only a stroke's own change spreads; else whole objects do."""
        self._project, self._draft, self._front = project, draft, front
        self._carrier, self._correction = carrier, correction
        self._ends = dict(front.follow)
        self._absent = dict.fromkeys(front.follow, 0)

    def has_work_at(self, frame: int) -> bool:
        return bool(self._followed(frame) or self._front.reaching(self._front.remove, frame))

    def write(self, frames: range) -> Iterator[int]:
        """Yields each frame when it is written."""
        front = self._front
        current = lru_cache(maxsize=len(frames))(self._project.labels.__getitem__)
        carried: Iterator[Labels] = iter(())
        if self._carrier is not None and self._followed(frames[0]):
            carried = self._carrier.carry(frames, current)
        for frame in takewhile(self.has_work_at, frames):
            labels, masks = current(frame), next(carried, None)
            if masks is not None:
                labels = self._amended(frame, labels, masks)
            if removed := front.reaching(front.remove, frame):
                labels = labels * ~np.isin(labels, removed)
            self._draft.write(frame, labels)
            yield frame

    def _followed(self, frame: int) -> list[int]:
        if self._correction is not None and self._correction.is_over:
            return []
        return self._front.reaching(self._ends, frame)

    def _amended(self, frame: int, labels: Labels, masks: Labels) -> Labels:
        for label in self._followed(frame):
            mask = masks == label
            self._absent[label] = 0 if mask.any() else self._absent[label] + 1
            if self._absent[label] > LONGEST_ABSENCE or self._changes_hands(label, mask, frame):
                self._ends[label] = frame - self._front.step
        box = box_around([labels > 0, masks > 0], labels.shape)
        part = amend(labels[box], masks[box], self._followed(frame), self._front.keyframe.present)
        if self._carrier is not None and self._carrier.is_coarse:
            part = without_slivers(labels[box], part, max(labels.shape))
        amended = labels.copy()
        amended[box] = part
        if (correction := self._correction) is None:
            return amended
        # Another stroke in the same place takes over from here.
        if frame in self._project.keyframes():
            correction.is_over |= correction.meets(self._project.guidance(frame).fixed)
        return correction.confine(labels, amended, masks > 0)

    def _changes_hands(self, label: int, mask: Mask, frame: int) -> bool:
        """Whether a split, swap or deletion "from this frame on" ends the object here."""
        if not mask.any():
            return False
        earlier = frame - self._front.step
        owner = np.bincount(self._draft.previous(frame)[mask]).argmax()
        if owner == label or label not in self._draft.previous(earlier):
            return False
        here, before = self._project.guidance(frame), self._project.guidance(earlier)
        was = before.labels == label
        # An object that is new in the keyframe is the person's later word.
        if not (was & (before.before == label)).any():
            return False
        ended = owner != 0 and before.reassigned[was].mean() > 0.5
        return bool(ended or here.reassigned[mask].mean() > 0.5)
