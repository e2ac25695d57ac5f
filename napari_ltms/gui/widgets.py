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
    QFormLayout,
    QFrame,
    QHBoxLayout,
    QLabel,
    QMenu,
    QPushButton,
    QScrollArea,
    QSizePolicy,
    QSpinBox,
    QVBoxLayout,
    QWidget,
)
from superqt.utils import signals_blocked

_NEXT_STYLE = "QPushButton { background: #1f6fd0; color: white; font-weight: bold }"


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

    def set_next(self, is_next: bool) -> None:
        """Make it stand out as the next thing to press."""
        self.setStyleSheet(_NEXT_STYLE if is_next else "")


class MenuButton(Button):
    def __init__(self, text: str, tip: str) -> None:
        super().__init__(text, tip, lambda: None)
        self.setMenu(QMenu(self))

    def add(self, text: str, on_click: Callable[[], object]) -> None:
        # A single ampersand would mark a shortcut.
        self.menu().addAction(text.replace("&", "&&")).triggered.connect(lambda: on_click())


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
        """Replace the choices. Only if the present value is not among them is a change told."""
        value, had_value = self.value, self.currentIndex() >= 0
        with signals_blocked(self):
            self.clear()
            self._values = list(choices.values())
            self.addItems(list(choices))
            self.value = value
        if not had_value or value not in self._values:
            with signals_blocked(self):
                self.setCurrentIndex(0 if choices else -1)
            self.currentIndexChanged.emit(self.currentIndex())


class Text(QLabel):
    """Wrapped plain text that never widens its dock."""

    def __init__(self, text: str = "") -> None:
        super().__init__(text)
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setWordWrap(True)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)


def heading(text: str) -> QLabel:
    label = QLabel(text)
    label.setStyleSheet("QLabel { font-weight: bold; padding-top: 6px }")
    return label


def check_box(text: str, tip: str, checked: bool = False) -> QCheckBox:
    box = QCheckBox(text)
    box.setToolTip(tooltip(tip))
    box.setChecked(checked)
    return box


def spin_box(tip: str, least: int = 0, most: int = 0, value: int = 0) -> QSpinBox:
    box = QSpinBox()
    box.setToolTip(tooltip(tip))
    box.setRange(least, most)
    box.setValue(value)
    box.setKeyboardTracking(False)
    box.setAlignment(Qt.AlignmentFlag.AlignCenter)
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


def form(*rows: tuple[str, QWidget]) -> QWidget:
    """Labelled controls. One without a label takes the whole width."""
    box = QWidget()
    layout = QFormLayout(box)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setVerticalSpacing(4)
    layout.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
    for label, control in rows:
        if label:
            control.setMinimumWidth(80)  # in place of what its contents would ask for
            layout.addRow(label, control)
            layout.labelForField(control).setToolTip(control.toolTip())
        else:
            layout.addRow(control)
    return box


def folded(title: str, tip: str, content: QWidget) -> QWidget:
    """A section that starts closed."""

    def show(is_open: bool) -> None:
        button.setText(f"{'▾' if is_open else '▸'} {title}")
        content.setVisible(is_open)

    button = Button(title, tip, lambda: show(content.isHidden()))
    button.setStyleSheet("QPushButton { text-align: left; background: none; font-weight: bold }")
    section = column(button, content)
    show(False)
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


def to_qimage(pixels: NDArray[np.uint8]) -> QImage:
    """A copy of RGB or RGBA pixels (H, W, 3 or 4)."""
    height, width, channels = pixels.shape
    kind = QImage.Format.Format_RGBA8888 if channels == 4 else QImage.Format.Format_RGB888
    return QImage(pixels.tobytes(), width, height, width * channels, kind).copy()
