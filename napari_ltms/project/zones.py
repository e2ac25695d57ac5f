"""Named parts of the picture, in which time and visits are counted."""

from collections.abc import Iterable, Mapping

import numpy as np
from numpy.typing import ArrayLike

from napari_ltms.errors import LtmsError
from napari_ltms.project.project import Project
from napari_ltms.settings import Polygon, as_polygon

ZONES = "zones"
LONGEST_NAME = 60

type Zones = Mapping[str, Polygon]
type NamedShapes = Mapping[str, ArrayLike] | Iterable[tuple[str, ArrayLike]]


def checked_zones(shapes: NamedShapes) -> dict[str, Polygon]:
    """Each shape is X, Y, W, H or three or more corners, in the video's pixels."""
    zones = {}
    for typed, shape in shapes.items() if isinstance(shapes, Mapping) else shapes:
        name = " ".join(str(typed).split())
        if not (0 < len(name) <= LONGEST_NAME and name.isprintable()):
            raise LtmsError(f"A zone's name has 1 to {LONGEST_NAME} characters, unlike {name!r}.")
        if name in zones:
            raise LtmsError(f"Two zones are called '{name}'.")
        try:
            zones[name] = as_polygon(np.asarray(shape, np.float64).ravel().tolist())
        except ValueError, TypeError:
            cause = "is neither X,Y,W,H nor three or more corners"
            raise LtmsError(f"The zone '{name}' {cause}.") from None
    return zones


def zones_of(project: Project) -> dict[str, Polygon]:
    return checked_zones(project.value(ZONES) or {})


def set_zones(project: Project, shapes: NamedShapes) -> None:
    """Replace them all, as a step of the history."""
    project.set_value(ZONES, checked_zones(shapes) or None, "Edit zones")
