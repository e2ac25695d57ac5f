"""What a layer's scale and units say about the size of a pixel and the time between frames."""

import math
from functools import partial

import numpy as np
from napari.layers import Layer

from napari_ltms.gui.layers.placement import time_axis
from napari_ltms.gui.waiting import patiently
from napari_ltms.io.video import Video
from napari_ltms.project.calibration import (
    Calibration,
    calibration_of,
    set_calibration,
    stated_calibration,
)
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


def layer_calibration(source: Layer, masks: Layer) -> Calibration:
    """What the video's layer says or, where that says nothing, the masks'."""
    # Masks copy their video's scale, and then add nothing to it.
    is_copy = masks.scale[-1] == source.scale[-1] and masks.units[-1] == source.units[-1]
    size, unit = pixel_size(source) or (None if is_copy else pixel_size(masks)) or (None, None)
    period = frame_period(source) or frame_period(masks)
    return Calibration(fps=1 / period if period else None, pixel_size=size, unit=unit)


class LayerCalibration:
    """Scaling the layers is one way to calibrate a project. The latest way that was used holds."""

    def __init__(self) -> None:
        self._project: Project | None = None
        self._said = self._before = self._given = Calibration()

    def apply(self, project: Project, source: Layer, masks: Layer) -> bool:
        """Whether that changed the project. Unscaling the layers gives back what it had."""
        said, stated = layer_calibration(source, masks), stated_calibration(project)
        is_new = project is not self._project
        if project.read_only or (said == self._said and not is_new):
            return False
        if is_new or stated != self._given:
            self._before = stated
        # A project that is opened over layers which were scaled earlier keeps its own word.
        wanted = stated.over(said) if is_new else said.over(self._before)
        if is_new and _agrees(wanted, calibration_of(project)):
            wanted = stated
        if wanted != stated:
            patiently(partial(set_calibration, project, wanted))
        self._project, self._said, self._given = project, said, wanted
        return wanted != stated


def _agrees(stated: Calibration, other: Calibration) -> bool:
    whole = stated.over(other)
    is_same_rate = math.isclose(whole.fps or 0, other.fps or 0)
    return is_same_rate and (whole.pixel_size, whole.unit) == (other.pixel_size, other.unit)
