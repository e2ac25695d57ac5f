"""Where frames lie in the viewer, so that what we add covers the layer that it came from."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from napari.layers import Layer
from napari.viewer import Viewer

AXIS_LABELS = ("frame", "y", "x")
_TIME_LABELS = ("t", "time", "frame")


def time_axis(layer: Layer) -> int:
    """The axis that is labelled as time, or else the first."""
    labels = [str(label).lower() for label in layer.axis_labels[:-2]]
    return next((axis for axis, label in enumerate(labels) if label in _TIME_LABELS), 0)


def frame_shape(layer: Layer) -> tuple[int, int, int]:
    """(T, H, W) of an Image or Labels layer with at least three axes."""
    shape = layer.level_shapes[0]
    return int(shape[time_axis(layer)]), int(shape[-2]), int(shape[-1])


def slider_indices(layer: Layer, world_point: Sequence[float]) -> list[int]:
    """The index nearest to the viewer's sliders along each of a layer's axes but y and x."""
    point = np.round(layer.world_to_data(world_point)).astype(int)
    return np.clip(point, 0, layer.level_shapes[0] - 1)[:-2].tolist()


def shown_frame(layer: Layer, world_point: Sequence[float]) -> int:
    return slider_indices(layer, world_point)[time_axis(layer)]


def move_sliders(viewer: Viewer, layer: Layer, indices: dict[int, int]) -> None:
    """Show the given index of some of a layer's axes."""
    world = layer.data_to_world([indices.get(axis, 0) for axis in range(layer.ndim)])
    first = viewer.dims.ndim - layer.ndim
    viewer.dims.set_point([first + axis for axis in indices], [world[axis] for axis in indices])


@dataclass(frozen=True)
class Placement:
    """The transform of a layer whose axes are time, `gap` axes of length one, y and x.

    napari aligns layers by their last axes, so masks over one plane of a (T, Z, Y, X) stack
    need an axis in the place of Z.
    """

    gap: int = 0
    scale: tuple[float, ...] = (1, 1, 1)
    translate: tuple[float, ...] = (0, 0, 0)
    rest: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, layer: Layer, picks: tuple[int, ...] = ()) -> Placement:
        """Over `layer`, at the indices `picks` along its axes between time and y."""
        first = time_axis(layer)
        scale, translate = layer.scale[first:], np.array(layer.translate[first:])
        between = slice(1, 1 + len(picks))
        translate[between] += scale[between] * picks
        rest = {
            "rotate": layer.rotate[first:, first:],
            "shear": None if first else layer.shear,
            "affine": layer.affine.affine_matrix[first:, first:],
            "units": layer.units[first:],
            "axis_labels": layer.axis_labels[first:],
        }
        return cls(layer.ndim - first - 3, tuple(scale), tuple(translate), rest)

    def shape(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        """The shape of the layer's data for frames of `shape`."""
        return (shape[0], *[1] * self.gap, *shape[1:])

    def options(self, cell: tuple[float, ...] = (1, 1, 1)) -> dict[str, Any]:
        """Keywords for a layer of which one element spans `cell` (frames, rows, columns)."""
        span = np.array([cell[0], *[1] * self.gap, *cell[1:]])
        to_centre = np.multiply(self.scale, (span - 1) / 2)
        to_centre = self.rest.get("rotate", np.eye(len(span))) @ to_centre
        return {"scale": self.scale * span, "translate": self.translate + to_centre, **self.rest}

    def apply(self, layer: Layer, cell: tuple[float, ...] = (1, 1, 1)) -> None:
        """Move a layer here, if it has the right number of axes."""
        if layer.ndim == self.gap + 3:
            present = Placement.of(layer).options()
            for name, value in self.options(cell).items():
                # Each assignment redraws the layer, changed or not.
                if value is not None and not np.array_equal(value, present[name]):
                    setattr(layer, name, value)
