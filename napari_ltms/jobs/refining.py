"""Sharpening rough masks with SAM 2.

On keyframes each object's rough mask prompts SAM. Single answers are unsteady: now the rider, now
the horse too. So no answer is used as it is. The most convincing ones become SAM's memory of the
object, and frames are segmented by recalling them, which makes the masks agree over time. Where
the flow carries one such frame's masks onto the next one's, it fills in those between.
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from torch import Tensor

from napari_ltms.arrays import Labels, Mask, ids_in
from napari_ltms.carry.inbetween import carry_between
from napari_ltms.models.crop import CloseUp, box_around
from napari_ltms.models.prompts import ask
from napari_ltms.models.sam import Memory, Sam
from napari_ltms.progress import Job, Progress
from napari_ltms.project.draft import Draft
from napari_ltms.project.frame import Strength
from napari_ltms.project.merge import Scope, merge
from napari_ltms.project.project import Project
from napari_ltms.video.clip import Clip
from napari_ltms.video.windows import LONGEST_CORE, Window, windows

KEYFRAME_SPACING = 8
RECALL_SPACING = 4
"""SAM sees at least every fourth frame."""

LEAST_AGREEMENT = 0.3
"""An answer that overlaps the rough mask less is about something else."""

PERSONS_SCORE = 3.0
"""Above any answer's, which is SAM's own score plus its agreement with the rough mask."""

DISTANCE_COST = 0.004
"""Score a frame: a nearer anchor is preferred to a slightly better one."""

REMEMBERED_ANCHORS = 8
MOST_RECALLED = 5
"""With more objects they tend to look alike, and recall costs too much: each is prompted anew."""

GAP = 12
"""Frames. An object is looked for this far from where motion found it."""

INCUMBENT_BONUS = 10.0
"""Logits. Where two objects claim a pixel it keeps its id, so look-alikes are not swapped."""


@dataclass(frozen=True)
class Anchor:
    frame: int
    memory: Memory
    score: float


@dataclass(frozen=True)
class Core:
    """The frames in hand."""

    frames: range
    spans: dict[int, list[int]]
    """The frames in which each object has a rough mask."""
    close_ups: dict[int, CloseUp]
    """Of the keyframes, until their turn."""
    recalling: bool


def refine_masks(
    project: Project,
    draft: Draft,
    clip: Clip,
    sam: Sam,
    scope: Scope,
    rough: Callable[[int], Labels],
    start: int,
    checkpoint: Callable[[int], None],
) -> Job[None]:
    """Merge SAM 2's masks of the rough objects into the scope's frames, from `start` on.

    `rough` gives a frame's labels (H, W), whose ids are kept; it need not be right for frames
    that are done. `checkpoint` is given the first frame that is not done, and must save the
    draft. The project is read only for what a person has confirmed.
    """
    reported = done = start

    def within(frame: int) -> Labels:
        return rough(frame) if scope.region is None else rough(frame) * scope.region

    def write(frame: int, labels: Labels) -> None:
        nonlocal done
        merge(draft, frame, labels, scope)
        checkpoint(done := frame + 1)

    def progress() -> Progress:
        nonlocal reported
        changed, reported = range(reported, done), done
        return Progress("Sharpening", done - scope.frames.start, len(scope.frames), changed)

    sharpener = Sharpener(project, clip, sam, within, write, progress)
    for window in windows(clip, range(start, scope.frames.stop), LONGEST_CORE):
        yield from sharpener.sharpen(window)


class Sharpener:
    def __init__(
        self,
        project: Project,
        clip: Clip,
        sam: Sam,
        rough: Callable[[int], Labels],
        write: Callable[[int, Labels], None],
        progress: Callable[[], Progress],
    ) -> None:
        self._project, self._clip, self._sam = project, clip, sam
        self._rough, self._write, self._progress = rough, write, progress
        self._anchors: dict[int, list[Anchor]] = {}

    def sharpen(self, window: Window) -> Job[None]:
        """Write sharper labels for each frame of a window's core, in order."""
        frames = window.core
        present = [sorted(ids_in(self._rough(frame))) for frame in frames]
        core = Core(frames, {}, {}, recalling=max(map(len, present)) <= MOST_RECALLED)
        for frame, labels in zip(frames, present, strict=True):
            for label in labels:
                core.spans.setdefault(label, []).append(frame)
        self._anchors = {
            label: [] if window.opens_shot else self._anchors.get(label, [])[-REMEMBERED_ANCHORS:]
            for label in core.spans
        }
        for frame in self._keyframes(frames, core.spans) if core.recalling else ():
            core.close_ups[frame] = self._close_up(frame, frames)
            self._anchor(frame, core.close_ups[frame], present[frame - frames.start])
            yield self._progress()

        first = self._by_sam(core, frames[0], core.spans)
        self._write(frames[0], first)
        for start, stop in pairwise([*frames[:-1:RECALL_SPACING], frames[-1]]):
            yield self._progress()
            last = self._by_sam(core, stop, core.spans)
            yield self._progress()
            yield from self._write_between(core, start, first, stop, last)
            self._write(stop, first := last)
        yield self._progress()

    def _write_between(
        self, core: Core, start: int, first: Labels, stop: int, last: Labels
    ) -> Job[None]:
        frame = (start + stop) // 2
        if frame == start:
            return
        carried = np.zeros_like(first)
        if core.recalling and first.any() and last.any():
            carried = carry_between(first, last, self._clip.flow(start, stop), frame - start)
        at_ends, settled = ids_in(first) | ids_in(last), ids_in(carried)
        seen = [label for label, span in core.spans.items() if frame in span or label in at_ends]
        labels = self._by_sam(core, frame, sorted(set(seen) - settled))
        labels = np.where(carried > 0, carried, labels)
        yield from self._write_between(core, start, first, frame, labels)
        self._write(frame, labels)
        yield self._progress()
        yield from self._write_between(core, frame, labels, stop, last)

    def _by_sam(self, core: Core, frame: int, wanted: Collection[int]) -> Labels:
        rough, spans = self._rough(frame), core.spans
        near = [i for i in wanted if spans[i][0] - GAP <= frame <= spans[i][-1] + GAP]
        close_up = core.close_ups.pop(frame, None)
        if not near:
            return np.zeros_like(rough)
        close_up = close_up or self._close_up(frame, core.frames)
        find = self._recall if core.recalling else self._prompt
        found = {label: find(frame, close_up, label, rough) for label in near}
        return _merge(close_up, found, rough)

    def _keyframes(self, frames: range, spans: dict[int, list[int]]) -> list[int]:
        chosen = set(frames[KEYFRAME_SPACING // 2 :: KEYFRAME_SPACING])
        chosen.update([frame for frame in self._project.keyframes() if frame in frames][:8])
        for span in spans.values():
            if chosen.isdisjoint(span):
                chosen.add(span[len(span) // 2])
        return sorted(chosen & {frame for span in spans.values() for frame in span})

    def _close_up(self, frame: int, frames: range) -> CloseUp:
        # Frames ahead, as yet unsharpened, cover for one in which motion saw only a part.
        around = {t: self._rough(t) > 0 for t in (frame - 1, frame, frame + 2) if t in frames}
        box = box_around(around.values() if around[frame].any() else [], self._clip.shape[1:])
        return CloseUp.of(self._sam, self._clip, frame, box)

    def _anchor(self, frame: int, close_up: CloseUp, labels: list[int]) -> None:
        rough = self._rough(frame)
        settled: set[int] = set()
        if self._project.keyframes().get(frame, Strength.GUESS) > Strength.ASSERTED:
            said = self._project.guidance(frame)
            settled = set(labels if said.confirmed else said.confirmed_objects)
        for label in labels:
            mask: Mask = rough == label
            if label in settled:
                self._anchors[label].append(Anchor(frame, close_up.remember(mask), PERSONS_SCORE))
            elif (small := close_up.shrink(mask)).any():
                answer = ask(self._sam, close_up.encoding, small)
                if answer.agreement >= LEAST_AGREEMENT:
                    memory = self._sam.remember(close_up.encoding, answer.logits > 0)
                    score = answer.quality + answer.agreement
                    self._anchors[label].append(Anchor(frame, memory, score))

    def _recall(self, frame: int, close_up: CloseUp, label: int, _: Labels) -> Tensor | None:
        anchors = self._anchors[label]
        if not anchors:
            return None
        ranked = sorted(anchors, key=lambda a: DISTANCE_COST * abs(a.frame - frame) - a.score)
        nearest = sorted(ranked[2:], key=lambda anchor: abs(anchor.frame - frame))[:1]
        found = self._sam.recall(close_up.encoding, [a.memory for a in ranked[:2] + nearest], [])
        return found.best()[0] if found.presence[0] > 0 else None

    def _prompt(self, _: int, close_up: CloseUp, label: int, rough: Labels) -> Tensor | None:
        if not (small := close_up.shrink(rough == label)).any():
            return None
        answer = ask(self._sam, close_up.encoding, small, thorough=False)
        return answer.logits if answer.agreement >= 2 * LEAST_AGREEMENT else None


def _mostly_taken(labels: Labels) -> bool:
    return bool(np.count_nonzero(labels) > 0.3 * labels.size)


def _merge(close_up: CloseUp, found: dict[int, Tensor | None], rough: Labels) -> Labels:
    """SAM's masks, but the rough one for each object that SAM lost or mistook."""
    answers = {label: logits for label, logits in found.items() if logits is not None}
    labels = close_up.compose(answers, rough, INCUMBENT_BONUS)
    for label in found:
        old, new = rough == label, labels == label
        if not old.any():
            # Where motion saw nothing of it, an answer that lies on another object means that one.
            if label in answers and _mostly_taken(
                rough[close_up.box][close_up.enlarge(answers[label]) > 0]
            ):
                labels[new] = rough[new]
        elif np.count_nonzero(old & new) < 0.2 * np.count_nonzero(old):
            labels[new] = 0
            labels[old & (labels == 0)] = label
    return labels
