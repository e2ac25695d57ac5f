"""From paths to a clip, from a clip to a project, and from a project back to its clip."""

from pathlib import Path
from typing import Any

import numpy as np

from napari_ltms.errors import FileError
from napari_ltms.io.files import PathLike, resolved
from napari_ltms.io.flow import FlowSource, is_flow, open_flow
from napari_ltms.io.output import holds
from napari_ltms.io.video import Video, open_video, warn_of
from napari_ltms.project.inputs import InputFile, Inputs
from napari_ltms.project.project import Project
from napari_ltms.settings import FlowSettings, Order
from napari_ltms.video.clip import Clip


class MovedInputError(FileError):
    """The project's video or flow is no longer where it was. `relink` mends that."""


def open_clip(
    path: PathLike,
    flow: PathLike | None = None,
    settings: FlowSettings | None = None,
    channel: int | None = None,
    plane: int | None = None,
    *,
    series: int | None = None,
    order: Order | None = None,
) -> Clip:
    """Open a video, a video with its ready-made `flow`, or flows alone."""
    if not is_flow(path):
        video = open_video(path, channel=channel, plane=plane, series=series, order=order)
        return Clip(video, None if flow is None else open_flow(flow), settings)
    if flow is not None:
        raise FileError(path, "holds flow already. With separate flow, give a video as the input.")
    return Clip(None, open_flow(path), settings)


def clip_inputs(clip: Clip) -> Inputs:
    """What a project keeps of a clip."""
    video, flow = clip.video, clip.flow_source
    named = flow if video is None else video
    assert named is not None
    inputs = Inputs(
        video=_source(video),
        flow=_source(flow),
        flow_settings=clip.settings,
        frame_names=tuple(named.frame_names) if named.frame_names else None,
    )
    if video is None:
        return inputs
    details = {
        "channel": video.channel if video.channels > 1 else None,
        "plane": video.plane if video.planes > 1 else None,
        "series": video.series if video.series_count > 1 else None,
        "order": video.order,
        "times": _times(video),
        "pixel_size": None if video.pixel_size is None else float(video.pixel_size),
        "unit": video.unit,
    }
    return inputs.model_copy(update=details)


def fingerprints(clip: Clip) -> list[str | None]:
    """Of the video and of imported flow."""
    sources = map(_source, (clip.video, clip.flow_source))
    return [source.fingerprint if source else None for source in sources]


def require_not_replaced(project: Project, clip: Clip) -> None:
    """Refuse a clip that was opened from the project's own path, but holds something else."""
    inputs = project.inputs
    for known, opened in ((inputs.video, clip.video), (inputs.flow, clip.flow_source)):
        now = _source(opened)
        if (
            known
            and now
            and now.path
            and now.path == known.path
            and now.fingerprint != known.fingerprint
        ):
            raise FileError(now.path, f"is no longer what {project.file.name} was made from.")


def input_places(project: Project) -> list[Path]:
    """Everywhere that the project may find its video and flow."""
    sources = (project.inputs.video, project.inputs.flow)
    return [place for source in sources if source for place in _places(project, source)]


def new_project(clip: Clip, path: PathLike | None, overwrite: bool = False) -> Project:
    """An empty project for a clip; unnamed if there is no path."""
    for opened in (clip.video, clip.flow_source):
        if path and opened and opened.path and holds(resolved(path), opened.path):
            raise FileError(path, "is the input. Give the project a name of its own.")
    return Project.create(path, clip.shape, clip_inputs(clip), overwrite)


def project_clip(project: Project) -> Clip:
    """Open the very video and flow that a project was made from."""
    inputs = project.inputs
    video = None if inputs.video is None else _find(project, inputs.video, "video")
    flow = None if inputs.flow is None else _find(project, inputs.flow, "flow")
    if video is not None and _has_false_times(inputs, video):
        note = (
            f"does not state the 25 frames/s that {project.file.name} holds, so the project's "
            "times and speeds are wrong. Relink the video to put them right."
        )
        video.notes += (note,)
        warn_of(video.path, note)
    return Clip(video, flow, inputs.flow_settings)


def relink(project: Project, path: PathLike) -> None:
    """Say where the project's video or flow is now. Anything with other content is refused."""
    inputs = project.inputs
    name, source = ("flow", inputs.flow) if is_flow(path) else ("video", inputs.video)
    if source is None:
        raise FileError(path, f"the project was not made from {name} files.")
    opened = _open_same(project, source, Path(path), name)
    changes: dict[str, Any] = {name: _source(opened)}
    if isinstance(opened, Video) and _has_false_times(inputs, opened):
        changes["times"] = _times(opened)
    project.set_inputs(inputs.model_copy(update=changes))


def _times(video: Video) -> tuple[float, ...] | None:
    return None if video.times is None else tuple(map(float, video.times))


def _has_false_times(inputs: Inputs, video: Video) -> bool:
    """Version 0.2.0 recorded 25 frames/s for a stream with no container, whatever it stated."""
    recorded, stated = inputs.times, video.times
    if recorded is None or not np.allclose(recorded, np.arange(len(recorded)) / 25):
        return False
    return video.is_bare_stream and (stated is None or not np.allclose(recorded, stated))


def _source(opened: Video | FlowSource | None) -> InputFile | None:
    if opened is None:
        return None
    opened.require_unchanged()
    return InputFile(path=opened.path and opened.path.resolve(), fingerprint=opened.fingerprint())


def _places(project: Project, source: InputFile) -> list[Path]:
    if source.path is None:
        return []
    folder, beside = project.file.parent, source.path.name
    return [source.path, folder / (source.relative or beside), folder / beside]


def _find(project: Project, source: InputFile, name: str) -> Any:
    if source.path is None:
        raise MovedInputError(project.file, f"its {name} was an array in memory, not a file.")
    problems = []
    for place in _places(project, source):
        if place.exists():
            try:
                return _open_same(project, source, place, name)
            except FileError as error:
                problems.append(MovedInputError(error.path, error.cause))
    cause = f"its {name} is no longer at {source.path}. Relink it to its new place."
    raise problems[0] if problems else MovedInputError(project.file, cause)


def _open_same(project: Project, source: InputFile, path: Path, name: str) -> Video | FlowSource:
    inputs = project.inputs
    # By their names, a project finds its own frames in a folder that holds others too.
    names = inputs.frame_names or ()
    opened: Video | FlowSource
    if name == "video":
        opened = open_video(
            path,
            channel=inputs.channel,
            plane=inputs.plane,
            series=inputs.series or 0,
            order=inputs.order,
            names=names,
            length=project.shape[0],
        )
    else:
        opened = open_flow(path, names=() if inputs.video else names)
    if opened.fingerprint() != source.fingerprint:
        raise FileError(path, f"is not the {name} that {project.file.name} was made from.")
    return opened
