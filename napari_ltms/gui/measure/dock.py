"""The Measure dock: from masks to a table in millimetres and seconds."""

import math
from functools import partial
from typing import Any

from napari.viewer import Viewer
from qtpy.QtCore import QAbstractTableModel, QModelIndex, QSize, Qt
from qtpy.QtWidgets import QTableView

from napari_ltms.gui.exporting import ask_export
from napari_ltms.gui.live import LiveDock
from napari_ltms.gui.measure.calibration import CalibrationPanel
from napari_ltms.gui.measure.panel import measurable
from napari_ltms.gui.measure.zones import ZonesPanel
from napari_ltms.gui.status import JobStatus
from napari_ltms.gui.widgets import Button, Text, heading, lay_out, row, tooltip
from napari_ltms.measure.quantities import Columns
from napari_ltms.measure.summary import summarise
from napari_ltms.progress import Job

_WIDTH, _COLUMN_WIDTH = 300, 62
_SHOWN = ("id", "distance ", "mean_speed", "time_in_", "time_moving", "time_missing")
"""How the headings that the dock lists begin. The export has them all."""
_EXPORTS = (
    ("Summary…", "summary", "Export this table with all its columns, as CSV."),
    ("Each frame…", "tracks", "Export each object's measures in each frame, as CSV."),
    ("Paths…", "paths", "Save a figure of the paths."),
    ("Heat map…", "occupancy", "Save a figure of where the objects spent their time."),
)
_NO_MASKS = "Press Segment, or add a Labels layer of the video's shape."
_NOT_SAVED = "This layer is your own, so its zones and calibration are not saved. Import it first."


class SummaryRows(QAbstractTableModel):
    def __init__(self) -> None:
        super().__init__()
        self.columns: list[tuple[str, Any]] = []

    def show(self, table: Columns) -> None:
        self.beginResetModel()
        self.columns = [
            one for start in _SHOWN for one in table.items() if one[0].startswith(start)
        ]
        self.endResetModel()

    def rowCount(self, parent: QModelIndex | None = None) -> int:
        return len(self.columns[0][1]) if self.columns else 0

    def columnCount(self, parent: QModelIndex | None = None) -> int:
        return len(self.columns)

    def data(self, index: QModelIndex, role: int = Qt.ItemDataRole.DisplayRole) -> str | None:
        if role != Qt.ItemDataRole.DisplayRole:
            return None
        value = self.columns[index.column()][1][index.row()]
        return "" if math.isnan(value) else f"{value:,.0f}" if value >= 1000 else f"{value:.3g}"

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = 0) -> str | None:
        if orientation != Qt.Orientation.Horizontal or section >= len(self.columns):
            return None
        name = self.columns[section][0]
        if role == Qt.ItemDataRole.ToolTipRole:
            return tooltip(name)
        short = name.removeprefix("time_").removeprefix("mean_").replace("in_", "in ", 1)
        return "\n(".join(short.rsplit(" (", 1)) if role == Qt.ItemDataRole.DisplayRole else None


class MeasureDock(LiveDock):
    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer, delay_ms=200, during_job_ms=5000)
        workspace = self.workspace
        self.note = Text()
        self.calibration, self.zones = CalibrationPanel(workspace), ZonesPanel(workspace)
        self.rows, self.table = SummaryRows(), QTableView()
        self.table.setModel(self.rows)
        self.table.setToolTip(tooltip("A row for each object. Click one to choose it."))
        self.table.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.table.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.table.setStyleSheet("QHeaderView::section { padding: 2px }")
        self.table.verticalHeader().hide()
        self.table.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 6)
        self.table.horizontalHeader().setDefaultSectionSize(_COLUMN_WIDTH)
        self.table.clicked.connect(lambda at: workspace.choose([self.rows.columns[0][1][at.row()]]))
        self.exports = {
            name: Button(text, tip, partial(ask_export, self, workspace, name))
            for text, name, tip in _EXPORTS
        }
        buttons = list(self.exports.values())
        self.setMinimumWidth(_WIDTH)
        lay_out(
            self,
            *(self.note, heading("Calibration"), self.calibration, heading("Zones"), self.zones),
            *(heading("Summary"), self.table, row(*buttons[:2]), row(*buttons[2:])),
            JobStatus(workspace),
            margins=(6, 2, 6, 4),
        )
        self.layout().setStretchFactor(self.table, 1)
        self.runner = workspace.new_runner()
        workspace.labels_changed.connect(self.postpone)
        workspace.document_changed.connect(self._start_afresh)
        workspace.jobs.busy_changed.connect(self._enable)
        self._enable()

    def sizeHint(self) -> QSize:
        return QSize(_WIDTH, 600)

    def refresh(self) -> None:
        self._enable()
        self.calibration.show_project()
        self.zones.show_project()
        if document := measurable(self.workspace):
            get_analysis = document.analysis()

            def work() -> Job[Columns]:
                return (yield from summarise((yield from get_analysis).project))

            self.runner.start(work, self._show_summary)

    def _show_summary(self, table: Columns) -> None:
        self.rows.show(table)
        self.table.setColumnWidth(0, _COLUMN_WIDTH * 2 // 3)

    def _start_afresh(self) -> None:
        self.runner.cancel()
        self.rows.show({})
        self.invalidate()

    def _enable(self) -> None:
        document = measurable(self.workspace)
        self.note.setText(
            "" if document and document.project else _NOT_SAVED if document else _NO_MASKS
        )
        self.note.setVisible(bool(self.note.text()))
        for panel in (self.calibration, self.zones):
            panel.setEnabled(document is not None)
        for button in self.exports.values():
            button.set_missing(self.workspace.busy_reason if document else _NO_MASKS)
