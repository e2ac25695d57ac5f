"""Motion parameters in plain terms, with units."""

from collections.abc import Sequence
from dataclasses import dataclass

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


def as_thetas(parameters: Doubles) -> Doubles:
    """Parameters (N, 2, 6) in the paper's order, (N, 12)."""
    return np.hstack([parameters[..., :3].reshape(-1, 6), parameters[..., 3:].reshape(-1, 6)])


@dataclass(frozen=True)
class Units:
    """How pixels and frames convert to what is shown. The default leaves them as they are."""

    pixel_size: float = 1.0
    length: str = "px"
    intervals: Doubles | None = None
    """Seconds from each frame to the next."""

    @classmethod
    def of(cls, times: Sequence[float] | None, pixel_size: float | None, unit: str | None) -> Units:
        intervals = None
        if times is not None and ((steps := np.diff(times)) > 0).any():
            # Files do repeat a timestamp. The last frame's flow is that of the step before it.
            steps = np.where(steps > 0, steps, np.median(steps[steps > 0]))
            intervals = np.append(steps, steps[-1])
        return cls(pixel_size, unit, intervals) if pixel_size and unit else cls(intervals=intervals)

    @property
    def of_terms(self) -> tuple[str, ...]:
        """The unit of each of `PLAIN_TERMS`."""
        time = "frame" if self.intervals is None else "s"
        return (*[f"{self.length}/{time}"] * 3, f"deg/{time}", f"1/{time}", f"1/{time}")


def plain_terms(
    parameters: Doubles, centres: Doubles, frames: range, size: tuple[int, int], units: Units
) -> Doubles:
    """`PLAIN_TERMS` (N, 6) of models (N, 2, 6) at pixels (N, 2) of an image of `size` (H, W).

    y runs down, so positive rotation is clockwise on screen. Divergence is the relative growth
    of area, and shear the difference between the greatest and the least rate of stretch.
    """
    half = np.array(size[::-1]) / 2
    points = (centres + 0.5) / half - 1
    x, y = points.T[..., None]
    u, v = (parameters @ terms_at(points)[..., None])[..., 0].T * units.pixel_size
    _, by_x, by_y, by_xx, by_xy, by_yy = np.moveaxis(parameters, 2, 0)
    u_x, v_x = ((by_x + 2 * by_xx * x + by_xy * y) / half[0]).T
    u_y, v_y = ((by_y + 2 * by_yy * y + by_xy * x) / half[1]).T
    rotation, shear = np.degrees((v_x - u_y) / 2), np.hypot(u_x - v_y, u_y + v_x)
    terms = np.stack([u, v, np.hypot(u, v), rotation, u_x + v_y, shear], 1)
    if units.intervals is None:
        return terms
    return terms / units.intervals[frames.start : frames.stop, None]
