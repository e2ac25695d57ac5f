"""The commands that compute masks."""

import sys
from collections import Counter
from pathlib import Path
from typing import Annotated, Literal
lazy from collections.abc import Iterable

from typer import Argument, BadParameter, Exit, Option

import napari_ltms as ltms
from napari_ltms.cli import options
from napari_ltms.cli.display import count as counted
from napari_ltms.cli.display import progress_bar
from napari_ltms.cli.options import FLOW, MODELS, SEGMENT, parse_counts, parse_frames, parse_roi
from napari_ltms.settings import (
    FlowSettings,
    LinkSettings,
    Method,
    ModelSettings,
    PropagateSettings,
    SegmentSettings,
)
lazy from napari_ltms.jobs.batch import Outcome


def segment(
    inputs: Annotated[
        list[Path],
        Argument(metavar="INPUT...", help="Videos, folders of frames, stacks or flows."),
    ],
    output: Annotated[
        Path, Option("--output", "-o", help="OUT.ltms, or a folder to hold a project for each.")
    ],
    flow: options.Flow = None,
    k: Annotated[int, Option("-k", help="Motions told apart at once, 2 to 8.")] = SEGMENT.k,
    frames: options.Frames = None,
    device: options.Device = SEGMENT.device,
    quality: options.Quality = SEGMENT.quality,
    method: Annotated[
        Method, Option(help="The network, its loss minimised directly, or GO-VOS alone.")
    ] = SEGMENT.method,
    raw: Annotated[bool, Option("--raw", help="Take the K motion segments as the masks.")] = False,
    one_go: Annotated[bool, Option("--one-go", help="Run the clip as one window.")] = False,
    weights: options.Weights = None,
    roi: options.Roi = None,
    count: options.Count = None,
    count_per_region: options.CountPerRegion = None,
    min_size: options.MinSize = SEGMENT.min_size,
    max_size: options.MaxSize = None,
    min_duration: options.MinDuration = SEGMENT.min_duration,
    divisions: options.Divisions = False,
    resolution: options.Resolution = FLOW.resolution,
    flow_method: options.FlowMethod = FLOW.method,
    raft_weights: options.RaftWeights = None,
    features: options.Features = MODELS.features,
    sam: options.Sam = MODELS.sam,
    channel: options.Channel = None,
    plane: options.Plane = None,
    series: options.Series = None,
    order: options.FileOrder = None,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Run on this dask.distributed cluster.")
    ] = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Find what moves, and save it as a project.

    An interrupted run resumes when the same command is given again. With a folder as the
    output, finished videos are skipped and a bad file stops no other.
    """
    settings = SegmentSettings(
        k=k,
        frames=parse_frames(frames),
        device=device,
        quality=quality,
        method=method,
        raw=raw,
        one_go=one_go,
        weights=weights,
        roi=parse_roi(roi),
        count=count,
        count_per_region=parse_counts(count_per_region),
        min_size=min_size,
        max_size=max_size,
        min_duration=min_duration,
        divisions=divisions,
        models=ModelSettings(features=features, sam=sam),
    )
    estimation = FlowSettings(method=flow_method, raft_weights=raft_weights, resolution=resolution)
    is_batch = output.suffix.lower() != ".ltms"
    if not is_batch and (len(inputs) > 1 or scheduler):
        raise BadParameter("several inputs, or --scheduler, need a folder.", param_hint="-o")
    if is_batch and flow:
        raise BadParameter("it needs one video and -o OUT.ltms.", param_hint="--flow")
    with progress_bar() as show:
        if is_batch:
            outcomes = ltms.segment_many(
                inputs,
                output,
                settings,
                estimation,
                channel=channel,
                plane=plane,
                series=series,
                order=order,
                scheduler=scheduler,
                overwrite=overwrite,
                on_progress=show,
            )
            report_batch(outcomes)
            return
        clip = ltms.open_clip(
            inputs[0], flow, estimation, channel, plane, series=series, order=order
        )
        if (video := clip.video) and video.channels * video.planes > 1:
            print(
                f"Using channel {video.channel} of {counted(video.channels, 'channel')} "
                f"and plane {video.plane} of {counted(video.planes, 'plane')}."
            )
        ltms.segment(clip, output, settings, overwrite=overwrite, on_progress=show)
    report(output)


def report(path: Path) -> None:
    with ltms.Project.open_to_read(path) as project:
        objects, frames = (
            counted(len(project.objects), "object"),
            counted(project.shape[0], "frame"),
        )
    print(f"{path}: {objects} in {frames}")


def report_batch(outcomes: Iterable[Outcome]) -> None:
    tally: Counter[str] = Counter()
    for outcome in outcomes:
        tally[outcome.status] += 1
        if outcome.status == "failed":
            print(f"failed: {outcome.cause}", file=sys.stderr)
        else:
            doubt = f" ({outcome.cause})" if outcome.cause else ""
            print(f"{outcome.status}: {outcome.output}{doubt}", flush=True)
    print(", ".join(f"{tally[status]} {status}" for status in ("done", "skipped", "failed")))
    if tally["failed"]:
        raise Exit(1)


def link(
    project: options.ProjectFile,
    frames: options.Frames = None,
    roi: options.Roi = None,
    count: options.Count = None,
    count_per_region: options.CountPerRegion = None,
    min_size: options.MinSize = SEGMENT.min_size,
    max_size: options.MaxSize = None,
    min_duration: options.MinDuration = SEGMENT.min_duration,
    divisions: options.Divisions = False,
) -> None:
    """Give a project's masks one id for each individual, whatever tool made them."""
    settings = LinkSettings(
        frames=parse_frames(frames),
        roi=parse_roi(roi),
        count=count,
        count_per_region=parse_counts(count_per_region),
        min_size=min_size,
        max_size=max_size,
        min_duration=min_duration,
        divisions=divisions,
    )
    with progress_bar() as show:
        ltms.link_objects(project, settings, on_progress=show)
    report(project)


def refine(
    project: options.ProjectFile,
    method: Annotated[
        Literal["models", "govos"],
        Option(help="govos runs GO-VOS with the project's masks as features, with no download."),
    ] = "models",
    frames: options.Frames = None,
    device: options.Device = SEGMENT.device,
    roi: options.Roi = None,
    features: options.Features = MODELS.features,
    sam: options.Sam = MODELS.sam,
) -> None:
    """Sharpen a project's masks with DINOv2 and SAM 2."""
    settings = SegmentSettings(
        quality="fast" if method == "govos" else "best",
        method="govos" if method == "govos" else SEGMENT.method,
        frames=parse_frames(frames),
        device=device,
        roi=parse_roi(roi),
        models=ModelSettings(features=features, sam=sam),
    )
    with progress_bar() as show:
        ltms.refine(project, settings, on_progress=show)
    report(project)


def propagate(
    project: options.ProjectFile,
    keyframes: Annotated[
        Path | None,
        Option(metavar="DIR", help="Masks for some frames, named as the export names them."),
    ] = None,
    quality: options.Quality = SEGMENT.quality,
    objects: Annotated[
        list[int] | None, Option("--object", metavar="ID", help="Only this one. May be repeated.")
    ] = None,
    frames: options.Frames = None,
    device: options.Device = SEGMENT.device,
    sam: options.Sam = MODELS.sam,
    names: options.Names = None,
    first_frame: options.FirstFrame = None,
    frame_step: options.FrameStep = 1,
    values: options.Values = "auto",
    background: options.Background = None,
    empty_frames: options.EmptyFrames = "auto",
) -> None:
    """Spread corrected frames through the video."""
    settings = PropagateSettings(
        quality=quality,
        objects=tuple(objects) if objects else None,
        frames=parse_frames(frames),
        device=device,
        models=ModelSettings(sam=sam),
    )
    with progress_bar() as show:
        ltms.propagate(
            project,
            keyframes,
            settings,
            names=names,
            first_frame=first_frame,
            frame_step=frame_step,
            values=values,
            background=background,
            empty_frames=empty_frames,
            on_progress=show,
        )
    report(project)
