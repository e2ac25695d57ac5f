"""What a user can choose, validated once for the window, the command line and Python."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeFloat,
    PositiveFloat,
    PositiveInt,
    ValidationError,
    model_validator,
)

from napari_ltms.errors import LtmsError

# Not `type` statements, under which the command line's help would hide the choices.
Quality = Literal["fast", "best"]
Method = Literal["ltms", "direct", "govos"]
FlowMethod = Literal["dis", "raft"]
Model = Literal["frame", "spline", "linear"]
"""Each frame's own fit, the spline through them, or the model that is linear in time."""
Order = Literal["name", "day-first", "month-first", "year-first", "taken", "modified"]
type Polygon = tuple[tuple[float, float], ...]
"""Corners as (x, y) in the video's pixels."""


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    def __init__(self, **values: Any) -> None:
        try:
            super().__init__(**values)
        except ValidationError as error:
            first = error.errors()[0]
            name = ".".join(str(part) for part in first["loc"])
            raise LtmsError(f"Invalid {name} ({first['input']!r}): {first['msg']}.") from None


class FlowSettings(Settings):
    """How flow is estimated when the user brings none."""

    method: FlowMethod = "dis"
    """`dis` is quick. `raft` is a network, whose weights are downloaded once."""
    raft_weights: Path | None = None
    """A local file of RAFT's weights, in place of the download."""
    resolution: int = Field(default=448, ge=64, le=2048)
    """Longer side of the working grid, in pixels. Smaller videos are never enlarged."""


class ModelSettings(Settings):
    """The pretrained models of `best`, each a Hugging Face name or a local folder."""

    features: str = "facebook/dinov2-small"
    """DINOv2, which describes what things look like."""
    sam: str = "facebook/sam2.1-hiera-tiny"
    """SAM 2, which draws outlines."""


class LinkSettings(Settings):
    """Where to look, and what is known of the individuals. None of it is required."""

    frames: tuple[int, int | None] = (0, None)
    """First frame, and the frame after the last."""
    roi: tuple[Polygon, ...] = ()
    """Regions outside which nothing is looked for or changed."""
    count: PositiveInt | None = None
    """There are exactly this many individuals."""
    count_per_region: tuple[PositiveInt, ...] = ()
    """The individuals in each region, which they never leave. One number stands for all."""
    min_size: NonNegativeFloat = 0
    """The least area of an individual, in pixels."""
    max_size: PositiveFloat | None = None
    """The greatest area of an individual, in pixels."""
    min_duration: PositiveInt = 1
    """What is seen in fewer frames is dropped."""
    divisions: bool = False
    """Individuals may divide, as cells do. Each daughter gets a new id, and a parent."""

    @model_validator(mode="after")
    def _agree(self) -> Self:
        counts, regions = len(self.count_per_region), len(self.roi)
        if counts and self.count:
            raise LtmsError("Give either one count, or a count for each region.")
        if counts and (not regions or counts not in (1, regions)):
            raise LtmsError(f"There are {regions} regions, and counts for {counts}.")
        if self.divisions and (counts or self.count):
            raise LtmsError("Things that divide have no fixed count.")
        if self.max_size is not None and self.max_size < self.min_size:
            raise LtmsError("The greatest size is below the least size.")
        return self


class SegmentSettings(LinkSettings):
    """The choices for `segment` and `refine`, which include those for linking."""

    quality: Quality = "fast"
    """`fast` needs no download. `best` uses pretrained models, which are downloaded once."""
    method: Method = "ltms"
    """`ltms` uses the network, and `direct` needs none. `govos` finds the most prominent thing."""
    k: int = Field(default=4, ge=2, le=8)
    """Motions told apart in one window. It does not limit the number of objects."""
    device: str = "auto"
    """Where it runs: `auto`, `cpu`, `cuda`, `cuda:N` or `mps`."""
    raw: bool = False
    """Take the K motion segments themselves as the masks."""
    one_go: bool = False
    """Run the whole range as one window; memory then grows with its length."""
    weights: Path | None = None
    """Weights from `train`, in place of the bundled ones."""
    models: ModelSettings = ModelSettings()
    """The pretrained models of quality `best`."""


class PropagateSettings(Settings):
    """The choices for `propagate`."""

    quality: Quality = "fast"
    """`fast` needs no download. `best` uses pretrained models, which are downloaded once."""
    objects: tuple[int, ...] | None = None
    """Ids to spread; None spreads all."""
    frames: tuple[int, int | None] = (0, None)
    """The first frame that may change, and the frame after the last."""
    device: str = "auto"
    """Where it runs: `auto`, `cpu`, `cuda`, `cuda:N` or `mps`."""
    models: ModelSettings = ModelSettings()
    """The pretrained models of quality `best`."""


def as_polygon(numbers: Sequence[float]) -> Polygon:
    """From X, Y, W, H, or from three or more corners in a row. Raises ValueError otherwise."""
    if all(map(math.isfinite, numbers)):
        if len(numbers) == 4 and min(numbers[2:]) > 0:
            x, y, width, height = numbers
            return (x, y), (x + width, y), (x + width, y + height), (x, y + height)
        if len(numbers) >= 6:
            return tuple(zip(numbers[::2], numbers[1::2], strict=True))
    raise ValueError("neither a rectangle nor a polygon")


def frame_range(frames: tuple[int, int | None], length: int) -> range:
    """The frames that a setting names in a video of `length` frames."""
    start, stop = frames[0], length if frames[1] is None else frames[1]
    if not 0 <= start < stop <= length:
        raise LtmsError(f"Frames {start}:{stop} are not a range within the video's 0:{length}.")
    return range(start, stop)
