"""What is known when masks are opened: the video that they are for, and the person's choices."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Literal, TypedDict, get_args

from napari_ltms.errors import FileError, LtmsError

Values = Literal["auto", "ids", "one-object"]
EmptyFrames = Literal["auto", "skip", "clear"]


@dataclass(frozen=True)
class ImportOptions:
    """Settles what the files leave open. Most files need none of these."""

    names: str | None = None
    """A pattern for the names, with {frame}, and perhaps {object} and *. Others are left out."""
    first_frame: int | None = None
    """The number that the masks give to the video's first frame."""
    frame_step: int = 1
    """Frames of the video from one number to the next."""
    values: Values = "auto"
    background: str | None = None
    """A colour's name, #rrggbb, or a grey value."""
    empty_frames: EmptyFrames = "auto"

    def __post_init__(self) -> None:
        if self.frame_step < 1:
            raise LtmsError(f"The frame step is at least 1, not {self.frame_step}.")
        if self.names is not None and (
            self.names.count("{frame}") != 1 or self.names.count("{object}") > 1
        ):
            raise LtmsError(f"The pattern '{self.names}' needs one {{frame}}.")
        for choice, known in ((self.values, Values), (self.empty_frames, EmptyFrames)):
            if choice not in get_args(known):
                raise LtmsError(f"Unknown choice '{choice}'. Choose from {get_args(known)}.")

    @property
    def renumbers(self) -> bool:
        return self.first_frame is not None or self.frame_step > 1

    def name_pattern(self) -> re.Pattern[str]:
        parts = {
            "{frame}": "(?<![0-9])(?P<frame>[0-9]+)",
            "{object}": "(?P<object>.+?)",
            "*": ".*?",
        }
        pieces = re.split(r"(\{frame\}|\{object\}|\*)", self.names or "")
        return re.compile("".join(parts.get(piece, re.escape(piece)) for piece in pieces))


class ImportKeywords(TypedDict, total=False):
    """`ImportOptions` as the keywords of a call."""

    names: str | None
    first_frame: int | None
    frame_step: int
    values: Values
    background: str | None
    empty_frames: EmptyFrames


FLAGS = frozendict({one.name: f"--{one.name.replace('_', '-')}" for one in fields(ImportOptions)})
"""Each option as the command line and the messages spell it."""


def names_an_option(error: Exception) -> bool:
    return isinstance(error, FileError) and any(flag in error.cause for flag in FLAGS.values())


@dataclass(frozen=True)
class Request:
    length: int | None = None
    size: tuple[int, int] | None = None
    """Height and width."""
    frame_names: Sequence[str] | None = None
    title: str = ""
    """The video's name, without its extension."""
    options: ImportOptions = ImportOptions()
