import sqlite3
import threading
from contextlib import closing

import numpy as np
import pytest
from qtpy.QtCore import QEvent, Qt, QTimer
from qtpy.QtWidgets import QApplication

from napari_ltms.gui.dialogs import suggested_path
from napari_ltms.jobs.drafting import drafting
from napari_ltms.progress import Progress
from napari_ltms.project.project import Project
from napari_ltms.settings import SegmentSettings
from tests.footage import moving_frames, write_movie
from tests.gui.driving import FRAMES, SIZE, answer_dialogs, drag, settle, square_masks
from tests.project.editing import write


@pytest.fixture
def endless(monkeypatch):
    """Segment masks frame 0 and then runs until it is stopped, which sets the event."""
    stopped = threading.Event()

    def segment(project, clip, settings):
        with project.draft("Segment") as draft:
            draft.write(0, square_masks()[0])
            draft.checkpoint(b"")
            try:
                while not stopped.wait(0.005):
                    yield Progress("Segmenting", 1, FRAMES)
            finally:
                draft.commit()
                stopped.set()

    monkeypatch.setattr("napari_ltms.gui.segment.dock.segment", segment)
    return stopped


def test_the_form_becomes_the_settings(workspace, dock, monkeypatch):
    calls = []
    monkeypatch.setattr("napari_ltms.gui.segment.dock.segment", lambda *given: calls.append(given))
    dock.segment_button.click()
    settle(workspace)
    assert calls[0][2] == SegmentSettings(frames=(0, FRAMES))
    assert "resolution" not in calls[0][1].settings.model_fields_set

    options = dock.options
    chosen = {"quality": "best", "k": 6, "method": "direct", "raw": True, "device": "cpu"}
    for name, value in chosen.items():
        getattr(options, name).value = value
    options.resolution.setValue(64)
    dock.individuals.count.setValue(8)
    dock.individuals.min_size.setValue(30)
    dock.inputs.frames.first.setValue(2)
    dock.inputs.frames.last.setValue(8)
    dock.segment_button.click()
    settle(workspace)
    project, clip, settings = calls[1]
    assert settings == SegmentSettings(frames=(2, 9), count=8, min_size=30, **chosen)
    assert project is calls[0][0]
    assert clip.settings.resolution == project.inputs.flow_settings.resolution == 64


def test_link_gives_another_tools_layer_lasting_ids_and_says_what_is_missing(workspace, dock):
    assert "Link needs masks" in dock.link_button.toolTip()
    numbered = square_masks() * np.arange(1, FRAMES + 1, dtype=np.uint16)[:, None, None]
    theirs = workspace.viewer.add_labels(numbered.copy())
    settle(workspace)
    for text, remedy in (("two", "whole numbers"), ("1", "under Region"), ("", "Done: 1 object")):
        dock.individuals.count_per_region.setText(text)
        dock.link_button.click()
        settle(workspace)
        assert remedy in workspace.message[0]
    (label,) = workspace.project.objects
    assert np.array_equal(workspace.project.labels, square_masks() * label)
    assert np.array_equal(theirs.data, numbered)


def test_masks_appear_and_can_be_painted_before_cancel(workspace, dock, endless, qtbot):
    dock.segment_button.click()
    layer = workspace.document.layer
    qtbot.waitUntil(lambda: layer.get_value((0, 10, 10)) == 1)
    assert "Segment is running" in dock.segment_button.toolTip()
    layer.mode = "erase"
    drag(layer, [(0, 10, 10)])
    dock.status.cancel.click()
    settle(workspace)
    assert endless.is_set()
    assert (layer.get_value((0, 10, 10)), layer.get_value((0, 19, 17))) == (0, 1)
    assert dock.status.message.text().startswith("Segment was cancelled. What it had done is kept")
    assert dock.segment_button.isEnabled()


def test_neither_undo_nor_a_late_cancel_loses_a_step(workspace, dock, monkeypatch):
    layer, may_begin = dock.ensure_project().layer, threading.Event()
    layer.mode = "paint"
    drag(layer, [(1, 40, 40)])

    def segment(project, clip, settings):
        may_begin.wait(30)  # as when torch is still being imported
        write(project, square_masks())

    monkeypatch.setattr("napari_ltms.gui.segment.dock.segment", segment)
    dock.segment_button.click()
    drag(layer, [(2, 40, 40)])
    layer.undo()
    layer.undo()
    assert dock.status.message.text().startswith("Segment is still running")
    dock.status.cancel.click()  # too late: the job ends without asking again
    may_begin.set()
    settle(workspace)
    assert dock.status.message.text() == "Done: 1 object."
    assert layer.project.history == ["Paint", "Segment"]
    layer.undo()
    layer.undo()
    assert layer.project.history == []


def test_the_window_goes_on_while_another_program_holds_the_file(workspace, dock):
    layer = dock.ensure_project().layer
    write(layer.project, square_masks())
    seen = []

    def let_go():
        workspace.show_frame(3)
        layer.paint((3, 40, 40), 2)
        seen.append((layer.project.history, QApplication.activeModalWidget().text()))
        reader.close()

    reader = sqlite3.connect(layer.project.file, isolation_level=None)
    reader.executescript("BEGIN; SELECT * FROM meta")
    QTimer.singleShot(0, let_go)
    layer.undo()
    assert seen == [(["Segment"], "Waiting for the project's file…")]
    assert not layer.project.keyframes()  # the brush was refused, not held up
    assert (layer.project.history, QApplication.activeModalWidget()) == ([], None)


def test_a_late_error_keeps_what_was_done_and_segment_goes_on(workspace, dock, monkeypatch):
    starts = []

    def segment(project, clip, settings):
        with drafting(project, clip, "Segment", settings) as draft:
            starts.append(int(draft.state or 0))
            for frame in range(starts[-1], FRAMES):
                if (frame, len(starts)) == (9, 1):
                    raise MemoryError
                draft.write(frame, square_masks()[frame])
                draft.checkpoint(b"%d" % (frame + 1))
                yield Progress("Segmenting", frame, FRAMES)

    monkeypatch.setattr("napari_ltms.gui.segment.dock.segment", segment)
    dock.segment_button.click()
    settle(workspace)
    assert dock.status.message.text().endswith("What was done is kept. Press Segment to go on.")
    assert workspace.project.objects[1].span == range(9)
    assert dock.segment_button.is_next
    dock.segment_button.click()
    settle(workspace)
    assert (starts, workspace.project.history) == ([0, 9], ["Segment"])
    np.testing.assert_array_equal(workspace.project.labels, square_masks())


def test_a_damaged_frame_is_blank_and_named_until_it_is_repaired(workspace, dock):
    layer = dock.ensure_project().layer
    layer.data, path = square_masks(), layer.project.file
    workspace.viewer.layers.remove(layer)
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        database.execute("UPDATE frames SET state = substr(state, 2) WHERE frame = 5")
    (layer,) = workspace.viewer.open(path, plugin="napari-ltms")
    workspace.show_frame(5)
    settle(workspace)
    assert not layer.get_value((5, 10, 10))
    assert "frame 5 are damaged" in dock.status.message.text()
    assert dock.status.repair.isVisible()
    dock.status.repair.click()
    settle(workspace)
    assert (layer.get_value((5, 10, 10)), dock.status.repair.isVisible()) == (1, False)


def test_a_replaced_video_is_named_until_it_is_opened_again(workspace, dock, movie):
    project = dock.ensure_project().project
    write_movie(movie.with_name("new.mp4"), moving_frames(FRAMES + 1, SIZE)).replace(movie)
    dock.segment_button.click()
    settle(workspace)
    assert "square.mp4: has changed" in dock.status.message.text()
    assert project.history == []
    workspace.viewer.open(movie, plugin="napari-ltms")
    assert (workspace.project, dock.status.message.text()) == (None, "")


def test_closing_the_window_in_mid_run_keeps_what_was_done(
    workspace, dock, endless, qtbot, monkeypatch
):
    monkeypatch.setattr("napari.Viewer.close", lambda _: None)  # it would fail on a closed window
    with qtbot.waitSignal(workspace.jobs.progressed):
        dock.segment_button.click()
    path = workspace.project.file
    workspace.window.close()
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    assert endless.is_set()
    with Project.open(path) as project:
        np.testing.assert_array_equal(project.labels[0], square_masks()[0])


def test_quitting_stops_the_job_first(workspace, dock, endless, qtbot):
    with qtbot.waitSignal(workspace.jobs.progressed):
        dock.segment_button.click()
    QTimer.singleShot(0, lambda: QApplication.exit(0))
    QApplication.exec()
    assert endless.is_set()


def test_the_arrow_keys_still_step_after_a_click_in_the_dock(workspace, dock, qtbot):
    workspace.window.activateWindow()
    qtbot.mouseClick(dock.segment_button, Qt.MouseButton.LeftButton)
    settle(workspace)
    qtbot.keyClick(workspace.window.focusWidget(), Qt.Key.Key_Right)
    assert workspace.frame == 1


def test_an_earlier_export_folder_is_not_suggested_again(workspace, dock, movie):
    clip = dock.ensure_project().clip
    suggested_path(clip, "-davis").mkdir()
    assert suggested_path(clip, "-davis") == movie.with_name("square-2-davis")


def test_running_out_of_memory_is_a_plain_message(workspace, dock, monkeypatch):
    def segment(*_):
        yield Progress("Segmenting", 0, 1)
        raise RuntimeError("DefaultCPUAllocator: can't allocate memory")

    monkeypatch.setattr("napari_ltms.gui.segment.dock.segment", segment)
    dock.segment_button.click()
    settle(workspace)
    assert dock.status.message.text().startswith("Out of memory")
    assert dock.segment_button.isEnabled()


def test_adapt_plots_its_loss_and_hands_over_its_weights(workspace, dock, tmp_path, monkeypatch):
    answer_dialogs(monkeypatch, tmp_path / "mine")
    dock.adapt.steps.setValue(2)
    dock.adapt.button.click()
    settle(workspace)
    assert len(dock.adapt.plot.chart.panels[0].series[0].y) == 2
    assert workspace.settings().weights == tmp_path / "mine.safetensors"
    assert (tmp_path / "mine.safetensors").is_file()


def test_a_layer_is_imported_without_confirming_its_empty_frames(workspace, dock):
    masks = square_masks()
    masks[5:] = 0
    workspace.viewer.add_labels(masks)
    dock.files.import_layer()
    settle(workspace)
    np.testing.assert_array_equal(workspace.project.labels, masks)
    assert list(workspace.project.keyframes()) == [0, 1, 2, 3, 4]


def test_export_replaces_nothing_without_consent(workspace, dock, tmp_path, monkeypatch):
    dock.ensure_project().layer.data = square_masks()
    (path := tmp_path / "masks.json").write_text("mine")
    answer_dialogs(monkeypatch, tmp_path / "masks")
    dock.files.format.setCurrentText("COCO RLE")
    for consent in (False, True):
        monkeypatch.setattr("napari_ltms.gui.dialogs.confirm", lambda *_, given=consent: given)
        dock.files.export_button.click()
        settle(workspace)
        assert (path.read_text() != "mine") == consent


def test_naparis_polygon_tool_paints_the_project(workspace, dock):
    layer = dock.ensure_project().layer
    layer.mode = "polygon"
    for corner in ((5, 5), (5, 60), (45, 60), (45, 5)):
        drag(layer, [(0, *corner)])
    layer._overlays["polygon"].add_polygon_to_labels(layer)
    assert (workspace.project.labels[0, 25, 30], workspace.project.labels[0, 2, 2]) == (1, 0)
