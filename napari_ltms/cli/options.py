"""Options that several commands share, and the reading of their values."""

from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option

from napari_ltms import settings
from napari_ltms.io.masks import request
from napari_ltms.settings import FlowSettings, ModelSettings, Polygon, SegmentSettings

SEGMENT = SegmentSettings()
FLOW = FlowSettings()
MODELS = ModelSettings()

ProjectFile = Annotated[Path, Argument(metavar="PROJECT", help="A .ltms file.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace the output if it exists.")]
Frames = Annotated[
    str | None,
    Option(metavar="A:B", help="Only frames A to B - 1, counted from 0. Either may be left out."),
]
Device = Annotated[str, Option(metavar="D", help="auto, cpu, cuda, cuda:N or mps.")]
Quality = Annotated[
    settings.Quality, Option(help="best uses two pretrained models, downloaded once.")
]
Features = Annotated[
    str, Option("--features-model", metavar="NAME", help="DINOv2: a Hugging Face name or a folder.")
]
Sam = Annotated[
    str, Option("--sam-model", metavar="NAME", help="SAM 2: a Hugging Face name or a folder.")
]
Roi = Annotated[
    list[str] | None,
    Option(
        metavar="X,Y,W,H",
        help="Look only inside this rectangle, in pixels, or this polygon X1,Y1,X2,Y2,X3,Y3... "
        "May be repeated.",
    ),
]
Zone = Annotated[
    list[str] | None,
    Option(
        metavar="NAME=X,Y,W,H",
        help="A rectangle in pixels, or a polygon NAME=X1,Y1,X2,Y2,X3,Y3... May be repeated.",
    ),
]
KNOWN = "What you know of the individuals"
Count = Annotated[
    int | None, Option(metavar="N", help="There are exactly N.", rich_help_panel=KNOWN)
]
CountPerRegion = Annotated[
    str | None,
    Option(
        metavar="N[,N...]",
        help="How many are in each --roi, which they never leave. One number stands for all.",
        rich_help_panel=KNOWN,
    ),
]
MinSize = Annotated[
    float, Option(metavar="PIXELS", help="The least area of one.", rich_help_panel=KNOWN)
]
MaxSize = Annotated[
    float | None, Option(metavar="PIXELS", help="The greatest area of one.", rich_help_panel=KNOWN)
]
MinDuration = Annotated[
    int, Option(metavar="FRAMES", help="Drop what is seen for less.", rich_help_panel=KNOWN)
]
Divisions = Annotated[
    bool, Option("--divisions", help="They may divide, as cells do.", rich_help_panel=KNOWN)
]
Weights = Annotated[Path | None, Option(help="Use these weights, from ltms train.")]
Flow = Annotated[Path | None, Option(help="The video's ready-made flow: a file or a folder.")]
FlowMethod = Annotated[settings.FlowMethod, Option(help="How flow is estimated.")]
RaftWeights = Annotated[Path | None, Option(help="RAFT's weights, to avoid the download.")]
Resolution = Annotated[int, Option(help="Longer side of the working grid, in pixels.")]
Channel = Annotated[int | None, Option(help="Of a stack, from 0. The first by default.")]
Plane = Annotated[int | None, Option(help="Of a stack, from 0. The middle one by default.")]
Series = Annotated[
    int | None, Option(help="Of a file or folder with several, such as stage positions; from 0.")
]
FileOrder = Annotated[
    settings.Order | None,
    Option(help="The order of a folder's files, where their names do not settle it."),
]
Names = Annotated[
    str | None,
    Option(metavar="PATTERN", help="How the masks are named, such as '{frame}_{object}'."),
]
FirstFrame = Annotated[
    int | None, Option(help="The number that the masks give to the video's first frame.")
]
FrameStep = Annotated[int, Option(help="Frames from one mask's number to the next.")]
Values = Annotated[request.Values, Option(help="What the values in the masks' images mean.")]
Background = Annotated[
    str | None, Option(metavar="COLOUR", help="Of the masks: white, '#440154' or a grey value.")
]
EmptyFrames = Annotated[
    request.EmptyFrames,
    Option(help="Skip the frames whose masks are empty, or take them as clear."),
]


def parse_frames(text: str | None) -> tuple[int, int | None]:
    try:
        start, stop = (text or ":").split(":")
        return int(start or 0), int(stop) if stop else None
    except ValueError:
        raise BadParameter(f"'{text}' is not A:B, such as 0:100.", param_hint="--frames") from None


def parse_counts(text: str | None) -> tuple[int, ...]:
    try:
        return tuple(map(int, (text or "").replace(",", " ").split()))
    except ValueError:
        raise BadParameter(
            f"'{text}' is not N or N,N...", param_hint="--count-per-region"
        ) from None


def parse_roi(texts: list[str] | None) -> tuple[Polygon, ...]:
    return tuple(map(parse_polygon, texts or ()))


def parse_zones(texts: list[str] | None) -> dict[str, Polygon]:
    zones = {}
    for text in texts or ():
        name, _, shape = (part.strip() for part in text.rpartition("="))
        if not name or name in zones:
            cause = f"two are called '{name}'." if name else f"'{text}' is not NAME=X,Y,W,H."
            raise BadParameter(cause, param_hint="--zone")
        zones[name] = parse_polygon(shape, "--zone")
    return zones


def parse_numbers(text: str) -> list[float]:
    return [float(part) for part in text.replace(",", " ").split()]


def parse_polygon(text: str, option: str = "--roi") -> Polygon:
    try:
        return settings.as_polygon(parse_numbers(text))
    except ValueError:
        cause = f"'{text}' is neither X,Y,W,H nor three or more corners."
        raise BadParameter(cause, param_hint=option) from None
