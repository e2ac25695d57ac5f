"""Propagate at work: reading the keyframes, and merging what each sweep carries."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import lru_cache

import numpy as np
from cachetools import LRUCache
from pydantic import BaseModel

from napari_ltms.arrays import Labels, ids_in
from napari_ltms.carry.contract import Anchor, Carried, Carrier, SoftMask, soft_masks
from napari_ltms.carry.correction import Correction
from napari_ltms.carry.flow import FlowCarrier
from napari_ltms.carry.plan import Annotation, Sweep, plan_sweeps
from napari_ltms.carry.sam import SamCarrier
from napari_ltms.carry.schedule import CHUNK, Steps, sweep
from napari_ltms.carry.scribbles import grow_scribbles
from napari_ltms.errors import LtmsError
from napari_ltms.models.sam import Sam
from napari_ltms.progress import Job, Progress
from napari_ltms.project.draft import Draft
from napari_ltms.project.merge import Scope, merge
from napari_ltms.project.project import Project
from napari_ltms.video.clip import Clip
from napari_ltms.video.windows import LONGEST_CORE, cuts_in


class Swept(BaseModel):
    done: dict[int, int] = {}
    """For each sweep, how many of its frames are written."""


class Propagation:
    def __init__(
        self,
        project: Project,
        draft: Draft,
        clip: Clip,
        sam: Sam | None,
        frames: range,
        objects: Collection[int] | None,
    ) -> None:
        self._project, self._draft, self._clip, self._sam = project, draft, clip, sam
        self._scope, self._objects = Scope(frames), objects
        self._state = Swept.model_validate_json(draft.state) if draft.state else Swept()
        self._anchors: LRUCache[int, Anchor] = LRUCache(4)
        self._marks = lru_cache(maxsize=2)(project.guidance)
        self._total = 0

    def plan(self, keyframes: list[int]) -> Job[list[Sweep]]:
        keys, wanted = [], set(self._objects or ())
        for index, frame in enumerate(keyframes):
            yield Progress("Reading the keyframes", index, len(keyframes))
            marks, anchor = self._project.guidance(frame), self._anchor(frame)
            keys.append(Annotation.of(anchor, None if marks.confirmed else marks.confirmed_objects))
            # What took over a chosen object's pixels must follow too, or they would be left empty.
            wanted |= ids_in(anchor.labels[np.isin(anchor.before, list(self._objects or ()))])
            if not self._draft.state and not marks.confirmed:
                merge(self._draft, frame, anchor.labels, self._scope)
        self._checkpoint()
        if self._objects is not None and not any(wanted & {*k.present, *k.erased} for k in keys):
            raise LtmsError("No keyframe says anything about the chosen objects.")
        sweeps = plan_sweeps(
            keys,
            self._scope.frames,
            lambda label: self._objects is None or label in wanted,
            self._draft.previous_area,
        )
        self._total = sum(len(plan.frames) for plan in sweeps)
        return sweeps

    def run(self, index: int, plan: Sweep) -> Iterator[Progress | None]:
        """Yields often; None ends the sweep's turn."""
        done = self._state.done
        remaining = plan.frames[done.setdefault(index, 0) :]
        if not remaining:
            return
        start = anchor = self._anchor(plan.key.frame)
        if (latest := remaining[0] - plan.step) != anchor.frame:
            start = Anchor(latest, self._project.labels[latest], self._draft.previous(latest))
        correction = Correction(anchor, plan.key, plan.carry, start)
        carrier = (yield from self._carrier(plan, start)) if plan.carry else None
        known = soft_masks(start.labels)

        def wanted(frame: int) -> set[int]:
            return correction.objects.intersection(plan.reaching(plan.carry, frame))

        while remaining and (wanted(remaining[0]) or plan.reaching(plan.erase, remaining[0])):
            # Turns grow as the sweep leaves its keyframe, since each begins with a seek.
            length = min(max(done[index], CHUNK), LONGEST_CORE, self._clip.cached_frames // 3)
            if not (turn := self._before_cut(remaining[: max(length, 1)])):
                break
            steps: Steps = ((frame, {}) for frame in turn)
            if carrier is not None and wanted(turn[0]):
                steps = sweep(carrier, self._clip, turn, known, wanted)
            with self._clip.reading_ahead(turn[CHUNK:]):
                written: list[int] = []
                for step in steps:
                    if step is None:
                        yield self.progress()
                        continue
                    frame, known = step
                    self._merge(plan, correction, frame, known)
                    written.append(frame)
                    done[index] += 1
                    # SAM is slow enough that each frame is worth showing.
                    if self._sam or len(written) == CHUNK or frame == turn[-1]:
                        self._checkpoint()
                        yield self.progress(range(min(written), max(written) + 1))
                        written = []
            remaining = remaining[len(turn) :]
            yield None
        done[index] = len(plan.frames)

    def progress(self, changed: range = range(0)) -> Progress:
        return Progress("Propagating", sum(self._state.done.values()), self._total, changed)

    def _anchor(self, frame: int) -> Anchor:
        # A cached bound method would tie this object, and its clip, into a cycle.
        if frame not in self._anchors:
            self._anchors[frame] = self._read_anchor(frame)
        return self._anchors[frame]

    def _read_anchor(self, frame: int) -> Anchor:
        marks = self._project.guidance(frame)
        anchor = Anchor(frame, marks.labels, marks.before)
        if marks.confirmed:
            return anchor
        images = self._clip.images(frame, frame + 1)
        labels = grow_scribbles(anchor, marks.fixed, None if images is None else images[0])
        if self._objects is not None:
            chosen = np.isin([labels, marks.labels], list(self._objects)).any(0)
            labels = np.where(chosen, labels, marks.labels)
        return replace(anchor, labels=labels)

    def _carrier(self, plan: Sweep, start: Anchor) -> Job[Carrier]:
        anchors = [self._anchor(frame) for frame in plan.anchors]
        if self._sam is None:
            present = self._project.labels.__getitem__
            return FlowCarrier(self._clip, plan.carry, anchors, start, present)
        carrier = SamCarrier(self._clip, self._sam)
        for anchor in anchors:
            yield self.progress()
            if shown := ids_in(anchor.labels).intersection(plan.carry):
                carrier.anchor(anchor.frame, anchor.labels, exact=shown)
        carrier.begin(start.frame, start.labels)
        return carrier

    def _merge(self, plan: Sweep, correction: Correction, frame: int, carried: Carried) -> None:
        current = self._project.labels[frame]
        if frame in self._project.keyframes():
            correction.give_way_to(self._marks(frame).fixed)
        for label in correction.objects.intersection(carried):
            if self._changes_hands(label, carried[label], current, frame, frame - plan.step):
                correction.end(label)
        carried = {label: mask for label, mask in carried.items() if label in correction.objects}
        proposed, confidence = correction.propose(current, carried)
        if erase := plan.reaching(plan.erase, frame):
            erased = np.isin(proposed, erase)
            proposed[erased], confidence[erased] = 0, 1
        scope = replace(self._scope, spared=frozenset(correction.spared))
        merge(self._draft, frame, proposed, scope, confidence, current=current)

    def _changes_hands(
        self, label: int, mask: SoftMask, current: Labels, frame: int, last: int
    ) -> bool:
        """Whether a split, swap or deletion "from this frame on" ends the object here."""
        inside = mask.chance > 0.5
        owner = np.bincount(current[mask.box][inside], minlength=1).argmax()
        if owner == label or not inside.any() or not self._draft.previous_area(last, label):
            return False
        here, before = self._marks(frame), self._marks(last)
        was = before.labels == label
        # An object that is new in the keyframe is the person's later word.
        if not (was & (before.before == label)).any():
            return False
        ended = owner != 0 and before.reassigned[was].mean() > 0.5
        return bool(ended or here.reassigned[mask.box][inside].mean() > 0.5)

    def _before_cut(self, frames: range) -> range:
        """As many of these frames as can be reached from the one before them in one shot."""
        # Going back, a frame is cut off if a shot begins with the one after it.
        back = frames.step < 0
        cuts = cuts_in(self._clip, range(min(frames) + back, max(frames) + back + 1))
        return frames[: min((frames.index(cut - back) for cut in cuts), default=len(frames))]

    def _checkpoint(self) -> None:
        self._draft.checkpoint(self._state.model_dump_json().encode())
