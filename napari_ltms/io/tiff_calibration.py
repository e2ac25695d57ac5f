"""The pixel size and the times that the many kinds of TIFF state."""

import math
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from xml.etree.ElementTree import ParseError

import tifffile

from napari_ltms.io.tiff_pages import TiffPages
from napari_ltms.io.units import MICROMETRE, SECONDS, in_seconds

COORDINATE_SECONDS = frozendict({"lsm": 1.0, "mmstack": 1e-3, "ndtiff": 1e-3})
"""tifffile gives the times of these kinds without a unit."""
MICROMETRES = frozendict[int, float](
    {tifffile.RESUNIT.CENTIMETER: 1e4, tifffile.RESUNIT.INCH: 25_400.0}
)
FINEST_PRINT = 20.0
"""Micrometres. A coarser resolution tag is taken as meant for a printer or a screen."""


@dataclass(frozen=True)
class Calibration:
    interval: float | None = None
    times: tuple[float, ...] = ()
    pixel_size: float | None = None
    pixel_height: float | None = None
    unit: str | None = None


def calibration_of(pages: TiffPages) -> Calibration:
    file, series = pages.file, pages.described
    if pixels := ome_pixels(pages):
        unit = pixels.get("PhysicalSizeXUnit", MICROMETRE)
        same_unit = pixels.get("PhysicalSizeYUnit", MICROMETRE) == unit
        return Calibration(
            in_seconds(pixels.get("TimeIncrement"), pixels.get("TimeIncrementUnit", "s")),
            ome_times(pixels, pages.stated_frames or 0),
            pixels.get("PhysicalSizeX"),
            pixels.get("PhysicalSizeY") if same_unit else None,
            unit,
        )
    interval, times = None, ()
    if series and series.kind not in ("imagej", "generic", "uniform", "shaped", "ome"):
        unit = SECONDS.get(series.coord_units.get("T")) or COORDINATE_SECONDS.get(series.kind)
        if unit and "T" in series.coords and series.coords["T"].dtype.kind == "f":
            times = tuple((series.coords["T"] * unit).tolist())
        if series.mpp:
            return Calibration(None, times, series.mpp[0], series.mpp[1], MICROMETRE)
    page = file.pages.first
    width, height = (1 / per_unit if per_unit else math.inf for per_unit in page.resolution)
    if imagej := file.imagej_metadata:
        interval = in_seconds(imagej.get("finterval"), imagej.get("tunit", "sec"))
        same_unit = imagej.get("yunit", imagej.get("unit")) == imagej.get("unit")
        return Calibration(
            interval, times, width, height if same_unit else None, imagej.get("unit")
        )
    if about := (file.metaseries_metadata or {}).get("PlaneInfo"):
        if about.get("spatial-calibration-state"):
            width, height = (about.get(f"spatial-calibration-{axis}") for axis in "xy")
            return Calibration(None, times, width, height, about.get("spatial-calibration-units"))
    elif (scale := MICROMETRES.get(page.resolutionunit)) and width * scale < FINEST_PRINT:
        return Calibration(None, times, width * scale, height * scale, MICROMETRE)
    return Calibration(None, times)


def ome_pixels(pages: TiffPages) -> Any:
    """The description of the series. A recording that was stopped may have none."""
    if pages.file.is_ome:
        with suppress(ParseError, KeyError, IndexError):
            images = tifffile.xml2dict(pages.file.ome_metadata or "")["OME"]["Image"]
            return (images[pages.series] if isinstance(images, list) else images)["Pixels"]
    return None


def ome_times(pixels: Any, frames: int) -> tuple[float, ...]:
    """When the first plane of each time point was taken."""
    planes, times = pixels.get("Plane", []), dict[int, float]()
    for plane in planes if isinstance(planes, list) else ():
        if "DeltaT" in plane and (unit := SECONDS.get(plane.get("DeltaTUnit", "s"))):
            times[plane["TheT"]] = min(plane["DeltaT"] * unit, times.get(plane["TheT"], math.inf))
    return tuple(times.get(frame, math.nan) for frame in range(frames))
