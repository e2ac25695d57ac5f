"""Small controls that the docks share. Each one takes its tooltip, and shows text as text."""

import html
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from qtpy.QtCore import Qt
from qtpy.QtGui import QImage
from qtpy.QtWidgets import (
    QCheckBox,
    QComboBox,
    QFrame,
    QHBoxLayout,
    QLabel,
    QMessageBox,
    QPushButton,
    QScrollArea,
    QSizePolicy,
    QVBoxLayout,
    QWidget,
)
from superqt import QCollapsible


def tooltip(text: str) -> str:
    """Plain text as a tooltip. Qt wraps only rich text, and would guess at anything else."""
    return f"<p>{html.escape(text)}</p>"


class Button(QPushButton):
    """A button whose tooltip says what is missing while it is disabled."""

    def __init__(self, text: str, tip: str, on_click: Callable[[], object]) -> None:
        super().__init__(text)
        self._tip = tip
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)  # a click leaves the keys with the canvas
        self.clicked.connect(lambda: on_click())
        self.set_missing(None)

    def set_missing(self, missing: str | None) -> None:
        self.setEnabled(missing is None)
        self.setToolTip(tooltip(missing or self._tip))


class Choice(QComboBox):
    """A drop-down list of named values that does not grow with its longest name."""

    def __init__(self, tip: str, choices: Mapping[str, Any] | None = None) -> None:
        super().__init__()
        self._values: list[Any] = []
        self.setToolTip(tooltip(tip))
        self.setSizeAdjustPolicy(self.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setMinimumContentsLength(10)
        self.set_choices(choices or {})

    @property
    def value(self) -> Any:
        return self._values[self.currentIndex()] if self.currentIndex() >= 0 else None

    @value.setter
    def value(self, value: Any) -> None:
        self.setCurrentIndex(self._values.index(value) if value in self._values else -1)

    def set_choices(self, choices: Mapping[str, Any]) -> None:
        """Replace the choices, keeping the present value if it is still among them."""
        value = self.value
        self.clear()
        self._values = list(choices.values())
        self.addItems(list(choices))
        if value in self._values:
            self.value = value


class Text(QLabel):
    """Wrapped plain text that never widens its dock."""

    def __init__(self, text: str = "") -> None:
        super().__init__(text)
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setWordWrap(True)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)


def check_box(text: str, tip: str, checked: bool = False) -> QCheckBox:
    box = QCheckBox(text)
    box.setToolTip(tooltip(tip))
    box.setChecked(checked)
    return box


def row(*widgets: QWidget) -> QWidget:
    return _filled(QHBoxLayout, widgets)


def column(*widgets: QWidget) -> QWidget:
    return _filled(QVBoxLayout, widgets)


def _filled(kind: type[QHBoxLayout | QVBoxLayout], widgets: tuple[QWidget, ...]) -> QWidget:
    box = QWidget()
    layout = kind(box)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(4)
    for widget in widgets:
        layout.addWidget(widget)
    return box


def folded(title: str, tip: str, content: QWidget) -> QCollapsible:
    """A section that starts closed."""
    section = QCollapsible(title)
    section.toggleButton().setToolTip(tooltip(tip))
    section.layout().setContentsMargins(0, 0, 0, 0)
    section.content().layout().setContentsMargins(0, 0, 0, 0)
    section.addWidget(content)
    return section


def scrolled(*widgets: QWidget) -> QScrollArea:
    """A column that scrolls when the screen is too low for it."""
    content = column(*widgets)
    content.layout().addStretch()
    area = QScrollArea()
    area.setWidget(content)
    area.setWidgetResizable(True)
    area.setFrameShape(QFrame.Shape.NoFrame)
    area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    return area


def confirm(parent: QWidget | None, question: str) -> bool:
    buttons = QMessageBox.StandardButton
    box = QMessageBox(QMessageBox.Icon.Question, "LT-MS", question, parent=parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setStandardButtons(buttons.Yes | buttons.No)
    box.setDefaultButton(buttons.No)
    return bool(box.exec() == buttons.Yes)


def to_qimage(pixels: NDArray[np.uint8]) -> QImage:
    """A copy of RGB or RGBA pixels (H, W, 3 or 4)."""
    height, width, channels = pixels.shape
    kind = QImage.Format.Format_RGBA8888 if channels == 4 else QImage.Format.Format_RGB888
    return QImage(pixels.tobytes(), width, height, width * channels, kind).copy()
