"""Where the objects are, from the masks alone and only for the frames that are asked for."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from napari_ltms.progress import Job, Progress
from napari_ltms.project.project import Project
from napari_ltms.project.regions import Regions

POSITION = np.dtype(
    [
        ("frame", "<i4"),
        ("id", "<i4"),
        ("centre", "<f4", 2),  # x, y in the video's pixels
        ("box", "<i4", 4),  # left, top, width, height
    ]
)
type Rows = NDArray[np.void]

FRAMES_PER_STEP = 64


class Positions:
    """Follows edits, and measures a frame again only if it has changed. Thread-safe."""

    def __init__(self, project: Project) -> None:
        self.project = project
        self._known: dict[int, tuple[int, Rows]] = {}

    def snapshot(self) -> Snapshot:
        """For one round of questions. Take another after an edit."""
        return Snapshot(self.project, self._known)


class Snapshot:
    def __init__(self, project: Project, known: dict[int, tuple[int, Rows]]) -> None:
        self.project, self._known, self._summaries = project, known, project.summaries

    def in_frame(self, frame: int) -> Rows:
        """By rising id."""
        digest, rows = self._known.get(frame, (None, None))
        if rows is None or digest != self._summaries[frame].digest:
            labels = self.project.labels.runs(frame)
            regions = Regions.of(labels)
            rows = np.zeros(len(regions.ids), POSITION)
            rows["frame"], rows["id"] = frame, regions.ids
            rows["centre"], rows["box"] = regions.centres, regions.boxes
            rows = rows[regions.ids > 0]
            self._known[frame] = labels.digest(), rows
        return rows

    def in_frames(self, frames: Iterable[int]) -> Rows:
        """By id, and then by frame."""
        rows = np.concatenate([np.zeros(0, POSITION), *map(self.in_frame, frames)])
        return rows[np.lexsort((rows["frame"], rows["id"]))]

    def everywhere(self) -> Job[Rows]:
        frames = range(len(self._summaries))
        for frame in frames:
            self.in_frame(frame)
            if frame % FRAMES_PER_STEP == 0:
                yield Progress("Finding positions", frame, len(frames))
        return self.in_frames(frames)

    def of(self, label: int, frame: int) -> np.void:
        """The object must be in that frame."""
        rows = self.in_frame(frame)
        row: np.void = rows[rows["id"].searchsorted(label)]
        return row

    def nearest(self, frame: int, x: float, y: float) -> Rows:
        """The objects of a frame, from the nearest to that place to the furthest."""
        rows = self.in_frame(frame)
        return rows[np.argsort(np.hypot(*(rows["centre"] - (x, y)).T))]
