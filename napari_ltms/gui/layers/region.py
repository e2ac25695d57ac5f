"""A Shapes layer as a region of interest."""

import numpy as np
from napari.layers import Layer, Shapes
from numpy.typing import NDArray

from napari_ltms.errors import LtmsError
from napari_ltms.settings import Polygon

_ELLIPSE_CORNERS = 64


def outline(corners: NDArray[np.floating], kind: str) -> NDArray[np.floating] | None:
    """The corners of one shape as a polygon; None if it is not closed."""
    if kind == "ellipse":
        angle = np.linspace(0, 2 * np.pi, _ELLIPSE_CORNERS, endpoint=False)[:, None]
        across, down = (corners[1] - corners[0]) / 2, (corners[3] - corners[0]) / 2
        return corners.mean(axis=0) + np.cos(angle) * across + np.sin(angle) * down
    return None if kind in ("line", "path") else corners


def polygons(shapes: Shapes, video: Layer) -> tuple[Polygon, ...]:
    """The closed shapes, whichever frame they were drawn on, in the pixels of `video`."""
    found = []
    for corners in map(outline, shapes.data, shapes.shape_type, strict=True):
        if corners is not None:
            pixels = [video.world_to_data(shapes.data_to_world(corner)) for corner in corners]
            found.append(tuple((float(x), float(y)) for *_, y, x in pixels))
    if not found:
        raise LtmsError(f"The layer {shapes.name} has no rectangle, ellipse or polygon yet.")
    return tuple(found)
