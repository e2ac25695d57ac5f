"""The chart of the Motion curves dock."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import nan
from pathlib import Path

import numpy as np

from napari_ltms.gui.plots.chart import Chart, LegendEntry, Mark, Panel, Series
from napari_ltms.io.table import write_table
from napari_ltms.measure.motion import Motion
from napari_ltms.motion.frame_fit import Doubles
from napari_ltms.motion.kinematics import PARAMETER_TERMS, PLAIN_TERMS, Units
from napari_ltms.project.objects import ObjectInfo
from napari_ltms.settings import Model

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
_SPECK_RATIO = 8
_SPECK_PIXELS = 10
"""A speck is that many times smaller than the largest object, and as much briefer or this tiny."""


@dataclass(frozen=True)
class CurveView:
    terms: tuple[str, ...] | None = PLAIN_TERMS
    """None shows the 12 parameters."""
    relative: bool = False


@dataclass(frozen=True)
class CurveSettings:
    view: CurveView
    spacing: int
    linear: bool
    real_units: bool


def frame_positions(motion: Motion, settings: CurveSettings) -> Doubles:
    """Where each frame lies on the x axis."""
    period = shown_units(motion, settings).period
    return motion.clock.times * period if period else np.arange(motion.length, dtype=np.float64)


def shown_units(motion: Motion, settings: CurveSettings) -> Units:
    """The 12 parameters are always in pixels and frames."""
    return motion.units if settings.real_units and settings.view.terms else Units()


def motion_chart(
    motion: Motion,
    known: Mapping[int, ObjectInfo],
    objects: Mapping[int, LegendEntry],
    settings: CurveSettings,
) -> Chart:
    """`objects` gives the name and the colour of each label to show, among those `known`."""
    view, units = settings.view, shown_units(motion, settings)
    x = frame_positions(motion, settings)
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
            curve = motion.curve(label, model, settings.spacing)
            if view.terms is None:
                values = curve.thetas
            else:
                values = motion.plain_terms(label, model, settings.spacing, view.relative, units)
            yield x[curve.frames.start : curve.frames.stop], values, _MARKS[model]
            if view.terms is None and model == "spline":
                yield curve.control_frames, curve.control_thetas, _CONTROL_POINTS

    specks = _specks([known[label] for label in objects if label in known])
    drawn = [
        (entry, label in specks, *table)
        for label, entry in objects.items()
        for table in tables(label)
    ]
    panels = tuple(
        Panel(
            title,
            tuple(
                Series(
                    at, values[:, column], one.colour, model.mark, (one.text, model.text), is_minor
                )
                for one, is_minor, at, values, model in drawn
            ),
        )
        for title, column in zip(titles, columns, strict=True)
    )
    names = [LegendEntry(e.text[:_LONGEST_NAME], colour=e.colour) for e in objects.values()]
    spans = [known[label].span if label in known else range(motion.length) for label in objects]
    first, last = min(span[0] for span in spans), max(span[-1] for span in spans)
    x_limits = float(x[first]), float(x[last] if last > first else x[first] + 1)
    x_label = "Frame" if units.period is None else "Time (s)"
    legend = (*names[:_MOST_IN_LEGEND], *marks)
    return Chart(panels, x_label, x_limits, min(len(panels), 2), legend)


def save_numbers(chart: Chart, path: Path) -> None:
    """Write the points that are in view as CSV, with a column for each panel."""
    first, last = chart.x_limits
    header = ["Object", "Model", chart.x_label, *(panel.title for panel in chart.panels)]
    cells: dict[tuple[str, ...], dict[float, list[float]]] = {}
    for column, panel in enumerate(chart.panels):
        for series in panel.series:
            own = cells.setdefault((series.colour, *series.names), {})
            for x, y in zip(series.x.tolist(), series.y.tolist(), strict=True):
                if first <= x <= last:
                    own.setdefault(x, [nan] * len(chart.panels))[column] = y
    rows = ((*key[1:], x, *values) for key, own in cells.items() for x, values in own.items())
    for _ in write_table(path, header, rows):
        pass


def _specks(objects: Sequence[ObjectInfo]) -> set[int]:
    largest = max(objects, key=lambda one: int(one.areas.sum()), default=None)
    return {
        one.id
        for one in objects
        if largest
        and one.area * _SPECK_RATIO < largest.area
        and (len(one.frames) * _SPECK_RATIO <= len(largest.frames) or one.area < _SPECK_PIXELS)
    }
