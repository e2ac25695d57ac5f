"""Segment: from a clip to objects in the project."""

from napari_ltms.arrays import Labels
from napari_ltms.devices import choose_device
from napari_ltms.jobs.drafting import drafting
from napari_ltms.jobs.segmentation.search import Checkpoint, Search
from napari_ltms.jobs.segmentation.sharpen import Sharpener
from napari_ltms.models.crop import load_sam
from napari_ltms.models.dino import Dino
from napari_ltms.models.pretrained import fetch_model
from napari_ltms.models.sam import Sam
from napari_ltms.motion.grids import region_mask
from napari_ltms.progress import Job, Progress
from napari_ltms.project.draft import Draft
from napari_ltms.project.project import Project
from napari_ltms.settings import SegmentSettings, frame_range
from napari_ltms.video.clip import Clip
from napari_ltms.video.windows import LONGEST_CORE, windows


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
        yield from _sharpen(project, draft, clip, settings, state, sam)


def _sharpen(
    project: Project,
    draft: Draft,
    clip: Clip,
    settings: SegmentSettings,
    state: Checkpoint,
    sam: Sam,
) -> Job[None]:
    frames = frame_range(settings.frames, clip.shape[0])
    region = region_mask(settings.roi, clip.shape[1:])
    reported = frames.start

    def write(frame: int, labels: Labels) -> None:
        draft.write(frame, labels if region is None else labels * region)
        state.next_to_sharpen = frame + 1
        draft.checkpoint(state.model_dump_json().encode())

    def progress() -> Progress:
        nonlocal reported
        changed, reported = range(reported, state.next_to_sharpen), state.next_to_sharpen
        return Progress("Sharpening", reported - frames.start, len(frames), changed)

    sharpener = Sharpener(project, clip, sam, write, progress)
    for window in windows(clip, range(state.next_to_sharpen, frames.stop), LONGEST_CORE):
        yield from sharpener.sharpen(window)
