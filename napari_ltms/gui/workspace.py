"""What the docks of one viewer share: the masks in hand, the frame and the chosen objects."""

import atexit
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from typing import Any

from napari.layers import Image, Labels, Layer
from napari.viewer import Viewer
from qtpy.QtCore import Qt, Signal

from napari_ltms.gui.activity import Activity
from napari_ltms.gui.document import Document
from napari_ltms.gui.job_history import JobHistory
from napari_ltms.gui.layer_keys import LayerKeys
from napari_ltms.gui.layers.derived import DerivedLayers
from napari_ltms.gui.layers.flow import is_flow_layer, report_vectors, stretch_over
from napari_ltms.gui.layers.lazy import has_frames, is_lazy
from napari_ltms.gui.layers.masks import connect_new_button
from napari_ltms.gui.layers.placement import move_sliders, shown_frame, time_axis
from napari_ltms.gui.layers.video import is_video_layer
from napari_ltms.gui.layers.volume import SpaceTimeView
from napari_ltms.gui.legend import FlowLegend
from napari_ltms.gui.napari_private import canvas_widget, main_window, slice_with_care
from napari_ltms.gui.pairing import new_pairs, pair, show_apart
from napari_ltms.gui.trails import Trails
from napari_ltms.gui.waiting import patiently
from napari_ltms.io.video import Video
from napari_ltms.project.database import DamagedFramesError
from napari_ltms.project.project import Project
from napari_ltms.settings import SegmentSettings
from napari_ltms.video.clip import Clip


class Workspace(Activity):
    """Get it with `Workspace.of(viewer)`. The document is the Labels layer last selected."""

    document_changed = Signal()
    """Another document is in hand, or it has another clip."""
    labels_changed = Signal(object)
    """The frames of the document that changed."""
    chosen_changed = Signal()
    frame_changed = Signal(int)
    save_state_changed = Signal()
    _unreadable = Signal(object)

    @classmethod
    def of(cls, viewer: Viewer) -> Workspace:
        # Docks are handed a proxy, whose layers would not be the viewer's own objects.
        viewer = getattr(viewer, "__wrapped__", viewer)
        return main_window(viewer).findChild(cls) or cls(viewer)

    def __init__(self, viewer: Viewer) -> None:
        super().__init__(viewer)
        self.documents: list[Document] = []
        self.document: Document | None = None
        self.source: Image | None = None
        """The video, or flow alone, that is being worked on."""
        self.chosen: tuple[int, ...] = ()
        self.frame = 0
        self.settings: Callable[[], SegmentSettings] = SegmentSettings
        """Gives what is chosen in the Segment dock."""
        self._job = JobHistory("", None)
        self.keys = LayerKeys(viewer)
        self._unreadable.connect(self.show_error, Qt.ConnectionType.QueuedConnection)
        self.derived = DerivedLayers(viewer, self)
        self.jobs.busy_changed.connect(self._note_job)
        self.jobs.cancelled.connect(self._on_job_cancelled)
        self.jobs.failed.connect(self._on_job_failed)
        self._canvas = canvas_widget(viewer)
        self.legend = FlowLegend(viewer, self._canvas)
        self.trails = Trails(viewer)
        for signal in (self.document_changed, self.labels_changed, self.chosen_changed):
            signal.connect(self._update_trails)
        self.space_time = SpaceTimeView(viewer, self.new_runner(), self.say)

        for layer in viewer.layers:
            self._take_in(layer)
        self.activate(self.document)
        viewer.layers.events.inserted.connect(self._on_inserted)
        viewer.layers.events.removing.connect(self._on_removing)
        viewer.layers.events.removed.connect(self._on_removed)
        viewer.layers.selection.events.active.connect(self._follow_selection)
        viewer.dims.events.point.connect(self._follow_slider)
        self.keys.bind("Control+Z", lambda: self._move_history("undo"))
        self.keys.bind("Control+Shift+Z", lambda: self._move_history("redo"))
        # The window's close event comes before napari asks whether to close at all.
        self.window.destroyed.connect(lambda: self.close())
        atexit.register(self.close)

    @property
    def project(self) -> Project | None:
        """None also while the masks in hand are a Labels layer of the user's own."""
        return self.document.project if self.document else None

    @property
    def clip(self) -> Clip | None:
        return self.document.clip if self.document else None

    def release(self, document: Document) -> None:
        """Stop all that reads a document's clip. Emit `document_changed` once it has another."""
        self.stop_reading(job_too=document is self._job.document)
        self.derived.remove(document)

    def choose(self, labels: Iterable[int]) -> None:
        """Choose the objects that the docks show and act on. 0 is the camera."""
        labels = tuple(map(int, labels))
        if labels != self.chosen:
            self.chosen = labels
            self.chosen_changed.emit()

    def show_frame(self, frame: int) -> None:
        if self.document:
            layer = self.document.layer
            # Masks of one plane of a stack show only while its slider is on that plane.
            planes = {axis: 0 for axis in range(layer.ndim - 2) if layer.level_shapes[0][axis] == 1}
            move_sliders(self.viewer, layer, planes | {time_axis(layer): frame})

    def activate(self, document: Document | None) -> None:
        if document is not self.document:
            self.document, self.chosen = document, ()
            self._follow_slider()
            self.document_changed.emit()
        if document and document.source_layer:
            self.show_source(document.source_layer)

    def show_source(self, source: Image) -> None:
        """Turn to a video or flow: its masks, if it has any, are then the only ones in hand."""
        if source is self.source:
            return
        self.source = source
        own = [one for one in self.documents if one.source_layer is source]
        if self.document not in own:
            self.activate(max(reversed(own), key=lambda one: bool(one.project), default=None))
        selection = self.viewer.layers.selection
        if self.document_of(selection.active) not in (None, self.document):
            selection.active = self.document.layer if self.document else source
        others = [one for one in self.documents if one not in own]
        theirs = [layer for one in others for layer in (one.layer, *self.derived.of(one))]
        show_apart(self.viewer, source, theirs)

    def document_of(self, layer: Layer | None) -> Document | None:
        return next((document for document in self.documents if document.layer is layer), None)

    def show_error(self, error: Exception) -> None:
        if isinstance(error, DamagedFramesError):
            for document in self.documents:
                if document.project and document.project.file == error.path:
                    document.is_damaged = True
        super().show_error(error)

    def close(self) -> None:
        atexit.unregister(self.close)
        super().close()
        with ExitStack() as closing:  # one that cannot be saved must not keep the others open
            while self.documents:
                closing.callback(self.documents.pop().close)

    def _note_job(self, busy: bool) -> None:
        if busy:
            self._job = JobHistory(self.job_title, self.document)
        elif self._job.has_edited:
            self.space_time.rebuild()
        if self._job.document and self._job.document.project:
            self._job.document.layer.before_undo = self._job.require_undoable if busy else None

    def _on_job_cancelled(self) -> None:
        kept = " What it had done is kept; Ctrl+Z undoes it." * self._job.kept_work
        self.say(f"{self._job.title} was cancelled.{kept}")

    def _on_job_failed(self, problem: str) -> None:
        if self._job.kept_work:
            self.warn(f"{problem} What was done is kept. Press {self._job.title} to go on.")

    def _update_trails(self) -> None:
        self.trails.follow(self.document, self.chosen)

    def _move_history(self, verb: str) -> None:
        if self.document and self.project:
            getattr(self.document.layer, verb)()

    def _on_inserted(self, event: Any) -> None:
        if is_lazy(event.value) and is_video_layer(event.value) and self.message[1]:
            self.say("")  # opening a video is the remedy for most problems, or leaves them behind
        if len(self.viewer.layers) == 1 and is_lazy(event.value):
            self.viewer.dims.set_current_step(0, 0)  # napari would start in the middle
        self._take_in(event.value)
        if is_video_layer(event.value) and event.value.visible:
            self.show_source(event.value)
        else:
            self.activate(self.document)  # which may just have met its video
        if isinstance(video := event.value.data, Video) and video.path and video.notes:
            self.warn(f"{video.path.name}: {' '.join(video.notes)}")

    def _take_in(self, layer: Layer) -> None:
        if is_lazy(layer):
            slice_with_care(layer, self._unreadable.emit)
        if is_flow_layer(layer):
            report_vectors(layer)
            self.legend.watch(layer)
        for flow, video in new_pairs(list(self.viewer.layers), layer):
            stretch_over(flow, video)
            self.legend.watch(flow)
        if has_frames(layer, Labels):
            self._add_document(Document(layer, self.viewer))
        self._pair_documents()

    def _add_document(self, document: Document) -> None:
        self.documents.append(document)
        document.changed.connect(self._on_labels_changed)
        document.save_state_changed.connect(self._on_save_state_changed)
        document.layer.events.selected_label.connect(self._follow_selected_label)
        if document.project:
            connect_new_button(document.layer, self.viewer)
            document.layer.events.refused.connect(self._on_refused)
            document.layer.events.history_moved.connect(self._on_history_moved)
        else:
            document.layer.events.data.connect(self._on_data_replaced)
        self.activate(document)

    def _pair_documents(self) -> None:
        for document in self.documents:
            before = document.video_layer, document.flow_layer
            with self.errors_shown():
                clip = pair(document, self.viewer)
                if clip is not document.clip:
                    if document.clip:
                        self.release(document)
                    document.set_clip(clip)
                document.calibrate()
            if before != (document.video_layer, document.flow_layer):
                self.document_changed.emit()

    def _on_removing(self) -> None:
        # napari frees the layer's textures in whichever OpenGL context is current. After a dock
        # has repainted that is Qt's own, and the next frame can crash.
        self._canvas.makeCurrent()

    def _on_removed(self, event: Any) -> None:
        if event.value is self.source:
            self.source = None
        self._let_go(event.value)

    def _on_data_replaced(self, event: Any) -> None:
        if self.document_of(event.source):
            self._let_go(event.source)
            self._take_in(event.source)

    def _let_go(self, layer: Layer) -> None:
        if document := self.document_of(layer):
            self.documents.remove(document)
            self.release(document)
            if document is self.document:
                self.activate(self.documents[-1] if self.documents else None)
            with self.errors_shown():
                patiently(document.close)
            self.document_changed.emit()
        self._pair_documents()

    def _follow_selection(self) -> None:
        if document := self.document_of(self.viewer.layers.selection.active):
            self.activate(document)

    def _follow_slider(self) -> None:
        frame = shown_frame(self.document.layer, self.viewer.dims.point) if self.document else 0
        if frame != self.frame:
            self.frame = frame
            self.frame_changed.emit(frame)

    def _follow_selected_label(self, event: Any) -> None:
        label = event.source.selected_label
        if self.document_of(event.source) is self.document and label not in (0, *self.chosen):
            self.choose([label])

    def _on_labels_changed(self, frames: Sequence[int]) -> None:
        self.derived.outdate()
        if self.sender() is self.document:
            self.labels_changed.emit(frames)

    def _on_save_state_changed(self) -> None:
        self.save_state_changed.emit()
        problems = [one.project.save_problem for one in self.documents if one.project]
        if problem := next(filter(None, problems), None):
            self.warn(problem)
        else:
            self.say("Everything is saved again.")

    def _on_refused(self, event: Any) -> None:
        self.show_error(event.error)

    def _on_history_moved(self, event: Any) -> None:
        if event.change is None:
            self.say(f"There is nothing to {event.verb}.")
            return
        frames = event.change.frames
        if frames:
            self.show_frame(min(frames, key=lambda frame: abs(frame - self.frame)))
        self.say(f"{event.verb.capitalize()}: {event.change.name}.")
