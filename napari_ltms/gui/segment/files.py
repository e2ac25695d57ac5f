"""Saving, exporting, importing, and finding what was left behind."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from qtpy.QtWidgets import QWidget

from napari_ltms.gui.dialogs import ask_save_path, offer_paths, suggested_path
from napari_ltms.gui.document import Document
from napari_ltms.gui.layers.foreign import layer_frames
from napari_ltms.gui.projects import relink_document
from napari_ltms.gui.segment.recovery import RecoveryButton
from napari_ltms.gui.widgets import Button, Choice, MenuButton, Text, counted, lay_out, row
from napari_ltms.gui.workspace import Workspace
from napari_ltms.io.masks.registry import MASK_FORMATS
from napari_ltms.jobs.exchange.export import FORMATS, export, export_labels
from napari_ltms.jobs.exchange.import_labels import import_labels
from napari_ltms.jobs.exchange.import_masks import import_masks
from napari_ltms.measure.analysis import Analysis
from napari_ltms.progress import Job
from napari_ltms.project.unnamed import SUFFIX

_NO_MASKS = "There are no masks yet. Press Segment, or import some."


class FilesPanel(QWidget):
    def __init__(self, workspace: Workspace, ensure_project: Callable[[], Document]) -> None:
        super().__init__()
        self._workspace = workspace
        self._ensure_project = ensure_project
        self._no_video: str | None = None
        self.state = Text()
        self.save_button = Button(
            "Save as…", "Name the project. Every edit is saved as you make it.", self._ask_save
        )
        self.format = Choice("What to export.", {entry.label: entry for entry in FORMATS.values()})
        self.export_button = Button(
            "Export…", "Write masks or tables for other tools.", self._ask_export
        )
        self.import_button = MenuButton("Import masks", "Correct or inspect masks from elsewhere.")
        offer_paths(self.import_button, "Import masks", self.import_file)
        self.import_button.add("The selected Labels layer", self.import_layer)
        self.import_button.add("None: start with empty masks", self._start_empty)
        self.relink_button = MenuButton("Find the moved video", "Only the same video is accepted.")
        offer_paths(self.relink_button, "Find the project's video or flow", self._relink)
        self.recovery = RecoveryButton(workspace)
        exporting = row(self.format, self.export_button)
        exporting.layout().setStretch(0, 1)
        saving = row(self.save_button, self.import_button)
        lay_out(self, self.state, self.relink_button, saving, exporting, self.recovery)
        for signal in (
            workspace.document_changed,
            workspace.save_state_changed,
            workspace.jobs.busy_changed,
        ):
            signal.connect(self._update)

    def set_can_start(self, missing: str | None) -> None:
        """Say why no project can be started, if that is so."""
        self._no_video = missing
        self._update()

    def save_as(self, path: Path) -> None:
        project = self._workspace.project
        assert project
        work = partial(project.save_as, path, overwrite=True)
        self._workspace.run("Save", work, lambda _: self._workspace.say(f"Saved {path}"))

    def export(self, path: Path) -> None:
        document, name = self._workspace.document, self.format.value.name
        assert document
        work: Callable[[], Job[Path]]
        if document.project:
            work = partial(export, document.project, name, path, document.clip, overwrite=True)
        elif name in MASK_FORMATS:
            labels = layer_frames(document.layer, self._workspace.viewer.dims.point)
            work = partial(export_labels, labels, name, path, overwrite=True)
        elif document.clip:
            work = partial(_export_analysed, document.analysis(), name, path)
        else:
            self._workspace.warn("Open the video that these masks belong to first.")
            return
        self._workspace.run("Export", work, lambda path: self._workspace.say(f"Exported {path}"))

    def import_file(self, path: Path) -> None:
        with self._workspace.errors_shown():
            project = self._ensure_project().project
            assert project
            self._workspace.run("Import", partial(import_masks, project, path), self._imported)

    def import_layer(self) -> None:
        source = self._workspace.document
        if source is None or source.project:
            self._workspace.warn("Select a Labels layer of your own first.")
            return
        with self._workspace.errors_shown():
            project = self._ensure_project().project
            assert project
            source.layer.visible = False
            labels = layer_frames(source.layer, self._workspace.viewer.dims.point)
            self._workspace.run("Import", partial(import_labels, project, labels), self._imported)

    def _start_empty(self) -> None:
        with self._workspace.errors_shown():
            self._ensure_project()

    def _imported(self, frames: list[int]) -> None:
        if frames and self._workspace.frame not in frames:
            self._workspace.show_frame(frames[0])
        self._workspace.say(f"Imported masks for {counted(len(frames), 'frame')}.")

    def _ask_save(self) -> None:
        project = self._workspace.project
        assert project
        suggestion = project.path or suggested_path(self._workspace.clip, SUFFIX)
        if path := ask_save_path(self, "Save the project", suggestion):
            self.save_as(path)

    def _ask_export(self) -> None:
        entry = self.format.value
        suggestion = suggested_path(self._workspace.clip, f"-{entry.name}{entry.suffix}")
        suffixes = (entry.suffix,) if entry.suffix else ()
        if path := ask_save_path(self, f"Export: {entry.label}", suggestion, suffixes):
            self.export(path)

    def _relink(self, path: Path) -> None:
        assert self._workspace.document
        with self._workspace.errors_shown():
            relink_document(self._workspace, self._workspace.document, path)

    def _update(self) -> None:
        workspace = self._workspace
        project, busy = workspace.project, workspace.busy_reason
        self.save_button.set_missing(busy if project else _NO_MASKS)
        self.export_button.set_missing(busy if workspace.document else _NO_MASKS)
        self.import_button.set_missing(self._no_video or busy)
        self.relink_button.setVisible(project is not None and workspace.clip is None)
        self.state.setVisible(project is not None)
        if project is None or workspace.document is None:
            return
        if project.save_problem:
            self.state.setText("Not saved. Your edits wait in memory; use Save as.")
        elif project.read_only:
            self.state.setText(f"{project.file.name} is read-only. Use Save as to edit it.")
        else:
            place = project.path.name if project.path else "a project with no name yet"
            self.state.setText(f"{workspace.document.layer.name}: saved as you work, in {place}.")


def _export_analysed(get_analysis: Job[Analysis], name: str, path: Path) -> Job[Path]:
    analysis = yield from get_analysis
    return (yield from export(analysis.project, name, path, analysis.clip, overwrite=True))
