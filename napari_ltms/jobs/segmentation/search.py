"""Searching a clip for moving objects, window by window, and writing them to a draft."""

from collections.abc import Iterable
from functools import partial

import numpy as np
import torch
import torch.nn.functional as F
from pydantic import BaseModel

from napari_ltms.arrays import Image, Labels
from napari_ltms.devices import choose_device
from napari_ltms.errors import LtmsError, is_out_of_memory
from napari_ltms.jobs.segmentation.moving import MovingCamera
from napari_ltms.jobs.segmentation.naming import Namer
from napari_ltms.jobs.segmentation.still import StillCamera
from napari_ltms.link.track import TrackRecord
from napari_ltms.link.tracker import Observation, Tracker
from napari_ltms.models.dino import Dino
from napari_ltms.motion.grids import enlarge_labels, graph_grid, region_mask, resize_labels
from napari_ltms.progress import Job, Progress
from napari_ltms.project.draft import Draft
from napari_ltms.project.merge import Scope, merge
from napari_ltms.project.project import Project
from napari_ltms.settings import SegmentSettings, frame_range
from napari_ltms.video.clip import Clip
from napari_ltms.video.windows import Window, WindowSize, cuts_in, windows

STAGE = "Segmenting"
FRAMES_PER_CHECKPOINT = 16


class Checkpoint(BaseModel):
    next_frame: int
    next_to_sharpen: int
    given: set[int] = set()
    """Ids that this run has given to objects."""
    tracks: list[TrackRecord] = []
    raw_ids: list[int] = []


class Search:
    def __init__(
        self,
        project: Project,
        draft: Draft,
        clip: Clip,
        settings: SegmentSettings,
        state: Checkpoint,
        dino: Dino | None,
        from_masks: bool,
    ) -> None:
        """With `from_masks`, GO-VOS takes the project's masks as features."""
        if settings.raw and settings.method == "govos":
            raise LtmsError("GO-VOS has no raw segments; they come from 'ltms' or 'direct'.")
        self._project, self._draft, self._clip, self._settings = project, draft, clip, settings
        self._frames = frame_range(settings.frames, clip.shape[0])
        self._device = choose_device(settings.device)
        self._scope = Scope(self._frames, region_mask(settings.roi, clip.shape[1:]))
        self._grid_region = None
        if self._scope.region is not None:
            self._grid_region = resize_labels(self._scope.region.view(np.uint8), clip.grid) > 0
        masks = draft.previous if from_masks else None
        self._moving = MovingCamera(clip, settings, self._device, dino, masks)
        by_plate = clip.flow_source is None and settings.method != "govos" and not settings.raw
        self._still = StillCamera(clip) if by_plate else None
        self._size = WindowSize(clip, self._device)
        self._state = state
        self._saved = self._state.next_frame
        self._name = Namer(draft, clip.grid, state.given)
        self._tracker = Tracker(self._name, [record.track() for record in self._state.tracks])
        self._raw: dict[int, Labels] = {}

    def run(self) -> Job[None]:
        remaining = range(self._state.next_frame, self._frames.stop)
        yield self._progress(range(self._frames.start, remaining.start))
        if remaining and remaining.start > 0 and not cuts_in(self._clip, remaining[:1]):
            self._continue_from(remaining.start - 1)
        while remaining:
            core = len(remaining) if self._settings.one_go else self._size.core
            window = next(windows(self._clip, remaining, core))
            if window.opens_shot:
                yield from self._write(self._tracker.flush())
                self._tracker = Tracker(self._name)
            if (yield from self._search(window)):
                remaining = remaining[len(window.core) :]
        yield from self._write(self._tracker.flush())
        yield self._checkpoint()

    def _search(self, window: Window) -> Job[bool]:
        """False if memory ran out, and a shorter window is to be tried."""
        clip, images = self._clip, self._clip.images(window.frames.start, window.frames.stop)
        observations: Iterable[Observation] | None = None
        is_still = False
        if self._still and images is not None:
            is_still = yield from self._still.covers(window, images, self._progress())
            if is_still:
                observations = self._still.observe(window, images, self._grid_region)
        ahead = range(window.frames.stop, self._frames.stop)[: len(window.core)]
        with clip.reading_ahead(ahead, flow=not is_still):
            try:
                if observations is None:
                    observations = yield from self._observe_motion(window, images)
            except (MemoryError, RuntimeError) as error:
                if not is_out_of_memory(error) or self._settings.one_go or not self._size.shrink():
                    raise
                return False
            self._size.follow(camera_is_still=is_still)
            if self._settings.raw:
                ids = self._raw_ids()
                yield from self._write((frame, ids[self._raw[frame] - 1]) for frame in window.core)
            for observation in observations:
                yield from self._write(self._tracker.push(observation))
            yield self._checkpoint()
        return True

    def _observe_motion(self, window: Window, images: Image | None) -> Job[Iterable[Observation]]:
        found = yield from self._moving.observe(window, images, self._grid_region, self._progress())
        if found.segments is not None:
            self._raw |= zip(window.core, found.segments + 1, strict=True)
        return found.observations

    def _write(self, settled: Iterable[tuple[int, Labels]]) -> Job[None]:
        for frame, labels in settled:
            enlarged = enlarge_labels(labels, self._clip.shape[1:])
            merge(self._draft, frame, enlarged, self._scope, raw=self._raw.pop(frame, None))
            self._state.next_frame = frame + 1
            if self._state.next_frame - self._saved >= FRAMES_PER_CHECKPOINT:
                yield self._checkpoint()

    def _checkpoint(self) -> Progress:
        self._state.tracks = [TrackRecord.of(track) for track in self._tracker.known]
        self._draft.checkpoint(self._state.model_dump_json().encode())
        changed = range(self._saved, self._state.next_frame)
        self._saved = changed.stop
        return self._progress(changed)

    def _progress(self, changed: range = range(0)) -> Progress:
        return Progress(STAGE, self._saved - self._frames.start, len(self._frames), changed)

    def _continue_from(self, frame: int) -> None:
        """Carry on the objects and segments that the frame before the first one has."""
        clip = self._clip
        labels = resize_labels(self._project.labels[frame], clip.grid)
        images = clip.images(frame, frame + 1)
        flow = partial(clip.filled_flow, frame)
        seen = Observation(frame, labels > 0, None if images is None else images[0], flow)
        self._tracker.adopt(seen, labels)
        self._state.given |= set(np.unique(labels).tolist())
        if self._moving.segments is not None:
            raw = resize_labels(self._project.raw_segments[frame], graph_grid(clip))
            index = torch.from_numpy(raw.astype(np.int64) - 1).clamp(0, self._settings.k - 1)
            masks = F.one_hot(index, self._settings.k).movedim(-1, 0).float()
            self._moving.segments.remember(frame, masks.to(self._device))

    def _raw_ids(self) -> Labels:
        if not self._state.raw_ids:
            self._state.raw_ids = [0, *(self._draft.new_id() for _ in range(self._settings.k - 1))]
        return np.array(self._state.raw_ids, np.uint16)
