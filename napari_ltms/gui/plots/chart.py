"""What a chart shows, apart from how it is drawn."""

from dataclasses import dataclass
from enum import Enum, auto

import numpy as np
from numpy.typing import NDArray


class Mark(Enum):
    """How a series is drawn. Later marks lie over earlier ones."""

    DOTS = auto()
    DASHES = auto()
    LINE = auto()
    RINGS = auto()


@dataclass(frozen=True)
class Series:
    x: NDArray[np.number]
    """Ascending."""
    y: NDArray[np.floating]
    """NaN leaves a gap."""
    colour: str
    mark: Mark = Mark.LINE
    names: tuple[str, ...] = ()
    """What tells it from the other series, in a table."""
    is_minor: bool = False
    """It is drawn, but the y axis need not hold it."""


@dataclass(frozen=True)
class Panel:
    title: str
    series: tuple[Series, ...]
    holds_zero: bool = True


@dataclass(frozen=True)
class LegendEntry:
    text: str
    mark: Mark = Mark.LINE
    colour: str = ""
    """Empty takes the colour of the text."""


@dataclass(frozen=True)
class Chart:
    """Panels in reading order, all on one x axis."""

    panels: tuple[Panel, ...]
    x_label: str
    x_limits: tuple[float, float]
    rows: int = 1
    legend: tuple[LegendEntry, ...] = ()
