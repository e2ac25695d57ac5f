"""The running job's progress, its Cancel button, and the latest message with its remedy."""

from napari.utils.theme import get_theme
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QProgressBar, QWidget

from napari_ltms.gui.jobs import describe_progress, per_mille
from napari_ltms.gui.widgets import Button, Text, lay_out, row, tooltip
from napari_ltms.gui.workspace import Workspace
from napari_ltms.progress import Progress
from napari_ltms.project.repair import Repair

_HEIGHT = 46
"""Room for a running job is kept free, so that the buttons above do not move under the mouse."""


class JobStatus(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.bar = QProgressBar(maximum=1000)
        self.bar.setToolTip(tooltip("How far the present stage has come."))
        self.cancel = Button("Cancel", "Stop. Masks that are finished are kept.", self._cancel)
        self.stage = Text()
        self.message = Text()
        self.message.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        tip = "Rebuild the damaged frames from the history. One that cannot be rebuilt is emptied."
        self.repair = Button("Repair", tip, self._repair)
        self._running = row(self.bar, self.cancel)
        self.setMinimumHeight(_HEIGHT)
        lay_out(self, self._running, self.stage, self.message, self.repair)
        workspace.jobs.busy_changed.connect(self._show_busy)
        workspace.jobs.progressed.connect(self._show_progress)
        workspace.message_changed.connect(self._show_message)
        workspace.document_changed.connect(self._offer_repair)
        workspace.message_views.add(self)
        self._show_busy(workspace.jobs.busy)
        self._show_message(*workspace.message)

    def _show_busy(self, busy: bool) -> None:
        self.bar.setValue(0)
        self.cancel.set_missing(None)
        self.stage.setText(f"{self._workspace.job_title}: starting…")
        self._running.setVisible(busy)
        self.stage.setVisible(busy)

    def _show_progress(self, progress: Progress) -> None:
        self.bar.setUpdatesEnabled(False)  # it would repaint the window at once, and by itself
        self.bar.setValue(per_mille(progress))
        self.bar.setUpdatesEnabled(True)
        if self.cancel.isEnabled():
            self.stage.setText(describe_progress(progress))

    def _show_message(self, message: str, is_problem: bool) -> None:
        edge = get_theme(self._workspace.viewer.theme).error.as_hex()
        style = f"QLabel {{ border-left: 3px solid {edge}; padding-left: 4px }}"
        self.message.setStyleSheet(style if is_problem else "")
        self.message.setText(message)
        self.message.setVisible(bool(message))
        self._offer_repair()

    def _offer_repair(self) -> None:
        document = self._workspace.document
        self.repair.setVisible(bool(document and document.is_damaged))

    def _repair(self) -> None:
        workspace, document = self._workspace, self._workspace.document
        assert document
        assert document.project

        def report(outcome: Repair) -> None:
            document.is_damaged = False
            workspace.say(f"Repaired: {outcome}.")

        workspace.run("Repair", document.project.repair, report)

    def _cancel(self) -> None:
        self._workspace.jobs.cancel()
        self.cancel.set_missing("Stopping.")
        self.stage.setText("Stopping…")
