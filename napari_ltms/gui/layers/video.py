"""Videos as Image layers, and Image layers as videos."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from napari.layers import Image, Layer
from napari.types import FullLayerData

from napari_ltms.gui.layers.calibration import frame_period, pixel_size
from napari_ltms.gui.layers.flow import is_flow_layer
from napari_ltms.gui.layers.lazy import has_frames, source_name
from napari_ltms.gui.layers.placement import AXIS_LABELS, Placement, slider_indices, time_axis
from napari_ltms.io.video import Video, as_video, open_video


def video_data(video: Video) -> FullLayerData:
    options: dict[str, Any] = {
        "name": source_name(video, "video"),
        "rgb": video.ndim == 4,
        "contrast_limits": video.intensity_range,
        "axis_labels": AXIS_LABELS,
    }
    if video.pixel_size:
        options["scale"] = (1, video.pixel_size, video.pixel_size)
    return video, options, "image"


def is_video_layer(layer: Layer) -> bool:
    return has_frames(layer, Image) and not is_flow_layer(layer)


def axis_letters(layer: Image) -> str:
    """T, C, Z, Y or X for each axis. Of the other axes, one is Z unless it is labelled as C."""
    others = [axis for axis in range(layer.ndim - 2) if axis != time_axis(layer)]
    letters = dict(zip(reversed(others), "ZC", strict=False))
    labelled = [axis for axis in letters if str(layer.axis_labels[axis]).lower().startswith("c")]
    if labelled and letters[labelled[0]] == "Z":
        letters = dict(zip(letters, "CZ", strict=False))
    letters[time_axis(layer)] = "T"
    return "".join(letters.get(axis, "?") for axis in range(layer.ndim - 2)) + "YX"


def layer_video(layer: Image, channel: int | None = None, plane: int | None = None) -> Video:
    """One channel and plane of any Image layer, in the layer's units. Nothing is read."""
    if isinstance(layer.data, Video):
        video = layer.data
        if channel in (None, video.channel) and plane in (None, video.plane):
            return video
        assert video.path
        return open_video(
            video.path, channel=channel, plane=plane, series=video.series, order=video.order
        )
    data = layer.data[0] if layer.multiscale else layer.data
    video = as_video(data, axes=axis_letters(layer) + "S" * layer.rgb, channel=channel, plane=plane)
    if size := pixel_size(layer):
        video.pixel_size, video.unit = size
    if period := frame_period(layer):
        video.times = np.arange(len(video), dtype=np.float64) * period
    return video


def shown_video(layer: Image, world_point: Sequence[float]) -> Video:
    """The channel and plane of a layer that the viewer's sliders are on."""
    picks = dict(zip(axis_letters(layer), slider_indices(layer, world_point), strict=False))
    return layer_video(layer, picks.get("C"), picks.get("Z"))


def picked_indices(layer: Image, video: Video) -> dict[int, int]:
    """The index of `video`, a channel and plane of `layer`, along each axis but T, Y and X."""
    picks = {"C": video.channel, "Z": video.plane, "?": 0}
    return {axis: picks[name] for axis, name in enumerate(axis_letters(layer)) if name in picks}


def video_placement(layer: Image, video: Video) -> Placement:
    picks = picked_indices(layer, video)
    return Placement.of(layer, tuple(picks[axis] for axis in picks if axis > time_axis(layer)))
