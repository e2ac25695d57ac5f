"""Typing the frame rate and the pixel size, or drawing a line over a known length."""

from functools import partial
from typing import Any

from napari.layers import Shapes
from qtpy.QtCore import QTimer
from qtpy.QtWidgets import QLineEdit

from napari_ltms.errors import LtmsError
from napari_ltms.gui.measure.drawing import lay_over, new_shapes, start_drawing
from napari_ltms.gui.measure.panel import ProjectPanel, measurable
from napari_ltms.gui.widgets import Button, form, lay_out, row, tooltip
from napari_ltms.gui.workspace import Workspace
from napari_ltms.project.calibration import (
    Calibration,
    calibration_in_file,
    pixel_size_from,
    set_calibration,
    stated_calibration,
)
from napari_ltms.project.project import Project

_USUAL_UNIT = "mm"


class CalibrationPanel(ProjectPanel):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.fps = self._field("Frames a second, as they were taken. Empty leaves it to the file.")
        self.pixel_size = self._field("The width of a pixel. Empty leaves it to the file.")
        self.unit = self._field("Of the pixel size and of the line, such as mm or um.")
        self.length = self._field("The true length of the line that you drew, in the unit above.")
        self.length.setPlaceholderText("Its length")
        self.unit.setFixedWidth(50)
        self.line_button = Button(
            "Draw a line", "Drag over something whose length you know.", self._draw_line
        )
        self.line_layer: Shapes | None = None
        self._typed_unit = ""
        rows = form(
            ("Frames/s", self.fps),
            ("Pixel size", row(self.pixel_size, self.unit)),
            ("Or measure", row(self.line_button, self.length)),
        )
        lay_out(self, rows)
        workspace.document_changed.connect(self._put_line_away)
        self._put_line_away()

    def show_project(self) -> None:
        stated = in_file = Calibration()
        if document := measurable(self.workspace):
            stated = stated_calibration(document.analysed)
            in_file = calibration_in_file(document.analysed)
        for name, field in (("fps", self.fps), ("pixel_size", self.pixel_size)):
            value, default = getattr(stated, name), getattr(in_file, name)
            field.setPlaceholderText(f"{default:g}, from the file" if default else "Unknown")
            if not field.isModified():
                field.setText(f"{value:g}" if value else "")
        if not self.unit.isModified():
            self.unit.setText(stated.unit or self._typed_unit or in_file.unit or _USUAL_UNIT)

    def _field(self, tip: str) -> QLineEdit:
        field = QLineEdit()
        field.setToolTip(tooltip(tip))
        field.editingFinished.connect(lambda: self._enter(field))
        return field

    def _enter(self, field: QLineEdit) -> None:
        if field.isModified():
            field.setModified(False)
            if field is self.unit:
                self._typed_unit = field.text()
            line = self._line() if field is self.length else None
            name = "fps" if field is self.fps else "unit" if field is self.unit else "pixel_size"
            self.edit(partial(_calibrate, name, field.text(), self.unit.text(), line))
            if line and not self.workspace.message[1]:
                self._put_line_away()

    def _draw_line(self) -> None:
        document = measurable(self.workspace)
        assert document
        layer, derived = self.line_layer, self.workspace.derived
        if (
            layer is None
            or layer not in self.workspace.viewer.layers
            or layer not in derived.of(document)
        ):
            layer = self.line_layer = new_shapes(document, "Known length")
            layer.events.data.connect(self._on_drawn)
            derived.add(layer, document)
        else:
            layer.data = []
            lay_over(layer, document)
        start_drawing(self.workspace.viewer, layer, "add_line")
        self.workspace.say("Drag over something whose length you know.")

    def _line(self) -> list[float]:
        shapes = self.line_layer.data if self.line_layer else []
        return shapes[-1][:2, ::-1].ravel().tolist() if shapes else []

    def _on_drawn(self, event: Any) -> None:
        if event.action == "added" and self._line():
            self.length.setEnabled(True)
            QTimer.singleShot(0, self.length.setFocus)
            self.workspace.say(f"Type the line's length in {self.unit.text()}, and press Enter.")

    def _put_line_away(self) -> None:
        """Its layer is only hidden, since napari takes a quarter of a second to remove one."""
        self.length.clear()
        self.length.setEnabled(False)
        if self.line_layer and self.line_layer.visible:
            self.line_layer.visible = False
            if self.workspace.document:
                self.workspace.viewer.layers.selection.active = self.workspace.document.layer


def _calibrate(name: str, text: str, unit: str, line: list[float] | None, project: Project) -> None:
    """Change the one value that was typed."""
    fields = stated_calibration(project).model_dump()
    if name != "unit":
        try:
            number = float(text) if text.strip() else None
        except ValueError:
            raise LtmsError(f"'{text}' is not a number, such as 0.5.") from None
        fields[name] = number if line is None else pixel_size_from(line, number or 0)
    if name != "fps":
        fields["unit"] = None if fields["pixel_size"] is None else unit
    set_calibration(project, Calibration(**fields))
