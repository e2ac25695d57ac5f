"""Choosing what to segment: the layers, the channel and plane, the frames and the region."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from napari.layers import Image, Layer, Shapes
from qtpy.QtCore import Signal
from qtpy.QtWidgets import QWidget
from superqt.utils import signals_blocked

from napari_ltms.gui.layers.flow import is_imported_flow
from napari_ltms.gui.layers.placement import Placement, frame_shape, move_sliders
from napari_ltms.gui.layers.region import polygons
from napari_ltms.gui.layers.video import (
    is_video_layer,
    layer_video,
    picked_indices,
    video_placement,
)
from napari_ltms.gui.pairing import fits
from napari_ltms.gui.widgets import Button, Choice, FrameRange, form, lay_out, row, spin_box
from napari_ltms.gui.workspace import Workspace
from napari_ltms.io.video import Video
from napari_ltms.settings import FlowSettings, Polygon
from napari_ltms.video.clip import Clip


class InputsPanel(QWidget):
    changed = Signal()

    def __init__(self, workspace: Workspace, open_button: Button, quality: QWidget) -> None:
        super().__init__()
        self._workspace = workspace
        self._video: Video | None = None
        self._following = False
        self.video = Choice("The video: any Image layer with a time axis.")
        self.flow = Choice("Estimate the flow from the video, or use a flow layer that you opened.")
        self.channel = spin_box("The channel in which to look for motion, counted from 0.")
        self.plane = spin_box("The plane in which to look for motion, counted from 0.")
        self.frames = FrameRange("to segment")
        self.region = Choice("Look for objects only inside the shapes of a Shapes layer.")
        self._form = form(
            ("Video", row(self.video, open_button)),
            ("Channel", self.channel),
            ("Plane", self.plane),
            ("Flow", self.flow),
            ("Frames", self.frames),
            ("Region", self.region),
            ("Quality", quality),
        )
        lay_out(self, self._form)

        events = workspace.viewer.layers.events
        events.inserted.connect(self._on_inserted)
        for event in (events.removed, events.renamed):
            event.connect(self._list_layers)
        workspace.document_changed.connect(self._follow_document)
        self.video.currentIndexChanged.connect(self._on_video_chosen)
        self.flow.currentIndexChanged.connect(self._on_source_changed)
        for box in (self.channel, self.plane):
            box.valueChanged.connect(self._on_slice_chosen)
        with self._following_workspace():
            self._list_layers()
        self._follow_document()

    @property
    def source(self) -> Image | None:
        """The layer whose frames get masks."""
        return self.video.value or self.flow.value

    def clip(self, settings: FlowSettings, device: str) -> Clip:
        video, flow = self.video.value, self.flow.value
        if video and not isinstance(video.data, Video):
            # The layer's data or scale may have changed since it was chosen.
            self._video = None
        if video and self._video is None:
            self._video = layer_video(video, self.channel.value(), self.plane.value())
        return Clip(self._video, flow.data.source if flow else None, settings, device)

    def placement(self) -> Placement:
        if self.video.value and self._video:
            return video_placement(self.video.value, self._video)
        return Placement.of(self.flow.value)

    def roi(self) -> tuple[Polygon, ...]:
        return polygons(self.region.value, self.source) if self.region.value else ()

    @contextmanager
    def _following_workspace(self) -> Iterator[None]:
        """The choices that are made meanwhile, or passed on the way, are not the user's."""
        before, self._following = self._following, True
        try:
            yield
        finally:
            self._following = before

    def _on_inserted(self, event: Any) -> None:
        layer: Layer = event.value
        with self._following_workspace():
            if layer is self._workspace.source and self.video.value not in (None, layer):
                self.flow.value = None  # that flow was the other video's
            self._list_layers()
            if layer is self._workspace.source and is_video_layer(layer):
                self.video.value = layer
        if is_imported_flow(layer):
            with self._following_workspace():
                if not fits(layer, self.video.value):
                    self.video.value = None
                self.flow.value = layer
            self._on_source_changed()

    def _list_layers(self) -> None:
        layers = list(reversed(self._workspace.viewer.layers))  # a slice would be a new LayerList
        videos = {layer.name: layer for layer in layers if is_video_layer(layer)}
        flows = {layer.name: layer for layer in layers if is_imported_flow(layer)}
        shapes = {layer.name: layer for layer in layers if isinstance(layer, Shapes)}
        self.flow.set_choices({"(estimate from the video)": None, **flows})
        self.video.set_choices(videos | ({"(flow alone)": None} if flows else {}))
        self.region.set_choices({"(whole frame)": None, **shapes})

    def _follow_document(self) -> None:
        document = self._workspace.document
        with self._following_workspace():
            if document and document.source_layer:
                self.video.value = document.video_layer
                self.flow.value = document.flow_layer
            self._on_source_changed()

    def _on_video_chosen(self) -> None:
        layer, self._video = self.video.value, None
        if layer:
            with self._workspace.errors_shown():
                self._video = layer_video(layer)
        video = self._video
        counts = (video.channels, video.planes) if video else (1, 1)
        picks = (video.channel, video.plane) if video else (0, 0)
        for box, count, pick in zip((self.channel, self.plane), counts, picks, strict=True):
            with signals_blocked(box):
                box.setMaximum(count - 1)
                box.setValue(pick)
            self._form.layout().setRowVisible(box, count > 1)
        if layer and self.flow.value and not fits(self.flow.value, layer):
            self.flow.value = None
        self._on_source_changed()

    def _on_slice_chosen(self) -> None:
        layer = self.video.value
        with self._workspace.errors_shown():
            self._video = layer_video(layer, self.channel.value(), self.plane.value())
            if isinstance(layer.data, Video):
                layer.data = self._video
                layer.contrast_limits = layer.contrast_limits_range = self._video.intensity_range
            else:
                move_sliders(self._workspace.viewer, layer, picked_indices(layer, self._video))

    def _on_source_changed(self) -> None:
        source = self.source
        self.frames.set_length(frame_shape(source)[0] if source else 0)
        if source and not self._following:
            self._workspace.show_source(source)
        self.changed.emit()
