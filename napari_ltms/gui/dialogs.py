"""Asking for paths and for consent, and making the user wait."""

from collections.abc import Callable
from functools import partial
from itertools import count
from pathlib import Path

from napari.utils.history import get_open_history, update_open_history
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QFileDialog, QMessageBox, QProgressDialog, QWidget

from napari_ltms.errors import LtmsError
from napari_ltms.gui.jobs import describe_progress, per_mille
from napari_ltms.gui.widgets import MenuButton
from napari_ltms.progress import Job, Progress, finish
from napari_ltms.sample_data import SAMPLE_VIDEO
from napari_ltms.video.clip import Clip


def confirm(parent: QWidget | None, question: str) -> bool:
    buttons = QMessageBox.StandardButton
    box = QMessageBox(QMessageBox.Icon.Question, "LT-MS", question, parent=parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setStandardButtons(buttons.Yes | buttons.No)
    box.setDefaultButton(buttons.No)
    return bool(box.exec() == buttons.Yes)


def wait_for[Result](parent: QWidget, title: str, job: Job[Result]) -> Result:
    """Run a job in the window's thread, behind a dialog with its progress and Cancel."""
    dialog = QProgressDialog(title, "Cancel", 0, 1000, parent, autoReset=False, minimumDuration=0)
    dialog.setWindowModality(Qt.WindowModality.WindowModal)
    dialog.setWindowTitle(title)
    dialog.show()

    def show(progress: Progress) -> None:
        dialog.setLabelText(describe_progress(progress))
        dialog.setValue(per_mille(progress))  # which handles the window's events
        if dialog.wasCanceled():
            raise LtmsError(f"{title} was cancelled.")

    try:
        return finish(job, show)
    finally:
        dialog.hide()
        dialog.deleteLater()


def suggested_path(clip: Clip | None, ending: str) -> Path:
    """Beside the video, and named after it. Never a folder that exists: a dialog would enter it."""
    source = clip and (clip.video or clip.flow_source)
    origin = source.path if source and source.path else Path.home() / "masks"
    folder = Path.home() if origin == SAMPLE_VIDEO else origin.parent
    names = (f"{origin.stem}{f'-{number}' * (number > 1)}{ending}" for number in count(1))
    return next(folder / name for name in names if not (folder / name).is_dir())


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


def offer_paths(
    button: MenuButton, title: str, use: Callable[[Path], object], how: str = ""
) -> None:
    """Add the choice of a file and that of a folder: no one dialog takes both."""

    def ask(folder: bool) -> None:
        start = get_open_history()[0]
        if folder:
            name = QFileDialog.getExistingDirectory(button, title, start)
        else:
            name, _ = QFileDialog.getOpenFileName(button, title, start)
        if name:
            update_open_history(name)
            use(Path(name))

    button.add(f"File{how}…", partial(ask, folder=False))
    button.add(f"Folder{how}…", partial(ask, folder=True))
