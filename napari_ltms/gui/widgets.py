"""Small controls that the docks share. Each one takes its tooltip, and shows text as text."""

import html
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from qtpy.QtCore import QObject, Qt, QTimer
from qtpy.QtGui import QFocusEvent, QImage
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

_NEXT_STYLE = "QPushButton:enabled { background: #1f6fd0; color: white }"


def tooltip(text: str) -> str:
    """Plain text as a tooltip. Qt wraps only rich text, and would guess at anything else."""
    return f"<p>{html.escape(text)}</p>"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def delay_timer(parent: QObject, delay_ms: int, on_timeout: Callable[[], object]) -> QTimer:
    """Fires once after each start. By its name, a script can tell that work is still to come."""
    timer = QTimer(parent, objectName="refresh", singleShot=True, interval=delay_ms)
    timer.timeout.connect(on_timeout)
    return timer


class Button(QPushButton):
    """A button whose tooltip says what is missing while it is disabled."""

    def __init__(self, text: str, tip: str, on_click: Callable[[], object]) -> None:
        super().__init__(text)
        self._tip = tip
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)  # a click leaves the keys with napari
        self.clicked.connect(lambda: on_click())
        self.set_missing(None)

    def set_missing(self, missing: str | None) -> None:
        self.missing = missing
        self.setEnabled(missing is None)
        self.setToolTip(tooltip(missing or self._tip))

    @property
    def is_next(self) -> bool:
        return bool(self.styleSheet() == _NEXT_STYLE)

    def set_next(self, is_next: bool) -> None:
        """Make it stand out as the next thing to press."""
        if is_next != self.is_next:  # any new style sheet repaints the window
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
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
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


def check_box(text: str, tip: str) -> QCheckBox:
    box = QCheckBox(text)
    box.setToolTip(tooltip(tip))
    box.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    return box


class _SpinBox(QSpinBox):
    def focusInEvent(self, event: QFocusEvent | None) -> None:
        super().focusInEvent(event)
        # Digits cannot be typed into a word. The click that follows would undo a selection.
        if self.text() == self.specialValueText():
            QTimer.singleShot(0, self.selectAll)


def spin_box(tip: str, least: int = 0, most: int = 0, value: int = 0) -> QSpinBox:
    box = _SpinBox()
    box.setToolTip(tooltip(tip))
    box.setRange(least, most)
    box.setValue(value)
    box.setKeyboardTracking(False)
    box.setAlignment(Qt.AlignmentFlag.AlignCenter)
    return box


def optional_number(tip: str, unset: str, most: int, unit: str = "") -> QSpinBox:
    """At 0, it shows the word `unset`."""
    box = spin_box(tip, most=most)
    box.setSpecialValueText(unset)
    box.setSuffix(unit)
    return box


def quality_choice() -> Choice:
    tip = "Fast needs no download. Best adds pretrained models, which are fetched on first use."
    return Choice(tip, {"Fast": "fast", "Best": "best"})


class FrameRange(QWidget):
    """A first and a last frame. Each pushes the other, so that they stay in order."""

    def __init__(self, purpose: str) -> None:
        super().__init__()
        self.first = spin_box(f"The first frame {purpose}.")
        self.last = spin_box(f"The last frame {purpose}.")
        self.setToolTip(tooltip(f"The frames {purpose}, counted from 0."))
        lay_out(self, self.first, QLabel("to"), self.last, kind=QHBoxLayout)
        self.first.valueChanged.connect(self._push_last)
        self.last.valueChanged.connect(self._push_first)

    @property
    def value(self) -> tuple[int, int]:
        """The first frame, and the frame after the last."""
        return self.first.value(), self.last.value() + 1

    def set_length(self, length: int) -> None:
        """Another length makes it the whole video again."""
        last = max(length - 1, 0)
        if last != self.last.maximum():
            for box, value in ((self.first, 0), (self.last, last)):
                box.setMaximum(last)
                box.setValue(value)

    def _push_last(self, first: int) -> None:
        self.last.setValue(max(first, self.last.value()))

    def _push_first(self, last: int) -> None:
        self.first.setValue(min(last, self.first.value()))


def lay_out(
    parent: QWidget,
    *widgets: QWidget,
    kind: type[QHBoxLayout | QVBoxLayout] = QVBoxLayout,
    margins: tuple[int, int, int, int] = (0, 0, 0, 0),
) -> QWidget:
    layout = kind(parent)
    layout.setContentsMargins(*margins)
    layout.setSpacing(4)
    for widget in widgets:
        layout.addWidget(widget)
    return parent


def row(*widgets: QWidget) -> QWidget:
    return lay_out(QWidget(), *widgets, kind=QHBoxLayout)


def column(*widgets: QWidget) -> QWidget:
    return lay_out(QWidget(), *widgets)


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


def folded(title: str, tip: str, content: QWidget, filled: Callable[[], int] = int) -> QWidget:
    """A section that starts closed. Its title then tells how many of its fields are `filled`."""

    def show(is_open: bool) -> None:
        hidden = 0 if is_open else filled()
        button.setText(f"{'▾' if is_open else '▸'} {title}" + f" ({hidden})" * bool(hidden))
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
    area.setFocusPolicy(Qt.FocusPolicy.NoFocus)  # it would take the arrow keys from the slider
    area.setFrameShape(QFrame.Shape.NoFrame)
    area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    return area


def to_qimage(pixels: NDArray[np.uint8]) -> QImage:
    """A copy of RGB or RGBA pixels (H, W, 3 or 4)."""
    height, width, channels = pixels.shape
    kind = QImage.Format.Format_RGBA8888 if channels == 4 else QImage.Format.Format_RGB888
    return QImage(pixels.tobytes(), width, height, width * channels, kind).copy()
