"""The whole label volume in one place: a TIFF stack, or OME-Zarr."""

import unicodedata
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
lazy import zarr

from napari_ltms.io import stacks
from napari_ltms.io.limits import Unusable
from napari_ltms.io.masks.labelling import Labelling
from napari_ltms.io.masks.model import Description, Masks, StoredMasks
from napari_ltms.io.masks.pictures import Picture, as_picture, open_array
from napari_ltms.io.masks.png import read_images
from napari_ltms.io.masks.request import Request
from napari_ltms.io.video import open_video

OME_UNITS = frozendict(
    {"um": "micrometer", "nm": "nanometer", "mm": "millimeter", "cm": "centimeter", "m": "meter"}
    | {"pm": "picometer", "km": "kilometer", "in": "inch", "\\u00C5": "angstrom"}
)
"""By the unit as ImageJ spells it."""


def imagej_unit(unit: str | None) -> str:
    """TIFF's description holds only ASCII. ImageJ escapes the rest as Java does."""
    plain = unicodedata.normalize("NFKC", unit or "").replace("\N{GREEK SMALL LETTER MU}m", "um")
    codes = np.frombuffer(plain.encode("utf-16-le"), "<u2").tolist()
    return "".join(chr(code) if 32 <= code < 127 else f"\\u{code:04X}" for code in codes)


def write_tiff(masks: Masks, path: Path) -> Iterator[None]:
    unit = imagej_unit(masks.unit)
    calibration: dict[str, Any] = {"finterval": masks.interval, "unit": unit}
    description = tifffile.imagej_description(
        masks.labels.shape, "TYX", **{key: value for key, value in calibration.items() if value}
    )
    per_unit = 1 / (masks.pixel_size or 1)
    with tifffile.TiffWriter(path) as tiff:
        for index in range(len(masks.frame_names)):
            tiff.write(
                masks.frame(index),
                compression="zlib",
                compressionargs={"level": 1},
                description=None if index else description,
                metadata=None,
                resolution=(per_unit, per_unit),
                resolutionunit="NONE",
            )
            yield


def write_zarr(masks: Masks, path: Path) -> Iterator[None]:
    """OME-Zarr 0.4, the version that most readers know."""
    time = {"unit": "second"} if masks.interval else {}
    space = {"unit": unit} if (unit := OME_UNITS.get(imagej_unit(masks.unit))) else {}
    axes = [{"name": "t", "type": "time", **time}]
    axes += [{"name": name, "type": "space", **space} for name in "yx"]
    scale = [masks.interval or 1.0, masks.pixel_size or 1.0, masks.pixel_size or 1.0]
    level = {"path": "0", "coordinateTransformations": [{"type": "scale", "scale": scale}]}
    properties = [
        {"label-value": label, "name": about.name, "class": about.category}
        for label, about in masks.objects.items()
    ]
    attributes: dict[str, Any] = {
        "multiscales": [{"version": "0.4", "name": masks.title, "axes": axes, "datasets": [level]}],
        "image-label": {"version": "0.4", "properties": properties},
        "frame_times": None if masks.times is None else masks.times.tolist(),
    }
    array = zarr.create_group(path, zarr_format=2, attributes=attributes).create_array(
        "0",
        shape=masks.labels.shape,
        chunks=(1, *masks.labels.shape[1:]),
        dtype=np.uint16,
        fill_value=0,
        chunk_key_encoding={"name": "v2", "separator": "/"},
    )
    for index in range(len(masks.frame_names)):
        array[index] = masks.frame(index)
        yield


def read_frames(
    path: Path, load: Callable[[int], Picture], count: int, request: Request
) -> StoredMasks:
    return StoredMasks(path, range(count), Labelling(load, count, request.options).read, whole=True)


def read_stack(path: Path, stack: stacks.Stack, request: Request) -> StoredMasks:
    # Masks come with a video that says what their one long axis is.
    axes = "TYX" if stack.axes in ("CYX", "SYX") else stack.axes
    axes = axes if "T" in axes else axes.replace("Z", "T")
    volume = stacks.StackVideo(replace(stack, axes=axes))
    if volume.channels > 1 or volume.planes > 1:
        raise Unusable(f"has axes {stack.axes}, where masks have time, height and width.")
    return read_frames(path, lambda index: as_picture(volume[index]), len(volume), request)


def read_tiff(path: Path, request: Request) -> StoredMasks:
    stack = stacks.open_tiff(path)
    # tifffile saves a stack of three or four frames as the planes of one colour image.
    is_colour = stack.array.dtype == np.uint8 and request.length not in (None, stack.array.shape[0])
    if stack.axes in ("YX", "YXS") or (stack.axes == "SYX" and is_colour):
        return read_images(path, request)
    return read_stack(path, stack, request)


def read_array(path: Path, request: Request) -> StoredMasks:
    array = open_array(path)
    if (axes := stacks.default_axes(array.shape)) in ("YX", "YXS"):
        return read_images(path, request)
    return read_stack(path, stacks.Stack(array, axes), request)


def read_matte(path: Path, request: Request) -> StoredMasks:
    """A video of masks, as compositing programs write."""
    video = open_video(path)
    return read_frames(
        path, lambda index: as_picture(video[index], is_lossy=True), len(video), request
    )


def read_zarr(path: Path, request: Request) -> StoredMasks:
    """A label image, or the first of an image's `labels`."""
    if (path / "labels").is_dir():
        listed = stacks.ome_attributes(zarr.open(path / "labels", mode="r"))["labels"]
        path = path / "labels" / Path(listed[0]).name
    about = stacks.ome_attributes(zarr.open(path, mode="r")).get("image-label", {})
    objects = {
        int(one["label-value"]): Description(str(one.get("name", "")), str(one.get("class", "")))
        for one in about.get("properties", ())
    }
    return replace(read_stack(path, stacks.open_zarr(path), request), objects=objects)
