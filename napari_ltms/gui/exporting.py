"""Exporting what is measured from the masks in hand, whether they are ours or the user's own."""

from dataclasses import replace
from pathlib import Path

from qtpy.QtWidgets import QWidget

from napari_ltms.gui.dialogs import ask_save_path, suggested_path
from napari_ltms.gui.document import Document
from napari_ltms.gui.workspace import Workspace
from napari_ltms.jobs.exchange.export import export
from napari_ltms.jobs.exchange.formats import (
    FIGURE_SUFFIXES,
    FIGURES,
    FORMATS,
    PLAIN,
    ExportOptions,
)
from napari_ltms.progress import Job


def export_document(
    document: Document, name: str, path: Path, options: ExportOptions = PLAIN
) -> Job[Path]:
    """Call this in the window's thread. The job may run in any."""
    get_analysis, clip = document.analysis(), document.clip
    options = replace(options, colours=document.colours)

    def job() -> Job[Path]:
        project = (yield from get_analysis).project
        return (yield from export(project, name, path, clip, True, options))

    return job()


def ask_export(
    parent: QWidget, workspace: Workspace, name: str, options: ExportOptions = PLAIN
) -> None:
    entry, document = FORMATS[name], workspace.document
    assert document
    suggestion = suggested_path(document.clip, f"-{name}{entry.suffix}")
    suffixes = FIGURE_SUFFIXES if name in FIGURES else (entry.suffix,) * bool(entry.suffix)
    if path := ask_save_path(parent, f"Export: {entry.label}", suggestion, suffixes):
        job = export_document(document, name, path, options)
        workspace.run("Export", lambda: job, lambda path: workspace.say(f"Exported {path}"))
