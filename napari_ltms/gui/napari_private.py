"""Every use of napari's private names, so that a new napari needs changes in one file only.

tests/gui/test_napari_private.py keeps them here, and tests/gui/layers checks what they do.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

import numpy as np
from napari.layers import Labels, Layer
from napari.layers._scalar_field._slice import _ScalarFieldSliceResponse
from napari.viewer import Viewer
from numpy.typing import ArrayLike, NDArray
from qtpy.QtWidgets import QMainWindow, QWidget

from napari_ltms.errors import LtmsError
from napari_ltms.io.limits import MAX_ID

type Box = tuple[slice, ...]
type Dab = tuple[Box, NDArray[np.bool_]]


def main_window(viewer: Viewer) -> QMainWindow:
    return viewer.window._qt_window


def canvas_widget(viewer: Viewer) -> QWidget:
    return viewer.window._qt_viewer.canvas.native


def to_canvas(viewer: Viewer, layer: Layer, places: ArrayLike) -> NDArray[np.float64]:
    """Where places (N, 2), as x and y in a layer's pixels, lie in the canvas widget."""
    node = viewer.window._qt_viewer.canvas.layer_to_visual[layer].node
    # vispy's pixels begin at whole numbers, and napari's are centred on them.
    mapped = node.get_transform("visual", "canvas").map(np.add(places, 0.5))
    return mapped[:, :2] / mapped[:, 3:]


def layer_controls(viewer: Viewer, layer: Layer) -> QWidget:
    return viewer.window._qt_viewer.controls.widgets[layer]


def current_view(layer: Layer) -> object:
    """Stays equal until a slider moves or the axes on screen change."""
    return layer._slice_input


def shows_time(layer: Layer) -> bool:
    """Whether the view is 3D or rolled so that time lies on the screen."""
    return 0 in layer._slice_input.displayed


def painted_box(layer: Labels) -> Box:
    """What the brush has just touched. It is known only during a `labels_update` event."""
    return layer._updated_slice


def make_read_only(layer: Layer) -> None:
    layer.editable = False
    # napari makes a layer editable again whenever the view changes.
    layer._reset_editable = lambda: None


def slice_with_care(layer: Layer, on_error: Callable[[LtmsError], object]) -> None:
    """Leave a lazy layer blank in views that would load all its frames, and on an unreadable frame.

    napari slices before any plugin hears that the view has changed, so this must be in the slice.
    `on_error` may be called in any thread.
    """
    state = layer._slicing_state
    request: Any = type(state)._slice_request_class

    class CarefulRequest(request):
        def __call__(self) -> Any:
            try:
                if 0 not in self.slice_input.displayed:
                    return super().__call__()
            except LtmsError as error:
                on_error(error)
            return _ScalarFieldSliceResponse.make_empty(
                slice_input=self.slice_input, rgb=self.rgb, request_id=self.id, dtype=self.dtype
            )

    state._slice_request_class = CarefulRequest


class HookedLabels(Labels):
    """A Labels layer that hands its strokes, frame by frame, to a subclass.

    napari has no public hook that gives a stroke's whole footprint, or that tells of a lasso.
    """

    def __init__(self, data: Any, **options: Any) -> None:
        self._dabs: list[Dab] | None = None
        self._gesture = object()
        super().__init__(data, **options)
        self._show_tool_overlays(False)

    def painting(self) -> AbstractContextManager[None]:
        """Surrounds all that napari reads and writes for a mouse event or a call that paints."""
        raise NotImplementedError

    def take_patch(
        self, corner: tuple[int, int, int], patch: NDArray[np.bool_], label: int, gesture: object
    ) -> None:
        """`corner` is (frame, row, column). One stroke's patches share a `gesture`, if not None."""
        raise NotImplementedError

    def begin_lasso(self) -> None:
        raise NotImplementedError

    def end_lasso(self, keep: bool) -> None:
        raise NotImplementedError

    @property
    def _type_string(self) -> str:
        """Writers and the layer list know a layer by this."""
        return "labels"

    @Labels.mode.setter
    def mode(self, mode: Any) -> None:
        self._show_tool_overlays(True)
        Labels.mode.fset(self, mode)

    def _show_tool_overlays(self, shown: bool) -> None:
        """napari builds these once they are visible. That is a third of adding the layer."""
        for name in self._overlays.keys() & {"polygon", "brush_stroke"}:
            self._overlays[name].visible = shown

    @Labels.n_edit_dimensions.setter
    def n_edit_dimensions(self, count: int) -> None:
        """Stays 2: a dab paints its own frame only."""
        self.events.n_edit_dimensions()

    def _get_dims_to_paint(self) -> list[int]:
        return [self.ndim - 2, self.ndim - 1]

    def _validate_label_in_range(self, label: int) -> None:
        """napari decodes the first frame to learn the data's type, and asks for every dab."""
        if not 0 <= label <= MAX_ID:
            super()._validate_label_in_range(label)

    def _draw(self, new_label: int, last_cursor_coord: Any, coordinates: Any) -> None:
        """One mouse move is dozens of dabs. They are handed on as one patch."""
        # With asynchronous slicing, an earlier frame is on screen until this one has loaded.
        if shows_time(self) or not self.loaded:
            return
        dabs: list[Dab] = []
        self._dabs = dabs
        try:
            with self.painting():
                super()._draw(new_label, last_cursor_coord, coordinates)
        finally:
            self._dabs = None
        # The slider may have moved since the last event; dabs on the way there were never seen.
        dabs = [dab for dab in dabs if dab[0][:-2] == dabs[-1][0][:-2]]
        if dabs:
            self._paint_region_with_mask(*_union(dabs), new_label, self._get_dims_to_paint())

    def _paint_region_with_mask(
        self, slice_key: Box, mask: NDArray[np.bool_], *args: Any, **options: Any
    ) -> None:
        if self._dabs is not None:
            self._dabs.append((slice_key, mask))
            return
        with self.painting():
            super()._paint_region_with_mask(slice_key, mask, *args, **options)

    def _apply_mask_to_data(
        self, data: NDArray[Any], mask: NDArray[np.bool_], new_label: int, volume_slice: Box
    ) -> NDArray[np.bool_] | None:
        """Hand on all that is under the brush; napari writes only the pixels that change."""
        covered = mask
        if self.preserve_labels:
            open_labels = new_label, self._get_preserve_labels_source_label(new_label)
            covered = mask & np.isin(data, open_labels)
        frame, *_, top, left = (part.start for part in volume_slice)
        gesture = self._gesture if self._block_history else None
        self.take_patch((frame, top, left), covered.reshape(covered.shape[-2:]), new_label, gesture)
        return super()._apply_mask_to_data(data, mask, new_label, volume_slice)

    def _commit_staged_history(self) -> None:
        super()._commit_staged_history()
        self._gesture = object()

    def _begin_stroke(self) -> None:
        super()._begin_stroke()
        self.begin_lasso()

    def _commit_stroke(self) -> None:
        self.end_lasso(keep=True)
        super()._commit_stroke()

    def _abort_stroke(self) -> None:
        self.end_lasso(keep=False)
        self._staged_history.clear()
        super()._commit_stroke()


def _union(dabs: list[Dab]) -> Dab:
    top, left = (min(box[axis].start for box, _ in dabs) for axis in (-2, -1))
    bottom, right = (max(box[axis].stop for box, _ in dabs) for axis in (-2, -1))
    union = np.zeros((bottom - top, right - left), np.bool_)
    for (*_, rows, columns), mask in dabs:
        union[rows.start - top : rows.stop - top, columns.start - left : columns.stop - left] |= (
            mask
        )
    return (*dabs[0][0][:-2], slice(top, bottom), slice(left, right)), union
