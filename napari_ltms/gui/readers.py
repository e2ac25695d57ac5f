"""Opening videos, flows and projects, by drag and drop or from the Segment dock."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import napari
from napari.layers import Layer
from napari.utils.notifications import show_warning

from napari_ltms.errors import LtmsError, describe_error
from napari_ltms.gui.layers.flow import imported_flow_data
from napari_ltms.gui.layers.video import video_data
from napari_ltms.gui.projects import open_project
from napari_ltms.gui.workspace import Workspace
from napari_ltms.io.flow import is_flow, open_flow
from napari_ltms.io.video import open_video
from napari_ltms.project.unnamed import SUFFIX

_NO_LAYERS = [(None,)]


def get_reader(path: str | list[str]) -> Callable[[Any], list[Any]] | None:
    """None for what we cannot open, which leaves the window as it is and the file to others."""
    paths = path if isinstance(path, list) else [path]
    if len(paths) != 1:
        return None  # Several files are no video to us: their folder is.
    found = Path(paths[0])
    if _is_project(found):
        return lambda _: _read_project(found)
    try:
        layer = _source_layer(found)
    except LtmsError as error:
        # napari says only that the file was refused, and would take "<b>" in a name for markup.
        show_warning(describe_error(error).replace("<", "&lt;"))
        return None

    def read(_: Any) -> list[Any]:
        ready_workspace()
        return [layer]

    return read


def ready_workspace() -> Workspace | None:
    """That of the window in use, with the Segment dock open and frames on the canvas."""
    viewer = napari.current_viewer()
    if viewer is None:
        return None
    workspace = Workspace.of(viewer)
    # A new layer is sliced before we hear of it, and these views would read all its frames.
    viewer.dims.ndisplay = 2
    viewer.dims.order = tuple(range(viewer.dims.ndim))
    workspace.open_dock("Segment")
    return workspace


def open_path(workspace: Workspace, path: Path, **choices: Any) -> None:
    """Open anything that can be dropped, and show a failure as a message.

    `choices` are those of `open_video`.
    """
    with workspace.errors_shown():
        is_project = _is_project(path)
        layers = open_project(workspace, path) if is_project else [_source_layer(path, **choices)]
        for layer in layers:
            workspace.viewer.add_layer(layer if isinstance(layer, Layer) else Layer.create(*layer))


def _is_project(path: Path) -> bool:
    return path.suffix.lower() == SUFFIX


def _read_project(path: Path) -> list[Any]:
    workspace = ready_workspace()
    try:
        return open_project(workspace, path) or _NO_LAYERS
    except LtmsError as error:
        # napari says only that the reader failed.
        if workspace:
            workspace.warn(describe_error(error))
        raise


def _source_layer(path: Path, **choices: Any) -> Any:
    if is_flow(path):
        return imported_flow_data(open_flow(path))
    return video_data(open_video(path, **choices))
