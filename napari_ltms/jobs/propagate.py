"""Propagate: spread what the person did to some frames to the others."""

from collections import deque
from collections.abc import Iterator
from itertools import starmap

from napari_ltms.devices import choose_device
from napari_ltms.errors import LtmsError
from napari_ltms.jobs.drafting import drafting
from napari_ltms.jobs.sweeping import Propagation
from napari_ltms.models.crop import load_sam
from napari_ltms.progress import Job, Progress
from napari_ltms.project.project import Project
from napari_ltms.settings import PropagateSettings, frame_range
from napari_ltms.video.clip import Clip

ACTIVE_SWEEPS = 16
"""Sweeps that advance in turn. More wait, which bounds memory however many keyframes there are."""


def propagate(project: Project, clip: Clip, settings: PropagateSettings) -> Job[None]:
    """Spread the keyframes both ways, nearest frames first. The person's work never changes."""
    frames = frame_range(settings.frames, clip.shape[0])
    choose_device(settings.device)
    keyframes = [frame for frame in project.keyframes() if frame in frames]
    if not keyframes:
        where = f"in frames {frames.start}:{frames.stop}"
        raise LtmsError(f"There is no keyframe {where}. Correct or confirm a frame first.")
    summaries = project.summaries
    marks = [(frame, summaries[frame].digest, summaries[frame].strength) for frame in keyframes]
    sam = None
    if settings.quality == "best":
        sam = yield from load_sam(clip, settings.models, settings.device)
    with drafting(project, clip, "Propagate", settings, depends_on=hash(tuple(marks))) as draft:
        propagation = Propagation(project, draft, clip, sam, frames, settings.objects)
        sweeps = yield from propagation.plan(keyframes)
        yield from _in_turn(deque(starmap(propagation.run, enumerate(sweeps))))
        yield propagation.progress()


def _in_turn(waiting: deque[Iterator[Progress | None]]) -> Job[None]:
    """None ends a sweep's turn."""
    active: deque[Iterator[Progress | None]] = deque()
    while waiting or active:
        while waiting and len(active) < ACTIVE_SWEEPS:
            active.append(waiting.popleft())
        for progress in active[0]:
            if progress is None:
                active.rotate(-1)
                break
            yield progress
        else:
            active.popleft()
