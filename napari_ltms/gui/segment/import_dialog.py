"""Settling what mask files leave open. Each field bears the name that the messages give it."""

from collections.abc import Callable
from typing import get_args

from qtpy.QtCore import QRegularExpression, Qt
from qtpy.QtGui import QRegularExpressionValidator
from qtpy.QtWidgets import QDialog, QLineEdit, QWidget

from napari_ltms.errors import LtmsError
from napari_ltms.gui.widgets import Button, Choice, Text, form, lay_out, row, spin_box, tooltip
from napari_ltms.io.limits import MAX_FRAMES
from napari_ltms.io.masks.request import FLAGS, EmptyFrames, ImportOptions, Values


def line(tip: str, text: object) -> QLineEdit:
    box = QLineEdit("" if text is None else str(text), placeholderText="auto")
    box.setToolTip(tooltip(tip))
    return box


class ImportDialog(QDialog):
    def __init__(
        self,
        parent: QWidget,
        message: str,
        tried: ImportOptions,
        on_import: Callable[[ImportOptions], object],
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle("Import masks")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setMinimumWidth(460)
        self._on_import = on_import
        self.message = Text(message)
        self.names = line("How the masks are named, such as {frame}_{object}.", tried.names)
        self.first_frame = line(
            "The number that the masks give to the video's first frame.", tried.first_frame
        )
        self.first_frame.setValidator(
            QRegularExpressionValidator(QRegularExpression("(-?[0-9]{1,18})?"), self)
        )
        self.frame_step = spin_box(
            "Frames from one mask's number to the next.", 1, MAX_FRAMES, tried.frame_step
        )
        self.values = Choice(
            "Read every value as an id, or everything bright as one object.",
            {name: name for name in get_args(Values)},
        )
        self.background = line("Such as white, #440154 or a grey value.", tried.background)
        self.empty_frames = Choice(
            "Leave the frames whose masks are empty, or clear them.",
            {name: name for name in get_args(EmptyFrames)},
        )
        self.values.value, self.empty_frames.value = tried.values, tried.empty_frames
        self.import_button = Button("Import", "Read the masks in this way.", self._import)
        self.import_button.setDefault(True)
        lay_out(
            self,
            self.message,
            form(*((flag, getattr(self, name)) for name, flag in FLAGS.items())),
            row(Button("Cancel", "Import nothing.", self.reject), self.import_button),
            margins=(10, 10, 10, 10),
        )

    def _import(self) -> None:
        first = self.first_frame.text().rstrip("-")
        try:
            options = ImportOptions(
                self.names.text().strip("'\" ") or None,
                int(first) if first else None,
                self.frame_step.value(),
                self.values.value,
                self.background.text().strip("'\" ") or None,
                self.empty_frames.value,
            )
        except LtmsError as error:
            self.message.setText(str(error))
            return
        self.accept()
        self._on_import(options)
