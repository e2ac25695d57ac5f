"""Propagate: spread what the person said about some frames to the others."""

from collections import deque
from collections.abc import Iterator

import numpy as np
from pydantic import BaseModel

from napari_ltms.arrays import Labels
from napari_ltms.devices import choose_device
from napari_ltms.errors import LtmsError
from napari_ltms.jobs.drafting import drafting
from napari_ltms.jobs.propagation.amendment import Correction
from napari_ltms.jobs.propagation.carriers import Carrier, GraphCarrier, SamCarrier
from napari_ltms.jobs.propagation.fronts import Front, Keyframe, plan_fronts
from napari_ltms.jobs.propagation.lessons import Lessons
from napari_ltms.jobs.propagation.spreading import Spreading
from napari_ltms.models.crop import load_sam
from napari_ltms.models.sam import Memory, Sam
from napari_ltms.progress import Job, Progress
from napari_ltms.project.draft import Draft
from napari_ltms.project.project import Project
from napari_ltms.settings import PropagateSettings, frame_range
from napari_ltms.video.clip import Clip
from napari_ltms.video.windows import cuts_in

STAGE = "Propagating"
FRAMES_PER_STEP = 8
LONGEST_TURN = 64
"""Frames. A front's turns grow as it leaves its keyframe, since each begins with a seek."""
ACTIVE_FRONTS = 16
"""Fronts that advance in turn. More wait, which bounds memory however many keyframes there are."""


class Checkpoint(BaseModel):
    done: dict[int, int] = {}
    """For each front, how many of its frames are written."""


def propagate(project: Project, clip: Clip, settings: PropagateSettings) -> Job[None]:
    """Spread the keyframes both ways, nearest frames first. What the person said never changes."""
    frames = frame_range(settings.frames, clip.shape[0])
    choose_device(settings.device)
    keyframes = [frame for frame in project.keyframes() if frame in frames]
    if not keyframes:
        where = f"in frames {frames.start}:{frames.stop}"
        raise LtmsError(f"There is no keyframe {where}. Correct or confirm a frame first.")
    summaries = project.summaries
    said = [(frame, summaries[frame].digest, summaries[frame].strength) for frame in keyframes]
    sam = None
    if settings.quality == "best":
        sam = yield from load_sam(clip, settings.models, settings.device)
    with drafting(project, clip, "Propagate", settings, depends_on=hash(tuple(said))) as draft:
        yield from _Propagation(project, draft, clip, settings, sam).run(keyframes, frames)


class _Propagation:
    def __init__(
        self,
        project: Project,
        draft: Draft,
        clip: Clip,
        settings: PropagateSettings,
        sam: Sam | None,
    ) -> None:
        self._project, self._draft, self._clip, self._sam = project, draft, clip, sam
        self._settings, self._device = settings, choose_device(settings.device)
        self._state = Checkpoint.model_validate_json(draft.state) if draft.state else Checkpoint()
        self._lessons = Lessons(project, clip, settings.objects)
        self._total = 0

    def run(self, keyframes: list[int], frames: range) -> Job[None]:
        keys = []
        for index, frame in enumerate(keyframes):
            yield Progress("Reading the keyframes", index, len(keyframes))
            said, labels = self._project.guidance(frame), self._lessons.of(frame).labels
            keys.append(Keyframe.read(frame, said, labels))
            if not self._draft.state and not said.confirmed:
                self._draft.write(frame, labels)
        self._checkpoint()
        wanted = self._settings.objects
        if wanted is not None and not any(k.present.union(k.removed) & set(wanted) for k in keys):
            raise LtmsError("No keyframe says anything about the chosen objects.")
        fronts = plan_fronts(keys, frames, self._lessons.concern, self._draft.previous_area)
        self._total = sum(len(front.frames) for front in fronts)
        waiting = deque(self._advance(index, front) for index, front in enumerate(fronts))
        active: deque[Iterator[Progress | None]] = deque()
        while waiting or active:
            while waiting and len(active) < ACTIVE_FRONTS:
                active.append(waiting.popleft())
            for progress in active[0]:
                if progress is None:
                    active.rotate(-1)
                    break
                yield progress
            else:
                active.popleft()
        yield Progress(STAGE, self._total, self._total)

    def _advance(self, index: int, front: Front) -> Iterator[Progress | None]:
        """Yields often; None ends the front's turn."""
        remaining = front.frames[self._state.done.get(index, 0) :]
        if not remaining:
            return
        latest = remaining[0] - front.step
        start = self._project.labels[latest]
        at_key = latest == front.keyframe.frame
        carrier = yield from self._carrier(front, start, at_key)
        correction = None
        if not any(front.keyframe.settles(label) for label in front.follow):
            before = self._lessons.of(latest).before if at_key else self._draft.previous(latest)
            correction = Correction(start != before, np.isin(start, list(front.follow)))
        spreading = Spreading(self._project, self._draft, front, carrier, correction)
        while remaining and spreading.has_work_at(remaining[0]):
            done = len(front.frames) - len(remaining)
            length = min(max(done, FRAMES_PER_STEP), LONGEST_TURN, self._clip.cached_frames // 3)
            if not (turn := self._before_cut(remaining[: max(length, 1)])):
                break
            with self._clip.reading_ahead(turn[FRAMES_PER_STEP:], flow=self._sam is None):
                yield from self._take_turn(index, spreading, turn, done)
            remaining = remaining[len(turn) :]
            yield None
        self._state.done[index] = len(front.frames)

    def _take_turn(self, index: int, spreading: Spreading, turn: range, done: int) -> Job[None]:
        written = []
        for start in range(0, len(turn), FRAMES_PER_STEP):
            frames = turn[start : start + FRAMES_PER_STEP]
            for frame in spreading.write(frames):
                written.append(frame)
                self._state.done[index] = done + turn.index(frame) + 1
                # SAM is slow enough that each frame is worth showing.
                if self._sam or frame == frames[-1] or not spreading.has_work_at(frame + turn.step):
                    self._checkpoint()
                    yield self._progress(range(min(written), max(written) + 1))
                    written = []

    def _carrier(self, front: Front, start: Labels, at_key: bool) -> Job[Carrier | None]:
        objects, frames = list(front.follow), (front.keyframe.frame, *front.partners)
        if not objects:
            return None
        if self._sam is None:
            lessons = [self._lessons.of(frame) for frame in frames]
            return GraphCarrier(
                self._clip, self._device, objects, lessons, None if at_key else start
            )
        anchors: dict[int, list[Memory]] = {label: [] for label in objects}
        for frame in frames[:2]:
            yield self._progress()
            for label in objects:
                if (self._lessons.of(frame).labels == label).any():
                    anchors[label].append(self._lessons.memory(self._sam, frame, label))
        return SamCarrier(self._clip, self._sam, anchors, start)

    def _before_cut(self, frames: range) -> range:
        """As many of these frames as can be reached from the one before them in one shot."""
        if not frames:
            return frames
        # Going back, a frame is cut off if a shot begins with the one after it.
        back = frames.step < 0
        cuts = cuts_in(self._clip, range(min(frames) + back, max(frames) + back + 1))
        return frames[: min((frames.index(cut - back) for cut in cuts), default=len(frames))]

    def _checkpoint(self) -> None:
        self._draft.checkpoint(self._state.model_dump_json().encode())

    def _progress(self, changed: range = range(0)) -> Progress:
        return Progress(STAGE, sum(self._state.done.values()), self._total, changed)
