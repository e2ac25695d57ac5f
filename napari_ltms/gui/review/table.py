"""The table of objects. Its selection is the workspace's choice, and the brush's label."""

from collections.abc import Mapping
from typing import Any

from qtpy.QtCore import QAbstractTableModel, QItemSelection, QItemSelectionModel, QModelIndex, Qt
from qtpy.QtGui import QColor, QKeyEvent
from qtpy.QtWidgets import QHeaderView, QTableView

from napari_ltms.gui.widgets import tooltip
from napari_ltms.gui.workspace import Workspace
from napari_ltms.project.objects import ObjectInfo

_COLUMNS = frozendict(
    {
        "Name": "Double-click to rename.",
        "Class": "Double-click to set the class, which exports carry.",
        "Frames": "Its first and last frame.",
        "Area": "Its mean area, in pixels.",
        "Fit": "The mean error of its motion model, in pixels a frame. High for two things in one.",
    }
)
NAME, CLASS, FRAMES, AREA, FIT = range(len(_COLUMNS))
_Role = Qt.ItemDataRole
_TOP = QModelIndex()


class ObjectModel(QAbstractTableModel):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.objects: list[ObjectInfo] = []
        self.fits: Mapping[int, float] = {}

    def rowCount(self, parent: QModelIndex = _TOP) -> int:
        return len(self.objects)

    def columnCount(self, parent: QModelIndex = _TOP) -> int:
        return len(_COLUMNS)

    def headerData(self, section: int, side: Qt.Orientation, role: int = _Role.DisplayRole) -> Any:
        if side != Qt.Orientation.Horizontal:
            return None
        title, tip = list(_COLUMNS.items())[section]
        return title if role == _Role.DisplayRole else tip if role == _Role.ToolTipRole else None

    def data(self, index: QModelIndex, role: int = _Role.DisplayRole) -> Any:
        found, column = self.objects[index.row()], index.column()
        if role in (_Role.DisplayRole, _Role.EditRole):
            if column in (NAME, CLASS):
                return (found.name, found.category)[column]
            if column == FRAMES:
                return f"{found.span[0]}\N{EN DASH}{found.span[-1]}"
            if column == AREA:
                return f"{found.area:.0f}"
            return f"{self.fits[found.id]:.2f}" if found.id in self.fits else ""
        if role == _Role.DecorationRole and column == NAME and self._workspace.document:
            return QColor(self._workspace.document.colour(found.id))
        if role == _Role.ToolTipRole:
            return tooltip(f"{found.name}, id {found.id}. {list(_COLUMNS.values())[column]}")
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
            project.rename(self.objects[index.row()].id, **{field: text})
        return True


class ObjectTable(QTableView):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._following = False
        self.rows = ObjectModel(workspace)
        self.setModel(self.rows)
        self.setToolTip(tooltip("Click an object to paint with it; Ctrl+click to choose several."))
        self.setSelectionBehavior(self.SelectionBehavior.SelectRows)
        self.setEditTriggers(self.EditTrigger.DoubleClicked | self.EditTrigger.EditKeyPressed)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setStyleSheet("QHeaderView::section { padding: 2px }")
        self.setShowGrid(False)
        self.setWordWrap(False)
        self.setMinimumHeight(90)
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 6)
        header = self.horizontalHeader()
        header.setHighlightSections(False)
        header.setResizeContentsPrecision(20)
        header.setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        for column in (FRAMES, AREA, FIT):
            header.setSectionResizeMode(column, QHeaderView.ResizeMode.ResizeToContents)
        header.setSectionResizeMode(CLASS, QHeaderView.ResizeMode.Interactive)
        header.resizeSection(CLASS, 50)
        self.selectionModel().selectionChanged.connect(self._choose)
        self.clicked.connect(self._bring_into_view)
        workspace.chosen_changed.connect(self._follow_choice)

    def show_objects(self, objects: Mapping[int, ObjectInfo]) -> None:
        rows = self.rows
        if [found.id for found in rows.objects] == list(objects):
            rows.objects = list(objects.values())
            self.show_fits(rows.fits)
        else:
            rows.beginResetModel()
            rows.objects = list(objects.values())
            rows.endResetModel()
            self._follow_choice()

    def show_fits(self, fits: Mapping[int, float]) -> None:
        rows = self.rows
        rows.fits = fits
        if rows.objects:
            # Naming the editable columns here would wipe a name that is being typed.
            rows.dataChanged.emit(rows.index(0, FRAMES), rows.index(len(rows.objects) - 1, FIT))
        self.viewport().update()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Letters and sideways arrows go on to the viewer, so the shortcuts work from here too."""
        if event.key() in (Qt.Key.Key_Up, Qt.Key.Key_Down, Qt.Key.Key_F2):
            super().keyPressEvent(event)
        else:
            event.ignore()

    def _choose(self) -> None:
        if not self._following:
            chosen = self.selectionModel().selectedRows()
            self._workspace.choose(self.rows.objects[index.row()].id for index in chosen)

    def _bring_into_view(self, index: QModelIndex) -> None:
        workspace, found = self._workspace, self.rows.objects[index.row()]
        if workspace.chosen == (found.id,):
            workspace.show_frame(int(found.frames[abs(found.frames - workspace.frame).argmin()]))

    def _follow_choice(self) -> None:
        workspace, selection = self._workspace, QItemSelection()
        rows = {found.id: row for row, found in enumerate(self.rows.objects)}
        chosen = [label for label in workspace.chosen if label in rows]
        for label in chosen:
            selection.select(self.rows.index(rows[label], NAME), self.rows.index(rows[label], FIT))
        if set(selection.indexes()) != set(self.selectedIndexes()):
            self._following = True
            self.selectionModel().select(
                selection, QItemSelectionModel.SelectionFlag.ClearAndSelect
            )
            self._following = False
        if len(chosen) == 1 and workspace.document:
            self.scrollTo(self.rows.index(rows[chosen[0]], NAME))
            workspace.document.layer.selected_label = chosen[0]
