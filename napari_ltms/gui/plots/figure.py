"""Drawing a chart with matplotlib, to pixels or to a file."""

from dataclasses import dataclass, replace
from math import ceil
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from napari_ltms.gui.plots.chart import Chart, LegendEntry, Mark, Panel, Series

_DPI = 96
_FONT: frozendict[str, Any] = frozendict({"fontsize": 7.5, "parse_math": False})
_TICKS_WIDTH, _TITLE_HEIGHT, _AXIS_HEIGHT, _LEGEND_HEIGHT, _EDGE = 36, 17, 28, 16, 8
"""Room around the panels in screen pixels. Matplotlib's own layout would take most of a draw."""
_POINTS_PER_PIXEL = 4
"""On screen, series are thinned to this density, so that drawing does not slow with length."""
_OUTLIER_PERCENT = 2
"""Share of the scattered points at each extreme that may lie outside the y axis."""
_STYLES: frozendict[Mark, dict[str, Any]] = frozendict(
    {
        Mark.DOTS: {"linestyle": "", "marker": "o", "markersize": 2.2, "mew": 0, "alpha": 0.6},
        Mark.DASHES: {"linestyle": "--", "linewidth": 1},
        Mark.LINE: {"linewidth": 1.4},
        Mark.RINGS: {"linestyle": "", "marker": "o", "markersize": 3.8, "mew": 0.7, "mfc": "none"},
    }
)


@dataclass(frozen=True)
class Page:
    """The size in screen pixels, the device pixels in each, and the colours."""

    width: int
    height: int
    pixel_ratio: float
    background: str = "white"
    text: str = "black"


@dataclass(frozen=True)
class Picture:
    pixels: NDArray[np.uint8]
    page: Page
    boxes: tuple[tuple[float, float, float, float], ...]
    """Left, top, width and height of each panel, in screen pixels."""
    x_limits: tuple[float, float]


@dataclass(frozen=True)
class _Frame:
    """Everything but the data. It is slow to draw, and rarely changed by an edit."""

    page: Page
    titles: tuple[str, ...]
    y_limits: tuple[tuple[float, float], ...]
    x_label: str
    x_limits: tuple[float, float]
    rows: int
    legend: tuple[LegendEntry, ...]

    @classmethod
    def around(cls, chart: Chart, page: Page) -> _Frame:
        titles = tuple(panel.title for panel in chart.panels)
        y_limits = tuple(_y_limits(panel, chart.x_limits) for panel in chart.panels)
        return cls(page, titles, y_limits, chart.x_label, chart.x_limits, chart.rows, chart.legend)

    def boxes(self) -> tuple[tuple[float, float, float, float], ...]:
        columns = ceil(len(self.titles) / self.rows)
        top = _LEGEND_HEIGHT if self.legend else 0
        width = (self.page.width - _EDGE) / columns
        height = (self.page.height - top - _AXIS_HEIGHT) / self.rows
        return tuple(
            (
                index % columns * width + _TICKS_WIDTH,
                top + index // columns * height + _TITLE_HEIGHT,
                max(width - _TICKS_WIDTH, 1),
                max(height - _TITLE_HEIGHT, 1),
            )
            for index in range(len(self.titles))
        )


class Renderer:
    """Draws charts to pixels, redrawing only the data while the axes stay the same."""

    def __init__(self) -> None:
        self._frame: _Frame | None = None

    def render(self, chart: Chart, page: Page) -> Picture:
        frame = _Frame.around(chart, page)
        if frame != self._frame:
            self._canvas = FigureCanvasAgg(_empty_figure(frame))
            self._canvas.draw()
            self._background = self._canvas.copy_from_bbox(self._canvas.figure.bbox)
            self._frame = frame
        self._canvas.restore_region(self._background)
        for axes, panel in zip(self._canvas.figure.axes, chart.panels, strict=True):
            for series in _bottom_up(panel):
                shown = _within(series, chart.x_limits)
                step = max(1, int(len(shown.x) / (axes.bbox.width * _POINTS_PER_PIXEL)))
                line = _line(replace(shown, x=shown.x[::step], y=shown.y[::step]))
                line.set_figure(axes.figure)
                line.set_transform(axes.transData)
                line.set_clip_box(axes.bbox)
                axes.draw_artist(line)
        return Picture(np.array(self._canvas.buffer_rgba()), page, frame.boxes(), chart.x_limits)


def save_chart(chart: Chart, path: Path) -> None:
    """Write every point of a chart, black on white, in the format that the suffix names."""
    page = Page(width=1200, height=100 + 220 * chart.rows, pixel_ratio=2)
    figure = _empty_figure(_Frame.around(chart, page))
    for axes, panel in zip(figure.axes, chart.panels, strict=True):
        for series in _bottom_up(panel):
            axes.add_line(_line(series))
    figure.savefig(path)


def _bottom_up(panel: Panel) -> list[Series]:
    return sorted(panel.series, key=lambda series: series.mark.value)


def _line(series: Series) -> Line2D:
    return Line2D(series.x, series.y, color=series.colour, **_STYLES[series.mark])


def _within(series: Series, x_limits: tuple[float, float]) -> Series:
    """The points in view and one more on each side, so that lines reach the edges."""
    start, stop = np.searchsorted(series.x, x_limits)
    part = slice(max(start - 1, 0), stop + 1)
    return replace(series, x=series.x[part], y=series.y[part])


def _y_limits(panel: Panel, x_limits: tuple[float, float]) -> tuple[float, float]:
    """Round limits that hold the data."""
    lines, scattered = [0.0] * panel.holds_zero, list[float]()
    for series in panel.series:
        y = _within(series, x_limits).y
        y = y[np.isfinite(y)]
        if series.is_minor or not y.size:
            continue
        if series.mark in (Mark.DOTS, Mark.RINGS):
            scattered.extend(np.percentile(y, (_OUTLIER_PERCENT, 100 - _OUTLIER_PERCENT)))
        else:
            lines.extend((float(y.min()), float(y.max())))
    # In a short video even one stray point is more than that share.
    room = np.ptp(lines) if any(lines) else np.inf
    least, most = min(lines, default=0) - room, max(lines, default=0) + room
    ends = [*lines, *np.clip(scattered, least, most)]
    low, high = (min(ends), max(ends)) if any(ends) else (-1, 1)
    ticks = _y_locator(6).tick_values(low, high)
    margin = (ticks[1] - ticks[0]) / 4  # keeps a line at the limit off the panel's edge
    return float(ticks[0] - margin), float(ticks[-1] + margin)


def _y_locator(intervals: int) -> MaxNLocator:
    return MaxNLocator(intervals, steps=[1, 2, 5, 10])


def _empty_figure(frame: _Frame) -> Figure:
    page = frame.page
    size = page.width / _DPI, page.height / _DPI
    figure = Figure(size, _DPI * page.pixel_ratio, facecolor=page.background)
    boxes = frame.boxes()
    for (left, top, width, height), title, y_limits in zip(
        boxes, frame.titles, frame.y_limits, strict=True
    ):
        box = left, page.height - top - height, width, height
        axes = figure.add_axes(tuple(np.divide(box, (page.width, page.height) * 2)))
        axes.set(xlim=frame.x_limits, ylim=y_limits, facecolor=page.background)
        axes.set_title(title, color=page.text, pad=3, y=1, **_FONT)
        axes.xaxis.set_major_locator(MaxNLocator(max(2, int(width / 45)), integer=True))
        axes.yaxis.set_major_locator(_y_locator(max(3, int(height / 30))))
        axes.yaxis.set_major_formatter("{x:g}")
        axes.tick_params(colors=page.text, labelsize=_FONT["fontsize"], length=2, pad=2)
        axes.spines[["top", "right"]].set_visible(False)
        axes.spines[["left", "bottom"]].set(color=page.text, linewidth=0.6)
        axes.axhline(0, color=page.text, linewidth=0.5, alpha=0.3)
        if top == boxes[-1][1]:
            axes.xaxis.set_major_formatter("{x:g}")
            figure.text(
                (left + width / 2) / page.width,
                3 / page.height,
                frame.x_label,
                color=page.text,
                ha="center",
                **_FONT,
            )
        else:
            axes.set_xticks([])
    if frame.legend:
        _add_legend(figure, frame.legend, page.text)
    return figure


def _add_legend(figure: Figure, entries: tuple[LegendEntry, ...], text_colour: str) -> None:
    legend = figure.legend(
        [Line2D([], [], color=e.colour or text_colour, **_STYLES[e.mark]) for e in entries],
        [entry.text for entry in entries],
        loc="upper left",
        ncols=len(entries),
        frameon=False,
        borderaxespad=0,
        columnspacing=1.2,
        handletextpad=0.4,
        fontsize=_FONT["fontsize"],
    )
    for text in legend.get_texts():
        text.set(color=text_colour, **_FONT)
