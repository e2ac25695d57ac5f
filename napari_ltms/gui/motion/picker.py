"""Choosing the objects whose motion is shown."""

from qtpy.QtCore import Qt
from qtpy.QtGui import QColor, QIcon, QPixmap
from qtpy.QtWidgets import QListWidget, QListWidgetItem, QWidgetAction
from superqt.utils import signals_blocked

from napari_ltms.gui.widgets import MenuButton, tooltip
from napari_ltms.gui.workspace import Workspace
from napari_ltms.measure.analysis import CAMERA
from napari_ltms.project.project import Project

_SHOWN_BY_DEFAULT = 4
_TIP = "Tick the objects to show. Picking a label on the canvas chooses it too."


def shown_objects(
    project: Project, chosen: tuple[int, ...], among: list[int] | None = None
) -> list[int]:
    """The chosen objects that exist, or else the largest few `among` some."""
    objects = project.objects
    candidates = objects.keys() if among is None else objects.keys() & among
    largest = sorted(candidates, key=lambda label: -int(objects[label].areas.sum()))
    existing = [label for label in chosen if label == CAMERA or label in objects]
    return existing or sorted(largest[:_SHOWN_BY_DEFAULT])


class ObjectPicker(MenuButton):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__("Objects", _TIP)
        self._workspace = workspace
        self.list = QListWidget()
        self.list.setToolTip(tooltip(_TIP))
        action = QWidgetAction(self)
        action.setDefaultWidget(self.list)
        self.menu().addAction(action)
        self.menu().aboutToShow.connect(self.fill)
        self.list.itemChanged.connect(self._choose)

    def fill(self) -> None:
        document = self._workspace.document
        with signals_blocked(self.list):
            self.list.clear()
            if document is None or document.clip is None:
                return
            shown = shown_objects(document.analysed, self._workspace.chosen)
            for label in (CAMERA, *document.analysed.objects):
                swatch = QPixmap(12, 12)
                swatch.fill(QColor(document.colour(label)))
                item = QListWidgetItem(QIcon(swatch), document.name(label), self.list)
                item.setData(Qt.ItemDataRole.UserRole, label)
                ticked = Qt.CheckState.Checked if label in shown else Qt.CheckState.Unchecked
                item.setCheckState(ticked)

    def _choose(self) -> None:
        items = map(self.list.item, range(self.list.count()))
        ticked = (item for item in items if item.checkState() == Qt.CheckState.Checked)
        self._workspace.choose(item.data(Qt.ItemDataRole.UserRole) for item in ticked)
