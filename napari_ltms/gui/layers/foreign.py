"""Following a Labels layer of the user's own, which is never written to."""

import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from napari.layers import Labels

from napari_ltms.gui.layers.lazy import PlacedFrames
from napari_ltms.gui.layers.placement import Placement, frame_shape, slider_indices, time_axis
from napari_ltms.gui.napari_private import current_view, painted_box
from napari_ltms.jobs.exchange.import_labels import import_labels
from napari_ltms.progress import Job
from napari_ltms.project.opening import new_project
from napari_ltms.project.project import Project
from napari_ltms.video.clip import Clip


def layer_frames(layer: Labels, world_point: Sequence[float]) -> PlacedFrames:
    """The (T, H, W) of a layer that the viewer's other sliders are on."""
    data, axis = layer.data[0] if layer.multiscale else layer.data, time_axis(layer)
    picks = slider_indices(layer, world_point)

    def read(frame: int) -> Any:
        return np.array(data[(*picks[:axis], frame, *picks[axis + 1 :])])

    return PlacedFrames(read, frame_shape(layer), layer.dtype, Placement())


class EditWatcher:
    """Tells which frames of a layer may have changed.

    napari announces strokes but not undo. Undo does redraw the frame that is on screen already,
    as does the `refresh` that follows a script's own writes.
    """

    def __init__(self, layer: Labels, on_edit: Callable[[range], None]) -> None:
        self._layer = layer
        self._on_edit = on_edit
        self._view = current_view(layer)
        layer.events.labels_update.connect(self._on_dab)
        layer.events.set_data.connect(self._on_redraw)

    def _on_dab(self) -> None:
        layer, axis = self._layer, time_axis(self._layer)
        frames = painted_box(layer)[axis]
        self._on_edit(range(frame_shape(layer)[0])[frames])

    def _on_redraw(self) -> None:
        view, self._view = self._view, current_view(self._layer)
        if view == self._view:
            self._on_edit(range(frame_shape(self._layer)[0]))


class Mirror:
    """A scratch project that copies a layer on demand, so that it is analysed like our own."""

    def __init__(self, labels: PlacedFrames, clip: Clip) -> None:
        self._labels = labels
        self._folder = TemporaryDirectory(prefix="napari-ltms-")
        self.project: Project = new_project(clip, Path(self._folder.name, "masks.ltms"))
        self._edits = np.ones(len(labels), np.int64)
        self._copied = np.zeros_like(self._edits)
        self._copying = threading.Lock()

    def mark(self, frames: range) -> None:
        self._edits[frames.start : frames.stop] += 1

    def catch_up(self) -> Job[None]:
        with self._copying:
            edits = self._edits.copy()
            if frames := np.flatnonzero(edits != self._copied).tolist():
                yield from import_labels(self.project, self._labels, frames)
                self._copied = edits

    def close(self) -> None:
        self.project.close()
        self._folder.cleanup()
