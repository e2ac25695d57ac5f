"""Starting napari with the plugin's docks open: `ltms view` and `ltms demo`."""

from pathlib import Path
from typing import Any

import napari
from qtpy.QtCore import QSize

from napari_ltms.gui.activity import PLUGIN
from napari_ltms.gui.readers import open_path
from napari_ltms.gui.workspace import Workspace

_ROOMY = QSize(1366, 768)
"""napari's first window is too small to hold the docks beside a video."""


def view(path: Path | None = None, **choices: Any) -> None:
    """Open a window on a video, flow or project, and return when it is closed."""
    workspace = _new_window()
    workspace.open_dock("Segment")
    if path is not None:
        open_path(workspace, path, **choices)
    napari.run()


def demo() -> None:
    """Open a window on the bundled sample and segment it, and return when it is closed."""
    workspace = _new_window()
    workspace.viewer.open_sample(PLUGIN, "lawn")
    workspace.open_dock("Motion curves")
    workspace.open_dock("Segment").segment()
    napari.run()


def _new_window() -> Workspace:
    workspace = Workspace.of(napari.Viewer())
    window = workspace.window
    window.resize(window.size().expandedTo(_ROOMY).boundedTo(window.screen().availableSize()))
    return workspace
