"""The whole video at a glance: doubt, keyframes, and where each object is."""

from collections.abc import Mapping

import numpy as np
from napari.utils.theme import get_theme
from numpy.typing import NDArray
from qtpy.QtCore import QPointF, QRectF, Qt
from qtpy.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent, QPixmap, QPolygonF
from qtpy.QtWidgets import QWidget

from napari_ltms.gui.review.presence import lane_ids, object_counts, peak_per_column
from napari_ltms.gui.widgets import to_qimage, tooltip
from napari_ltms.gui.workspace import Workspace
from napari_ltms.motion.frame_fit import Doubles
from napari_ltms.project.frame import Strength
from napari_ltms.project.objects import ObjectInfo

_DOUBT, _KEYS, _LANES = 30, 12, 40
"""Heights of the three bands, in pixels."""
_LANES_TOP = _DOUBT + _KEYS + 1
_MOST_LANES = _LANES // 3
"""A bar that can be told from the next needs two pixels, and one between them."""
_NO_LANES = np.zeros((0, 0), np.uint16)
_MARGIN, _MARKER, _TALLEST_LANE = 5, 4, 10
_LEAST_FULL_DOUBT = 0.25
"""The worst frame fills the band, unless even it is less doubtful than this."""
_DOUBT_COLOUR, _CHOSEN_COLOUR = "#e8833a", "#1f6fd0"
_TIP = (
    "Top: how doubtful each frame is. Diamonds: keyframes, filled where the whole frame is "
    "confirmed. Below: where each object is, or how many there are if they are too many to "
    "draw. Click or drag to go to a frame."
)


class Timeline(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace = workspace
        self.doubt: Doubles = np.zeros(0)
        self._keyframes: Mapping[int, Strength] = {}
        self._objects: Mapping[int, ObjectInfo] = {}
        self.lanes = _NO_LANES
        """The ids of the bars, as they were last drawn."""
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

    @property
    def _span(self) -> int:
        return max(self.width() - 2 * _MARGIN, 1)

    @property
    def _columns(self) -> int:
        return min(self._span, len(self.doubt))

    @property
    def _lane_height(self) -> int:
        return min(_LANES // max(len(self.lanes), 1), _TALLEST_LANE)

    def x_of(self, frame: float) -> float:
        """The left edge of a frame."""
        return _MARGIN + frame * self._span / len(self.doubt)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        (count, columns), point = self.lanes.shape, event.position()
        lane = int((point.y() - _LANES_TOP) // self._lane_height)
        column = int((point.x() - _MARGIN) * columns // self._span)
        if 0 <= lane < count and 0 <= column < columns and self.lanes[lane, column]:
            self._workspace.choose([int(self.lanes[lane, column])])
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        share = (event.position().x() - _MARGIN) / self._span
        self._workspace.show_frame(max(min(int(share * len(self.doubt)), len(self.doubt) - 1), 0))

    def paintEvent(self, event: QPaintEvent | None) -> None:
        workspace = self._workspace
        theme = get_theme(workspace.viewer.theme)
        ink = QColor(theme.text.as_hex())
        state = (self.size(), self.devicePixelRatioF(), workspace.viewer.theme, workspace.chosen)
        if self._picture is None or self._picture[0] != state:
            self._picture = state, self._draw(ink, QColor(theme.foreground.as_hex()))
        with QPainter(self) as painter:
            painter.drawPixmap(0, 0, self._picture[1])
            if len(self.doubt):
                x = self.x_of(workspace.frame + 0.5)
                painter.fillRect(QRectF(x - 0.5, 0, 1, self.height()), ink)

    def _draw(self, ink: QColor, paper: QColor) -> QPixmap:
        picture = QPixmap(self.size() * self.devicePixelRatioF())
        picture.setDevicePixelRatio(self.devicePixelRatioF())
        picture.fill(Qt.GlobalColor.transparent)
        self.lanes = _NO_LANES
        with QPainter(picture) as painter:
            paper.setAlphaF(0.55)
            painter.setPen(ink)
            painter.fillRect(_MARGIN, 0, self._span, _DOUBT, paper)
            painter.fillRect(_MARGIN, _DOUBT + _KEYS, self._span, _LANES + 2, paper)
            if len(self.doubt) and self._workspace.document:
                scale = _DOUBT / max(self.doubt.max(), _LEAST_FULL_DOUBT)
                self._draw_profile(painter, self.doubt * scale, _DOUBT, QColor(_DOUBT_COLOUR))
                self._draw_objects(painter, ink)
                self._draw_keyframes(painter, ink)
            _draw_caption(painter, "Doubt", painter.fontMetrics().ascent() + 1)
        return picture

    def _draw_profile(self, painter: QPainter, heights: Doubles, base: int, colour: QColor) -> None:
        width = self._span / self._columns
        for column, height in enumerate(peak_per_column(heights, self._columns)):
            painter.fillRect(QRectF(_MARGIN + column * width, base - height, width, height), colour)

    def _draw_objects(self, painter: QPainter, ink: QColor) -> None:
        """A bar for each. Of a crowd, their number, and bars only for those that are chosen."""
        objects, length = self._objects, len(self.doubt)
        chosen = [objects[label] for label in self._workspace.chosen if label in objects]
        lanes = lane_ids(objects.values(), length, self._columns, _MOST_LANES)
        if lanes is not None:
            self._draw_lanes(painter, lanes, chosen)
            return
        counts, grey = object_counts(objects.values(), length), QColor(ink)
        grey.setAlphaF(0.25)
        scale, base = _LANES / counts.max(), _LANES_TOP + _LANES
        self._draw_profile(painter, counts * scale, base, grey)
        lanes = lane_ids(chosen, length, self._columns, _MOST_LANES)
        if lanes is None:
            heights = object_counts(chosen, length) * scale
            self._draw_profile(painter, heights, base, QColor(_CHOSEN_COLOUR))
        else:
            self._draw_lanes(painter, lanes, chosen)
        _draw_caption(painter, f"Up to {counts.max():,} objects at once", base - 3)

    def _draw_lanes(
        self, painter: QPainter, lanes: NDArray[np.uint16], chosen: list[ObjectInfo]
    ) -> None:
        assert self._workspace.document
        self.lanes = lanes
        is_faint = ~np.isin(lanes, [found.id for found in chosen]) & bool(chosen)
        alpha = (np.where(is_faint, 90, 255) * (lanes > 0)).astype(np.uint8)
        pixels = np.dstack([self._workspace.document.colours[lanes], alpha])
        for lane, row in enumerate(pixels):
            top = _LANES_TOP + lane * self._lane_height
            place = QRectF(_MARGIN, top, self._span, self._lane_height - 1)
            painter.drawImage(place, to_qimage(row[None]))

    def _draw_keyframes(self, painter: QPainter, ink: QColor) -> None:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        corners = ((-1, 0), (0, -1), (1, 0), (0, 1))
        diamond = QPolygonF([QPointF(x * _MARKER, y * _MARKER) for x, y in corners])
        marks = {round(self.x_of(frame + 0.5)): kind for frame, kind in self._keyframes.items()}
        for x, strength in marks.items():
            painter.setBrush(ink if strength == Strength.CONFIRMED else Qt.GlobalColor.transparent)
            painter.drawPolygon(diamond.translated(x, _DOUBT + _KEYS / 2))


def _draw_caption(painter: QPainter, text: str, baseline: int) -> None:
    painter.setOpacity(0.7)
    painter.drawText(_MARGIN + 3, baseline, text)
    painter.setOpacity(1)
