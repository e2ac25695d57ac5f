"""File > Open Sample."""

from pathlib import Path

from napari.types import FullLayerData

from napari_ltms import sample_data
from napari_ltms.gui.layers.flow import imported_flow_data
from napari_ltms.gui.layers.video import video_data
from napari_ltms.gui.readers import ready_workspace
from napari_ltms.io.flow import as_flow
from napari_ltms.io.video import open_video


def lawn() -> list[FullLayerData]:
    return [_credited(sample_data.SAMPLE_VIDEO, sample_data.SAMPLE_CREDIT)]


def lawn_with_truth() -> list[FullLayerData]:
    truth = sample_data.sample_truth()
    flow, options, kind = imported_flow_data(as_flow(truth.flow))
    masks = truth.labels, {"name": "exact masks", "opacity": 0.5}, "labels"
    return [*lawn(), (flow, options | {"name": "exact flow", "visible": False}, kind), masks]


def cars() -> list[FullLayerData]:
    return [_credited(sample_data.fetch_cars(), sample_data.CARS_CREDIT)]


def _credited(path: Path, credit: str) -> FullLayerData:
    if workspace := ready_workspace():
        workspace.say(credit)
    video, options, kind = video_data(open_video(path))
    return video, options | {"metadata": {"credit": credit}}, kind
