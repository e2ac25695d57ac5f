"""The table of objects. Its selection is the workspace's choice, and the brush's label."""

from collections.abc import Mapping
from itertools import groupby

import numpy as np
from qtpy.QtCore import QItemSelection, QItemSelectionModel, QModelIndex, QSize, Qt
from qtpy.QtGui import QKeyEvent, QKeySequence
from qtpy.QtWidgets import QHeaderView, QLineEdit, QTableView

from napari_ltms.gui.review.object_rows import AREA, CLASS, FIT, FRAMES, ID, NAME, ObjectRows
from napari_ltms.gui.widgets import tooltip
from napari_ltms.gui.workspace import Workspace
from napari_ltms.project.objects import ObjectInfo

_TIP = "Click an object to paint with it. Ctrl+click, Shift+click or Ctrl+A chooses several."
_PADDING, _SWATCH = 8, 15


class ObjectTable(QTableView):
    """An object that is chosen is never filtered out, so no button acts on a hidden row."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self._following = False
        self._objects: Mapping[int, ObjectInfo] = {}
        self._row_of: dict[int, int] = {}
        self.rows = ObjectRows(workspace)
        self.filter = QLineEdit(placeholderText="Filter by id, name or class")
        self.filter.setToolTip(tooltip("List only the objects with this id, name or class."))
        self.filter.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.setModel(self.rows)
        self.setToolTip(tooltip(_TIP))
        self.setSelectionBehavior(self.SelectionBehavior.SelectRows)
        self.setEditTriggers(self.EditTrigger.DoubleClicked | self.EditTrigger.EditKeyPressed)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setStyleSheet("QHeaderView::section { padding: 2px }")
        self.setIconSize(QSize(8, 12))
        self.setShowGrid(False)
        self.setWordWrap(False)
        self.setMinimumHeight(90)
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 6)
        self._set_up_header(self.horizontalHeader())
        self.selectionModel().selectionChanged.connect(self._choose)
        self.clicked.connect(self._bring_into_view)
        self.filter.textEdited.connect(self._arrange)
        self.filter.returnPressed.connect(self.setFocus)
        workspace.chosen_changed.connect(self._reveal_choice)

    def _set_up_header(self, header: QHeaderView) -> None:
        # With the table's selection, it would ask about every chosen row each time it is drawn.
        header.setSelectionModel(QItemSelectionModel(self.rows, header))
        header.setMinimumSectionSize(20)
        header.setDefaultAlignment(Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter)
        header.setSectionResizeMode(NAME, QHeaderView.ResizeMode.Stretch)
        header.resizeSection(CLASS, 40)
        self._fit_columns()
        header.setSortIndicator(ID, Qt.SortOrder.AscendingOrder)
        self.setSortingEnabled(True)
        header.sortIndicatorChanged.connect(self._arrange)

    def _fit_columns(self) -> None:
        """Qt's own fit keeps room for the sorting arrow in every column, and none for the names."""
        last = max((found.frames[-1] for found in self.rows.objects), default=0)
        largest = np.concatenate([[0], *(found.areas for found in self.rows.objects)]).max()
        widest = {
            ID: (f"{max(self._row_of, default=0):02}",),
            FRAMES: ("Frames", f"{last}\N{EN DASH}{last}"),
            AREA: ("Area", str(largest)),
            FIT: ("00.00",),
        }
        for column, texts in widest.items():
            width = max(map(self.fontMetrics().horizontalAdvance, texts))
            self.setColumnWidth(column, width + _PADDING + _SWATCH * (column == ID))

    def forget(self) -> None:
        """Drop the rows, the filter and a name that is being typed: they were about other masks."""
        self.filter.clear()
        self.show_objects({})

    def show_objects(self, objects: Mapping[int, ObjectInfo]) -> None:
        if objects is not self._objects:
            self._objects = objects
            self._arrange()
        self.viewport().update()  # the colours may have changed

    def show_fits(self, fits: Mapping[int, float]) -> None:
        self.rows.fits = fits
        if self.horizontalHeader().sortIndicatorSection() == FIT:
            self._arrange()
        else:
            self._show_numbers()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Letters and sideways arrows go on to the viewer, so the shortcuts work from here too."""
        is_ours = event.key() in (Qt.Key.Key_Up, Qt.Key.Key_Down, Qt.Key.Key_F2)
        if is_ours or event.matches(QKeySequence.StandardKey.SelectAll):
            super().keyPressEvent(event)
        else:
            event.ignore()

    def _arrange(self) -> None:
        rows, header, workspace = self.rows, self.horizontalHeader(), self._workspace
        falling = header.sortIndicatorOrder() == Qt.SortOrder.DescendingOrder
        column = header.sortIndicatorSection()
        shown = rows.arranged(self._objects, self.filter.text(), column, falling)
        row_of = {found.id: row for row, found in enumerate(shown)}
        is_typing = self.state() == self.State.EditingState
        if row_of == self._row_of or (is_typing and row_of.keys() == self._row_of.keys()):
            rows.objects = [self._objects[label] for label in self._row_of]
            self._show_numbers()
            return
        rows.beginResetModel()
        rows.objects, self._row_of = shown, row_of
        rows.endResetModel()
        self._fit_columns()
        workspace.choose(label for label in workspace.chosen if not self._is_filtered_out(label))
        self._select_chosen()

    def _is_filtered_out(self, label: int) -> bool:
        return label in self._objects and label not in self._row_of

    def _show_numbers(self) -> None:
        rows = self.rows
        if rows.objects:
            # Naming the editable columns here would wipe a name that is being typed.
            rows.dataChanged.emit(rows.index(0, FRAMES), rows.index(len(rows.objects) - 1, FIT))

    def _selected_ids(self) -> list[int]:
        objects, parts = self.rows.objects, self.selectionModel().selection()
        return [found.id for part in parts for found in objects[part.top() : part.bottom() + 1]]

    def _choose(self) -> None:
        """Those that stay chosen keep their order, as Merge goes by the first."""
        if not self._following:
            selected = dict.fromkeys(self._selected_ids())
            kept = dict.fromkeys(label for label in self._workspace.chosen if label in selected)
            self._workspace.choose(kept | selected)

    def _bring_into_view(self, index: QModelIndex) -> None:
        workspace, found = self._workspace, self.rows.objects[index.row()]
        if workspace.chosen == (found.id,):
            workspace.show_frame(int(found.frames[abs(found.frames - workspace.frame).argmin()]))

    def _reveal_choice(self) -> None:
        if any(map(self._is_filtered_out, self._workspace.chosen)):
            self.filter.clear()
            self._arrange()
        self._select_chosen()

    def _select_chosen(self) -> None:
        workspace, index = self._workspace, self.rows.index
        chosen = self._row_of.keys() & workspace.chosen
        if chosen != set(self._selected_ids()):
            selection, rows = QItemSelection(), sorted(self._row_of[label] for label in chosen)
            for _, run in groupby(enumerate(rows), lambda pair: pair[1] - pair[0]):
                adjacent = [row for _, row in run]
                selection.select(index(adjacent[0], ID), index(adjacent[-1], FIT))
            self._following = True
            self.selectionModel().select(
                selection, QItemSelectionModel.SelectionFlag.ClearAndSelect
            )
            self._following = False
        if len(chosen) == 1 and workspace.document:
            (label,) = chosen
            self.scrollTo(index(self._row_of[label], NAME))
            workspace.document.layer.selected_label = label
