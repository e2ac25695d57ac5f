"""The rows of the table of objects: what they hold, and which are shown in what order."""

from collections.abc import Callable, Mapping
from functools import partial
from math import inf
from typing import Any

from natsort import natsort_keygen
from qtpy.QtCore import QAbstractTableModel, QModelIndex, Qt
from qtpy.QtGui import QColor, QIcon, QPixmap

from napari_ltms.gui.waiting import patiently
from napari_ltms.gui.widgets import tooltip
from napari_ltms.gui.workspace import Workspace
from napari_ltms.project.objects import ObjectInfo

_COLUMNS = (
    ("Id", "Its label in the masks."),
    ("Name", "Double-click to rename."),
    ("Class", "Double-click to set the class, which exports carry."),
    ("Frames", "Its first and last frame. This column sorts by the number of frames."),
    ("Area", "Its mean area, in pixels."),
    ("Fit", "The mean error of its motion model, in pixels a frame. High for two things in one."),
)
ID, NAME, CLASS, FRAMES, AREA, FIT = range(len(_COLUMNS))
_Role = Qt.ItemDataRole
_TOP = QModelIndex()
_natural = natsort_keygen(str.casefold)


class ObjectRows(QAbstractTableModel):
    """It sorts and filters by itself: Qt's proxy would call into Python for every comparison."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.objects: list[ObjectInfo] = []
        """Those that are shown, from the top."""
        self.fits: Mapping[int, float] = {}

    def arranged(
        self, objects: Mapping[int, ObjectInfo], text: str, column: int, falling: bool
    ) -> list[ObjectInfo]:
        """Those whose id is `text`, or whose name or class holds it, sorted by a column."""
        text = text.strip().casefold()
        shown = [
            found
            for found in objects.values()
            if text in found.name.casefold()
            or text in found.category.casefold()
            or text == str(found.id)
        ]
        keys: dict[int, Callable[[ObjectInfo], Any]] = {
            ID: lambda found: found.id,
            NAME: lambda found: _natural(found.name),
            CLASS: lambda found: found.category.casefold(),
            FRAMES: lambda found: len(found.frames),
            AREA: lambda found: found.area,
            FIT: lambda found: self.fits.get(found.id, -inf if falling else inf),
        }
        return sorted(shown, key=keys[column], reverse=falling)

    def rowCount(self, parent: QModelIndex = _TOP) -> int:
        return len(self.objects)

    def columnCount(self, parent: QModelIndex = _TOP) -> int:
        return len(_COLUMNS)

    def headerData(self, section: int, side: Qt.Orientation, role: int = _Role.DisplayRole) -> Any:
        if side != Qt.Orientation.Horizontal:
            return None
        title, tip = _COLUMNS[section]
        if role == _Role.ToolTipRole:
            return tooltip(f"{tip} Click here to sort.")
        return title if role == _Role.DisplayRole else None

    def data(self, index: QModelIndex, role: int = _Role.DisplayRole) -> Any:
        found, column = self.objects[index.row()], index.column()
        if role in (_Role.DisplayRole, _Role.EditRole):
            if column in (ID, NAME, CLASS):
                return (str(found.id), found.name, found.category)[column]
            if column == FRAMES:
                return f"{found.span[0]}\N{EN DASH}{found.span[-1]}"
            if column == AREA:
                return f"{found.area:.0f}"
            return f"{self.fits[found.id]:.2f}" if found.id in self.fits else ""
        if role == _Role.DecorationRole and column == ID and self._workspace.document:
            return _swatch(self._workspace.document.colour(found.id))
        if role == _Role.ToolTipRole:
            return tooltip(f"{found.name}. {_COLUMNS[column][1]}")
        return None

    def flags(self, index: QModelIndex) -> Qt.ItemFlag:
        flags = super().flags(index)
        return flags | Qt.ItemFlag.ItemIsEditable if index.column() in (NAME, CLASS) else flags

    def setData(self, index: QModelIndex, value: Any, role: int = _Role.EditRole) -> bool:
        project, text = self._workspace.project, str(value).strip()
        if project is None or text == self.data(index):
            return False
        with self._workspace.errors_shown():
            field = "name" if index.column() == NAME else "category"
            patiently(partial(project.rename, self.objects[index.row()].id, **{field: text}))
        return True


def _swatch(colour: str) -> QIcon:
    square = QPixmap(8, 12)
    square.fill(QColor(colour))
    icon = QIcon(square)
    icon.addPixmap(square, QIcon.Mode.Selected)  # which Qt would tint
    return icon
