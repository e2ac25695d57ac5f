"""Calls that must end before the user goes on, but that can be held up by the project's file."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait

from qtpy.QtCore import Qt, QThread, QTimer
from qtpy.QtWidgets import QApplication, QMessageBox

_UNNOTICED_S = 0.25
"""A notice that came sooner would only flash."""
_POLL_MS = 20
_NOTICE = "Waiting for the project's file…"


def patiently[Result](call: Callable[[], Result]) -> Result:
    """If it takes long, the window goes on drawing behind a notice, and takes no other edits."""
    app = QApplication.instance()
    if app is None or app.thread() is not QThread.currentThread():
        return call()
    with ThreadPoolExecutor(1, "ltms-edit") as pool:
        future = pool.submit(call)
        if wait([future], _UNNOTICED_S).not_done:
            notice = QMessageBox(
                QMessageBox.Icon.NoIcon, "LT-MS", _NOTICE, parent=app.activeWindow()
            )
            notice.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
            notice.setStandardButtons(QMessageBox.StandardButton.NoButton)
            poll = QTimer(notice, interval=_POLL_MS)
            poll.timeout.connect(lambda: future.done() and notice.accept())
            poll.start()
            notice.exec()
        return future.result()
