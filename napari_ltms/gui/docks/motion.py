"""What the Motion curves and Reconstructed flows docks have in common."""

from collections.abc import Callable
from typing import Any

from napari.viewer import Viewer
from qtpy.QtCore import QSize
from qtpy.QtWidgets import QVBoxLayout, QWidget

from napari_ltms.gui.docks.objects import ObjectPicker
from napari_ltms.gui.document import Document
from napari_ltms.gui.live import LiveWidget
from napari_ltms.gui.widgets import row
from napari_ltms.gui.workspace import Workspace


class MotionDock(LiveWidget):
    """A row of controls over a view that is computed in the background and follows every edit."""

    def __init__(self, viewer: Viewer, delay_ms: int) -> None:
        super().__init__(delay_ms)
        self.workspace = workspace = Workspace.of(viewer)
        self.objects = ObjectPicker(workspace)
        self.runner = workspace.new_runner()
        self.runner.failed.connect(self.show_note)
        workspace.labels_changed.connect(self.invalidate)
        workspace.chosen_changed.connect(self.invalidate)
        workspace.document_changed.connect(self._start_afresh)

    def sizeHint(self) -> QSize:
        return QSize(700, 270)

    def lay_out(self, controls: list[QWidget], view: QWidget) -> None:
        bar = row(self.objects, *controls[:-1])
        bar.layout().addStretch()
        bar.layout().addWidget(controls[-1])
        layout = QVBoxLayout(self)
        layout.setContentsMargins(4, 2, 4, 0)
        layout.setSpacing(2)
        layout.addWidget(bar)
        layout.addWidget(view)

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

    def _start_afresh(self) -> None:
        self.runner.cancel()
        self.invalidate()
