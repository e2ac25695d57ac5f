"""The formats of microscope makers, which bioio reads if it is installed with their plug-in."""

import threading
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
lazy import bioio

from napari_ltms.io.limits import Unusable, choose
from napari_ltms.io.stacks import Stack
from napari_ltms.io.units import MICROMETRE

IN_EXTRA = frozendict({".nd2": ("Nikon ND2", "nd2"), ".lif": ("Leica LIF", "lif")})
BIOIO_FORMATS = IN_EXTRA | frozendict(
    {
        ".czi": ("Zeiss CZI", "czi"),
        ".zvi": ("Zeiss ZVI", "bioformats"),
        ".r3d": ("DeltaVision", "dv"),
        ".sldy": ("3i SlideBook", "sldy"),
        ".sld": ("3i SlideBook", "bioformats"),
        ".oib": ("Olympus OIB", "bioformats"),
        ".oif": ("Olympus OIF", "bioformats"),
        ".oir": ("Olympus OIR", "bioformats"),
        ".vsi": ("Olympus VSI", "bioformats"),
        ".ims": ("Imaris", "bioformats"),
        ".nd": ("MetaMorph ND", "bioformats"),
        ".dcimg": ("Hamamatsu DCIMG", "bioformats"),
        ".cxd": ("Hamamatsu CXD", "bioformats"),
        ".dcm": ("DICOM", "bioformats"),
    }
)
"""The name of each format, and of the bioio plug-in that reads it."""
OTHER_FORMATS = frozendict(
    {
        ".cine": "Phantom CINE",
        ".seq": "NorPix or FLIR SEQ",
        ".mraw": "Photron MRAW",
        ".ser": "SER",
        ".fmf": "FlyMovieFormat",
        ".ufmf": "micro FlyMovieFormat",
        ".mat": "MATLAB",
        **dict.fromkeys((".h5", ".hdf5"), "HDF5"),
        **dict.fromkeys((".heic", ".heif"), "HEIF"),
        **dict.fromkeys((".cr2", ".cr3", ".nef", ".arw", ".dng", ".orf", ".raf"), "camera raw"),
    }
)


def not_read(suffix: str) -> str:
    return (
        f"{OTHER_FORMATS[suffix]} files are not read. Export the frames as TIFF, PNG or a video "
        "with the program that wrote them, or load them in Python and use as_video."
    )


class Planes:
    """A lazy array for one thread at a time, since a reader holds one open file."""

    def __init__(self, image: Any) -> None:
        self._image, self._lock = image, threading.Lock()
        self.shape, self.dtype = image.shape, image.dtype

    def __getitem__(self, key: tuple[int | slice, ...]) -> NDArray[Any]:
        with self._lock:
            return np.asarray(self._image.dask_data[key].compute(scheduler="synchronous"))


def open_microscope_file(path: Path, series: int | None) -> Stack:
    suffix = path.suffix.lower()
    name, plugin = BIOIO_FORMATS[suffix]
    packages = '"napari-ltms[microscopy]"' if suffix in IN_EXTRA else f"bioio bioio-{plugin}"
    needed = (
        f"is in the {name} format, which bioio-{plugin} reads: pip install {packages}. "
        "Or open it in Fiji with Bio-Formats and save it as TIFF."
    )
    if not find_spec("bioio"):
        raise Unusable(needed)
    try:
        image = bioio.BioImage(path)
        count = len(image.scenes)
    except ImportError as error:
        raise Unusable(f"{needed} The bioio that is installed does not load: {error}") from error
    except Exception as error:
        if not find_spec(f"bioio_{plugin}"):
            raise Unusable(needed) from error
        cause = f"is named as a {name} file, but bioio-{plugin} cannot read it. It may be damaged."
        raise Unusable(cause) from error
    if series is None:
        # Such files often begin with snapshots, taken to set the microscope up.
        series = next((n for n in range(count) if has_time(image, n)), 0)
    image.set_scene(choose("series", series, count))
    sides = image.physical_pixel_sizes
    return Stack(
        Planes(image),
        image.dims.order,
        frame_interval(image, plugin),
        sides.X,
        MICROMETRE,
        pixel_height=sides.Y,
        series=series,
        series_count=count,
    )


def frame_interval(image: Any, plugin: str) -> float | None:
    """Seconds. Not bioio's `time_interval`, which for ND2 is what was asked, not what was kept."""
    if plugin == "lif":
        times = image.xarray_dask_data.coords.get("T", ())
        return float(times[1] - times[0]) if len(times) > 1 else None
    with suppress(Exception):
        return image.standard_metadata.timelapse_interval.total_seconds()
    return None


def has_time(image: Any, scene: int) -> bool:
    image.set_scene(scene)
    return image.dims.T > 1
