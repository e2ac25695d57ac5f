"""A Labels layer whose pixels and history are a project's."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
from napari.layers import Labels
from napari.utils.colormaps import CyclicLabelColormap
from napari.utils.events import Event
from napari.viewer import Viewer
from numpy.typing import NDArray
from qtpy.QtWidgets import QPushButton

from napari_ltms.errors import LtmsError
from napari_ltms.gui.layers.lazy import PlacedFrames
from napari_ltms.gui.layers.placement import Placement
from napari_ltms.gui.napari_private import HookedLabels, layer_controls, slice_with_care
from napari_ltms.gui.waiting import patiently
from napari_ltms.io.palette import colour_cycle
from napari_ltms.project.project import Project
from napari_ltms.project.store import Change
from napari_ltms.video.clip import Clip

_UNPAINTED = -1
_BRUSH_WAIT_S = 0.5
"""A stroke under way cannot wait behind a notice, as other edits do."""
_OUTLINE_PX = 2
_FILLED_OPACITY = 0.5


def show_outlines(layer: Labels, outlines: bool) -> None:
    layer.contour, layer.opacity = (_OUTLINE_PX, 1.0) if outlines else (0, _FILLED_OPACITY)


def _bright_colours() -> CyclicLabelColormap:
    """napari's own start with a dark brown, which is lost on footage and as a curve."""
    colours = [(*colour, 1) for colour in colour_cycle()]
    return CyclicLabelColormap(colors=[(0, 0, 0, 0), *colours])


class ProjectFrames(PlacedFrames):
    """A project's labels. Assigning to them is painting: one step of the history."""

    def __init__(self, project: Project, clip: Clip | None, placement: Placement) -> None:
        super().__init__(self._read_rows, project.shape, np.uint16, placement)
        self.project = project
        self.clip = clip
        """None while the project's video cannot be found."""
        self.is_painting = False
        """Set while the layer paints: it tells the project itself, and redraws what it touched."""
        self.lasso: dict[int, NDArray[np.int32]] | None = None
        """An unfinished lasso's paint, by frame. It is shown, but is not yet in the project."""

    def _read_rows(self, index: int, top: int = 0, bottom: int | None = None) -> NDArray[Any]:
        runs = self.project.labels.runs(index)
        labels = runs.decode() if bottom is None else runs.decode_rows(top, bottom)
        if (paint := (self.lasso or {}).get(index)) is not None:
            paint = paint[top:bottom]
            np.copyto(labels, paint, casting="unsafe", where=paint != _UNPAINTED)
        return labels

    def read_part(self, index: int, within: tuple[Any, ...]) -> NDArray[Any]:
        """Each dab reads the box under the brush, so only its rows are decoded."""
        if len(within) == self.ndim - 1 and all(isinstance(part, slice) for part in within):
            *planes, rows, columns = within
            top, bottom, step = rows.indices(self.shape[-2])
            if step == 1 and top < bottom:
                band = self._read_rows(index, top, bottom)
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


class MaskLayer(HookedLabels):
    """Its `refused` event carries the reason why an edit was not made.

    Its `history_moved` event carries the `verb` and the `change`, None at the history's ends.
    """

    def __init__(
        self, project: Project, clip: Clip | None, placement: Placement, name: str
    ) -> None:
        frames = ProjectFrames(project, clip, placement)
        style = {"name": name, "opacity": _FILLED_OPACITY, "colormap": _bright_colours()}
        super().__init__(frames, multiscale=False, **style, **placement.options())
        self.before_undo: Callable[[], None] | None = None
        """May refuse, by raising an LtmsError."""
        self.bind_key("M", MaskLayer.select_new_label)
        self.events.add(refused=Event, history_moved=Event)
        slice_with_care(self, lambda error: self.events.refused(error=error))
        if clip and clip.video is None:
            show_outlines(self, True)  # filled masks would tint the flow

    @property
    def project(self) -> Project:
        return self.data.project

    @Labels.data.setter
    def data(self, data: Any) -> None:
        """Assigning an array paints it into the project, so that the layer stays the project's."""
        if data is not self.data:
            self.data[:] = data
        self.refresh()

    def select_new_label(self) -> None:
        with self._refusals_reported():
            self.selected_label = self.project.new_id()

    def undo(self) -> None:
        with self._refusals_reported():
            if self.before_undo:
                self.before_undo()
            self._move_history("undo", self.project.undo)

    def redo(self) -> None:
        self._move_history("redo", self.project.redo)

    def _move_history(self, verb: str, move: Callable[[], Change | None]) -> None:
        with self._refusals_reported():
            self.events.history_moved(verb=verb, change=patiently(move))
            self.refresh(extent=False)

    @contextmanager
    def _refusals_reported(self) -> Iterator[None]:
        try:
            yield
        except LtmsError as error:
            self.events.refused(error=error)

    @contextmanager
    def painting(self) -> Iterator[None]:
        self.data.is_painting = True
        try:
            with self._refusals_reported():
                yield
        finally:
            self.data.is_painting = False

    def take_patch(
        self, corner: tuple[int, int, int], patch: NDArray[np.bool_], label: int, gesture: object
    ) -> None:
        (frame, top, left), lasso = corner, self.data.lasso
        if lasso is None:
            name = "Paint" if label else "Erase"
            with self.project.waiting_at_most(_BRUSH_WAIT_S):
                self.project.paint(frame, patch, label, (top, left), name, gesture)
            return
        if frame not in lasso:
            lasso[frame] = np.full(self.project.shape[1:], _UNPAINTED, np.int32)
        lasso[frame][top : top + patch.shape[0], left : left + patch.shape[1]][patch] = label

    def begin_lasso(self) -> None:
        """It stays out of the history until it is closed: other steps may come in between."""
        self.data.lasso = {}

    def end_lasso(self, keep: bool) -> None:
        lasso, self.data.lasso, gesture = self.data.lasso, None, object()
        if keep and lasso:
            with self.painting():
                for frame, paint in lasso.items():
                    where, labels = paint != _UNPAINTED, paint.clip(0)
                    patiently(partial(self.project.paint, frame, where, labels, gesture=gesture))
        self.refresh(extent=False)


def connect_new_button(layer: MaskLayer, viewer: Viewer) -> None:
    """Make the "new" button of napari's controls work; by itself it needs a numpy array."""
    controls = layer_controls(viewer, layer)
    button = controls.findChild(QPushButton, "newLabelButton")
    button.clicked.disconnect()
    button.clicked.connect(lambda: layer.select_new_label())
