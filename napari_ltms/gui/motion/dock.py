"""What the Motion curves and Reconstructed flows docks have in common."""

from collections.abc import Callable
from typing import Any

from napari.viewer import Viewer
from qtpy.QtCore import QSize, Qt
from qtpy.QtWidgets import QWidget

from napari_ltms.gui.document import Document
from napari_ltms.gui.live import LiveDock
from napari_ltms.gui.motion.picker import ObjectPicker
from napari_ltms.gui.widgets import delay_timer, lay_out, row, spin_box
from napari_ltms.measure.analysis import DEFAULT_SPACING

_WIDEST_SPACING = 999
_DELAY_DURING_JOB_MS = 5000
"""A refresh costs about 0.2 s of one core."""


class MotionDock(LiveDock):
    """A row of controls over a view that is computed in the background and follows every edit."""

    def __init__(self, viewer: Viewer, delay_ms: int) -> None:
        super().__init__(viewer, delay_ms, _DELAY_DURING_JOB_MS)
        workspace = self.workspace
        # Spanning the window, this dock would get what height napari's layer controls leave.
        areas = Qt.DockWidgetArea
        workspace.window.setCorner(Qt.Corner.BottomLeftCorner, areas.LeftDockWidgetArea)
        workspace.window.setCorner(Qt.Corner.BottomRightCorner, areas.RightDockWidgetArea)
        delay_timer(self, 0, self._fit_canvas).start()
        self.objects = ObjectPicker(workspace)
        tip = "Frames between the spline's control points. More gives smoother curves."
        self.spacing = spin_box(tip, 1, _WIDEST_SPACING, DEFAULT_SPACING)
        self.spacing.setPrefix("Spacing ")
        self.spacing.setFixedWidth(125)
        self.spacing.setStyleSheet("QSpinBox { min-width: 105px }")  # napari's would win otherwise
        self.spacing.valueChanged.connect(self.invalidate)
        self._document = workspace.document
        self.runner = workspace.new_runner()
        self.runner.failed.connect(self.show_note)
        workspace.labels_changed.connect(self._on_edit)
        workspace.chosen_changed.connect(self.invalidate)
        workspace.document_changed.connect(self.start_afresh)

    def sizeHint(self) -> QSize:
        return QSize(680, 280)

    def arrange(self, controls: list[QWidget], button: QWidget, view: QWidget) -> None:
        """The last of the controls takes the spare width."""
        bar = row(self.objects, *controls, button)
        bar.layout().setStretchFactor(controls[-1], 1)
        lay_out(self, bar, view, margins=(4, 2, 4, 0))

    def show_note(self, note: str) -> None:
        raise NotImplementedError

    def work_for(self, document: Document) -> Callable[[], Any]:
        """Read the controls, and give what to do in the background."""
        raise NotImplementedError

    def show_result(self, result: Any) -> None:
        raise NotImplementedError

    def refresh(self) -> None:
        document = self.workspace.document
        if document is None:
            self.show_note("Press Segment, or add a Labels layer of the video's shape.")
        elif document.clip is None:
            self.show_note("Open the video or the flow that these masks belong to.")
        else:
            with self.workspace.errors_shown():
                self.runner.follow(self.work_for(document), self.show_result)

    def _on_edit(self) -> None:
        """Wait for the brush to pause. A job's edits may never pause."""
        if self.workspace.jobs.busy:
            self.invalidate()
        else:
            self.postpone()

    def _fit_canvas(self) -> None:
        """napari crops the picture when a new dock takes some of its height."""
        viewer = self.workspace.viewer
        viewer.fit_to_view(layers=[layer for layer in viewer.layers if layer.visible] or None)

    def start_afresh(self) -> None:
        self.runner.cancel()
        if self._document is not self.workspace.document:
            self._document = self.workspace.document
            self.show_note("Waiting for the motion models…")
        self.invalidate()
