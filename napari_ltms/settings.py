"""What a user can choose, validated once for the window, the command line and Python."""

from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from napari_ltms.errors import LtmsError

# Not `type` statements, under which the command line's help would hide the choices.
Quality = Literal["fast", "best"]
Method = Literal["ltms", "direct", "govos"]
FlowMethod = Literal["dis", "raft"]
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
    raft_weights: Path | None = None
    resolution: int = Field(default=448, ge=64, le=2048)
    """Longer side of the working grid, in pixels. Smaller videos are never enlarged."""


class ModelSettings(Settings):
    """The pretrained models of `best`, each a Hugging Face name or a local folder."""

    features: str = "facebook/dinov2-small"
    sam: str = "facebook/sam2.1-hiera-tiny"


class SegmentSettings(Settings):
    quality: Quality = "fast"
    method: Method = "ltms"
    k: int = Field(default=4, ge=2, le=8)
    """Motions told apart in one window. It does not limit the number of objects."""
    frames: tuple[int, int | None] = (0, None)
    """First frame, and the frame after the last."""
    device: str = "auto"
    raw: bool = False
    """Take the K motion segments themselves as the masks."""
    one_go: bool = False
    """Run the whole range as one window; memory then grows with its length."""
    weights: Path | None = None
    roi: tuple[Polygon, ...] = ()
    models: ModelSettings = ModelSettings()


class PropagateSettings(Settings):
    quality: Quality = "fast"
    objects: tuple[int, ...] | None = None
    """Ids to spread; None spreads all."""
    frames: tuple[int, int | None] = (0, None)
    device: str = "auto"
    models: ModelSettings = ModelSettings()


def frame_range(frames: tuple[int, int | None], length: int) -> range:
    """The frames that a setting names in a video of `length` frames."""
    start, stop = frames[0], length if frames[1] is None else frames[1]
    if not 0 <= start < stop <= length:
        raise LtmsError(f"Frames {start}:{stop} are not a range within the video's 0:{length}.")
    return range(start, stop)
