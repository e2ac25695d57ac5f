"""Click to fix on the canvas: prompts, the mask that they give, and accepting it."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from napari.layers import Labels
from qtpy.QtCore import QObject, Signal

from napari_ltms.arrays import Mask
from napari_ltms.gui.document import Document
from napari_ltms.gui.jobs import describe_progress
from napari_ltms.gui.review.preview import Prompts, preview_layer, show_preview
from napari_ltms.gui.waiting import patiently
from napari_ltms.gui.widgets import delay_timer
from napari_ltms.gui.workspace import Workspace
from napari_ltms.progress import Job, Progress
from napari_ltms.settings import SegmentSettings
from napari_ltms.video.clip import Clip
lazy from napari_ltms.jobs.click import Clicker

_DRAG_PX = 6
"""On screen. A press that moves less is a click, not a box."""
_ENCODE_DELAY_MS = 200
"""Frames that are only scrubbed past are not encoded."""
_RIGHT_BUTTON = 2
_READY = "Click the object or drag a box. Right-click or Shift+click what is not part of it."


class ClickTool(QObject):
    """While it is on, it has the mouse on the masks layer. Nothing is stored until `accept`."""

    changed = Signal()

    def __init__(self, workspace: Workspace, parent: QObject) -> None:
        super().__init__(parent)
        self._workspace = workspace
        self.prompts = Prompts()
        self.mask: Mask | None = None
        self.hint = ""
        self._on: tuple[Document, Labels] | None = None
        self._model: tuple[object, Clicker] | None = None
        self._runner = workspace.new_runner()
        self._runner.progressed.connect(self._show_progress)
        self._runner.failed.connect(self.stop)
        self._timer = delay_timer(self, _ENCODE_DELAY_MS, self._ask)
        workspace.frame_changed.connect(self._leave_frame)
        workspace.document_changed.connect(self._leave_document)
        workspace.viewer.layers.events.removed.connect(self._on_removed)

    @property
    def is_on(self) -> bool:
        return self._on is not None

    def toggle(self) -> None:
        if self._on:
            self.stop()
        elif document := self._workspace.document:
            self._start(document)

    def _start(self, document: Document) -> None:
        layer, layers = document.layer, self._workspace.viewer.layers
        preview = preview_layer(layer)
        layers.append(preview)
        layers.selection.active = layer
        layer.mode = "pan_zoom"
        layer.mouse_pan = False
        layer.mouse_drag_callbacks.append(self._on_press)
        layer.events.mode.connect(self.stop)
        layer.events.selected_label.connect(self._redraw)
        self._on, self.hint = (document, preview), "Loading the model…"
        self.clear()
        self._ask()

    def stop(self) -> None:
        if self._on is None:
            return
        (document, preview), self._on = self._on, None
        self._timer.stop()
        self._runner.cancel()
        layer, layers = document.layer, self._workspace.viewer.layers
        layer.mouse_drag_callbacks.remove(self._on_press)
        layer.events.mode.disconnect(self.stop)
        layer.events.selected_label.disconnect(self._redraw)
        layer.mouse_pan = layer.mode == "pan_zoom"
        if preview in layers:
            layers.remove(preview)
        self.clear()

    def clear(self) -> None:
        self.prompts, self.mask = Prompts(), None
        self._redraw()

    def accept(self, replacing: bool) -> None:
        """Paint the mask with the brush's label; `replacing` erases it elsewhere in the frame."""
        assert self._on
        assert self.mask is not None
        document, frame = self._on[0], self._workspace.frame
        project, label = document.project, document.layer.selected_label
        assert project
        with self._workspace.errors_shown():
            old = (project.labels[frame] == label) & (replacing and label != 0)
            where, labels = self.mask | old, np.where(self.mask, label, 0)
            patiently(partial(project.paint, frame, where, labels, name="Click"))
            self.clear()

    def _on_removed(self, event: Any) -> None:
        if self._on and event.value is self._on[1]:
            self.stop()

    def _leave_document(self) -> None:
        if self._on and self._on[0] is not self._workspace.document:
            self.stop()

    def _leave_frame(self) -> None:
        if self._on:
            if self.prompts != Prompts():
                self.clear()
            self._timer.start()

    def _on_press(self, layer: Labels, event: Any) -> Iterator[None]:
        assert self._on
        document, before = self._on[0], self.prompts
        if list(event.dims_displayed) != list(range(len(event.position)))[-2:]:
            return
        first, pressed, is_box = document.pixel_at(event.position), np.array(event.pos), False
        positive = event.button != _RIGHT_BUTTON and "Shift" not in event.modifiers
        yield
        while event.type == "mouse_move":
            is_box = is_box or np.abs(event.pos - pressed).max() > _DRAG_PX
            if is_box:
                self.prompts = replace(before, box=(*first, *document.pixel_at(event.position)))
                self._redraw()
            yield
        if not is_box:
            height, width = layer.data.shape[-2:]
            if not (-0.5 <= first[0] < width - 0.5 and -0.5 <= first[1] < height - 0.5):
                return
            self.prompts = replace(before, points=(*before.points, (*first, positive)))
        self._redraw()
        self._ask()

    def _ask(self) -> None:
        workspace, prompts = self._workspace, self.prompts
        self._timer.stop()
        with workspace.errors_shown():
            work = partial(
                self._answer, workspace.clip, workspace.settings(), workspace.frame, prompts
            )
            # Not `start`: that would cancel a download, or an encoding that this click needs.
            self._runner.follow(work, partial(self._show_answer, workspace.frame, prompts))

    def _answer(
        self, clip: Clip | None, settings: SegmentSettings, frame: int, prompts: Prompts
    ) -> Job[Mask | None]:
        assert clip
        key = (clip, settings.models, settings.device)
        if self._model is None or self._model[0] != key:
            self._model = key, Clicker(*key)
        clicker = self._model[1]
        yield from clicker.prepare(frame)
        return None if prompts == Prompts() else clicker.mask(frame, prompts.points, prompts.box)

    def _show_answer(self, frame: int, prompts: Prompts, mask: Mask | None) -> None:
        self.hint = _READY
        if (frame, prompts) == (self._workspace.frame, self.prompts):
            self.mask = mask
        self._redraw()

    def _show_progress(self, progress: Progress) -> None:
        self.hint = describe_progress(progress)
        self.changed.emit()

    def _redraw(self) -> None:
        if self._on:
            document, preview = self._on
            colour = document.colour(document.layer.selected_label)
            show_preview(preview, self.mask, self.prompts, colour)
        self.changed.emit()
