"""Pictures of where the objects went: their paths, and a heat map of their time."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Polygon
from matplotlib.patheffects import withStroke

from napari_ltms.errors import LtmsError
from napari_ltms.io.palette import object_colours
from napari_ltms.jobs.exchange.formats import FIGURE_SUFFIXES, ExportOptions
from napari_ltms.jobs.exchange.sources import Member
from napari_ltms.measure.measurements import Measurements, measure_project
from napari_ltms.measure.quantities import Quantity
from napari_ltms.motion.frame_fit import Doubles
from napari_ltms.progress import Job
from napari_ltms.project.opening import project_clip
from napari_ltms.project.project import Project
from napari_ltms.project.zones import zones_of
from napari_ltms.video.clip import Clip

SIDE_INCHES, DPI = 7, 150
CELLS = 48
"""Of the heat map, along the picture's longer side."""
MOST_NAMED = 30
"""With more objects than this, a legend would not fit and their colours are too alike."""
_TEXT: frozendict[str, Any] = frozendict(parse_math=False)
_ZONE_NAME: frozendict[str, Any] = frozendict(
    fontsize=8, va="top", zorder=4, bbox={"facecolor": "white", "alpha": 0.8, "pad": 1, "lw": 0}
)


def draw_figure(
    name: str, project: Project, path: Path, clip: Clip | None, options: ExportOptions
) -> Job[Iterator[None]]:
    """Measure, and give the steps that write "paths" or "occupancy"."""
    if path.suffix.lower() not in FIGURE_SUFFIXES:
        raise LtmsError(f"The name of a figure ends in one of {', '.join(FIGURE_SUFFIXES)}.")
    measured = yield from measure_project(project)

    def write() -> Iterator[None]:
        axes = _arena(project, measured, options)
        if name == "paths":
            _draw_scene(axes, project, measured, clip)
            _draw_paths(axes, project, measured, options)
        else:
            _draw_occupancy(axes, measured)
        assert isinstance(axes.figure, Figure)
        axes.figure.savefig(path, bbox_inches="tight")
        yield

    return write()


def occupancy(measured: Measurements) -> tuple[Doubles, float]:
    """The frames' worth of time that centroids spent in each square cell, and a cell's side."""
    side = max(measured.size) / CELLS
    rows, columns = (np.arange(np.ceil(pixels / side) + 1) * side - 0.5 for pixels in measured.size)
    (x, y), frames = measured.shapes["centre"].T, measured.shapes["frame"]
    return np.histogram2d(y, x, (rows, columns), weights=measured.clock.intervals[frames])[0], side


def _extent(measured: Measurements, size: tuple[float, ...]) -> tuple[float, float, float, float]:
    start, scale = -0.5 * measured.units.pixel_size, measured.units.pixel_size
    return start, start + size[1] * scale, start + size[0] * scale, start


def _arena(project: Project, measured: Measurements, options: ExportOptions) -> Axes:
    """Axes that span the picture, with its zones."""
    height, width = np.divide(measured.size, max(measured.size)) * SIDE_INCHES
    axes = Figure((width, height), DPI).add_axes((0, 0, 1, 1))
    left, right, bottom, top = _extent(measured, measured.size)
    axes.set(xlim=(left, right), ylim=(bottom, top), aspect="equal")
    axes.set_xlabel(f"x ({measured.units.length})", **_TEXT)
    axes.set_ylabel(f"y ({measured.units.length})", **_TEXT)
    axes.set_title(Member(project).title.stem, **_TEXT)
    edge: list[Any] = [withStroke(linewidth=2.5, foreground="white")]
    for name, zone in (zones_of(project) | dict(options.zones)).items():
        corners = np.multiply(zone, measured.units.pixel_size)
        axes.add_patch(Polygon(corners, fill=False, linewidth=0.8, zorder=3, path_effects=edge))
        x, y = corners[corners.sum(1).argmin()].clip((left, top))
        axes.annotate(name, (x, y), (5, -5), textcoords="offset points", **_ZONE_NAME, **_TEXT)
    return axes


def _draw_scene(axes: Axes, project: Project, measured: Measurements, clip: Clip | None) -> None:
    """The first frame with objects, faded. Paths can be drawn without it."""
    with suppress(LtmsError):
        if video := (clip or project_clip(project)).video:
            frame = int(measured.shapes["frame"][:1].sum())
            grey = cv2.cvtColor(next(video.frames_8bit(frame, frame + 1)), cv2.COLOR_RGB2GRAY)
            axes.imshow(grey, "gray", vmin=-400, vmax=255, extent=_extent(measured, measured.size))


def _draw_paths(
    axes: Axes, project: Project, measured: Measurements, options: ExportOptions
) -> None:
    """A dot marks each start, and a dotted line each gap."""
    table = object_colours() if options.colours is None else options.colours
    colours, starts = table[list(measured.rows)] / 255, []
    seen: list[tuple[Doubles, Doubles]] = []
    gaps: list[tuple[Doubles, Doubles]] = []
    for label, colour in zip(measured.rows, colours, strict=True):
        own = measured.shapes_of(label)
        points = own["centre"] * measured.units.pixel_size
        breaks = np.flatnonzero(np.diff(own["frame"]) > 1) + 1
        seen += [(part, colour) for part in np.split(points, breaks)]
        gaps += [(points[after - 1 : after + 1], colour) for after in breaks]
        starts.append(points[0])
    for lines, style in ((seen, "solid"), (gaps, "dotted")):
        parts, tints = [line[0] for line in lines], np.array([line[1] for line in lines])
        collection = LineCollection(parts, colors=tints, linestyles=style, linewidths=1)
        axes.add_collection(collection, autolim=False)
    x, y = np.reshape(starts, (-1, 2)).T
    axes.scatter(x, y, 20, colours, edgecolors="black", linewidths=0.5, zorder=3)
    if 0 < len(colours) <= MOST_NAMED:
        keys = [Line2D([], [], color=colour) for colour in colours]
        names = [project.objects[label].name for label in measured.rows]
        legend = axes.legend(keys, names, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
        for text in legend.get_texts():
            text.set(fontsize=8, **_TEXT)


def _draw_occupancy(axes: Axes, measured: Measurements) -> None:
    frames, side = occupancy(measured)
    time = Quantity("Time in each square", frames, time=1)
    extent = _extent(measured, tuple(np.multiply(frames.shape, side)))
    # Squares that nothing entered stay white, apart from those that were hardly used.
    shown = np.ma.masked_equal(time.converted(measured.units), 0)
    image = axes.imshow(shown, "viridis", vmin=0, extent=extent, interpolation="none")
    scale = axes.inset_axes((1.03, 0, 0.03, 1))
    axes.figure.colorbar(image, scale, label=time.heading(measured.units))
