"""Splitting an object into the two parts that move differently."""

from collections.abc import Iterator
from functools import partial

import cv2
import numpy as np
import torch
from numpy.typing import NDArray

from napari_ltms.devices import choose_device
from napari_ltms.errors import LtmsError
from napari_ltms.motion.direct import minimise
from napari_ltms.progress import Job, Progress
from napari_ltms.project.frame import Frame
from napari_ltms.project.object_edits import require_objects
from napari_ltms.project.project import Project
from napari_ltms.project.runs import Runs
from napari_ltms.video.clip import Clip

WINDOW = 12
OVERLAP = 3
"""Frames that two windows share, by which the parts of one are matched to those of the next."""


def split_by_motion(project: Project, clip: Clip, label: int, device: str = "auto") -> Job[int]:
    """Give the smaller of an object's two motions a new id, and return it. One undo step."""
    require_objects(project, [label])
    found, where = project.objects[label], choose_device(device)
    size = project.shape[:0:-1]
    with project.draft("Split by motion", role="person") as draft:
        part, earlier, done, moved = draft.new_id(), dict[int, NDArray[np.bool_]](), 0, False
        for frames in _windows(found.frames):
            within = np.stack([_region(project, t, (label, part), clip.grid) for t in frames])
            flow = torch.from_numpy(clip.flow(frames.start, frames.stop)).to(where).movedim(3, 1)
            second = (
                minimise(flow, 2, within=torch.from_numpy(within).to(where))[:, 1].cpu().numpy()
            )
            inside = dict(zip(frames, second > 0.5, strict=True))
            # With no earlier window to agree with, agreeing with nothing picks the smaller part.
            shared = [t for t in frames if t in earlier] or frames
            unlike = [
                (inside[t] != earlier.get(t, False))[within[t - frames.start]] for t in shared
            ]
            if 2 * sum(map(np.sum, unlike)) > sum(map(len, unlike)):
                second = 1 - second
            for frame, soft, region in zip(frames, second, within, strict=True):
                if frame not in earlier:
                    mask = Runs.encode(cv2.resize(soft, size) > 0.5)
                    draft.edit(frame, partial(Frame.divided, whole=label, part=part, where=mask))
                    moved |= bool((soft[region] > 0.5).any())
                    done += 1
            earlier = dict(zip(frames, second > 0.5, strict=True))
            yield Progress("Splitting by motion", done, len(found.frames))
        if not moved:
            raise LtmsError(f"{found.name} moves as one piece, so it was not split.")
        draft.rename(part, "", found.category)
        draft.commit()
    return part


def _region(
    project: Project, frame: int, labels: tuple[int, int], grid: tuple[int, int]
) -> NDArray[np.bool_]:
    return np.isin(project.labels.sample(frame, grid), labels)


def _windows(frames: NDArray[np.intp]) -> Iterator[range]:
    for stretch in np.split(frames, np.flatnonzero(np.diff(frames) > 1) + 1):
        first, stop = int(stretch[0]), int(stretch[-1]) + 1
        for start in range(first, max(stop - OVERLAP, first + 1), WINDOW - OVERLAP):
            yield range(start, min(start + WINDOW, stop))
