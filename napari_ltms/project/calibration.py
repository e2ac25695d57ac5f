"""The frame rate and pixel size that a person states, in place of what the video's file says."""

import math
from collections.abc import Sequence
from typing import Annotated, Self

from pydantic import Field, field_validator, model_validator

from napari_ltms.errors import LtmsError
from napari_ltms.io.units import LENGTH_SYMBOLS
from napari_ltms.motion.kinematics import Clock, Units
from napari_ltms.project.inputs import Inputs
from napari_ltms.project.project import Project
from napari_ltms.settings import Settings

CALIBRATION = "calibration"

type Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]


class Calibration(Settings):
    """A frame rate and a pixel size. What is None is left to the video's file."""

    fps: Positive | None = None
    """Frames a second, as they were taken."""
    pixel_size: Positive | None = None
    """The width of a pixel, in `unit`."""
    unit: str | None = Field(default=None, max_length=20)
    """Of length, such as "mm"."""

    @field_validator("unit")
    @classmethod
    def _as_symbol(cls, unit: str | None) -> str | None:
        unit = " ".join((unit or "").split())
        if unit == Units().length or not unit.isprintable():
            raise LtmsError(f"The unit is a length, such as mm, not {unit!r}.")
        return LENGTH_SYMBOLS.get(unit, unit) or None

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if (self.pixel_size is None) != (self.unit is None):
            raise LtmsError("Give the pixel size together with its unit, such as 0.5 and mm.")
        return self

    def over(self, other: Calibration) -> Calibration:
        """This, with the other's values where it has none."""
        return other.model_copy(update=self.model_dump(exclude_none=True))


def pixel_size_from(line: Sequence[float], length: float) -> float:
    """`line` is X1, Y1, X2, Y2 in pixels, drawn over something of a known `length`."""
    pixels = math.dist(line[:2], line[2:]) if len(line) == 4 else 0
    if not 0 < pixels < math.inf:
        raise LtmsError("The line needs two different ends: X1,Y1,X2,Y2.")
    if not 0 < length < math.inf:
        raise LtmsError(f"The line's length must be above 0, not {length}.")
    return length / pixels


def stated_calibration(project: Project) -> Calibration:
    return Calibration(**project.value(CALIBRATION) or {})


def set_calibration(project: Project, calibration: Calibration) -> None:
    """Replace all that was stated, as a step of the history."""
    project.set_value(CALIBRATION, calibration.model_dump(exclude_none=True) or None, "Calibrate")


def calibration_in_file(project: Project) -> Calibration:
    inputs = project.inputs
    period = Clock.of(inputs.times, project.shape[0]).period
    size = {"pixel_size": inputs.pixel_size, "unit": inputs.unit}
    in_file = Calibration(fps=period and 1 / period)
    return in_file.model_copy(update=size) if all(size.values()) else in_file


def calibration_of(project: Project) -> Calibration:
    """The one in effect: what was stated, and otherwise what the file says."""
    return stated_calibration(project).over(calibration_in_file(project))


def calibrated_inputs(project: Project) -> Inputs:
    """Its inputs, with the times and the pixel size in effect. Dropped frames stay dropped."""
    inputs, stated = project.inputs, stated_calibration(project)
    changes = stated.model_dump(exclude={"fps"}, exclude_none=True)
    if stated.fps:
        times = Clock.of(inputs.times, project.shape[0]).times / stated.fps
        changes["times"] = tuple(times.tolist())
    return inputs.model_copy(update=changes)
