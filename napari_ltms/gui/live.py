"""A widget that follows the workspace only while it can be seen."""

from qtpy.QtCore import QTimer
from qtpy.QtGui import QPaintEvent
from qtpy.QtWidgets import QWidget


class LiveWidget(QWidget):
    """Call `invalidate` when what it shows is out of date, and implement `refresh`."""

    def __init__(self, delay_ms: int) -> None:
        """A refresh waits `delay_ms`, and stands for all the changes made meanwhile."""
        super().__init__()
        self._stale = True
        self._timer = QTimer(self)
        self._timer.setObjectName("refresh")
        self._timer.setSingleShot(True)
        self._timer.setInterval(delay_ms)
        self._timer.timeout.connect(self._refresh_if_seen)

    def refresh(self) -> None:
        raise NotImplementedError

    def set_delay(self, delay_ms: int) -> None:
        self._timer.setInterval(delay_ms)

    def invalidate(self) -> None:
        self._stale = True
        if not self._timer.isActive():
            self._timer.start()

    def postpone(self) -> None:
        """As `invalidate`, but wait until the changes pause."""
        self._stale = True
        self._timer.start()

    def paintEvent(self, event: QPaintEvent | None) -> None:
        # A dock behind another's tab counts as visible and gets no show event; it is not painted.
        if self._stale:
            self.invalidate()

    def _refresh_if_seen(self) -> None:
        if not self.visibleRegion().isEmpty():
            self._stale = False
            self.refresh()
