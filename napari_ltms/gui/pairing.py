"""Finding the layers that hold a document's video and flow."""

from collections.abc import Collection, Iterator, Sequence
from functools import partial

from napari.layers import Image, Labels, Layer
from napari.viewer import Viewer

from napari_ltms.errors import LtmsError
from napari_ltms.gui.document import Document
from napari_ltms.gui.layers.flow import is_flow_layer, is_imported_flow
from napari_ltms.gui.layers.lazy import is_lazy
from napari_ltms.gui.layers.placement import frame_shape
from napari_ltms.gui.layers.video import is_video_layer, layer_video, shown_video, video_placement
from napari_ltms.gui.waiting import patiently
from napari_ltms.io.video import Video
from napari_ltms.project.inputs import Inputs
from napari_ltms.project.opening import clip_inputs
from napari_ltms.video.clip import Clip


def fits(flow: Image, masked: Layer | None) -> bool:
    """Whether a flow layer has the right number of fields for a video or its masks."""
    return masked is not None and frame_shape(masked)[0] - frame_shape(flow)[0] in (0, 1)


def show_apart(viewer: Viewer, source: Image, of_others: Collection[Layer]) -> None:
    """Show a video with its masks. Of our layers, hide those that cover it or belong to others."""
    if viewer.canvas.grid.enabled:
        return
    layers, shape = list(viewer.layers), frame_shape(source)
    before, covering = [layer.visible for layer in layers], layers[layers.index(source) + 1 :]
    for layer in filter(is_lazy, layers):
        suits = fits(layer, source) if is_flow_layer(layer) else frame_shape(layer) == shape
        if not suits or layer in of_others or (is_video_layer(layer) and layer in covering):
            layer.visible = False
        elif isinstance(layer, Labels):
            layer.visible = True
    source.visible = True
    if before != [layer.visible for layer in layers]:
        viewer.fit_to_view(layers=[source])


def new_pairs(layers: Sequence[Layer], added: Layer) -> Iterator[tuple[Image, Image]]:
    """The flow layers that have just met their video, whichever was opened first."""
    for flow in filter(is_imported_flow, layers):
        videos = [one for one in layers if is_video_layer(one) and fits(flow, one)]
        if videos and (flow is added or videos == [added]):
            yield flow, videos[-1]


def by_shape(layers: Sequence[Layer], masks: Layer) -> tuple[Image | None, Image | None]:
    """The topmost video and flow layers that masks of unknown origin could belong to."""
    shape = frame_shape(masks)
    videos = [one for one in layers if is_video_layer(one) and frame_shape(one) == shape]
    flows = [one for one in layers if is_imported_flow(one) and fits(one, masks)]
    if not videos:
        flows = [one for one in flows if frame_shape(one) == shape]
    return videos[-1] if videos else None, flows[-1] if flows else None


def recorded_video(
    layers: Sequence[Layer], inputs: Inputs, shape: tuple[int, int, int]
) -> tuple[Image, Video] | tuple[None, None]:
    """The layer, and the channel and plane of it, that a project was made from."""
    for layer in reversed(layers):
        if inputs.video and is_video_layer(layer) and frame_shape(layer) == shape:
            try:
                video = layer_video(layer, inputs.channel, inputs.plane)
            except LtmsError:
                continue
            if video.fingerprint() == inputs.video.fingerprint:
                return layer, video
    return None, None


def recorded_flow(layers: Sequence[Layer], inputs: Inputs) -> Image | None:
    for layer in filter(is_imported_flow, reversed(layers)):
        if inputs.flow and layer.data.source.fingerprint() == inputs.flow.fingerprint:
            return layer
    return None


def pair(document: Document, viewer: Viewer) -> Clip | None:
    """Note a document's input layers, and return the clip that it should have."""
    project, clip, layers = document.project, document.clip, list(viewer.layers)
    before = document.video_layer, document.flow_layer
    if project is None:
        found = document.video_layer, document.flow_layer = by_shape(layers, document.layer)
        if found == before:
            return clip
        video_layer, flow_layer = found
        video = shown_video(video_layer, viewer.dims.point) if video_layer else None
        return Clip(video, flow_layer.data.source if flow_layer else None) if any(found) else None

    inputs, video = project.inputs, None
    if document.video_layer not in layers:
        document.video_layer, video = recorded_video(layers, inputs, project.shape)
        if document.video_layer and video:
            video_placement(document.video_layer, video).apply(document.layer)
    if document.flow_layer not in layers:
        document.flow_layer = recorded_flow(layers, inputs)
    complete = all(
        layer or not source
        for layer, source in (
            (document.video_layer, inputs.video),
            (document.flow_layer, inputs.flow),
        )
    )
    if clip is None and complete and document.source_layer:
        # The inputs were moved, or were arrays, and the user has now opened them.
        if document.video_layer:
            video = layer_video(document.video_layer, inputs.channel, inputs.plane)
        flow = document.flow_layer.data.source if document.flow_layer else None
        clip = Clip(video, flow, inputs.flow_settings)
        patiently(partial(project.set_inputs, clip_inputs(clip)))
    return clip
