"""Segment: from a clip to objects in the project."""

from napari_ltms.devices import choose_device
from napari_ltms.jobs.drafting import drafting
from napari_ltms.jobs.refining import refine_masks
from napari_ltms.jobs.segmentation.search import Checkpoint, Search
from napari_ltms.models.crop import load_sam
from napari_ltms.models.dino import Dino
from napari_ltms.models.pretrained import fetch_model
from napari_ltms.motion.grids import region_mask
from napari_ltms.progress import Job
from napari_ltms.project.draft import Draft
from napari_ltms.project.merge import Scope
from napari_ltms.project.project import Project
from napari_ltms.settings import SegmentSettings, frame_range
from napari_ltms.video.clip import Clip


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
    """Search for objects and, at quality `best`, sharpen them."""
    frames = frame_range(settings.frames, clip.shape[0])
    state = Checkpoint(next_frame=frames.start, next_to_sharpen=frames.start)
    if draft.state:
        state = Checkpoint.model_validate_json(draft.state)
    sam = dino = None
    if settings.quality == "best" and not settings.raw:
        # Both are loaded first, so that a missing model is reported before any waiting.
        sam = yield from load_sam(clip, settings.models, settings.device)
        if search:
            folder = yield from fetch_model(settings.models.features)
            dino = Dino(folder, choose_device(settings.device))
    if search:
        yield from Search(project, draft, clip, settings, state, dino, from_masks).run()
    if sam is not None:
        scope = Scope(frames, region_mask(settings.roi, clip.shape[1:]))

        def checkpoint(next_frame: int) -> None:
            state.next_to_sharpen = next_frame
            draft.checkpoint(state.model_dump_json().encode())

        rough, start = project.labels.__getitem__, state.next_to_sharpen
        yield from refine_masks(project, draft, clip, sam, scope, rough, start, checkpoint)
