"""Saving, exporting, importing, and finding what was left behind."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from qtpy.QtWidgets import QWidget

from napari_ltms.errors import FileError
from napari_ltms.gui.dialogs import ask_save_path, offer_paths, suggested_path
from napari_ltms.gui.document import Document
from napari_ltms.gui.exporting import export_document
from napari_ltms.gui.layers.foreign import layer_frames
from napari_ltms.gui.projects import relink_document
from napari_ltms.gui.segment.export_dialog import ExportDialog
from napari_ltms.gui.segment.import_dialog import ImportDialog
from napari_ltms.gui.segment.recovery import RecoveryButton
from napari_ltms.gui.widgets import Button, Choice, MenuButton, Text, counted, lay_out, row
from napari_ltms.gui.workspace import Workspace
from napari_ltms.io.masks.registry import MASK_FORMATS
from napari_ltms.io.masks.request import ImportOptions, names_an_option
from napari_ltms.jobs.exchange.export import export, export_labels
from napari_ltms.jobs.exchange.export_many import export_many
from napari_ltms.jobs.exchange.formats import FORMATS, ExportFormat, ExportOptions
from napari_ltms.jobs.exchange.import_labels import import_labels
from napari_ltms.jobs.exchange.import_masks import import_masks
from napari_ltms.jobs.exchange.sources import Member, by_name
from napari_ltms.jobs.exchange.tables import TABLES
from napari_ltms.progress import Job
from napari_ltms.project.project import Project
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
        self.many_button = Button(
            "Training set, or several projects…",
            "Images and outlines for YOLO or COCO, or any export of many projects at once.",
            self.ask_export_many,
        )
        self.import_button = MenuButton("Import masks", "Correct or inspect masks from elsewhere.")
        offer_paths(self.import_button, "Import masks", self.import_file)
        offer_paths(self.import_button, "Import masks", self.ask_import_options, ", with options")
        self.import_button.add("The selected Labels layer", self.import_layer)
        self.import_button.add("None: start with empty masks", self._start_empty)
        self.relink_button = MenuButton("Find the moved video", "Only the same video is accepted.")
        offer_paths(self.relink_button, "Find the project's video or flow", self._relink)
        self.recovery = RecoveryButton(workspace)
        exporting = row(self.format, self.export_button)
        exporting.layout().setStretch(0, 1)
        saving = row(self.save_button, self.import_button)
        lay_out(
            self, self.state, self.relink_button, saving, exporting, self.many_button, self.recovery
        )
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
            options = ExportOptions(colours=document.colours)
            work = partial(export, document.project, name, path, document.clip, True, options)
        elif name in MASK_FORMATS:
            labels = layer_frames(document.layer, self._workspace.viewer.dims.point)
            work = partial(export_labels, labels, name, path, overwrite=True)
        elif document.clip:
            job = export_document(document, name, path)
            work = partial(iter, job)
        else:
            self._workspace.warn("Open the video that these masks belong to first.")
            return
        self._run_export(work)

    def ask_export_many(self) -> None:
        documents = self._workspace.documents
        members = [Member(one.project, one.clip) for one in documents if one.project]
        ExportDialog(self, by_name(members) if members else {}, self._export_many).open()

    def _export_many(self, dialog: ExportDialog) -> bool:
        entry, options = dialog.format.value, dialog.options
        suffix = entry.suffix if entry.name in TABLES else ""
        if path := self._ask_export_path(entry, suffix):
            self._run_export(partial(export_many, dialog.members, entry.name, path, True, options))
        return path is not None

    def _run_export(self, work: Callable[[], Job[Path]]) -> None:
        self._workspace.run("Export", work, lambda path: self._workspace.say(f"Exported {path}"))

    def import_file(self, path: Path, options: ImportOptions | None = None) -> None:
        def work(project: Project) -> Job[list[int] | Exception]:
            try:
                return (yield from import_masks(project, path, options))
            except FileError as error:
                if names_an_option(error):
                    return error
                raise

        def finish(result: list[int] | Exception) -> None:
            if isinstance(result, Exception):
                self._workspace.show_error(result)
                self.ask_import_options(path, options, str(result))
            else:
                self._imported(result)

        with self._workspace.errors_shown():
            project = self._ensure_project().project
            assert project
            self._workspace.run("Import", partial(work, project), finish)

    def ask_import_options(
        self, path: Path, tried: ImportOptions | None = None, problem: str = ""
    ) -> None:
        again = partial(self.import_file, path)
        ImportDialog(self, problem or str(path), tried or ImportOptions(), again).open()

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
        if entry.name == "yolo" and self._workspace.project:
            self.ask_export_many()
        elif path := self._ask_export_path(entry, entry.suffix):
            self.export(path)

    def _ask_export_path(self, entry: ExportFormat, suffix: str) -> Path | None:
        suggestion = suggested_path(self._workspace.clip, f"-{entry.name}{suffix}")
        return ask_save_path(
            self, f"Export: {entry.label}", suggestion, (suffix,) if suffix else ()
        )

    def _relink(self, path: Path) -> None:
        assert self._workspace.document
        with self._workspace.errors_shown():
            relink_document(self._workspace, self._workspace.document, path)

    def _update(self) -> None:
        workspace = self._workspace
        project, busy = workspace.project, workspace.busy_reason
        self.save_button.set_missing(busy if project else _NO_MASKS)
        self.export_button.set_missing(busy if workspace.document else _NO_MASKS)
        self.many_button.set_missing(busy)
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
