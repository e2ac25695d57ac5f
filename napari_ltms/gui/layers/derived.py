"""Read-only layers that show what is derived from a document."""

from dataclasses import dataclass

import numpy as np
from napari.layers import Image, Labels, Layer
from napari.viewer import Viewer
from qtpy.QtCore import QObject

from napari_ltms.gui.document import Document
from napari_ltms.gui.layers.flow import Flow, FlowColours
from napari_ltms.gui.layers.lazy import PlacedFrames, as_view
from napari_ltms.gui.widgets import delay_timer
from napari_ltms.measure.analysis import Model, Reconstruction
from napari_ltms.progress import finish

_REFRESH_MS = 60
"""A pause in the edits. Fitting again after each dab would slow the brush."""


def raw_segments_layer(document: Document) -> Labels:
    project, placement = document.project, document.placement
    assert project
    frames = PlacedFrames(project.raw_segments.__getitem__, project.shape, np.uint16, placement)
    return as_view(Labels(frames, name="Raw motion segments", opacity=0.5, **placement.options()))


@dataclass(frozen=True)
class FlowPart:
    """One of the flows of a reconstruction."""

    name: str
    key: str | int
    """The name of an attribute, or the label whose model it is."""

    def of(self, flows: Reconstruction) -> Flow:
        if isinstance(self.key, str):
            return getattr(flows, self.key)
        if self.key in flows.parameters:
            return flows.model(self.key)
        return np.full_like(flows.measured, np.nan)


def reconstruction_layer(
    document: Document, part: FlowPart, model: Model, spacing: int, limit: float
) -> Image:
    def read(frame: int) -> Flow:
        return part.of(finish(document.analysis()).reconstruct(frame, model, spacing))

    clip, placement = document.clip, document.placement
    assert clip
    colours = FlowColours(read, (clip.shape[0], *clip.grid), limit, placement)
    options = placement.options((1, *np.divide(clip.shape[1:], clip.grid)))
    return Image(colours, name=f"{part.name} flow", rgb=True, **options)


class DerivedLayers(QObject):
    """Keeps lazy views of documents up to date, and removes them with what they read."""

    def __init__(self, viewer: Viewer, parent: QObject) -> None:
        super().__init__(parent)
        self._layers = viewer.layers
        self._owners: dict[Layer, Document] = {}
        self._timer = delay_timer(self, _REFRESH_MS, self._refresh)

    def add(self, layer: Layer, document: Document) -> None:
        """Flows go under the masks, the rest over them. A layer of the same name is replaced."""
        self.remove(document, layer.name)
        self._owners[layer] = document
        is_over = not isinstance(layer, Image)
        self._layers.insert(self._layers.index(document.layer) + is_over, layer)
        self._layers.selection.active = document.layer

    def remove(self, document: Document, name: str | None = None) -> None:
        for layer, owner in list(self._owners.items()):
            if owner is document and name in (None, layer.name):
                del self._owners[layer]
                if layer in self._layers:
                    self._layers.remove(layer)

    def of(self, document: Document) -> list[Layer]:
        return [layer for layer, owner in self._owners.items() if owner is document]

    def outdate(self) -> None:
        if self._owners:
            self._timer.start()

    def _refresh(self) -> None:
        for layer in self._owners:
            if layer in self._layers:
                layer.refresh(extent=False)
