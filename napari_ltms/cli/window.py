"""The commands that open napari."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from napari_ltms.cli import options
lazy from napari_ltms.gui.launch import demo as open_demo
lazy from napari_ltms.gui.launch import view as open_window
lazy from napari_ltms.io.files import existing


def view(
    path: Annotated[
        Path | None, Argument(metavar="INPUT", help="A video, flows or a project.")
    ] = None,
    channel: options.Channel = None,
    plane: options.Plane = None,
    series: options.Series = None,
    order: options.FileOrder = None,
) -> None:
    """Open napari with the plugin's docks."""
    found = path and existing(path)
    open_window(found, channel=channel, plane=plane, series=series, order=order)


def demo() -> None:
    """Open napari on the bundled sample, and segment it."""
    open_demo()
