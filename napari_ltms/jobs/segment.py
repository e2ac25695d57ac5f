"""Segment: from a clip to objects in the project."""

from collections.abc import Callable, Iterator
from itertools import batched, chain

import numpy as np

from napari_ltms.detect.background.resolution import suited_resolution
from napari_ltms.detect.contract import Search
from napari_ltms.detect.stored import stored_instances
from napari_ltms.devices import choose_device
from napari_ltms.jobs.drafting import drafting
from napari_ltms.jobs.refining import refine_masks
from napari_ltms.jobs.tracking.detecting import Detected, detect_windows
from napari_ltms.jobs.tracking.tracker import Tracker, TrackerState
from napari_ltms.link.footage import Footage
from napari_ltms.models.crop import load_sam
from napari_ltms.models.dino import Dino
from napari_ltms.models.pretrained import fetch_model
from napari_ltms.motion.grids import enlarge_labels, resize_labels
from napari_ltms.progress import Job, Progress
from napari_ltms.project.draft import Draft
from napari_ltms.project.merge import Scope, merge
from napari_ltms.project.project import Project
from napari_ltms.settings import FlowSettings, SegmentSettings, frame_range
from napari_ltms.video.clip import Clip
from napari_ltms.video.windows import LONGEST_CORE, cuts_in

STAGE = "Segmenting"


class SegmentState(TrackerState):
    next_to_refine: int
    raw_ids: tuple[int, ...] = ()


def segment(project: Project, clip: Clip, settings: SegmentSettings) -> Job[None]:
    """Find what moves. Cancelling keeps the frames that are done; an interrupted run resumes."""
    with drafting(project, clip, "Segment", settings) as draft:
        yield from run_stages(project, draft, clip, settings)


def run_stages(
    project: Project,
    draft: Draft,
    clip: Clip,
    settings: SegmentSettings,
    search: bool = True,
    from_masks: bool = False,
) -> Job[None]:
    """Detect and link objects and, at quality `best`, refine their masks."""
    frames, device = frame_range(settings.frames, clip.shape[0]), choose_device(settings.device)
    start = frames.start
    state = SegmentState(shot_start=start, next_frame=start, next_to_refine=start)
    if draft.state:
        state = SegmentState.model_validate_json(draft.state)

    def checkpoint(next_to_refine: int | None = None) -> None:
        state.next_to_refine = next_to_refine or state.next_to_refine
        draft.checkpoint(state.model_dump_json().encode())

    sam = dino = None
    if settings.quality == "best" and not settings.raw:
        # Both are loaded first, so that a missing model is reported before any waiting.
        sam = yield from load_sam(clip, settings.models, settings.device)
        if search:
            dino = Dino((yield from fetch_model(settings.models.features)), device)
    working = clip
    if search and settings.method != "govos" and not settings.raw:
        working = yield from _on_suited_grid(clip, frames)
    tracker = Tracker(project, draft, Footage.of(working), settings, state, checkpoint)
    if search:
        region = tracker.regions > 0 if settings.roi else None
        masks, segments = draft.previous if from_masks else None, project.raw_segments.__getitem__
        asked = Search(working, settings, device, region, dino, masks, segments)
        found = detect_windows(asked, range(state.next_frame, frames.stop), STAGE, frames)
        yield Progress(STAGE, state.next_frame - start, len(frames), range(start, state.next_frame))
        if settings.raw:
            yield from _write_segments(draft, found, tracker.scope, settings.k, state, checkpoint)
        else:
            earlier = _replay(project, asked, range(state.shot_start, state.next_frame))
            yield from tracker.follow(chain(earlier, found), STAGE)
    if sam is not None:
        rough, first = project.labels.__getitem__, state.next_to_refine
        yield from refine_masks(project, draft, clip, sam, tracker.scope, rough, first, checkpoint)


def _on_suited_grid(clip: Clip, frames: range) -> Job[Clip]:
    """Finer for tiny subjects, unless the user chose a resolution."""
    if clip.settings.resolution != FlowSettings().resolution:
        return clip
    resolution = yield from suited_resolution(clip, frames)
    return clip if resolution == clip.settings.resolution else clip.at_resolution(resolution)


def _replay(project: Project, search: Search, frames: range) -> Iterator[Detected]:
    """What an interrupted run had shown of its last shot, so that it is linked with the rest."""
    clip, inside = search.clip, True if search.region is None else search.region
    for some in batched(frames, LONGEST_CORE, strict=False):
        found = [
            stored_instances(t, resize_labels(project.labels[t], clip.grid) * inside) for t in some
        ]
        opens_shot = some[0] == frames.start and (some[0] == 0 or bool(cuts_in(clip, frames[:1])))
        yield Detected(opens_shot, found)


def _write_segments(
    draft: Draft,
    detected: Iterator[Detected | Progress],
    scope: Scope,
    k: int,
    state: SegmentState,
    checkpoint: Callable[[], None],
) -> Job[None]:
    """Take the motion segments themselves as the masks, with no linking."""
    state.raw_ids = state.raw_ids or (0, 0, *(draft.new_id() for _ in range(k - 1)))
    ids, size = np.array(state.raw_ids, np.uint16), draft.previous(scope.frames.start).shape
    for item in detected:
        if isinstance(item, Progress):
            yield item
            continue
        for each in item.instances:
            assert each.segments is not None
            merge(
                draft,
                each.frame,
                enlarge_labels(ids[each.segments], size),
                scope,
                raw=each.segments,
            )
        changed = range(state.next_frame, each.frame + 1)
        state.next_frame = changed.stop
        checkpoint()
        yield Progress(STAGE, changed.stop - scope.frames.start, len(scope.frames), changed)
