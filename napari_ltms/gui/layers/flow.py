"""Flow as a colour-wheel layer."""

from collections.abc import Callable
from typing import Any

import numpy as np
from napari.layers import Image, Layer
from napari.types import FullLayerData
from numpy.typing import NDArray

from napari_ltms.gui.layers.lazy import PlacedFrames, source_name
from napari_ltms.gui.layers.placement import AXIS_LABELS, Placement, frame_shape
from napari_ltms.io.files import spread
from napari_ltms.io.flow import FlowSource
from napari_ltms.video.wheel import colour_flow, colour_limit

type Flow = NDArray[np.float32]

_FRAMES_FOR_LIMIT = 5
_ARROWS_ACROSS = 32


class FlowColours(PlacedFrames):
    """A lazy RGB view of flow fields (N, h, w, 2). It keeps the vectors of the last one shown."""

    def __init__(
        self,
        read: Callable[[int], Flow],
        shape: tuple[int, ...],
        limit: float,
        placement: Placement,
        source: FlowSource | None = None,
    ) -> None:
        super().__init__(self._colour, (*shape[:3], 3), np.uint8, placement)
        self.limit = limit
        self.source = source
        """The flow that the user brought, if that is what this shows."""
        self.gain = np.ones(2, np.float32)
        """Turns (u, v) as read into the video's pixels."""
        self.shown: Flow | None = None
        self._read_flow = read

    def _colour(self, index: int) -> NDArray[np.uint8]:
        self.shown = flow = self._read_flow(index) * self.gain
        return colour_flow(flow, self.limit)


def is_flow_layer(layer: Layer) -> bool:
    return isinstance(layer.data, FlowColours)


def is_imported_flow(layer: Layer) -> bool:
    return is_flow_layer(layer) and layer.data.source is not None


def imported_flow_data(flow: FlowSource) -> FullLayerData:
    limit = max(colour_limit(flow[index]) for index in spread(len(flow), _FRAMES_FOR_LIMIT))
    colours = FlowColours(flow.read_frame, flow.shape, limit, Placement(), flow)
    options = {"name": source_name(flow, "flow"), "rgb": True, "axis_labels": AXIS_LABELS}
    return colours, options, "image"


def stretch_over(layer: Image, video: Image) -> None:
    """Lay imported flow over its video, which may have another size."""
    rows, columns = np.divide(frame_shape(video), frame_shape(layer))[1:]
    gain = np.array([columns, rows], np.float32)
    layer.data.limit *= float(np.max(gain / layer.data.gain))
    layer.data.gain = gain
    Placement.of(video).apply(layer, (1, rows, columns))
    layer.refresh()


def describe_vector(layer: Image, world_point: Any) -> str:
    """The (u, v) at a position in the viewer, or nothing outside the layer."""
    flow = layer.data.shown
    row, column = np.round(layer.world_to_data(world_point)[-2:]).astype(int)
    if flow is None or not (0 <= row < flow.shape[0] and 0 <= column < flow.shape[1]):
        return ""
    u, v = flow[row, column]
    return f"u {u:+.2f}, v {v:+.2f}" if np.isfinite(u + v) else "unknown"


def report_vectors(layer: Image) -> None:
    """Make napari's status bar give (u, v) where it would give the colour."""

    def get_status(position: Any = None, **options: Any) -> dict[str, str]:
        status = Image.get_status(layer, position, **options)
        if status["value"]:
            world = position if options.get("world") else layer.data_to_world(position)
            status["value"] = describe_vector(layer, world)
            status["coordinates"] = f"{status['coords']}: {status['value']}"
        return status

    layer.get_status = get_status


def arrows(layer: Image) -> NDArray[np.float64]:
    """Vectors (n, 2, 2) in the layer's rows and columns. Full colour reaches the next arrow."""
    flow = layer.data.shown
    spacing = max(1, max(flow.shape[:2]) // _ARROWS_ACROSS)
    rows, columns = np.mgrid[
        spacing // 2 : flow.shape[0] : spacing, spacing // 2 : flow.shape[1] : spacing
    ].reshape(2, -1)
    gain = layer.data.gain
    steps = flow[rows, columns] / layer.data.limit * spacing * gain.max() / gain
    vectors = np.stack([np.stack([rows, columns], axis=1), steps[:, ::-1]], axis=1)
    return vectors[np.isfinite(steps).all(axis=1)].astype(np.float64)
