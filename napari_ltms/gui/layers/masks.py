"""A Labels layer whose pixels and history are a project's.

napari has no public hook that gives a stroke's whole footprint, or that replaces its undo, so
this overrides some private methods. tests/gui/layers/test_masks.py checks what they do.
"""

from collections.abc import Callable, Iterator
from colorsys import hsv_to_rgb
from contextlib import contextmanager
from typing import Any

import numpy as np
from napari.layers import Labels
from napari.utils.colormaps import CyclicLabelColormap
from napari.utils.events import Event
from napari.viewer import Viewer
from numpy.typing import NDArray
from qtpy.QtWidgets import QPushButton

from napari_ltms.errors import LtmsError
from napari_ltms.gui.layers.lazy import PlacedFrames, never_read_whole, shows_time
from napari_ltms.gui.layers.placement import Placement
from napari_ltms.io.limits import MAX_ID
from napari_ltms.project.project import Project
from napari_ltms.project.store import Change
from napari_ltms.video.clip import Clip

type Box = tuple[slice, ...]
type Dab = tuple[Box, NDArray[np.bool_]]

_COLOUR_COUNT = 50
_HUE_STEP = 0.382
"""The golden section of the hue circle, which keeps the colours of nearby ids apart."""
_OUTLINE_PX = 2
_FILLED_OPACITY = 0.5


def show_outlines(layer: Labels, outlines: bool) -> None:
    layer.contour, layer.opacity = (_OUTLINE_PX, 1.0) if outlines else (0, _FILLED_OPACITY)


def _bright_colours() -> CyclicLabelColormap:
    """napari's own start with a dark brown, which is lost on footage and as a curve."""
    hues = (0.51 - np.arange(_COLOUR_COUNT) * _HUE_STEP) % 1
    colours = [(*hsv_to_rgb(hue, 0.8, 0.9), 1) for hue in hues]
    return CyclicLabelColormap(colors=[(0, 0, 0, 0), *colours])


class ProjectFrames(PlacedFrames):
    """A project's labels. Assigning to them is painting: one step of the history."""

    def __init__(self, project: Project, clip: Clip | None, placement: Placement) -> None:
        super().__init__(project.labels.__getitem__, project.shape, np.uint16, placement)
        self.project = project
        self.clip = clip
        """None while the project's video cannot be found."""
        self.is_painting = False
        """Set while the layer paints: it tells the project itself, and redraws what it touched."""

    def read_part(self, index: int, within: tuple[Any, ...]) -> NDArray[Any]:
        """Each dab reads the box under the brush, so only its rows are decoded."""
        if len(within) == self.ndim - 1 and all(isinstance(part, slice) for part in within):
            *planes, rows, columns = within
            top, bottom, step = rows.indices(self.shape[-2])
            if step == 1 and top < bottom:
                band = self.project.labels.runs(index).decode_rows(top, bottom)
                return band.reshape(*self.shape[1:-2], *band.shape)[*planes, :, columns]
        return super().read_part(index, within)

    def __setitem__(self, key: Any, values: Any) -> None:
        if self.is_painting:
            return
        time, *within = key if isinstance(key, tuple) else (key,)
        if time is Ellipsis:
            time, within = slice(None), [Ellipsis, *within]
        wanted = np.arange(len(self))[time]
        frames, places = np.unique(wanted, return_inverse=True)
        places = places.reshape(np.shape(wanted))
        if isinstance(time, slice):
            frames, places = wanted, slice(None)  # type: ignore[assignment]
        before = self[frames]
        after = before.astype(np.promote_types(self.dtype, np.asarray(values).dtype))
        after[(places, *within)] = values
        gesture, size = object(), self.shape[-2:]
        for frame, old, new in zip(frames.tolist(), before, after, strict=True):
            if (changed := old != new).any():
                self.project.paint(frame, changed.reshape(size), new.reshape(size), gesture=gesture)


class MaskLayer(Labels):
    """Its `refused` event carries the reason why an edit was not made.

    Its `history_moved` event carries the `verb` and the `change`, None at the history's ends.
    """

    def __init__(
        self, project: Project, clip: Clip | None, placement: Placement, name: str
    ) -> None:
        self._dabs: list[Dab] | None = None
        self._gesture = object()
        frames = ProjectFrames(project, clip, placement)
        look = {"name": name, "opacity": _FILLED_OPACITY, "colormap": _bright_colours()}
        super().__init__(frames, multiscale=False, **look, **placement.options())
        self.bind_key("M", MaskLayer.select_new_label)
        self.events.add(refused=Event, history_moved=Event)
        never_read_whole(self)
        self._show_tool_overlays(False)
        if clip and clip.video is None:
            show_outlines(self, True)  # filled masks would tint the flow

    @property
    def project(self) -> Project:
        return self.data.project

    @property
    def _type_string(self) -> str:
        """Writers and the layer list know a layer by this."""
        return "labels"

    @Labels.data.setter
    def data(self, data: Any) -> None:
        """Assigning an array paints it into the project, so that the layer stays the project's."""
        if data is not self.data:
            self.data[:] = data
        self.refresh()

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

    def select_new_label(self) -> None:
        with self._refusals_reported():
            self.selected_label = self.project.new_id()

    def undo(self) -> None:
        self._move_history("undo", self.project.undo)

    def redo(self) -> None:
        self._move_history("redo", self.project.redo)

    def _move_history(self, verb: str, move: Callable[[], Change | None]) -> None:
        with self._refusals_reported():
            self.events.history_moved(verb=verb, change=move())
            self.refresh(extent=False)

    @contextmanager
    def _refusals_reported(self) -> Iterator[None]:
        try:
            yield
        except LtmsError as error:
            self.events.refused(error=error)

    def _validate_label_in_range(self, label: int) -> None:
        """napari decodes the first frame to learn the data's type, and asks for every dab."""
        if not 0 <= label <= MAX_ID:
            super()._validate_label_in_range(label)

    def _get_dims_to_paint(self) -> list[int]:
        return [self.ndim - 2, self.ndim - 1]

    def _draw(self, new_label: int, last_cursor_coord: Any, coordinates: Any) -> None:
        """One mouse move is dozens of dabs. They go to the project as one patch."""
        # With asynchronous slicing, an earlier frame is on screen until this one has loaded.
        if shows_time(self) or not self.loaded:
            return
        dabs: list[Dab] = []
        self._dabs = dabs
        try:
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
        self.data.is_painting = True
        try:
            with self._refusals_reported():
                super()._paint_region_with_mask(slice_key, mask, *args, **options)
        finally:
            self.data.is_painting = False

    def _apply_mask_to_data(
        self, data: NDArray[Any], mask: NDArray[np.bool_], new_label: int, volume_slice: Box
    ) -> NDArray[np.bool_] | None:
        """Assert all that is under the brush; napari writes only the pixels that change."""
        covered = mask
        if self.preserve_labels:
            open_labels = new_label, self._get_preserve_labels_source_label(new_label)
            covered = mask & np.isin(data, open_labels)
        frame, *_, top, left = (part.start for part in volume_slice)
        gesture = self._gesture if self._block_history else None
        name = "Paint" if new_label else "Erase"
        patch = covered.reshape(covered.shape[-2:])
        self.project.paint(frame, patch, new_label, (top, left), name, gesture)
        return super()._apply_mask_to_data(data, mask, new_label, volume_slice)

    def _commit_staged_history(self) -> None:
        super()._commit_staged_history()
        self._gesture = object()

    def _abort_stroke(self) -> None:
        if self._staged_history:
            self.project.undo()
        self._staged_history.clear()
        self._commit_stroke()
        self.refresh(extent=False)


def connect_new_button(layer: MaskLayer, viewer: Viewer) -> None:
    """Make the "new" button of napari's controls work; by itself it needs a numpy array."""
    controls = viewer.window._qt_viewer.controls.widgets[layer]
    button = controls.findChild(QPushButton, "newLabelButton")
    button.clicked.disconnect()
    button.clicked.connect(lambda: layer.select_new_label())


def _union(dabs: list[Dab]) -> Dab:
    top, left = (min(box[axis].start for box, _ in dabs) for axis in (-2, -1))
    bottom, right = (max(box[axis].stop for box, _ in dabs) for axis in (-2, -1))
    union = np.zeros((bottom - top, right - left), np.bool_)
    for (*_, rows, columns), mask in dabs:
        union[rows.start - top : rows.stop - top, columns.start - left : columns.stop - left] |= (
            mask
        )
    return (*dabs[0][0][:-2], slice(top, bottom), slice(left, right)), union
