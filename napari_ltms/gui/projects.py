"""Starting, reopening and relinking projects in a viewer."""

from functools import partial
from pathlib import Path
from typing import Any

from napari.layers import Layer

from napari_ltms.errors import LtmsError, describe_error
from napari_ltms.gui.document import Document
from napari_ltms.gui.layers.flow import imported_flow_data
from napari_ltms.gui.layers.masks import MaskLayer
from napari_ltms.gui.layers.placement import Placement
from napari_ltms.gui.layers.video import video_data, video_placement
from napari_ltms.gui.pairing import recorded_flow, recorded_video
from napari_ltms.gui.waiting import patiently
from napari_ltms.gui.workspace import Workspace
from napari_ltms.project.opening import clip_inputs, new_project, project_clip, relink
from napari_ltms.project.project import Project
from napari_ltms.video.clip import Clip


def start_project(workspace: Workspace, clip: Clip, name: str, placement: Placement) -> Document:
    """An unnamed project, with its masks added to the viewer."""
    workspace.viewer.add_layer(MaskLayer(new_project(clip, None), clip, placement, f"{name} masks"))
    assert workspace.document
    return workspace.document


def use_clip(workspace: Workspace, document: Document, clip: Clip) -> None:
    """Give a project other flow or flow settings. If they are the same, its cached flow stays."""
    project, old = document.project, document.clip
    assert project
    inputs = clip_inputs(clip).seen_from(project.file.parent)
    in_memory = clip.video is not None and clip.video.path is None  # may have been written to
    if old is None or in_memory or inputs != project.inputs or clip.device != old.device:
        workspace.release(document)
        patiently(partial(project.set_inputs, inputs))
        document.set_clip(clip)


def open_project(workspace: Workspace | None, path: Path) -> list[Any]:
    """The layers to add: the masks, over whichever inputs the viewer does not have yet."""
    if workspace:
        for document in workspace.documents:
            if document.project and document.project.file == path.resolve():
                workspace.viewer.layers.selection.active = document.layer
                return []
    project = Project.open(path)
    try:
        clip = project_clip(project)
    except LtmsError as error:
        clip = None
        if workspace:
            workspace.warn(describe_error(error))
    present = list(workspace.viewer.layers) if workspace else []
    layers = _missing_inputs(present, project, clip) if clip else []
    layer, video = recorded_video([*present, *layers], project.inputs, project.shape)
    placement = video_placement(layer, video) if layer and video else Placement()
    name = layer.name if layer and project.path is None else path.stem
    return [*layers, MaskLayer(project, clip, placement, f"{name} masks")]


def relink_document(workspace: Workspace, document: Document, path: Path) -> None:
    project, layers = document.project, workspace.viewer.layers
    assert project
    patiently(partial(relink, project, path))
    document.set_clip(clip := project_clip(project))
    for layer in _missing_inputs(list(layers), project, clip):
        layers.insert(layers.index(document.layer), layer)
    layers.selection.active = document.layer
    workspace.document_changed.emit()
    workspace.say(f"The project now uses {path}")


def _missing_inputs(present: list[Layer], project: Project, clip: Clip) -> list[Layer]:
    layers = []
    if clip.video and not recorded_video(present, project.inputs, project.shape)[0]:
        layers.append(Layer.create(*video_data(clip.video)))
    if clip.flow_source and not recorded_flow(present, project.inputs):
        layers.append(Layer.create(*imported_flow_data(clip.flow_source)))
        layers[-1].visible = clip.video is None
    return layers
