"""Values in pixels and frames that know their dimensions, and so their heading in any units."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from numpy.typing import NDArray

from napari_ltms.motion.kinematics import Clock, Units
from napari_ltms.project.calibration import calibrated_inputs
from napari_ltms.project.project import Project

type Columns = dict[str, NDArray[Any]]
"""By heading, such as "speed (px/s)". `pandas.DataFrame` takes them as they are."""


@dataclass(frozen=True)
class Quantity:
    name: str
    values: NDArray[Any]
    length: int = 0
    """The power of length: 2 for an area."""
    time: int = 0
    """1 for a duration, -1 for a rate."""
    fixed_unit: str = ""
    """One that no calibration changes, such as "deg"."""

    def unit(self, units: Units) -> str:
        if self.time > 0:
            return "s" if units.period else "frames"
        above = (self.fixed_unit, units.length, f"{units.length}^2")[self.length]
        return f"{above or 1}/{'s' if units.period else 'frame'}" if self.time else above

    def heading(self, units: Units) -> str:
        return f"{self.name} ({unit})" if (unit := self.unit(units)) else self.name

    def converted(self, units: Units) -> NDArray[Any]:
        if not (self.length or self.time):
            return self.values
        factor: float = units.pixel_size**self.length * (units.period or 1) ** self.time
        return self.values * factor


def as_columns(quantities: Iterable[Quantity], all_units: Sequence[Units]) -> Columns:
    """All in the first units, and then in each of the others where that makes a new heading."""
    columns: Columns = {}
    quantities = list(quantities)
    for units in all_units:
        new = (one for one in quantities if one.heading(units) not in columns)
        columns |= {one.heading(units): one.converted(units) for one in new}
    return columns


def table_units(project: Project) -> list[Units]:
    """The calibrated units, the file's own and pixels, so that calibrating removes no column."""
    calibrated, own = (
        Units.of(Clock.of(inputs.times, project.shape[0]), inputs.pixel_size, inputs.unit)
        for inputs in (calibrated_inputs(project), project.inputs)
    )
    period = own.period and calibrated.period
    return [calibrated, replace(own, period=period), Units(period=period)]
