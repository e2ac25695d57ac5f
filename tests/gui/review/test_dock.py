import numpy as np
import pytest
from qtpy.QtCore import QPoint, Qt
from qtpy.QtWidgets import QInputDialog

from napari_ltms.gui.napari_private import to_canvas
from napari_ltms.gui.review.keys import SHORTCUTS
from napari_ltms.gui.review.object_rows import AREA, CLASS, FIT, FRAMES, ID, NAME
from napari_ltms.gui.widgets import Button
from napari_ltms.progress import Progress
from napari_ltms.project.frame import Strength
from tests.gui.driving import SIZE, drag, settle, square_masks
from tests.project.editing import write


@pytest.fixture
def masks():
    masks = square_masks()
    masks[3:9, 30:40, 40:50] = 2
    return masks


@pytest.fixture
def review(workspace, dock, masks):
    write(dock.ensure_project().project, masks)
    review = workspace.open_dock("Review")
    settle(workspace)
    return review


@pytest.fixture
def press(qtbot, workspace):
    def press(key, widget=None, modifier=Qt.KeyboardModifier.NoModifier):
        qtbot.keyClick(widget or workspace.viewer.window._qt_viewer, key, modifier)
        settle(workspace)

    return press


def cell(review, row, column):
    return review.table.rows.index(row, column)


def click_row(qtbot, review, row, modifier=Qt.KeyboardModifier.NoModifier):
    place = review.table.visualRect(cell(review, row, FRAMES)).center()
    qtbot.mouseClick(review.table.viewport(), Qt.MouseButton.LeftButton, modifier, place)


def test_without_masks_every_key_says_what_to_do_and_the_dock_fits(workspace, dock, press):
    review = workspace.open_dock("Review")
    for key in "jscgaru,.o":
        press(key)
    assert "Segment" in workspace.message[0]
    assert review.minimumSizeHint().height() < 600
    assert review.minimumSizeHint().width() < 360
    assert set(review.buttons) <= set(SHORTCUTS)


def test_one_key_goes_to_a_doubt_and_one_decides_it(workspace, review, dock, masks, press, qtbot):
    project, doubts = workspace.project, review.doubts
    masks[6:, 4:20] *= 3
    write(project, masks)
    dock.views.tracks.click()
    press("y")
    assert "Next doubt" in workspace.message[0]
    press("n")
    assert (doubts.current.objects, workspace.frame, len(doubts.doubts)) == ((1, 3), 5, 3)
    assert workspace.trails.marked()["frame"].max() == len(masks) - 1
    press("w")
    assert project.objects[1].span == range(len(masks))
    assert set(workspace.viewer.layers["Tracks"].data[:, 0]) == {1, 2}
    assert doubts.current.kind == "birth"
    press("y")
    press("y")
    assert "No doubts" in workspace.message[0]
    press("z", modifier=Qt.KeyboardModifier.ControlModifier)
    assert [doubt.kind for doubt in doubts.doubts] == ["death"]

    workspace.show_frame(7)
    canvas = workspace.trails.parentWidget()
    layer = workspace.document.layer
    (place,) = to_canvas(workspace.viewer, layer, [(44, 34)])
    qtbot.mouseClick(canvas, Qt.MouseButton.LeftButton, pos=QPoint(*place.round().astype(int)))
    assert workspace.viewer.cursor.position[-2:] == pytest.approx((34, 44), abs=0.2)
    marked = canvas.grab().toImage()
    press("t")
    assert canvas.grab().toImage() != marked


def test_keys_reach_only_our_own_layers(workspace, review, masks, press):
    viewer, project, theirs = workspace.viewer, workspace.project, []
    control = Qt.KeyboardModifier.ControlModifier
    for key in ("Control+Z", "J"):
        viewer.bind_key(
            key, lambda _, key=key: theirs.append(key)
        )  # this raises if we have taken the key
    viewer.add_image(np.zeros(SIZE))
    press("z", modifier=control)
    press("j")
    assert (theirs, len(project.objects)) == (["Control+Z", "J"], 2)
    viewer.layers.selection.active = workspace.source
    press("z", modifier=control)
    press("c")
    assert (len(theirs), len(project.objects), project.keyframes()) == (2, 0, {})


def test_the_table_follows_and_edits_the_objects(qtbot, workspace, review, masks, press):
    project, layer = workspace.project, workspace.document.layer
    assert cell(review, 1, FRAMES).data() == "3\N{EN DASH}8"
    assert float(cell(review, 0, FIT).data()) < 1
    click_row(qtbot, review, 1)
    assert (workspace.chosen, layer.selected_label, workspace.frame) == ((2,), 2, 3)
    review.table.rows.setData(cell(review, 1, NAME), "<b>ant")
    review.table.rows.setData(cell(review, 1, CLASS), "insect")
    workspace.show_frame(6)
    review.edits.split.menu().actions()[1].trigger()
    settle(workspace)
    assert workspace.chosen == (2, 3)
    assert [cell(review, row, CLASS).data() for row in range(3)] == ["", "insect", "insect"]
    review.edits.merge.click()
    settle(workspace)
    assert cell(review, 1, NAME).data() == "<b>ant"
    np.testing.assert_array_equal(project.labels, masks)
    click_row(qtbot, review, 0, Qt.KeyboardModifier.ControlModifier)
    review.edits.swap.click()
    settle(workspace)
    assert (project.labels[5, 35, 45], project.labels[6, 35, 45]) == (2, 1)
    review.edits.delete.menu().actions()[0].trigger()
    settle(workspace)
    assert review.table.rows.rowCount() == 0
    press("z", review.table, Qt.KeyboardModifier.ControlModifier)
    assert review.table.rows.rowCount() == 2


def test_a_crowd_is_sorted_filtered_and_deleted_by_the_row(
    qtbot, workspace, review, press, monkeypatch
):
    project, table, header = workspace.project, review.table, review.table.horizontalHeader()
    crowd = np.zeros_like(square_masks())
    crowd[:, :20, :25] = np.arange(1, 501).reshape(20, 25)
    crowd[:, 30, :9] = 77
    write(project, crowd)
    for label in (5, 300, 410):
        project.rename(label, category="Dust")
    settle(workspace)
    assert review.timeline.lanes.size == 0

    def listed():
        return [int(cell(review, row, ID).data()) for row in range(table.rows.rowCount())]

    title = QPoint(header.sectionViewportPosition(AREA) + header.sectionSize(AREA) // 2, 5)
    for _ in range(2):
        qtbot.mouseClick(header.viewport(), Qt.MouseButton.LeftButton, pos=title)
    click_row(qtbot, review, 0)
    settle(workspace)
    assert (listed()[:2], workspace.chosen) == ([77, 1], (77,))
    assert (review.timeline.lanes == 77).all(axis=1).tolist() == [True]
    colour = workspace.document.layer.get_color(77)[:3]
    swatch = cell(review, 0, ID).data(Qt.ItemDataRole.DecorationRole).pixmap(8).toImage()
    assert swatch.pixelColor(0, 0).getRgbF()[:3] == pytest.approx(colour, abs=0.01)

    qtbot.keyClicks(table.filter, "dust")
    assert (listed(), workspace.chosen) == ([5, 300, 410], ())
    press("a", table, Qt.KeyboardModifier.ControlModifier)
    monkeypatch.setattr(QInputDialog, "getText", lambda *_: ("dust speck", True))
    review.edits.classify.click()
    settle(workspace)
    assert [cell(review, row, CLASS).data() for row in range(3)] == ["dust speck"] * 3
    assert project.history[-2:] == ["Rename", "Set class"]
    review.edits.delete.menu().actions()[0].trigger()
    settle(workspace)
    assert set(range(1, 501)) - project.objects.keys() == {5, 300, 410}
    workspace.document.layer.selected_label = 9
    assert (table.filter.text(), len(listed())) == ("", 497)


def test_the_loop_by_keyboard(qtbot, workspace, review, press):
    project, timeline = workspace.project, review.timeline
    assert timeline.doubt[2] > timeline.doubt[0]
    press("g")
    assert "confirm a frame first" in workspace.message[0]
    press("j")
    first = workspace.frame
    press("c", review.table)
    assert project.keyframes() == {first: Strength.CONFIRMED}
    assert timeline.doubt[first] == 0
    press("j")
    assert workspace.frame != first
    place = QPoint(round(timeline.x_of(11.5)), 5)
    qtbot.mouseClick(timeline, Qt.MouseButton.LeftButton, pos=place)
    assert workspace.chosen == ()
    qtbot.mouseClick(timeline, Qt.MouseButton.LeftButton, pos=place + QPoint(0, 42))
    assert workspace.chosen == (1,)
    press("C", modifier=Qt.KeyboardModifier.ShiftModifier)
    assert project.keyframes()[11] == Strength.OBJECTS_CONFIRMED
    press(",")
    press("u")
    assert (workspace.frame, list(project.keyframes())) == (first, [11])
    press("o")
    assert workspace.document.layer.contour > 0


def test_propagate_carries_a_painted_object_within_the_range(workspace, review, press):
    project = workspace.project
    workspace.show_frame(5)
    project.paint(5, np.ones((14, 14), bool), 7, (30, 8))
    review.keyframes.frames.last.setValue(7)
    press("g")
    assert 4 in project.objects[7].frames
    assert project.objects[7].span.stop <= 8
    assert project.undo().name == "Propagate"


def test_a_typed_limit_counts_without_enter(qtbot, workspace, review):
    next(one for one in review.findChildren(Button) if "Limit" in one.text()).click()
    workspace.window.activateWindow()
    frames = review.keyframes.frames
    frames.first.setValue(9)
    frames.last.setFocus()
    qtbot.waitUntil(frames.last.hasFocus)
    frames.last.selectAll()
    qtbot.keyClicks(frames.last, "7")
    qtbot.mouseClick(review.buttons["confirm"], Qt.MouseButton.LeftButton)
    assert frames.value == (7, 8)


def test_closing_the_dock_in_mid_work_is_clean_and_a_key_brings_it_back(workspace, review, press):
    workspace.project.paint(5, np.ones((4, 4), bool), 1)
    review.refresh()
    review.parent().destroyOnClose()
    settle(workspace)
    press("c")
    press(".")
    assert list(workspace.project.keyframes()) == [0, 5]
    assert workspace.frame == 5


class BoxClicker:
    """Stands in for SAM 2: the box, or 9 px around each positive click less the negative ones."""

    encoded = ()

    def __init__(self, *_):
        pass

    def prepare(self, frame):
        BoxClicker.encoded += (frame,)
        yield Progress("Reading the frame", 0, 1)

    def mask(self, frame, points, box):
        mask = np.zeros(SIZE, bool)
        if box:
            mask[round(box[1]) : round(box[3]), round(box[0]) : round(box[2])] = True
        for x, y, positive in points:
            mask[round(y) - 4 : round(y) + 5, round(x) - 4 : round(x) + 5] = positive
        return mask


def test_clicks_are_previewed_and_stored_only_when_accepted(
    workspace, review, masks, press, monkeypatch
):
    monkeypatch.setattr("napari_ltms.gui.review.clicks.Clicker", BoxClicker)
    project, layer, layers = workspace.project, workspace.document.layer, workspace.viewer.layers
    count = len(layers)
    press("s")
    workspace.show_frame(4)
    settle(workspace)
    assert BoxClicker.encoded[-1] == 4
    drag(layer, [(4, 30, 10)])
    settle(workspace)
    assert review.clicks.mask.sum() == 81
    assert not project.keyframes()
    press("a")
    assert (project.labels[4] == 1).sum() == 256 + 81
    drag(layer, [(4, 5, 30), (4, 15, 50)])
    settle(workspace)
    press("r")
    assert (project.labels[4] == 1).sum() == (project.labels[4, 5:15, 30:50] == 1).sum() == 200
    drag(layer, [(4, 30, 10)])
    workspace.show_frame(5)
    settle(workspace)
    assert review.clicks.mask is None
    workspace.open_dock("Segment")
    settle(workspace)
    assert not review.clicks.is_on
    press("s")
    layer.mode = "paint"
    assert (review.clicks.is_on, len(layers), layers.selection.active) == (False, count, layer)
    project.undo(), project.undo()
    np.testing.assert_array_equal(project.labels, masks)
    press("s")
    layers.remove(layer)
    settle(workspace)
    assert (review.clicks.is_on, len(layers)) == (False, count - 1)
