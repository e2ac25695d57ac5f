"""The colour wheel on the canvas, with the scale, the arrows and the flow under the mouse."""

import numpy as np
from napari.layers import Image, Vectors
from napari.viewer import Viewer
from qtpy.QtCore import Qt
from qtpy.QtGui import QPixmap
from qtpy.QtWidgets import QDoubleSpinBox, QFrame, QHBoxLayout, QLabel, QWidget

from napari_ltms.gui.layers.flow import arrows, describe_vector, is_flow_layer
from napari_ltms.gui.widgets import (
    Button,
    Text,
    check_box,
    column,
    lay_out,
    row,
    to_qimage,
    tooltip,
)
from napari_ltms.video.wheel import colour_limit, wheel_legend

_ARROW_WIDTH = 1 / 300
"""As a share of the flow's longer side."""


def wheel_label(size: int) -> QLabel:
    label = QLabel()
    pixmap = QPixmap.fromImage(to_qimage(wheel_legend(2 * size)))
    pixmap.setDevicePixelRatio(2)
    label.setPixmap(pixmap)
    label.setFixedSize(size, size)
    label.setStyleSheet("QLabel { padding: 0; background: transparent }")
    label.setToolTip(
        tooltip(
            "A pixel has the colour of the place on the wheel that it moves towards. "
            "White is at rest, and black is unknown."
        )
    )
    return label


class FlowLegend(QFrame):
    """Shows while a flow layer does. All flow layers share its scale."""

    def __init__(self, viewer: Viewer, canvas: QWidget) -> None:
        super().__init__(canvas)
        self._viewer = viewer
        self._arrow_layer: Vectors | None = None
        self.limit = QDoubleSpinBox()
        self.limit.setRange(0.01, 10_000)
        self.limit.setSuffix(" px/frame")
        self.limit.setStepType(QDoubleSpinBox.StepType.AdaptiveDecimalStepType)
        self.limit.setKeyboardTracking(False)
        self.limit.setToolTip(tooltip("The speed at the rim of the wheel."))
        self.arrows = check_box("Arrows", "Draw this frame's flow as arrows too.")
        self.readout = Text()
        self.readout.setToolTip(tooltip("Flow under the mouse: u to the right, v down."))
        fit = Button("Fit", "Set the scale to suit this frame.", self._fit_limit)
        controls = column(self.limit, row(self.arrows, fit), self.readout)
        lay_out(self, wheel_label(64), controls, kind=QHBoxLayout, margins=(6, 4, 6, 4))
        self.setCursor(Qt.CursorShape.ArrowCursor)
        self.setAttribute(Qt.WidgetAttribute.WA_NoMousePropagation)
        self.move(8, 8)
        self.hide()

        self.limit.valueChanged.connect(self._apply_limit)
        self.arrows.toggled.connect(self._update)
        viewer.cursor.events.position.connect(self._update_readout)
        viewer.layers.events.removed.connect(self._on_removed)
        viewer.layers.events.reordered.connect(self._update)

    @property
    def layer(self) -> Image | None:
        """The topmost flow layer that is visible."""
        shown = [layer for layer in self._viewer.layers if is_flow_layer(layer) and layer.visible]
        return shown[-1] if shown else None

    def watch(self, layer: Image) -> None:
        """Take in a flow layer. The first one sets the scale."""
        if not any(is_flow_layer(other) and other is not layer for other in self._viewer.layers):
            self.limit.setValue(layer.data.limit)
        layer.events.visible.connect(self._update)
        layer.events.set_data.connect(self._update_arrows)
        self._apply_limit()
        self._update()

    def _fit_limit(self) -> None:
        if self.layer and self.layer.data.shown is not None:
            self.limit.setValue(colour_limit(self.layer.data.shown))

    def _apply_limit(self) -> None:
        for layer in filter(is_flow_layer, self._viewer.layers):
            if layer.data.limit != self.limit.value():
                layer.data.limit = self.limit.value()
                layer.refresh(extent=False)

    def _update_readout(self) -> None:
        if self.isVisible() and self.layer:
            self.readout.setText(describe_vector(self.layer, self._viewer.cursor.position))

    def _on_removed(self) -> None:
        if self._arrow_layer and self._arrow_layer not in self._viewer.layers:
            self._arrow_layer = None
            self.arrows.setChecked(False)
        self._update()

    def _update(self) -> None:
        layer = self.layer
        self.setVisible(layer is not None)
        self.adjustSize()
        if self._arrow_layer is None and layer and self.arrows.isChecked():
            active = self._viewer.layers.selection.active
            self._arrow_layer = self._viewer.add_vectors(
                name="Flow arrows", ndim=2, edge_color="black", vector_style="arrow", opacity=1
            )
            self._viewer.layers.selection.active = active
        elif self._arrow_layer and not self.arrows.isChecked():
            self._viewer.layers.remove(self._arrow_layer)
        self._update_arrows()

    def _update_arrows(self) -> None:
        """Swap in one frame's arrows: a layer of all frames takes seconds for each step."""
        layer, vectors = self.layer, self._arrow_layer
        if vectors is None:
            return
        vectors.visible = layer is not None and layer.data.shown is not None
        if not (layer and vectors.visible):
            return
        wanted = {
            "units": layer.units[-2:],
            "scale": layer.scale[-2:],
            "translate": layer.translate[-2:],
            "edge_width": max(layer.data.shown.shape[:2]) * _ARROW_WIDTH,
        }
        for name, value in wanted.items():
            if not np.array_equal(getattr(vectors, name), value):
                setattr(vectors, name, value)
        vectors.data = arrows(layer)
