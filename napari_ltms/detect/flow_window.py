"""What the detectors that work from flow share: a window's graph, and its beliefs as instances."""

from bisect import bisect_left
from contextlib import AbstractContextManager
from dataclasses import dataclass

import cv2
import numpy as np
from torch import Tensor

from napari_ltms.arrays import Floats, Image, Labels
from napari_ltms.detect.contract import Search
from napari_ltms.detect.grouping import group_trajectories
from napari_ltms.detect.trajectories import Trajectories
from napari_ltms.instances import Instances
from napari_ltms.motion.grids import build_volume, graph_grid, load_flow, outline
from napari_ltms.motion.volume import Volume
from napari_ltms.progress import Job, Progress
from napari_ltms.video.repeats import is_repeated
from napari_ltms.video.warp import pixel_grid
from napari_ltms.video.windows import Window


@dataclass(frozen=True)
class FlowWindow:
    search: Search
    window: Window
    fields: list[Floats]
    """The flow of each of the window's frames."""
    moments: list[int]
    """The frames without their repeats, which are those of the images and the volume."""
    images: Image | None
    volume: Volume

    @staticmethod
    def reading_ahead(search: Search, window: Window) -> AbstractContextManager[None]:
        """Estimates the next window's flow meanwhile."""
        stop = search.settings.frames[1] or search.clip.shape[0]
        return search.clip.reading_ahead(range(window.frames.stop, stop)[: len(window.core)])

    @classmethod
    def load(cls, search: Search, window: Window, progress: Progress) -> Job[FlowWindow]:
        clip = search.clip
        images = clip.images(window.frames.start, window.frames.stop)
        fields = yield from load_flow(clip, window.frames, progress)
        if window.closes_shot and window.frames.stop < clip.shape[0]:
            # Flow across a cut means nothing.
            fields[-1] = fields[-2] if len(fields) > 1 else np.zeros_like(fields[0])
        # Of frames that show one moment, only the last has flow that leads anywhere.
        kept = np.flatnonzero(~is_repeated(images, fields))
        if images is not None and len(kept) < len(images):
            images = images[kept]
        moving = [fields[index] for index in kept]
        volume = build_volume(moving, images, graph_grid(clip), search.device, search.region)
        return cls(search, window, fields, (kept + window.frames.start).tolist(), images, volume)

    @property
    def inner(self) -> slice:
        """The moments that the frames of the core show."""
        core = self.window.core
        return slice(bisect_left(self.moments, core[0]), bisect_left(self.moments, core[-1]) + 1)

    def instances(self, belief: Tensor, segments: Labels | None = None) -> list[Instances]:
        """From the probability (T, 1, h, w) of a moving thing, and the inner raw segments."""
        grid, inner = self.search.clip.grid, self.inner
        foreground = outline(
            belief[inner], None if self.images is None else self.images[inner], grid
        )
        if self.search.region is not None:
            foreground &= self.search.region
        cameras = affine_cameras(self.volume.camera, grid)
        beliefs = belief[:, 0].cpu().numpy()
        points = Trajectories.follow(self.volume, beliefs > 0.5)
        groups, found = group_trajectories(points), []
        for frame in self.window.core:
            moment = bisect_left(self.moments, frame)
            labels = points.instances(moment, groups, foreground[moment - inner.start])
            is_new = moment > 0 and self.moments[moment - 1] == frame - 1
            found.append(
                Instances(
                    frame,
                    labels,
                    mean_beliefs(labels, beliefs[moment]),
                    camera=cameras[moment - 1] if is_new else np.eye(2, 3),
                    flow=self.fields[self.window.frames.index(frame)],
                    segments=None if segments is None else segments[moment - inner.start],
                )
            )
        return found


def mean_beliefs(labels: Labels, belief: Floats) -> Floats:
    """Over each instance. The belief may lie on a coarser grid."""
    inside = labels > 0
    values = cv2.resize(belief, labels.shape[::-1])[inside]
    return np.bincount(labels[inside] - 1, values) / np.bincount(labels[inside] - 1)


def affine_cameras(camera: Tensor, grid: tuple[int, int]) -> Floats:
    """The affine maps (T, 2, 3) on a grid that come nearest to the camera's flow (T, 2, h, w)."""
    scale = np.divide(grid, camera.shape[2:])[::-1]
    places = (pixel_grid(*camera.shape[2:])[::8, ::8].reshape(-1, 2) + 0.5) * scale - 0.5
    flow = camera[..., ::8, ::8].flatten(2).cpu().numpy() * scale[:, None]
    return np.eye(2, 3) + flow @ np.linalg.pinv(np.column_stack([places, np.ones(len(places))])).T
