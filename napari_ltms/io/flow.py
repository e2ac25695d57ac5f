"""Ready-made optical flow as a lazy array (N, H, W, 2) of float32, NaN where unknown."""

from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from napari_ltms.errors import FileError, LtmsError
from napari_ltms.io import flow_files
from napari_ltms.io.array_files import Archive, ArchivedArray, MappedArray
from napari_ltms.io.files import PathLike, existing, files_with_suffix, frame_files, reading
from napari_ltms.io.lazy import Source
from napari_ltms.io.limits import Unusable, check_size

FLOW_SUFFIXES = (".flo", ".pfm", ".npy", ".npz", ".png")
"""In the order in which they are preferred, since folders of flow often hold PNG previews."""
UNKNOWN_ABOVE = 1e9
"""Pixels a frame. Middlebury's mark for an unknown vector."""


class FlowSource(Source):
    """Fields of (u, v) in their own pixels, each from one frame to the next."""

    def __init__(self, count: int, size: Sequence[int], read: Callable[[int], Any]) -> None:
        check_size(size[0], size[1], count)
        super().__init__((count, *size, 2), np.float32)
        self._read = read

    def read_frame(self, index: int) -> NDArray[np.float32]:
        with np.errstate(over="ignore", invalid="ignore"):
            flow = np.array(self._read(index), np.float32, order="C")
        # NaN fails both comparisons, so it too takes the slow path.
        if not (flow.max() < UNKNOWN_ABOVE and flow.min() > -UNKNOWN_ABOVE):
            flow[~(np.abs(flow) < UNKNOWN_ABOVE).all(axis=2)] = np.nan
        return flow


def fits_flow(shape: Sequence[int], dtype: Any) -> bool:
    return len(shape) in (3, 4) and 2 in (shape[-1], shape[-3]) and dtype.kind in "fi"


def flow_of_array(shape: Sequence[int], dtype: Any, read: Callable[[Any], Any]) -> FlowSource:
    """`read` indexes an array of one field or of many, with channels first or last."""
    if not fits_flow(shape, dtype):
        raise Unusable(
            f"is not flow: it is {dtype} of shape {tuple(shape)}, where signed numbers of "
            "shape (N, H, W, 2) or (N, 2, H, W) are needed."
        )
    single, channels_last = len(shape) == 3, shape[-1] == 2

    def read_field(index: int) -> NDArray[Any]:
        field = np.asarray(read(Ellipsis if single else index))
        return field if channels_last else np.moveaxis(field, 0, -1)

    size = shape[-3:-1] if channels_last else shape[-2:]
    return FlowSource(1 if single else shape[0], size, read_field)


def join(parts: Sequence[Callable[[], FlowSource]], names: Sequence[str]) -> FlowSource:
    """One field from each part. Parts are opened anew, as there may be too many to hold open."""
    first = parts[0]()
    for part, name in zip(parts[1:], names[1:], strict=True):
        other = part()
        if len(first) > 1 or len(other) > 1:
            raise Unusable("holds several flow sequences. Open one at a time.")
        if other.shape != first.shape:
            sizes = " and ".join(f"{flow.shape[2]}x{flow.shape[1]}" for flow in (first, other))
            raise Unusable(f"its fields have mixed sizes, {sizes} ({names[0]} and {name}).")
    if len(parts) == 1:
        return first
    return FlowSource(len(parts), first.shape[1:3], lambda index: parts[index]()[0])


def archived_flow(archive: Archive) -> FlowSource:
    def holds_flow(name: str) -> bool:
        array = ArchivedArray(archive, name)
        return fits_flow(array.shape, array.dtype)

    def open_part(name: str) -> FlowSource:
        array = ArchivedArray(archive, name)
        return flow_of_array(array.shape, array.dtype, array.__getitem__)

    named = [name for name in archive.names if name.lower() in ("flow.npy", "flows.npy")]
    names = named or list(filter(holds_flow, archive.names))
    if not names:
        raise Unusable("holds no array of shape (N, H, W, 2) or (N, 2, H, W).")
    return join([lambda name=name: open_part(name) for name in names], names)


def open_flow_file(path: Path) -> FlowSource:
    single_fields = {
        ".flo": (flow_files.flo_size, flow_files.read_flo),
        ".pfm": (flow_files.pfm_size, flow_files.read_pfm),
        ".png": (flow_files.kitti_size, flow_files.read_kitti),
    }
    suffix = path.suffix.lower()
    with reading(path, "flow"):
        if suffix in single_fields:
            size, read = single_fields[suffix]
            flow = FlowSource(1, size(path), lambda _: read(path))
        elif suffix == ".npy":
            mapped = MappedArray(path)
            flow = flow_of_array(mapped.stated_shape, mapped.dtype, mapped.__getitem__)
            if mapped.shape != mapped.stated_shape:
                raise Unusable("is truncated: it is shorter than its header says.")
        elif suffix == ".npz":
            flow = archived_flow(Archive(path))
        else:
            raise Unusable(f"is not a flow file ({', '.join(FLOW_SUFFIXES)}).")

    def read_named(index: int) -> NDArray[np.float32]:
        with reading(path, "flow"):
            return flow._read(index)

    return FlowSource(len(flow), flow.shape[1:3], read_named)


def flow_suffix(folder: Path) -> str | None:
    """The kind of flow file that a folder holds, if any."""
    files = files_with_suffix(folder, FLOW_SUFFIXES)
    for suffix in FLOW_SUFFIXES:
        first = next((file for file in files if file.suffix.lower() == suffix), None)
        if first is not None and is_flow(first):
            return suffix
    return None


def is_flow(path: PathLike) -> bool:
    """Whether a file or folder is meant as flow rather than as a video."""
    path = Path(path).expanduser()
    if path.is_dir():
        return flow_suffix(path) is not None
    if path.suffix.lower() in (".flo", ".pfm"):
        return True
    try:
        if path.suffix.lower() == ".npy":
            # By its header, so that flow that is cut short is not taken for a video.
            with reading(path, "flow"):
                array = MappedArray(path)
            return fits_flow(array.stated_shape, array.dtype)
        flow = open_flow_file(path)
        if path.suffix.lower() == ".png":
            flow.read_frame(0)
    except FileError:
        return False
    return True


def open_flow(path: PathLike, *, names: Collection[str] = ()) -> FlowSource:
    """Open a `.flo`, `.pfm`, KITTI PNG, `.npy` or `.npz` file, or a folder of them.

    `names` chooses a folder's files, as for `open_video`.
    """
    found = existing(path)
    if not found.is_dir():
        flow = open_flow_file(found)
    else:
        with reading(found, "flow"):
            suffix = flow_suffix(found)
            if suffix is None:
                raise Unusable(f"holds no flow files ({', '.join(FLOW_SUFFIXES)}).")
            files = frame_files(found, [suffix], names)
            parts = [lambda file=file: open_flow_file(file) for file in files]
            flow = join(parts, [file.name for file in files])
        flow.frame_names = [file.stem for file in files] if len(flow) == len(files) else None
    flow.path = found
    return flow


def as_flow(array: Any) -> FlowSource:
    """Use a numpy, dask or zarr array as flow, with channels first or last."""
    if isinstance(array, FlowSource):
        return array
    try:
        return flow_of_array(array.shape, np.dtype(array.dtype), array.__getitem__)
    except Unusable as error:
        raise LtmsError(f"The array {error}") from None
