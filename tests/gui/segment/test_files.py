import numpy as np
from PIL import Image

import napari_ltms as ltms
from napari_ltms.gui.segment.export_dialog import ExportDialog
from napari_ltms.gui.segment.import_dialog import ImportDialog
from napari_ltms.io.palette import object_colours
from napari_ltms.jobs.exchange.sources import Member
from tests.gui.driving import FRAMES, answer_dialogs, settle, square_masks


def test_open_and_saved_projects_make_one_training_set(
    workspace, dock, movie, tmp_path, monkeypatch
):
    document = dock.ensure_project()
    document.layer.data = square_masks()
    assert np.abs(document.colours.astype(int) - object_colours())[1:].max() <= 1
    ltms.import_masks(movie, square_masks(), tmp_path / "other.ltms")
    answer_dialogs(monkeypatch, tmp_path / "set")
    dock.files.many_button.click()
    dialog = dock.files.findChild(ExportDialog)
    dialog.add("other", Member(tmp_path / "other.ltms"))
    dialog.every.setValue(FRAMES)
    dialog.export_button.click()
    settle(workspace)
    images = list(tmp_path.glob("set/images/*/*"))
    assert {file.stem for file in images} == {"square_frame000000", "other_frame000000"}
    assert {file.parent.name for file in images} == {"train", "val"}


def test_an_import_that_needs_an_option_asks_for_it(workspace, dock, tmp_path):
    Image.fromarray(square_masks()[2].astype(np.uint8)).save(path := tmp_path / "mask_502.png")
    dock.files.import_file(path)
    settle(workspace)
    dialog = dock.files.findChild(ImportDialog)
    assert "--first-frame" in dialog.message.text()
    dialog.first_frame.setText("500")
    dialog.import_button.click()
    settle(workspace)
    assert list(workspace.project.keyframes()) == [2]
