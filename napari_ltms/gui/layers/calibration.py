"""What a layer's scale and units say about the size of a pixel and the time between frames."""

from functools import partial

import numpy as np
from napari.layers import Layer

from napari_ltms.gui.layers.placement import frame_shape, time_axis
from napari_ltms.gui.waiting import patiently
from napari_ltms.io.video import Video
from napari_ltms.motion.kinematics import Clock
from napari_ltms.project.inputs import Inputs
from napari_ltms.project.project import Project

UNNAMED_UNIT = "units"
"""Of a layer that is scaled and does not say in what."""


def pixel_size(layer: Layer) -> tuple[float, str] | None:
    """With its unit. None if the layer adds nothing to its file, or its pixels are not square."""
    (height, width), (down, across) = np.abs(layer.scale[-2:]).tolist(), layer.units[-2:]
    if down.is_compatible_with("m") and across.is_compatible_with("m"):
        is_square = np.isclose((height * down).m_as(across), width, atol=0)
        return (width, f"{across:~}") if is_square else None
    video = layer.data if isinstance(layer.data, Video) else None
    if not np.isclose(height, width, atol=0) or width == ((video and video.pixel_size) or 1):
        return None
    return width, (video and video.unit) or UNNAMED_UNIT


def frame_period(layer: Layer) -> float | None:
    """In seconds."""
    step, unit = abs(layer.scale[time_axis(layer)]), layer.units[time_axis(layer)]
    return float((step * unit).m_as("s")) if unit.is_compatible_with("s") else None


def calibrated(inputs: Inputs, source: Layer, masks: Layer) -> Inputs:
    """The inputs in the units of the video's layer or, where that has none, of the masks'."""
    # Masks copy their video's scale, and then add nothing to it.
    is_copy = masks.scale[-1] == source.scale[-1] and masks.units[-1] == source.units[-1]
    if size := pixel_size(source) or (None if is_copy else pixel_size(masks)):
        inputs = inputs.model_copy(update={"pixel_size": size[0], "unit": size[1]})
    if period := frame_period(source) or frame_period(masks):
        clock = Clock.of(inputs.times, frame_shape(masks)[0])
        if not np.isclose(period, clock.period or 0, atol=0):
            inputs = inputs.model_copy(update={"times": tuple((clock.times * period).tolist())})
    return inputs


class LayerCalibration:
    """Keeps a project in its layers' units, and gives it back its own when they have none."""

    def __init__(self) -> None:
        self._own: Inputs | None = None
        self._given: Inputs | None = None

    def apply(self, project: Project, source: Layer, masks: Layer) -> bool:
        """Whether that changed the project."""
        before = project.inputs
        if self._own is None or before != self._given:
            self._own = before
        wanted = calibrated(self._own, source, masks)
        if wanted != before:
            patiently(partial(project.set_inputs, wanted))
        self._given = project.inputs
        return wanted != before
