"""The commands that open napari."""

from pathlib import Path
from typing import Annotated

from typer import Argument


def view(
    path: Annotated[
        Path | None, Argument(metavar="INPUT", help="A video, flows or a project.")
    ] = None,
) -> None:
    """Open napari with the plugin's docks."""
    from napari_ltms.io.files import existing

    found = path and existing(path)
    from napari_ltms.gui.launch import view as open_window

    open_window(found)


def demo() -> None:
    """Open napari on the bundled sample, and segment it."""
    from napari_ltms.gui.launch import demo as open_demo

    open_demo()
