"""The commands that move masks in and out, score them, and look after files."""

import json
from dataclasses import asdict, astuple
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, BadParameter, Option

import napari_ltms as ltms
from napari_ltms.cli import options
from napari_ltms.cli.display import count, progress_bar
from napari_ltms.jobs.exchange.choices import Compared, Format, Protocol
from napari_ltms.settings import Model
lazy from napari_ltms.io.cache import cache_bytes, cache_folder, clear_cache
lazy from napari_ltms.jobs.exchange.evaluate import Evaluation


def export(
    projects: Annotated[
        list[Path], Argument(metavar="PROJECT...", help="One .ltms file, or many.")
    ],
    output: Annotated[Path, Option("--output", "-o", help="A file or a folder, by the format.")],
    format: Annotated[Format, Option("--format", "-f")] = "davis",
    renumber: Annotated[bool, Option("--renumber", help="Give objects ids from 1 up.")] = False,
    spacing: Annotated[int, Option(help="Frames between the tables' control points.")] = 3,
    every: Annotated[int, Option(metavar="N", help="yolo, coco: one frame in N.")] = 1,
    confirmed: Annotated[
        bool, Option("--confirmed", help="yolo, coco: only the confirmed frames.")
    ] = False,
    images: Annotated[bool, Option("--images", help="coco: a folder, with the frames.")] = False,
    polygons: Annotated[bool, Option("--polygons", help="coco: polygons, not RLE.")] = False,
    val: Annotated[
        float | None,
        Option(metavar="SHARE", help="Of the videos, for validation. yolo: 0.2; coco: none."),
    ] = None,
    zone: options.Zone = None,
    moving_above: Annotated[
        float | None, Option(metavar="SPEED", help="summary: what counts as moving, in its units.")
    ] = None,
    masks_only: Annotated[
        bool, Option("--masks-only", help="tracks: quickly, without reading the video.")
    ] = False,
    model: Annotated[Model, Option(help="arrays: the model that reconstructs the flow.")] = "frame",
    overwrite: options.Overwrite = False,
) -> None:
    """Write masks, a training set, tables, flow or an overlay video.

    Several projects give a folder with an entry for each, or one table with a video column.
    """
    with progress_bar() as show:
        written = ltms.export(
            projects if len(projects) > 1 else projects[0],
            format,
            output,
            renumber=renumber,
            spacing=spacing,
            every=every,
            confirmed=confirmed,
            images=images,
            polygons=polygons,
            val=val,
            zones=options.parse_zones(zone),
            moving_above=moving_above,
            masks_only=masks_only,
            model=model,
            overwrite=overwrite,
            on_progress=show,
        )
    print(written)


def import_masks(
    target: Annotated[
        Path, Argument(metavar="INPUT", help="A project; or a video or flows, with -o.")
    ],
    masks: Annotated[Path, Argument(metavar="MASKS", help="A file, a folder or a zip file.")],
    output: Annotated[Path | None, Option("--output", "-o", help="The new project.")] = None,
    names: options.Names = None,
    first_frame: options.FirstFrame = None,
    frame_step: options.FrameStep = 1,
    values: options.Values = "auto",
    background: options.Background = None,
    empty_frames: options.EmptyFrames = "auto",
    flow: options.Flow = None,
    channel: options.Channel = None,
    plane: options.Plane = None,
    series: options.Series = None,
    order: options.FileOrder = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Take masks in, for all frames or for some, as confirmed frames."""
    if output is None and {flow, channel, plane, series, order} != {None}:
        needing = "--flow, --channel, --plane, --series and --order"
        raise BadParameter(f"{needing} need a new project.", param_hint="-o")
    with progress_bar() as show:
        into: Any = target
        if output is not None and target.suffix.lower() != ".ltms":
            into = ltms.open_clip(
                target, flow, options.FLOW, channel, plane, series=series, order=order
            )
        frames = ltms.import_masks(
            into,
            masks,
            output,
            names=names,
            first_frame=first_frame,
            frame_step=frame_step,
            values=values,
            background=background,
            empty_frames=empty_frames,
            overwrite=overwrite,
            on_progress=show,
        )
    span = f"{min(frames)} to {max(frames)}"
    print(f"{output or target}: {count(len(frames), 'frame')} imported, {span}")


def evaluate(
    predicted: Annotated[
        Path, Argument(metavar="PREDICTED", help="A project or masks, or a folder of them.")
    ],
    truth: Annotated[Path, Argument(metavar="TRUTH", help="Likewise; matched by name.")],
    protocol: Annotated[
        Protocol,
        Option(
            help="automatic: all labels as one object. paper: the best subset of the raw segments. "
            "multi: Hungarian matching of objects. bootstrap: multi, and bootstrap IoU."
        ),
    ] = "automatic",
    as_json: Annotated[bool, Option("--json", help="Print JSON, with scores from 0 to 1.")] = False,
    names: options.Names = None,
    first_frame: options.FirstFrame = None,
    frame_step: options.FrameStep = 1,
    values: options.Values = "auto",
    background: options.Background = None,
    empty_frames: options.EmptyFrames = "auto",
    options_for: Annotated[
        Compared, Option(help="Which masks the six options above read.")
    ] = "truth",
) -> None:
    """Score masks against the truth: J, F, recall and decay."""
    with progress_bar() as show:
        result = ltms.evaluate(
            predicted,
            truth,
            protocol,
            names=names,
            first_frame=first_frame,
            frame_step=frame_step,
            values=values,
            background=background,
            empty_frames=empty_frames,
            options_for=options_for,
            on_progress=show,
        )
    if as_json:
        sequences = {name: asdict(score) for name, score in result.sequences.items()}
        document = {"protocol": protocol, "mean": asdict(result.mean), "sequences": sequences}
        bootstrap = {"bootstrap_iou": result.bootstrap_iou} if result.bootstrap_iou else {}
        print(json.dumps(document | bootstrap, indent=2))
    else:
        print_scores(result)


def print_scores(result: Evaluation) -> None:
    columns = ["J", "F", "J&F", "J recall", "J decay", "F recall", "F decay"]
    bootstrap = [result.bootstrap_iou[name] for name in result.sequences if result.bootstrap_iou]
    if bootstrap:
        columns.append("bIoU")
        bootstrap.append(sum(bootstrap) / len(bootstrap))
    rows = [*result.sequences.items(), ("mean", result.mean)]
    width = max(len("sequence"), *(len(name) for name, _ in rows))
    print("sequence".ljust(width), *(f"{column:>9}" for column in columns))
    for row, (name, score) in enumerate(rows):
        (j, *j_others), (f, *f_others) = astuple(score)
        values = j, f, (j + f) / 2, *j_others, *f_others, *bootstrap[row : row + 1]
        print(name.ljust(width), *(f"{100 * value:z9.1f}" for value in values))


def relink(
    project: options.ProjectFile,
    path: Annotated[Path, Argument(metavar="PATH", help="Where the video or flow is now.")],
) -> None:
    """Tell a project where its video or flow has moved."""
    ltms.relink(project, path)
    print(f"{project}: linked to {path}")


def cache(
    clear: Annotated[bool, Option("--clear", help="Empty it. No project is touched.")] = False,
) -> None:
    """Show or clear the cache of samples and video indexes."""
    size = cache_bytes()
    if clear:
        clear_cache()
    print(f"{cache_folder()}: {size / 1e6:.1f} MB{' cleared' * clear}")
