"""Running the detectors over a range of frames, window by window."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from napari_ltms.detect.contract import Detector, Search
from napari_ltms.detect.registry import detectors_for
from napari_ltms.errors import is_out_of_memory
from napari_ltms.instances import Instances
from napari_ltms.progress import Job, Progress
from napari_ltms.video.windows import Window, WindowSize, windows

FRAMES_PER_STEP = 8
"""Between two chances to cancel."""


@dataclass(frozen=True)
class Detected:
    opens_shot: bool
    instances: Sequence[Instances]
    """Of consecutive frames."""


def detect_windows(
    search: Search, frames: range, stage: str, whole: range
) -> Iterator[Detected | Progress]:
    """Progress is counted within `whole`."""
    clip, one_go = search.clip, search.settings.one_go
    detectors, size = detectors_for(search), WindowSize(clip, search.device)
    while frames:
        window = next(windows(clip, frames, len(frames) if one_go else size.core))
        progress = Progress(stage, frames.start - whole.start, len(whole))
        ahead = range(window.frames.stop, frames.stop)[: len(window.core)]
        try:
            with clip.reading_ahead(ahead, flow=False):
                found = yield from _detect(detectors, window, progress)
        except (MemoryError, RuntimeError) as error:
            if not is_out_of_memory(error) or one_go or not size.shrink():
                raise
            continue
        by_flow = found[0].flow is not None
        size.follow(camera_is_still=not by_flow)
        with clip.reading_ahead(ahead, flow=by_flow):
            yield Detected(window.opens_shot, found)
        frames = frames[len(window.core) :]


def _detect(
    detectors: Sequence[Detector], window: Window, progress: Progress
) -> Job[list[Instances]]:
    found: list[Instances] = []
    for detector in detectors:
        for instances in (yield from detector.detect(window, progress)) or ():
            found.append(instances)
            if len(found) % FRAMES_PER_STEP == 0:
                yield progress
        if found:
            break
    return found
