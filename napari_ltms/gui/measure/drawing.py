"""Shapes layers whose coordinates are the pixels of a document, in every frame."""

from typing import Any

from napari.layers import Shapes
from napari.viewer import Viewer

from napari_ltms.gui.document import Document

_EDGE_SHARE = 1 / 300
"""Of the picture's longer side."""
COLOUR = "#ffd23f"


def new_shapes(document: Document, name: str, **options: Any) -> Shapes:
    width = max(document.layer.level_shapes[0][-2:]) * _EDGE_SHARE
    look = {"edge_color": COLOUR, "face_color": "transparent", "edge_width": width, "opacity": 1}
    layer = Shapes(ndim=2, name=name, **look, **options)
    lay_over(layer, document)
    return layer


def lay_over(shapes: Shapes, document: Document) -> None:
    """Follow the masks' place in the viewer."""
    masks = document.layer
    for name in ("scale", "translate", "units"):
        if tuple(getattr(shapes, name)) != (wanted := tuple(getattr(masks, name)[-2:])):
            setattr(shapes, name, wanted)


def start_drawing(viewer: Viewer, layer: Shapes, mode: str) -> None:
    layer.visible = True
    viewer.layers.selection.active = layer
    layer.mode = mode
