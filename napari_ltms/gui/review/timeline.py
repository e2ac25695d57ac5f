"""The whole video at a glance: doubt, keyframes, and where each object is."""

from collections.abc import Mapping

import numpy as np
from napari.utils.theme import get_theme
from qtpy.QtCore import QPointF, QRectF, Qt
from qtpy.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QPixmap, QPolygonF
from qtpy.QtWidgets import QWidget

from napari_ltms.gui.widgets import tooltip
from napari_ltms.gui.workspace import Workspace
from napari_ltms.motion.frame_fit import Doubles
from napari_ltms.project.frame import Strength
from napari_ltms.project.objects import ObjectInfo

_DOUBT, _KEYS, _LANES = 30, 12, 40
"""Heights of the three bands, in pixels."""
_MARGIN, _MARKER, _TALLEST_LANE = 5, 4, 10
_LEAST_FULL_DOUBT = 0.25
"""The worst frame fills the band, unless even it is less doubtful than this."""
_DOUBT_COLOUR = "#e8833a"
_TIP = (
    "Top: how doubtful each frame is. Diamonds: keyframes, filled where the whole frame is "
    "confirmed. Below: where each object is. Click or drag to go to a frame."
)


class Timeline(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.doubt: Doubles = np.zeros(0)
        self._keyframes: Mapping[int, Strength] = {}
        self._objects: Mapping[int, ObjectInfo] = {}
        self._bars: list[tuple[QRectF, int]] = []
        self._picture: tuple[object, QPixmap] | None = None
        self.setFixedHeight(_DOUBT + _KEYS + _LANES + 2)
        self.setToolTip(tooltip(_TIP))
        workspace.frame_changed.connect(self._repaint)
        workspace.chosen_changed.connect(self._repaint)

    def show_project(
        self, length: int, objects: Mapping[int, ObjectInfo], keyframes: Mapping[int, Strength]
    ) -> None:
        self._objects, self._keyframes = objects, keyframes
        self.show_doubt(self.doubt if len(self.doubt) == length else np.zeros(length))

    def show_doubt(self, doubt: Doubles) -> None:
        self.doubt, self._picture = doubt, None
        self.update()

    def _repaint(self) -> None:
        self.update()

    def x_of(self, frame: float) -> float:
        """The left edge of a frame."""
        return _MARGIN + frame * (self.width() - 2 * _MARGIN) / len(self.doubt)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        for bar, label in self._bars:
            if bar.contains(event.position()):
                self._workspace.choose([label])
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        share = (event.position().x() - _MARGIN) / (self.width() - 2 * _MARGIN)
        self._workspace.show_frame(max(min(int(share * len(self.doubt)), len(self.doubt) - 1), 0))

    def paintEvent(self, event: QPaintEvent | None) -> None:
        workspace = self._workspace
        theme = get_theme(workspace.viewer.theme)
        ink = QColor(theme.text.as_hex())
        look = (self.size(), self.devicePixelRatioF(), workspace.viewer.theme, workspace.chosen)
        if self._picture is None or self._picture[0] != look:
            self._picture = look, self._draw(ink, QColor(theme.foreground.as_hex()))
        with QPainter(self) as painter:
            painter.drawPixmap(0, 0, self._picture[1])
            if len(self.doubt):
                x = self.x_of(workspace.frame + 0.5)
                painter.fillRect(QRectF(x - 0.5, 0, 1, self.height()), ink)

    def _draw(self, ink: QColor, paper: QColor) -> QPixmap:
        picture = QPixmap(self.size() * self.devicePixelRatioF())
        picture.setDevicePixelRatio(self.devicePixelRatioF())
        picture.fill(Qt.GlobalColor.transparent)
        self._bars = []
        with QPainter(picture) as painter:
            paper.setAlphaF(0.55)
            width = self.width() - 2 * _MARGIN
            painter.fillRect(_MARGIN, 0, width, _DOUBT, paper)
            painter.fillRect(_MARGIN, _DOUBT + _KEYS, width, _LANES + 2, paper)
            if len(self.doubt) and self._workspace.document:
                firsts = np.arange(width) * len(self.doubt) // width
                scale = _DOUBT / max(self.doubt.max(), _LEAST_FULL_DOUBT)
                for x, worst in enumerate(np.maximum.reduceat(self.doubt, firsts) * scale, _MARGIN):
                    painter.fillRect(QRectF(x, _DOUBT - worst, 1, worst), QColor(_DOUBT_COLOUR))
                self._draw_objects(painter)
                self._draw_keyframes(painter, ink)
            painter.setPen(ink)
            painter.setOpacity(0.6)
            painter.drawText(_MARGIN + 3, painter.fontMetrics().ascent() + 1, "Doubt")
        return picture

    def _draw_objects(self, painter: QPainter) -> None:
        document, chosen = self._workspace.document, self._objects.keys() & self._workspace.chosen
        assert document
        lanes = _lanes(self._objects)
        height = min(_LANES / (max(lanes.values(), default=0) + 1), _TALLEST_LANE)
        frames_per_pixel = max(len(self.doubt) / self.width(), 1)
        for label in sorted(lanes, key=chosen.__contains__):
            colour, frames = QColor(document.colour(label)), self._objects[label].frames
            colour.setAlphaF(0.35 if chosen and label not in chosen else 1)
            top = _DOUBT + _KEYS + 1 + lanes[label] * height
            gaps = np.flatnonzero(np.diff(frames) > frames_per_pixel)
            for first, last in zip(frames[[0, *gaps + 1]], frames[[*gaps, -1]], strict=True):
                left = self.x_of(first)
                bar = QRectF(left, top, max(self.x_of(last + 1) - left, 1), max(height - 1, 1))
                painter.fillRect(bar, colour)
                self._bars.append((bar, label))

    def _draw_keyframes(self, painter: QPainter, ink: QColor) -> None:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(ink)
        corners = ((-1, 0), (0, -1), (1, 0), (0, 1))
        diamond = QPolygonF([QPointF(x * _MARKER, y * _MARKER) for x, y in corners])
        marks = {round(self.x_of(frame + 0.5)): kind for frame, kind in self._keyframes.items()}
        for x, strength in marks.items():
            painter.setBrush(ink if strength == Strength.CONFIRMED else Qt.GlobalColor.transparent)
            painter.drawPolygon(diamond.translated(x, _DOUBT + _KEYS / 2))


def _lanes(objects: Mapping[int, ObjectInfo]) -> dict[int, int]:
    """Objects that never meet share a lane, so that a long video's many passers-by all fit."""
    ends: list[int] = []
    lanes = {}
    for label, span in sorted(((i, o.span) for i, o in objects.items()), key=lambda p: p[1].start):
        lane = lanes[label] = next(
            (i for i, end in enumerate(ends) if end <= span.start), len(ends)
        )
        ends[lane : lane + 1] = [span.stop]
    return lanes
