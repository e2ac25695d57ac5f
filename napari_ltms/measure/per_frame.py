"""Rows that are measured frame by frame, and kept for as long as a frame's labels stay the same."""

from collections.abc import Callable, Sequence
from itertools import batched

from napari_ltms.progress import Job, Progress
from napari_ltms.project.project import Project
from napari_ltms.project.runs import Runs

type Measure = Callable[[Sequence[int], Sequence[Runs]], Sequence[bytes]]
"""Gives the rows of each of some frames, from their numbers and their labels."""

BATCH_PIXELS = 1 << 25
"""Frames are measured together, up to this many pixels, since numpy's calls cost by number."""
MOST_FRAMES = 128


class FrameRows:
    """Thread-safe. It does not hold its project, so it can be kept beside a weak reference."""

    def __init__(self) -> None:
        self._known: dict[int, tuple[int, bytes]] = {}

    def update(
        self, project: Project, measure: Measure, stage: str, most: int = MOST_FRAMES
    ) -> Job[bytes]:
        """The rows of all the frames that hold objects, by frame."""
        digests = {f: one.digest for f, one in enumerate(project.summaries) if len(one.areas)}
        stale = [f for f, digest in digests.items() if self._known.get(f, (None,))[0] != digest]
        size = min(most, 1 + BATCH_PIXELS // (project.shape[1] * project.shape[2]))
        for number, frames in enumerate(batched(stale, size, strict=False)):
            yield Progress(stage, number * size, len(stale))
            labels = [project.labels.runs(frame) for frame in frames]
            for frame, runs, rows in zip(frames, labels, measure(frames, labels), strict=True):
                self._known[frame] = runs.digest(), rows
        return b"".join([self._known[frame][1] for frame in digests])
