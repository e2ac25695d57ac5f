"""Motion parameters in plain terms, with units."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from napari_ltms.motion.frame_fit import Doubles, terms_at

PARAMETER_TERMS = tuple(
    f"{component} {term}".strip()
    for terms in (("", "x", "y"), ("x²", "xy", "y²"))
    for component in "uv"
    for term in terms
)
"""What theta 1 to 12 multiply, in the paper's order."""

PLAIN_TERMS = ("velocity_x", "velocity_y", "speed", "rotation", "divergence", "shear")

TIMESTAMP_ROUNDING = 0.3
"""Intervals that differ by less than this share are the same one: 4 and 5 ms at 240 frames/s."""


def as_thetas(parameters: Doubles) -> Doubles:
    """Parameters (N, 2, 6) in the paper's order, (N, 12)."""
    return np.hstack([parameters[..., :3].reshape(-1, 6), parameters[..., 3:].reshape(-1, 6)])


@dataclass(frozen=True)
class Clock:
    """When each frame was taken. A dropped frame leaves an interval of 2."""

    intervals: Doubles
    """From each frame to the next, in the video's usual intervals."""
    period: float | None = None
    """Seconds in the usual interval, where the video says."""

    @classmethod
    def of(cls, seconds: Sequence[float] | None, length: int) -> Clock:
        steps = np.diff(seconds or ())
        if not (steps > 0).any():
            return cls(np.ones(length))
        # Containers round their timestamps, so the usual interval is a mean of like ones.
        middle = np.quantile(steps[steps > 0], 0.5, method="lower")
        period = float(steps[abs(steps / middle - 1) < TIMESTAMP_ROUNDING].mean())
        # Files do repeat a timestamp. The last frame's flow is that of the step before it.
        intervals = np.where(steps > 0, steps / period, 1)
        return cls(np.append(intervals, intervals[-1]), period)

    @cached_property
    def times(self) -> Doubles:
        return np.append(0, np.cumsum(self.intervals[:-1]))


@dataclass(frozen=True)
class Units:
    """How pixels and frames convert to what is shown. The default leaves them as they are."""

    pixel_size: float = 1.0
    length: str = "px"
    period: float | None = None
    """Seconds in a frame."""

    @classmethod
    def of(cls, clock: Clock, pixel_size: float | None, unit: str | None) -> Units:
        lengths = cls(pixel_size, unit) if pixel_size and unit else cls()
        return replace(lengths, period=clock.period)

    @property
    def of_terms(self) -> tuple[str, ...]:
        """The unit of each of `PLAIN_TERMS`."""
        time = "frame" if self.period is None else "s"
        return (*[f"{self.length}/{time}"] * 3, f"deg/{time}", f"1/{time}", f"1/{time}")

    def convert(self, terms: Doubles) -> Doubles:
        """`PLAIN_TERMS` (N, 6), or the first few of them, from pixels and frames."""
        factors = np.array([*[self.pixel_size] * 3, 1, 1, 1]) / (self.period or 1)
        return terms * factors[: terms.shape[1]]


def velocity_at(parameters: Doubles, pixels: Doubles, size: tuple[int, int]) -> Doubles:
    """The flow (N, 2) of models (N, 2, 6) at pixels (N, 2) of an image of `size` (H, W)."""
    return (parameters @ terms_at(normalised(pixels, size))[..., None])[..., 0]


def plain_terms(parameters: Doubles, centres: Doubles, size: tuple[int, int]) -> Doubles:
    """`PLAIN_TERMS` (N, 6) of models (N, 2, 6) at pixels (N, 2) of an image of `size` (H, W).

    y runs down, so positive rotation is clockwise on screen. Divergence is the relative growth
    of area, and shear the difference between the greatest and the least rate of stretch.
    """
    half = np.array(size[::-1]) / 2
    x, y = normalised(centres, size).T[..., None]
    u, v = velocity_at(parameters, centres, size).T
    _, by_x, by_y, by_xx, by_xy, by_yy = np.moveaxis(parameters, 2, 0)
    u_x, v_x = ((by_x + 2 * by_xx * x + by_xy * y) / half[0]).T
    u_y, v_y = ((by_y + 2 * by_yy * y + by_xy * x) / half[1]).T
    rotation, shear = np.degrees((v_x - u_y) / 2), np.hypot(u_x - v_y, u_y + v_x)
    return np.stack([u, v, np.hypot(u, v), rotation, u_x + v_y, shear], 1)


def normalised(pixels: Doubles, size: tuple[int, int]) -> Doubles:
    """Pixels (..., 2) in the model's coordinates, which run from -1 to 1 across the image."""
    return (2 * pixels + 1) / size[::-1] - 1
