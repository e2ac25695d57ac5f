"""Linking one shot after another, and merging the tracks into a draft."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import batched

import numpy as np
from pydantic import BaseModel

from napari_ltms.arrays import Image, Labels
from napari_ltms.errors import LtmsError
from napari_ltms.instances import Instances
from napari_ltms.io.limits import MAX_ID
from napari_ltms.jobs.tracking.detecting import Detected
from napari_ltms.jobs.tracking.naming import Namer
from napari_ltms.jobs.tracking.provisional import ProvisionalIds
from napari_ltms.link.footage import Footage
from napari_ltms.link.linker import Knowledge, Linker
from napari_ltms.link.shot import Shot
from napari_ltms.link.tracklets import TrackletBuilder
from napari_ltms.motion.grids import enlarge_labels, region_mask, resize_labels
from napari_ltms.progress import Job, Progress
from napari_ltms.project.draft import Draft
from napari_ltms.project.merge import Scope, merge
from napari_ltms.project.project import Project
from napari_ltms.project.values import Link
from napari_ltms.settings import LinkSettings, frame_range

STAGE = "Linking"
FRAMES_PER_STEP = 64


class TrackerState(BaseModel):
    """As much as lets an interrupted run go on."""

    shot_start: int
    next_frame: int
    spare_ids: list[int] = []
    """That were shown provisionally, or are free for another reason."""


class Tracker:
    def __init__(
        self,
        project: Project,
        draft: Draft,
        footage: Footage,
        settings: LinkSettings,
        state: TrackerState,
        checkpoint: Callable[[], None] | None,
    ) -> None:
        """With no `checkpoint`, the instances are the project's own masks: only their ids change,
        and nothing provisional is shown or saved."""
        masks_are_right = checkpoint is None
        self._project, self._draft, self._footage = project, draft, footage
        self._state, self._checkpoint = state, checkpoint or (lambda: None)
        self._size = project.shape[1:]
        frames = frame_range(settings.frames, project.shape[0])
        self.scope = Scope(frames, region_mask(settings.roi, self._size))
        self.regions = _regions(settings, self._size, footage.grid)
        self._known = _knowledge(
            settings, np.prod(np.divide(footage.grid, self._size)), masks_are_right
        )
        self._has_masks = any(len(summary.areas) for summary in project.summaries)
        self._continues = False
        self._begin_shot()

    def follow(self, detected: Iterable[Detected | Progress], stage: str) -> Job[None]:
        """Link what is detected. Cancelling settles the ids of the frames that are done."""
        settling: Iterator[Progress] = iter(())
        try:
            for item in detected:
                if isinstance(item, Progress):
                    yield item
                    continue
                if item.opens_shot:
                    # Not `yield from`, which would close it on cancelling.
                    for progress in (settling := self._settle()):
                        yield progress
                self._continues |= not item.opens_shot and not self._shown
                yield self._add(item.instances, stage)
            for progress in (settling := self._settle()):
                yield progress
        except GeneratorExit:
            if not self._project.is_closed:
                for _ in (*settling, *self._settle()):
                    pass
            raise

    def _begin_shot(self) -> None:
        self._builder = TrackletBuilder(self.regions)
        self._provisional = ProvisionalIds(partial(_spare_id, self._draft, self._state))
        self._shown: list[Labels | None] = []
        """For each frame of the shot, the ids that its instances have in the draft."""

    def _add(self, found: Sequence[Instances], stage: str) -> Progress:
        steps = [self._builder.add(each, self._footage.image(each.frame)) for each in found]
        frames, state = range(found[0].frame, found[-1].frame + 1), self._state
        is_new = frames.start >= state.next_frame
        state.next_frame = max(state.next_frame, frames.stop)
        done, total = state.next_frame - self.scope.frames.start, len(self.scope.frames)
        shown = None if self._known.masks_are_right else self._provisional.assign(steps)
        if shown is None or not is_new:
            self._shown += [None] * len(found)
            return Progress(stage, done, total)
        for each, ids in zip(found, shown, strict=True):
            self._write(each.frame, ids.take(each.labels), each.segments)
        self._shown += shown
        self._checkpoint()
        return Progress(stage, done, total, frames)

    def _settle(self) -> Job[None]:
        if not self._shown:
            return
        shot, state = self._builder.shot(), self._state
        linker, total = Linker(shot, self._footage, self._known), len(shot.frames)
        for _ in batched(linker.link(), FRAMES_PER_STEP // 8, strict=False):
            yield Progress(STAGE, 0, total)
        if linker.count > MAX_ID:
            raise LtmsError(f"{linker.count} objects were found, and a project holds {MAX_ID}.")
        namer = yield from self._compare(shot, linker)
        spare = sorted(state.spare_ids, reverse=True)

        def new_id(reserved: set[int]) -> int:
            while spare and spare[-1] in reserved:
                spare.pop()
            return spare.pop() if spare else self._draft.new_id()

        names = namer.ids(linker.count, shot.frames, linker.doubts, new_id)
        for index, (frame, ids) in enumerate(zip(shot.frames, names, strict=True)):
            self._rewrite(shot, frame, ids.take(linker.labels(frame)))
            if (index + 1) % FRAMES_PER_STEP == 0:
                yield Progress(STAGE, index, total)
        for child, parent in linker.parents.items():
            self._draft.set_parent(int(ids[child]), int(ids[parent]))
        y, x = np.divide(self._size, shot.grid)
        links = [
            Link(d.frame, (d.x + 0.5) * x - 0.5, (d.y + 0.5) * y - 0.5, d.margin)
            for d in linker.doubts
        ]
        self._draft.record_links(shot.frames, links)
        state.shot_start = state.next_frame = shot.frames.stop
        state.spare_ids, self._continues = spare, False
        self._begin_shot()
        self._checkpoint()
        yield Progress(STAGE, total, total, shot.frames)

    def _compare(self, shot: Shot, linker: Linker) -> Job[Namer]:
        """With the project's masks, also in the frames next to a range that is part of a shot."""
        namer, frames, keyframes = Namer(), shot.frames, self._project.keyframes()
        pairs = [(frames.start, frames.start - 1)] if self._continues else []
        pairs += zip(frames, frames, strict=True)
        for index, (frame, other) in enumerate(pairs if self._has_masks or keyframes else []):
            earlier = resize_labels(self._draft.previous(other), shot.grid)
            fixed = None
            if other in keyframes:
                marks = self._project.guidance(other)
                fixed = marks.fixed
                if self._draft.role == "renumber":
                    fixed = marks.asserted | np.isin(marks.labels, list(marks.confirmed_objects))
                fixed = resize_labels(fixed.view(np.uint8), shot.grid) > 0
            if earlier.any():
                namer.compare(frame, linker.labels(frame), earlier * (self.regions > 0), fixed)
            if index % FRAMES_PER_STEP == 0:
                yield Progress(STAGE, 0, len(frames))
        return namer

    def _rewrite(self, shot: Shot, frame: int, labels: Labels) -> None:
        """Most frames need only other ids, which costs far less than new outlines."""
        if (ids := self._shown[frame - shot.frames.start]) is not None:
            shown = ids.take(shot.labels(frame))
            table, where = np.zeros(ids.max() + 1, np.uint16), shown > 0
            table[shown[where]] = labels[where]
            if np.array_equal(table.take(shown), labels):
                if mapping := {int(i): int(table[i]) for i in ids if table[i] != i}:
                    self._draft.relabel(frame, mapping)
                return
        self._write(frame, labels)

    def _write(self, frame: int, labels: Labels, segments: Image | None = None) -> None:
        merge(self._draft, frame, enlarge_labels(labels, self._size), self.scope, raw=segments)


def _spare_id(draft: Draft, state: TrackerState) -> int:
    state.spare_ids.append(label := draft.new_id())
    return label


def _regions(settings: LinkSettings, size: tuple[int, int], grid: tuple[int, int]) -> Labels:
    """0 outside the regions. They have numbers of their own only if each has its count."""
    regions = np.full(size, not settings.roi, np.uint16)
    for number, polygon in enumerate(settings.roi, 1):
        regions[region_mask([polygon], size)] = number if settings.count_per_region else 1
    return resize_labels(regions, grid)


def _knowledge(settings: LinkSettings, scale: float, masks_are_right: bool) -> Knowledge:
    """`scale` turns the video's areas into the working grid's."""
    counts = None
    if settings.count_per_region:
        counts = np.append(0, np.broadcast_to(settings.count_per_region, len(settings.roi)))
    elif settings.count:
        counts = np.array([0, settings.count])
    least, greatest = scale * settings.min_size, scale * (settings.max_size or np.inf)
    return Knowledge(
        counts, least, greatest, settings.min_duration, settings.divisions, masks_are_right
    )
