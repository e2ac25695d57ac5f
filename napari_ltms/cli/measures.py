"""The commands that calibrate a project, give it zones, and do the same for many videos."""

from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option

import napari_ltms as ltms
from napari_ltms.cli import options
from napari_ltms.cli.automatic import report_batch
from napari_ltms.cli.display import progress_bar


def calibrate(
    project: options.ProjectFile,
    fps: Annotated[float | None, Option(help="Frames a second, as they were taken.")] = None,
    pixel_size: Annotated[float | None, Option(help="The width of a pixel, in --unit.")] = None,
    unit: Annotated[str | None, Option(help="Of length, such as mm or um.")] = None,
    line: Annotated[
        str | None, Option(metavar="X1,Y1,X2,Y2", help="In pixels, over a known --length.")
    ] = None,
    length: Annotated[float | None, Option(help="Of the --line, in --unit.")] = None,
    reset: Annotated[bool, Option("--reset", help="Go back to what the video says.")] = False,
) -> None:
    """Set a project's frame rate and pixel size, and show them."""
    try:
        ends = None if line is None else options.parse_numbers(line)
    except ValueError:
        raise BadParameter(f"'{line}' is not X1,Y1,X2,Y2.", param_hint="--line") from None
    now = ltms.calibrate(project, fps, pixel_size, unit, line=ends, length=length, reset=reset)
    rate = f"{now.fps:g} frames/s" if now.fps else "no frame rate"
    size = f"{now.pixel_size:g} {now.unit} a pixel" if now.pixel_size else "no pixel size"
    print(f"{project}: {rate}, {size}")


def zones(
    project: options.ProjectFile,
    zone: options.Zone = None,
    remove: Annotated[
        list[str] | None, Option(metavar="NAME", help="A zone to remove. May be repeated.")
    ] = None,
) -> None:
    """Add zones to a project or remove them, and list them."""
    added, known = options.parse_zones(zone), ltms.zones(project)
    if unknown := [name for name in remove or () if name not in known]:
        raise BadParameter(f"there is no zone '{unknown[0]}'.", param_hint="--remove")
    if added or remove:
        kept = {name: shape for name, shape in known.items() if name not in (remove or ())}
        ltms.set_zones(project, known := kept | added)
    for name, corners in known.items():
        print(f"{name}={','.join(f'{value:g}' for corner in corners for value in corner)}")
    if not known:
        print(f"{project}: no zones")


def study(
    project: options.ProjectFile,
    output: Annotated[Path, Option("--output", "-o", help="STUDY.json")],
    overwrite: options.Overwrite = False,
) -> None:
    """Save a project's settings, region, zones and calibration, for ltms batch."""
    print(ltms.save_study(project, output, overwrite=overwrite))


def batch(
    study: Annotated[Path, Argument(metavar="STUDY", help="From ltms study, or from the window.")],
    inputs: Annotated[list[Path], Argument(metavar="INPUT...", help="The videos.")],
    output: Annotated[Path, Option("--output", "-o", help="A folder for the projects.")],
    device: options.Device = options.SEGMENT.device,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Run on this dask.distributed cluster.")
    ] = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Segment many videos as a study says, and write one summary of them all."""
    with progress_bar() as show:
        result = ltms.run_study(
            study,
            inputs,
            output,
            device=device,
            scheduler=scheduler,
            overwrite=overwrite,
            on_progress=show,
        )
    if result.summary:
        print(f"summary: {result.summary}")
    report_batch(result.outcomes)
