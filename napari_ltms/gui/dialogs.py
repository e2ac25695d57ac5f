"""Asking for paths and for consent."""

from pathlib import Path

from napari.utils.history import get_open_history, update_open_history
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QFileDialog, QMessageBox, QWidget

from napari_ltms.pipeline.clip import Clip
from napari_ltms.sample_data import SAMPLE_VIDEO


def confirm(parent: QWidget | None, question: str) -> bool:
    buttons = QMessageBox.StandardButton
    box = QMessageBox(QMessageBox.Icon.Question, "LT-MS", question, parent=parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setStandardButtons(buttons.Yes | buttons.No)
    box.setDefaultButton(buttons.No)
    return bool(box.exec() == buttons.Yes)


def suggested_path(clip: Clip | None, ending: str) -> Path:
    """Beside the video, and named after it."""
    source = clip and (clip.video or clip.flow_source)
    path = source.path if source else None
    if path is None or path == SAMPLE_VIDEO:
        return Path.home() / f"{path.stem if path else 'masks'}{ending}"
    return path.with_name(path.stem + ending)


def ask_save_path(
    parent: QWidget, title: str, suggestion: Path, suffixes: tuple[str, ...] | None = None
) -> Path | None:
    """A path that may be written: it is new, or the user agreed to replace it.

    It ends in one of `suffixes`, by default the suggestion's. With none it names a folder.
    """
    suffixes = (suggestion.suffix,) if suffixes is None else suffixes
    filters = [f"{suffix[1:].upper()} (*{suffix})" for suffix in suffixes] or ["New folder (*)"]
    # The dialog would confirm the name as typed, before it has its suffix.
    options = QFileDialog.Option.DontConfirmOverwrite
    name, picked = QFileDialog.getSaveFileName(
        parent, title, str(suggestion), ";;".join(filters), options=options
    )
    if not name:
        return None
    if suffixes and not name.lower().endswith(suffixes):
        name += dict(zip(filters, suffixes, strict=True)).get(picked, suffixes[0])
    path = Path(name)
    return path if not path.exists() or confirm(parent, f"{path} exists. Replace it?") else None


def ask_open_path(parent: QWidget, title: str, folder: bool = False) -> Path | None:
    start = get_open_history()[0]
    if folder:
        name = QFileDialog.getExistingDirectory(parent, title, start)
    else:
        name, _ = QFileDialog.getOpenFileName(parent, title, start)
    if not name:
        return None
    update_open_history(name)
    return Path(name)
