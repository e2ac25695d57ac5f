"""The chart of the Motion curves dock."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from napari_ltms.gui.plots.chart import Chart, LegendEntry, Mark, Panel, Series
from napari_ltms.io.table import write_table
from napari_ltms.measure.analysis import Analysis, Model
from napari_ltms.motion.frame_fit import Doubles
from napari_ltms.motion.kinematics import PARAMETER_TERMS, PLAIN_TERMS, Units

_THETA_ORDER = (0, 1, 2, 6, 7, 8, 3, 4, 5, 9, 10, 11)
"""The six terms of u in one row, and those of v under them."""
_MARKS: frozendict[Model, LegendEntry] = frozendict(
    {
        "frame": LegendEntry("per frame", Mark.DOTS),
        "spline": LegendEntry("spline", Mark.LINE),
        "linear": LegendEntry("linear", Mark.DASHES),
    }
)
_CONTROL_POINTS = LegendEntry("control points (all in px/frame)", Mark.RINGS)
_MOST_IN_LEGEND = 8
_LONGEST_NAME = 18


@dataclass(frozen=True)
class View:
    terms: tuple[str, ...] | None = PLAIN_TERMS
    """None shows the 12 parameters."""
    relative: bool = False


@dataclass(frozen=True)
class CurveSettings:
    view: View
    spacing: int
    linear: bool
    real_units: bool


def frame_positions(length: int, units: Units) -> Doubles:
    """Where each frame lies on the x axis."""
    steps = np.ones(length) if units.intervals is None else units.intervals
    return np.cumsum(steps) - steps


def units_for(analysis: Analysis, settings: CurveSettings) -> Units:
    """The 12 parameters are always in pixels and frames."""
    return analysis.units if settings.real_units and settings.view.terms else Units()


def motion_chart(
    analysis: Analysis, objects: Mapping[int, LegendEntry], settings: CurveSettings
) -> Chart:
    """`objects` gives the name and the colour of each label to show."""
    view, units = settings.view, units_for(analysis, settings)
    x = frame_positions(analysis.project.shape[0], units)
    models: list[Model] = ["frame", "spline", "linear"] if settings.linear else ["frame", "spline"]
    marks = [_MARKS[model] for model in models]
    if view.terms is None:
        columns = list(_THETA_ORDER)
        titles = [f"θ{column + 1}: {PARAMETER_TERMS[column]}" for column in columns]
        marks.append(_CONTROL_POINTS)
    else:
        columns = [PLAIN_TERMS.index(term) for term in view.terms]
        against = " vs camera" * view.relative
        titles = [
            f"{PLAIN_TERMS[column].replace('_', ' ').capitalize()}{against}"
            f" ({units.of_terms[column]})"
            for column in columns
        ]

    def tables(label: int) -> Iterator[tuple[Doubles, Doubles, LegendEntry]]:
        for model in models:
            curve = analysis.curve(label, model, settings.spacing)
            if view.terms is None:
                values = curve.thetas
            else:
                values = analysis.plain_terms(label, model, settings.spacing, view.relative, units)
            yield x[curve.frames.start : curve.frames.stop], values, _MARKS[model]
            if view.terms is None and model == "spline":
                yield curve.control_frames, curve.control_thetas, _CONTROL_POINTS

    drawn = [(entry, *table) for label, entry in objects.items() for table in tables(label)]
    panels = tuple(
        Panel(
            title,
            tuple(
                Series(at, values[:, column], one.colour, model.mark, (one.text, model.text))
                for one, at, values, model in drawn
            ),
        )
        for title, column in zip(titles, columns, strict=True)
    )
    names = [LegendEntry(e.text[:_LONGEST_NAME], colour=e.colour) for e in objects.values()]
    first, last = _span(analysis, objects)
    x_limits = float(x[first]), float(x[last] if last > first else x[first] + 1)
    x_label = "Frame" if units.intervals is None else "Time (s)"
    legend = (*names[:_MOST_IN_LEGEND], *marks)
    return Chart(panels, x_label, x_limits, min(len(panels), 2), legend)


def save_numbers(chart: Chart, path: Path) -> None:
    """Write the points that are in view as CSV, with a column for each panel."""
    first, last = chart.x_limits
    header = ["Object", "Model", chart.x_label, *(panel.title for panel in chart.panels)]
    rows = (
        (*same[0].names, x, *values)
        for same in zip(*(panel.series for panel in chart.panels), strict=True)
        for x, *values in np.column_stack([same[0].x, *(one.y for one in same)]).tolist()
        if first <= x <= last
    )
    for _ in write_table(path, header, rows):
        pass


def _span(analysis: Analysis, labels: Iterable[int]) -> tuple[int, int]:
    """The first and the last frame that hold any of the labels."""
    known, everything = analysis.project.objects, range(analysis.project.shape[0])
    spans = [known[label].span if label in known else everything for label in labels]
    return min(span[0] for span in spans), max(span[-1] for span in spans)
