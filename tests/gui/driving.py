"""Driving the window: mouse gestures through napari's own dispatch, dialogs, and waiting."""

import time
from types import SimpleNamespace

import numpy as np
from napari.utils._proxies import ReadOnlyWrapper
from napari.utils.interactions import (
    mouse_move_callbacks,
    mouse_press_callbacks,
    mouse_release_callbacks,
)
from qtpy.QtCore import QEventLoop, QTimer
from qtpy.QtWidgets import QFileDialog

from napari_ltms.gui.jobs import JobRunner

DOCKS = ("Segment", "Review", "Measure", "Reconstructed flows", "Motion curves")
FRAMES, SIZE = 12, (48, 64)


def square_masks():
    """The true masks of the `movie` fixture."""
    masks = np.zeros((FRAMES, *SIZE), np.uint16)
    for index, frame in enumerate(masks):
        frame[4:20, 2 + index : 18 + index] = 1
    return masks


def pause(seconds):
    loop = QEventLoop()
    QTimer.singleShot(round(1000 * seconds), loop.quit)
    loop.exec()


def settle(workspace, timeout=120):
    """Run the window until no work is under way or about to start."""
    deadline, quiet = time.monotonic() + timeout, 0
    while quiet < 2:
        pause(0.01)
        timers = workspace.window.findChildren(QTimer, "refresh")
        working = any(runner.busy for runner in workspace.findChildren(JobRunner))
        quiet = 0 if working or any(timer.isActive() for timer in timers) else quiet + 1
        if time.monotonic() > deadline:
            raise TimeoutError("The window is still busy.")


def answer_dialogs(monkeypatch, path):
    """Have every file dialog choose `path`."""
    for name in ("getSaveFileName", "getOpenFileName"):
        monkeypatch.setattr(QFileDialog, name, lambda *_, **__: (str(path), ""))
    monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: str(path))


def _event(layer, kind, point):
    return ReadOnlyWrapper(
        SimpleNamespace(
            type=kind,
            position=np.array(layer.data_to_world(point)),
            pos=np.array(point[-2:]),
            button=1,
            is_dragging=kind != "mouse_press",
            modifiers=(),
            dims_displayed=[layer.ndim - 2, layer.ndim - 1],
            view_direction=None,
        )
    )


def drag(layer, points):
    """Press on the first of some points of the layer's data, move through the rest, let go."""
    mouse_press_callbacks(layer, _event(layer, "mouse_press", points[0]))
    for point in points[1:]:
        mouse_move_callbacks(layer, _event(layer, "mouse_move", point))
    mouse_release_callbacks(layer, _event(layer, "mouse_release", points[-1]))
