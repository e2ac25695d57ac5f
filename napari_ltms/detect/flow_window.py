"""What the detectors that work from flow share: a window's graph, and its beliefs as instances."""

from contextlib import AbstractContextManager
from dataclasses import dataclass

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
from napari_ltms.video.warp import pixel_grid
from napari_ltms.video.windows import Window


@dataclass(frozen=True)
class FlowWindow:
    search: Search
    window: Window
    images: Image | None
    fields: list[Floats]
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
        volume = build_volume(fields, images, graph_grid(clip), search.device, search.region)
        return cls(search, window, images, fields, volume)

    def instances(self, belief: Tensor, segments: Labels | None = None) -> list[Instances]:
        """From the probability (T, 1, h, w) of a moving thing, and the core's raw segments."""
        window, grid = self.window, self.search.clip.grid
        shown = None if self.images is None else self.images[window.inner]
        foreground = outline(belief[window.inner], shown, grid)
        if self.search.region is not None:
            foreground &= self.search.region
        cameras = affine_cameras(self.volume.camera, grid)
        points = Trajectories.follow(self.volume, (belief[:, 0] > 0.5).cpu().numpy())
        groups, found = group_trajectories(points), []
        for offset, frame in enumerate(window.core):
            index = window.frames.index(frame)
            labels = points.instances(index, groups, foreground[offset])
            found.append(
                Instances(
                    frame,
                    labels,
                    np.ones(labels.max(), np.float32),
                    camera=cameras[max(index - 1, 0)],
                    flow=self.fields[index],
                    segments=None if segments is None else segments[offset],
                )
            )
        return found


def affine_cameras(camera: Tensor, grid: tuple[int, int]) -> Floats:
    """The affine maps (T, 2, 3) on a grid that come nearest to the camera's flow (T, 2, h, w)."""
    scale = np.divide(grid, camera.shape[2:])[::-1]
    places = (pixel_grid(*camera.shape[2:])[::8, ::8].reshape(-1, 2) + 0.5) * scale - 0.5
    flow = camera[..., ::8, ::8].flatten(2).cpu().numpy() * scale[:, None]
    return np.eye(2, 3) + flow @ np.linalg.pinv(np.column_stack([places, np.ones(len(places))])).T
