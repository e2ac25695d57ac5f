"""Layers that hold one frame at a time."""

from collections.abc import Callable
from typing import Any

from napari.layers import Layer
from numpy.typing import DTypeLike, NDArray

from napari_ltms.gui.layers.placement import Placement
from napari_ltms.gui.napari_private import make_read_only
from napari_ltms.io.lazy import FrameArray, Source

_VIEW = "ltms_view"


class PlacedFrames(FrameArray):
    """Frames from a function, with the axes that a placement needs."""

    def __init__(
        self,
        read: Callable[[int], NDArray[Any]],
        shape: tuple[int, ...],
        dtype: DTypeLike,
        placement: Placement,
    ) -> None:
        super().__init__(placement.shape(shape), dtype)
        self._read = read

    def read_frame(self, index: int) -> NDArray[Any]:
        return self._read(index).reshape(self.shape[1:])

    def __deepcopy__(self, memo: object) -> NDArray[Any]:
        """napari's Duplicate Layer gets a plain array, tied to no project."""
        return self[:]


def source_name(source: Source, nameless: str) -> str:
    path = source.path
    return nameless if path is None else path.name if path.is_dir() else path.stem


def is_lazy(layer: Layer) -> bool:
    return isinstance(layer.data, FrameArray)


def as_view(layer: Layer) -> Layer:
    """Mark a layer as a view of another: not to be painted, nor taken for a video or masks."""
    layer.metadata[_VIEW] = True
    make_read_only(layer)
    return layer


def has_frames(layer: Layer, kind: type[Layer]) -> bool:
    return isinstance(layer, kind) and layer.ndim >= 3 and _VIEW not in layer.metadata
