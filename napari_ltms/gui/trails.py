"""Ids and short trails, drawn over the canvas.

As layers they would take tens of milliseconds a frame, and crowd the layer list.
"""

from functools import partial
from typing import Any

import numpy as np
from napari.viewer import Viewer
from qtpy.QtCore import QEvent, QObject, QPointF, QRect, Qt
from qtpy.QtGui import QColor, QPainter, QPaintEvent, QPen, QPolygonF, qGray
from qtpy.QtWidgets import QWidget

from napari_ltms.errors import LtmsError
from napari_ltms.gui.document import Document
from napari_ltms.gui.layers.placement import shown_frame
from napari_ltms.gui.napari_private import canvas_widget, shows_time, to_canvas
from napari_ltms.measure.identity import IdentityDoubt
from napari_ltms.measure.positions import POSITION, Rows

TRAIL_FRAMES = 15
MOST_MARKED = 150
"""In a denser crowd, marks would hide the video, so only the chosen objects have them."""
_VIEW_SIZES = 16
"""The width of the view around a doubt, in roots of its object's area."""
_RING_RADIUS = 60
_SHADE = QColor(0, 0, 0, 170)


class Trails(QWidget):
    def __init__(self, viewer: Viewer) -> None:
        canvas = canvas_widget(viewer)
        super().__init__(canvas)
        self._viewer = viewer
        self._document: Document | None = None
        self._chosen: tuple[int, ...] = ()
        self._doubt: IdentityDoubt | None = None
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.setStyleSheet("background: transparent")
        self.setGeometry(canvas.rect())
        self.lower()
        self.show()
        canvas.installEventFilter(self)
        for events in (viewer.scene.camera.events, viewer.dims.events, viewer.layers.events):
            events.connect(self._redraw)

    def follow(self, document: Document | None, chosen: tuple[int, ...]) -> None:
        self._document, self._chosen = document, chosen
        self.update()

    def point_at(self, doubt: IdentityDoubt | None) -> None:
        """Ring its place, and show where its objects go next."""
        self._doubt = doubt
        self._redraw()

    def zoom_to(self, doubt: IdentityDoubt) -> None:
        """Close enough to tell its objects apart. Large ones are shown in the whole frame."""
        document, camera = self._document, self._viewer.scene.camera
        assert document
        assert document.project
        layer, size = document.layer, document.project.shape[1:]
        if shows_time(layer):
            return
        side = _VIEW_SIZES * document.project.objects[doubt.objects[0]].area ** 0.5
        if side >= min(size):
            self._viewer.reset_view()
            return
        ends = to_canvas(self._viewer, layer, [(0, 0), (side, 0)])
        camera.zoom *= min(self.width(), self.height()) / np.hypot(*(ends[1] - ends[0]))
        y, x = np.clip([doubt.y, doubt.x], side / 2, np.subtract(size, side / 2))
        camera.center = tuple(layer.data_to_world([*[0] * (layer.ndim - 2), y, x])[-2:])

    def marked(self) -> Rows:
        """The positions that are drawn, by id and then by frame."""
        document, nothing = self._document, np.zeros(0, POSITION)
        if not (document and document.positions and document.layer.visible):
            return nothing
        if document.layer not in self._viewer.layers:
            return nothing
        if shows_time(document.layer) or document.positions.project.is_closed:
            return nothing
        frame, positions = self._frame, document.positions.snapshot()
        present = positions.in_frame(frame)["id"]
        if len(present) > MOST_MARKED:
            present = np.intersect1d(present, self._chosen)[:MOST_MARKED]
        in_doubt = self._doubt.objects if self._doubt else ()
        if not len(present) and not in_doubt:
            return nothing
        stop = min(frame + 1 + TRAIL_FRAMES * bool(in_doubt), positions.project.shape[0])
        rows = positions.in_frames(range(max(frame - TRAIL_FRAMES, 0), stop))
        is_past = np.isin(rows["id"], present) & (rows["frame"] <= frame)
        return rows[is_past | np.isin(rows["id"], in_doubt)]

    def eventFilter(self, canvas: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Resize:
            self.setGeometry(canvas.rect())
        return False

    def paintEvent(self, event: QPaintEvent | None) -> None:
        try:
            rows = self.marked()
        except LtmsError:
            return  # the masks layer reports a frame that cannot be read
        if len(rows):
            with QPainter(self) as painter:
                painter.setRenderHint(QPainter.RenderHint.Antialiasing)
                self._draw(painter, rows)

    def _draw(self, painter: QPainter, rows: Rows) -> None:
        assert self._document
        frame, doubt = self._frame, self._doubt
        on_canvas = partial(to_canvas, self._viewer, self._document.layer)
        centres = on_canvas(rows["centre"])
        tops = on_canvas(np.column_stack([rows["centre"][:, 0], rows["box"][:, 1]]))
        ids, firsts = np.unique(rows["id"], return_index=True)
        # Those of the objects in doubt are drawn last, and clear of one another.
        tags: list[tuple[QRect, int, QColor]] = []
        for label, own in zip(
            ids.tolist(), np.split(np.arange(len(rows)), firsts[1:]), strict=True
        ):
            frames, colour = rows["frame"][own], QColor(self._document.colour(label))
            is_in_doubt = doubt is not None and label in doubt.objects
            painter.setOpacity(0.45 if doubt and not is_in_doubt else 1)
            pen = QPen(colour, 2.5 if is_in_doubt else 1)
            _draw_line(painter, centres[own[frames <= frame]], pen)
            pen.setStyle(Qt.PenStyle.DotLine)
            _draw_line(painter, centres[own[frames >= frame]], pen)
            # The mask nearest in time: what is in doubt may not have begun yet.
            x, y = tops[own[abs(frames - frame).argmin()]]
            box = painter.fontMetrics().tightBoundingRect(str(label)).adjusted(-3, -2, 3, 2)
            box.moveCenter(QPointF(x, y - box.height() / 2 - 2).toPoint())
            if not is_in_doubt:
                _draw_tag(painter, box, label, colour)
                continue
            if tags and box.intersects(tags[0][0]):
                box.moveLeft(tags[0][0].right() + 2)
            tags.append((box, label, colour))
        painter.setOpacity(1)
        if doubt and abs(doubt.frame - frame) <= TRAIL_FRAMES:
            (place,) = on_canvas([(doubt.x, doubt.y)])
            for pen in (QPen(_SHADE, 3), QPen(QColor("white"), 1)):
                painter.setPen(pen)
                painter.drawEllipse(QPointF(*place), _RING_RADIUS, _RING_RADIUS)
        for tag in tags:
            _draw_tag(painter, *tag)

    @property
    def _frame(self) -> int:
        assert self._document
        return shown_frame(self._document.layer, self._viewer.dims.point)

    def _redraw(self) -> None:
        if self._document and self._document.project:
            self.update()


def _draw_line(painter: QPainter, points: Any, pen: QPen) -> None:
    if len(points) > 1:
        painter.setPen(pen)
        painter.drawPolyline(QPolygonF([QPointF(x, y) for x, y in points.tolist()]))


def _draw_tag(painter: QPainter, box: QRect, label: int, colour: QColor) -> None:
    painter.fillRect(box, colour)
    painter.setPen(QColor("black" if qGray(colour.rgb()) > 120 else "white"))
    painter.drawText(box, Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextDontClip, str(label))
