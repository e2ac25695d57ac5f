"""The README and the pages about the window agree with the window."""

import re
import shlex
from pathlib import Path

import napari
from PIL import Image
from qtpy.QtWidgets import QAbstractButton, QComboBox, QLabel, QMenu, QWidget

from docs.screenshots import make_pictures
from napari_ltms.cli.main import run
from napari_ltms.gui.review.keys import NAPARI_SHORTCUTS, SHORTCUTS
from tests.gui.driving import DOCKS, FRAMES, settle, square_masks

ROOT = Path(__file__).parents[2]
PAGES = (
    "README.md",
    "docs/tutorial.md",
    "docs/curves.md",
    "docs/correcting.md",
    "docs/measuring.md",
)


def page(name):
    return (ROOT / name).read_text(encoding="utf-8")


def captions(window):
    for widget in window.findChildren(QWidget):
        if isinstance(widget, QAbstractButton | QLabel):
            yield widget.text()
        elif isinstance(widget, QComboBox):
            yield from map(widget.itemText, range(widget.count()))
        elif isinstance(widget, QMenu):
            widget.aboutToShow.emit()
            yield widget.title()
            yield from (action.text() for action in widget.actions())


def test_the_readmes_commands(workspace, movie, monkeypatch):
    monkeypatch.chdir(movie.parent)
    monkeypatch.setattr(napari, "Viewer", lambda: workspace.viewer)
    monkeypatch.setattr(napari, "run", lambda: None)
    movie.rename("video.mp4")
    for line in re.findall(r"^ltms (.*)", page("README.md"), re.MULTILINE):
        assert run(shlex.split(line, comments=True)) == 0, line
    assert "video" in workspace.viewer.layers
    assert len(list(Path("masks").glob("*.png"))) == FRAMES


def test_every_name_in_bold_is_in_the_window(workspace, dock):
    dock.ensure_project().layer.data = square_masks()
    *_, curves = map(workspace.open_dock, DOCKS)
    settle(workspace)
    shown = [*captions(workspace.window), curves.spacing.prefix()]
    shown = {re.sub(r"[&▸…]|\.\.\.| \(\d+\)$", "", caption).strip() for caption in shown}
    for name in PAGES:
        text = " ".join(page(name).split())
        named = {part for bold in re.findall(r"\*\*(.+?)\*\*", text) for part in bold.split(" > ")}
        assert named - shown == set(), name


def test_the_shortcuts_are_those_of_the_window():
    rows = re.findall(r"^\| (`.+`) \| (.+) \|$", page("docs/correcting.md"), re.MULTILINE)
    listed = [(keys.replace("`", ""), does) for keys, does in rows]
    assert listed == [*SHORTCUTS.values(), *NAPARI_SHORTCUTS]


def test_the_script_makes_every_picture(workspace, tmp_path):
    make_pictures(workspace, folder := tmp_path / "images", frames=6)
    used = re.findall(r"images/([\w.-]+)\)", "".join(map(page, PAGES)))
    assert {path.name for path in folder.iterdir()} == set(used)
    for path in folder.iterdir():
        with Image.open(path) as picture:
            assert picture.convert("L").entropy() > 0.5, path.name
