"""The Review dock: find what is wrong, fix it in one frame, and carry the fix through time."""

from collections.abc import Mapping, Sequence
from functools import partial

from napari.viewer import Viewer
from qtpy.QtCore import QEvent, QSize
from qtpy.QtGui import QHideEvent
from qtpy.QtWidgets import QDockWidget

from napari_ltms.gui.layers.masks import show_outlines
from napari_ltms.gui.live import LiveDock
from napari_ltms.gui.review.clicks import ClickTool
from napari_ltms.gui.review.doubts import DoubtPanel
from napari_ltms.gui.review.keyframes import KeyframePanel
from napari_ltms.gui.review.keys import SHORTCUTS, ShortcutList, with_key
from napari_ltms.gui.review.object_buttons import ObjectButtons
from napari_ltms.gui.review.scores import Scores
from napari_ltms.gui.review.table import ObjectTable
from napari_ltms.gui.review.timeline import Timeline
from napari_ltms.gui.status import JobStatus
from napari_ltms.gui.widgets import Button, Text, column, heading, lay_out, row
from napari_ltms.gui.workspace import Workspace
from napari_ltms.measure.identity import decided_frames
from napari_ltms.motion.frame_fit import Doubles
from napari_ltms.project.frame import Strength

_NO_PROJECT = "Press Segment, or import masks, in the Segment dock first."
_STATES = frozendict(
    {
        Strength.GUESS: "",
        Strength.ASSERTED: ", edited",
        Strength.OBJECTS_CONFIRMED: ", objects confirmed",
        Strength.CONFIRMED: ", confirmed",
    }
)
_TIPS = frozendict(
    {
        "jump": "Go to the frame whose correction would help most.",
        "outline": "Switch between outlines and a filled overlay.",
        "trails": "Show or hide the ids and trails.",
        "help": "List the shortcuts.",
        "click": "Get a mask from clicks or a box, with SAM 2, which is downloaded on first use.",
        "add": "Give the clicked mask the brush's label.",
        "replace": "As Add, and erase that object from the rest of this frame.",
        "clear": "Forget the clicks.",
    }
)


class ReviewDock(LiveDock):
    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer, delay_ms=150, during_job_ms=1500)
        workspace = self.workspace
        self._keyframes: Mapping[int, Strength] = {}
        self._has_corrections = False
        self._checking = ""
        self._document = workspace.document
        self.scores = Scores(workspace, self)
        self.clicks = ClickTool(workspace, self)
        self.doubts = DoubtPanel(workspace, self)
        self.timeline, self.table = Timeline(workspace), ObjectTable(workspace)
        self.edits, self.keyframes = ObjectButtons(workspace), KeyframePanel(workspace)
        self.caption, self.click_hint = Text(), Text()
        self.shortcuts = ShortcutList(self)
        self.new_object = Button("New object", "Paint or click with a new id. Key: M", self._new_id)
        self.buttons = self.keyframes.buttons | self.doubts.buttons
        self.buttons |= {
            action: Button(text, with_key(_TIPS[action], action), on_click)
            for action, text, on_click in (
                ("jump", "Next to fix", self.scores.jump),
                ("outline", "Outlines", self._toggle_outline),
                ("trails", "Trails", self._toggle_trails),
                ("help", "Shortcuts", self.shortcuts.show),
                ("click", "Click to fix", self.clicks.toggle),
                ("add", "Add", partial(self.clicks.accept, replacing=False)),
                ("replace", "Replace", partial(self.clicks.accept, replacing=True)),
                ("clear", "Clear", self.clicks.clear),
            )
        }
        self._lay_out()
        for action, shortcut in SHORTCUTS.items():
            workspace.keys.bind(shortcut.key, partial(_on_key, workspace, action))
        self.scores.scored.connect(self._show_scores)
        self.scores.progressed.connect(self._show_checking)
        self.doubts.changed.connect(self._show_state)
        self.clicks.changed.connect(self._show_state)
        workspace.document_changed.connect(self._start_afresh)
        workspace.labels_changed.connect(self._on_edit)
        workspace.message_changed.connect(self._show_state)
        workspace.jobs.busy_changed.connect(self._follow_job)
        workspace.chosen_changed.connect(self._show_state)
        workspace.frame_changed.connect(self._follow_slider)
        self.doubts.leave()

    def sizeHint(self) -> QSize:
        return QSize(320, 600)

    def changeEvent(self, event: QEvent) -> None:
        # Going behind another dock's tab sends no hide event.
        if event.type() == QEvent.Type.ParentChange and isinstance(self.parent(), QDockWidget):
            self.parent().visibilityChanged.connect(self._rest_unless)
        super().changeEvent(event)

    def hideEvent(self, event: QHideEvent | None) -> None:
        self._rest_unless(seen=False)

    def _rest_unless(self, seen: bool) -> None:
        if not seen:
            self.clicks.stop()
            self.scores.pause()
            self.doubts.leave()
            self.invalidate()

    def _lay_out(self) -> None:
        def buttons(*actions: str) -> list[Button]:
            return [self.buttons[action] for action in actions]

        self._clicking = column(self.click_hint, row(*buttons("add", "replace", "clear")))
        lay_out(
            self,
            self.caption,
            self.timeline,
            self.doubts.widget,
            self.table.filter,
            self.table,
            self.edits.widget,
            row(self.edits.mother, *buttons("trails", "outline", "help")),
            heading("Correct the outlines"),
            row(*buttons("jump", "click"), self.new_object),
            self._clicking,
            self.keyframes.widget,
            JobStatus(self.workspace),
            margins=(6, 2, 6, 4),
        )
        self.layout().setStretchFactor(self.table, 1)

    def refresh(self) -> None:
        self._read_project()
        self.doubts.refresh()
        self.scores.refresh()

    def _on_edit(self, frames: Sequence[int]) -> None:
        if frames:
            self.keyframes.is_propagated = False
        self.invalidate()

    def _follow_job(self) -> None:
        self.scores.pause()
        self._read_project()
        self.postpone()

    def _follow_slider(self) -> None:
        # Scrubbing needs the cores more than the scores do.
        if self.scores.pause():
            self.postpone()
        self._show_state()

    def _read_project(self) -> None:
        project = self.workspace.project
        length, objects = (project.shape[0], project.objects) if project else (0, {})
        self._keyframes = project.keyframes() if project else {}
        decided = decided_frames(project) if project else set()
        self._has_corrections = any(
            strength != Strength.OBJECTS_CONFIRMED or frame not in decided
            for frame, strength in self._keyframes.items()
        )
        self.timeline.show_project(length, objects, self._keyframes)
        self.table.show_objects(objects)
        self.keyframes.frames.set_length(length)
        self._show_state()

    def _start_afresh(self) -> None:
        self.scores.forget()
        if self._document is not self.workspace.document:
            self._document = self.workspace.document
            self.table.forget()
            self.doubts.forget()
        self.keyframes.is_propagated = False
        self._read_project()
        self.invalidate()

    def _show_scores(self, doubt: Doubles, fits: dict[int, float]) -> None:
        self.timeline.show_doubt(doubt)
        self.table.show_fits(fits)
        self._show_state()

    def _show_checking(self, line: str) -> None:
        self._checking = line
        self._show_state()

    def _show_state(self) -> None:
        workspace, clicks = self.workspace, self.clicks
        no_project = None if workspace.project else _NO_PROJECT
        no_video = None if workspace.clip and workspace.clip.video else "This needs the video."
        no_mask = "Click an object first." if clicks.mask is None else None
        missing = self.keyframes.missing(self._keyframes)
        missing |= {"click": no_video, "add": no_mask, "replace": no_mask} | self.doubts.missing()
        step = "propagate" if self._has_corrections and not self.keyframes.is_propagated else "jump"
        if self.doubts.doubts:
            step = "accept" if self.doubts.current else "doubt"
        for action, button in self.buttons.items():
            button.set_missing(None if action == "help" else no_project or missing.get(action))
            button.set_next(action == ("add" if clicks.is_on else step))
        self.new_object.set_missing(no_project)
        self.edits.enable(no_project)
        self.buttons["click"].setText("Stop clicking" if clicks.is_on else "Click to fix")
        self._clicking.setVisible(clicks.is_on)
        if clicks.mask is not None and (document := workspace.document):
            label = document.layer.selected_label
            target = document.name(label) if label else "the background"
            self.click_hint.setText(f"Click again to improve it, or give it to {target}:")
        else:
            self.click_hint.setText(clicks.hint)
        frame, doubt = workspace.frame, self.timeline.doubt
        state = _STATES[self._keyframes.get(frame, Strength.GUESS)]
        about = f"Frame {frame}{state}: doubt {doubt[frame]:.0%}" if frame < len(doubt) else ""
        self.caption.setText(no_project or self._checking or about)

    def press(self, action: str) -> None:
        """A key does what its button does, or says what is missing."""
        self._read_project()
        if action in ("previous", "next"):
            self._step(1 if action == "next" else -1)
        elif missing := self.buttons[action].missing:
            self.workspace.warn(missing)
        else:
            self.buttons[action].click()

    def _step(self, direction: int) -> None:
        ahead = [f for f in self._keyframes if (f - self.workspace.frame) * direction > 0]
        if ahead:
            self.workspace.show_frame(ahead[0] if direction > 0 else ahead[-1])

    def _toggle_outline(self) -> None:
        assert self.workspace.document
        layer = self.workspace.document.layer
        show_outlines(layer, not layer.contour)

    def _toggle_trails(self) -> None:
        self.workspace.trails.setVisible(self.workspace.trails.isHidden())

    def _new_id(self) -> None:
        assert self.workspace.document
        layer = self.workspace.document.layer
        layer.select_new_label()
        self.workspace.viewer.layers.selection.active = layer
        self.workspace.say(f"Paint or click the new object; its id is {layer.selected_label}.")


def _on_key(workspace: Workspace, action: str) -> None:
    # The dock that bound the key may have been closed since.
    workspace.open_dock("Review").press(action)
