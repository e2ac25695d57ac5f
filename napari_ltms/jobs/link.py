"""Link: give consistent ids to the masks that a project has, whatever made them."""

from collections.abc import Iterator

from napari_ltms.detect.stored import stored_instances
from napari_ltms.errors import LtmsError
from napari_ltms.jobs.drafting import drafting
from napari_ltms.jobs.tracking.detecting import Detected
from napari_ltms.jobs.tracking.tracker import Tracker, TrackerState
from napari_ltms.link.footage import Footage
from napari_ltms.progress import Job
from napari_ltms.project.frame import Strength
from napari_ltms.project.project import Project
from napari_ltms.settings import LinkSettings, frame_range
from napari_ltms.video.clip import Clip
from napari_ltms.video.windows import SHORTEST_CORE, windows


def link(project: Project, clip: Clip, settings: LinkSettings) -> Job[None]:
    """The masks keep their outer outlines, and the ids that a person gave them."""
    frames = frame_range(settings.frames, clip.shape[0])
    masked = [each for each in project.summaries[frames.start : frames.stop] if len(each.areas)]
    if not masked:
        where = f"in frames {frames.start}:{frames.stop}"
        raise LtmsError(f"There are no masks to link {where}. Segment or import some first.")
    # An import confirms every frame, but nobody who has checked all those ids asks for new ones.
    is_imported = 2 * sum(each.strength == Strength.CONFIRMED for each in masked) > len(masked)
    with drafting(
        project, clip, "Link", settings, "renumber" if is_imported else "refine"
    ) as draft:
        spare = [] if settings.roi else _anonymous_ids(project, frames)
        state = TrackerState(shot_start=frames.start, next_frame=frames.start, spare_ids=spare)
        # At the video's own size, so that no outline changes.
        whole = clip.at_resolution(max(clip.shape[1:]))
        tracker = Tracker(project, draft, Footage.of(whole), settings, state, None)
        has_no_ids = len(project.objects) == 1

        def stored() -> Iterator[Detected]:
            for window in windows(whole, frames, SHORTEST_CORE):
                labels = (draft.previous(frame) for frame in window.core)
                if settings.roi:
                    labels = (each * (tracker.regions > 0) for each in labels)
                found = [
                    stored_instances(*pair, has_no_ids)
                    for pair in zip(window.core, labels, strict=True)
                ]
                yield Detected(window.opens_shot, found)

        yield from tracker.follow(stored(), "Reading the masks")


def _anonymous_ids(project: Project, frames: range) -> list[int]:
    """Ids with no name, class or parent that occur in no other frame, and so may be used anew."""
    return [
        label
        for label, found in project.objects.items()
        if found.name == f"Object {label}"
        and not (found.category or found.parent)
        and found.frames[0] in frames
        and found.frames[-1] in frames
    ]
