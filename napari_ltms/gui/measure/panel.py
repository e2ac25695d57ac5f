"""What the calibration and the zones have in common: they edit the project in hand."""

from collections.abc import Callable

from qtpy.QtWidgets import QWidget

from napari_ltms.gui.document import Document
from napari_ltms.gui.waiting import patiently
from napari_ltms.gui.workspace import Workspace
from napari_ltms.project.project import Project


def measurable(workspace: Workspace) -> Document | None:
    """A layer of the user's own is measured only together with its video."""
    document = workspace.document
    return document if document and (document.project or document.clip) else None


class ProjectPanel(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self.workspace = workspace

    def show_project(self) -> None:
        raise NotImplementedError

    def edit(self, change: Callable[[Project], object]) -> None:
        """If it is refused, the panel goes back to what the project holds."""
        if document := measurable(self.workspace):
            project = document.analysed
            with self.workspace.errors_shown():
                patiently(lambda: change(project))
                self.workspace.say("")
                if document.project is None:
                    document.changed.emit(())
            self.show_project()
