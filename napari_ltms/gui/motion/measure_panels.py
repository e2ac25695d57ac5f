"""The measures of each frame that can be plotted beside the motion."""

from collections.abc import Mapping

import numpy as np

from napari_ltms.errors import LtmsError
from napari_ltms.gui.plots.chart import LegendEntry, Mark, Panel, Series
from napari_ltms.measure.analysis import Analysis
from napari_ltms.measure.intensity import measure_intensities
from napari_ltms.measure.measurements import (
    measure_project,
    outline_quantities,
    travel_quantities,
)
from napari_ltms.motion.frame_fit import Doubles
from napari_ltms.motion.kinematics import Units
from napari_ltms.progress import Job

_INTENSITY = ("mean_intensity",)
MEASURES = frozendict(
    {
        "Nothing else": (),
        "Position": ("x", "y"),
        "Heading": ("heading",),
        "Distance": ("distance",),
        "Area": ("area",),
        "Axes": ("major_axis", "minor_axis"),
        "Orientation": ("orientation",),
        "Intensity": _INTENSITY,
        "Neighbour": ("nearest_neighbour",),
    }
)


def measure_panels(
    names: tuple[str, ...],
    analysis: Analysis,
    objects: Mapping[int, LegendEntry],
    positions: Doubles,
    units: Units,
) -> Job[list[Panel]]:
    """`names` is one of `MEASURES`. `positions` says where each frame lies on the x axis."""
    measured, intensities = (yield from measure_project(analysis.project)), None
    if names == _INTENSITY:
        if analysis.clip.video is None:
            raise LtmsError("Intensity needs the video, not only its flow.")
        intensities = yield from measure_intensities(analysis.project, analysis.clip.video)
    panels: dict[str, list[Series]] = {}
    for label in filter(measured.rows.__contains__, objects):
        track, entry = measured.track(label), objects[label]
        if intensities:
            shown = intensities.of(label, track.frames)
        else:
            every = *outline_quantities(track), *travel_quantities(track), *measured.axes(label)
            others = measured.nearest_neighbour(label) if "nearest_neighbour" in names else []
            shown = [one for one in (*every, *others) if one.name in names]
        x = positions[track.frames[0] : track.frames[-1] + 1]
        for quantity in shown:
            y = np.full(len(x), np.nan)
            y[track.frames - track.frames[0]] = quantity.converted(units)
            # A line would cross the panel each time that an angle wraps round.
            mark = Mark.DOTS if quantity.fixed_unit == "deg" else Mark.LINE
            title = quantity.heading(units).replace("_", " ")
            series = Series(x, y, entry.colour, mark, (entry.text, "per frame"))
            panels.setdefault(title[0].upper() + title[1:], []).append(series)
    return [Panel(title, tuple(series), holds_zero=False) for title, series in panels.items()]
