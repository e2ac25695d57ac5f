"""The whole label volume in one place: a TIFF stack, or OME-Zarr."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
lazy import zarr

from napari_ltms.io import stacks
from napari_ltms.io.files import spread
from napari_ltms.io.limits import Unusable
from napari_ltms.io.masks.model import Description, Masks, StoredMasks
from napari_ltms.io.masks.pictures import SAMPLED_MASKS, is_black_and_white, white_as_one
from napari_ltms.io.masks.png import read_images

OME_UNITS = frozendict(
    {symbol: name for name, symbol in stacks.LENGTH_SYMBOLS.items() if "meter" in name}
)


def write_tiff(masks: Masks, path: Path) -> Iterator[None]:
    unit = masks.unit and masks.unit.replace(stacks.MICROMETRE, "um")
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
    space = {"unit": OME_UNITS[masks.unit]} if masks.unit and masks.unit in OME_UNITS else {}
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


def read_stack(path: Path, stack: stacks.Stack) -> StoredMasks:
    # Masks come with a video that says what their one long axis is.
    axes = "TYX" if stack.axes == "CYX" else stack.axes
    axes = axes if "T" in axes else axes.replace("Z", "T")
    volume = stacks.StackVideo(replace(stack, axes=axes))
    if volume.channels > 1 or volume.planes > 1 or volume.ndim > 3:
        raise Unusable(f"has axes {stack.axes}, where masks have time, height and width.")
    sample = (volume[index] for index in spread(len(volume), SAMPLED_MASKS))
    white = volume.dtype == np.uint8 and all(map(is_black_and_white, sample))
    decode = (lambda index: white_as_one(volume[index])) if white else volume.read_frame
    return StoredMasks(path, range(len(volume)), decode, whole=True)


def read_tiff(path: Path) -> StoredMasks:
    stack = stacks.open_tiff(path)
    return read_images(path) if stack.axes == "YX" else read_stack(path, stack)


def read_zarr(path: Path) -> StoredMasks:
    """A label image, or the first of an image's `labels`."""
    if (path / "labels").is_dir():
        listed = stacks.ome_attributes(zarr.open(path / "labels", mode="r"))["labels"]
        path = path / "labels" / Path(listed[0]).name
    about = stacks.ome_attributes(zarr.open(path, mode="r")).get("image-label", {})
    objects = {
        int(one["label-value"]): Description(str(one.get("name", "")), str(one.get("class", "")))
        for one in about.get("properties", ())
    }
    return replace(read_stack(path, stacks.open_zarr(path)), objects=objects)
