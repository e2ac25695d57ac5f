"""Starting napari with the plugin's docks open: `ltms view` and `ltms demo`."""

from pathlib import Path

import napari

from napari_ltms.gui.readers import open_path
from napari_ltms.gui.workspace import PLUGIN, Workspace


def view(path: Path | None = None) -> None:
    """Open a window on a video, flow or project, and return when it is closed."""
    workspace = Workspace.of(napari.Viewer())
    workspace.open_dock("Segment")
    if path is not None:
        open_path(workspace, path)
    napari.run()


def demo() -> None:
    """Open a window on the bundled sample and segment it, and return when it is closed."""
    workspace = Workspace.of(napari.Viewer())
    workspace.viewer.open_sample(PLUGIN, "lawn")
    workspace.open_dock("Motion curves")
    workspace.open_dock("Segment").segment()
    napari.run()
