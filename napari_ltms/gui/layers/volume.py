"""The space-time volume: reduced copies stand in for lazy layers while time is on the screen."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import cv2
import numpy as np
from napari.layers import Image, Labels, Layer
from napari.viewer import Viewer
from numpy.typing import NDArray

from napari_ltms.gui.jobs import JobRunner, describe_progress
from napari_ltms.gui.layers.flow import is_flow_layer
from napari_ltms.gui.layers.lazy import as_view, is_lazy
from napari_ltms.gui.layers.placement import Placement, frame_shape
from napari_ltms.gui.napari_private import shows_time
from napari_ltms.progress import Job, Progress

MOST_FRAMES = 200
LONGEST_SIDE = 320
"""Together at most 20 million voxels, which a laptop turns smoothly."""
_OBLIQUE = (-15, 35, 0)
"""Camera angles in degrees. Seen head-on, the volume would look like one frame."""


class SpaceTimeView:
    def __init__(self, viewer: Viewer, jobs: JobRunner, say: Callable[[str], None]) -> None:
        self._viewer = viewer
        self._jobs = jobs
        self._sources: list[Layer] = []
        self._volumes: list[Layer] = []
        self._active: Layer | None = None
        self._point = viewer.dims.point
        self._say = say
        self._is_quiet = False
        jobs.progressed.connect(lambda now: self._tell(describe_progress(now)))
        jobs.busy_changed.connect(lambda _: self._tell(""))
        viewer.dims.events.ndisplay.connect(self.update)
        viewer.dims.events.order.connect(self.update)
        viewer.dims.events.point.connect(self._remember_frame)

    def update(self) -> None:
        sources = [
            layer
            for layer in self._viewer.layers
            if is_lazy(layer) and not is_flow_layer(layer) and layer.visible and shows_time(layer)
        ]
        if sources != self._sources:
            self._is_quiet = False
            self._show(sources)

    def rebuild(self) -> None:
        """The volumes are copies, which do not follow the masks by themselves."""
        if self._sources:
            self._is_quiet = True  # the message of the job that changed them stays
            self._show([layer for layer in self._sources if layer in self._viewer.layers])

    def _show(self, sources: list[Layer]) -> None:
        self._jobs.cancel()
        self._remove_volumes()
        if sources:
            self._jobs.start(partial(_reduce_all, sources), self._add_volumes)
        else:
            self._viewer.dims.point = self._point
        self._sources = sources

    def _tell(self, message: str) -> None:
        if not self._is_quiet:
            self._say(message)

    def _remember_frame(self) -> None:
        if not self._sources:
            self._point = self._viewer.dims.point

    def _remove_volumes(self) -> None:
        volumes, self._volumes = self._volumes, []
        for volume in volumes:
            if volume in self._viewer.layers:
                self._viewer.layers.remove(volume)
        if volumes:
            self._viewer.reset_view()
            if self._active in self._viewer.layers:
                self._viewer.layers.selection.active = self._active

    def _add_volumes(self, reduced: Sequence[NDArray[Any]]) -> None:
        self._active = self._viewer.layers.selection.active
        for source, data in zip(self._sources, reduced, strict=True):
            self._volumes.append(self._viewer.add_layer(_volume_layer(source, data)))
        self._viewer.reset_view()
        if self._viewer.dims.ndisplay == 3:
            self._viewer.scene.camera.angles = _OBLIQUE
            self._viewer.fit_to_view()


def _reduce_all(layers: Sequence[Layer]) -> Job[list[NDArray[Any]]]:
    volumes = []
    for layer in layers:
        length, height, width = frame_shape(layer)
        count, shrink = min(length, MOST_FRAMES), min(LONGEST_SIDE / max(height, width), 1)
        size = max(round(width * shrink), 1), max(round(height * shrink), 1)
        frames = []
        for index in range(count):
            frame = layer.data[int((index + 0.5) * length / count)].reshape(height, width, -1)
            if isinstance(layer, Labels):
                frames.append(cv2.resize(frame, size, interpolation=cv2.INTER_NEAREST_EXACT))
            else:
                small = cv2.resize(frame.astype(np.float32), size, interpolation=cv2.INTER_AREA)
                frames.append(np.atleast_3d(small).mean(axis=2))
            yield Progress("Building the space-time volume", index + 1, count)
        volumes.append(np.stack(frames))
    return volumes


def _volume_layer(source: Layer, data: NDArray[Any]) -> Layer:
    placement = Placement.of(source)
    length, _, width = frame_shape(source)
    options = placement.options(tuple(np.divide(frame_shape(source), data.shape)))
    # A short clip would be a thin slab, so time is stretched until it is as deep as wide.
    options["scale"][0] *= max(1, width * source.scale[-1] / (length * source.scale[0]))
    options["name"] = f"{source.name} in space-time"
    data = data.reshape(placement.shape(data.shape))
    if isinstance(source, Labels):
        return as_view(Labels(data, colormap=source.colormap, opacity=1, **options))
    limits = source.contrast_limits
    return as_view(Image(data, rgb=False, contrast_limits=limits, depiction="plane", **options))
