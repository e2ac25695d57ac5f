"""The curves and the reconstruction, on flow that is known exactly."""

import csv

import numpy as np
import pytest
from qtpy.QtCore import QPoint, QPointF, Qt
from qtpy.QtGui import QWheelEvent
from qtpy.QtTest import QTest

import napari_ltms as ltms
from benchmarks.subjects import Swimmer
from napari_ltms.gui.plots.chart import Mark
from napari_ltms.gui.plots.figure import _y_limits
from napari_ltms.video.wheel import colour_flow
from tests.gui.driving import FRAMES, SIZE, answer_dialogs, drag, settle, square_masks

CAMERA, SQUARE = (-1, 0), (2, 4)


@pytest.fixture
def masks(workspace, tmp_path):
    """A Labels layer of the user's own over flow alone. The square is absent in frames 4 and 5."""
    labels = square_masks().astype(np.int32) * 7
    labels[4:6] = 0
    np.save(tmp_path / "flow.npy", np.where(labels[..., None], SQUARE, CAMERA).astype(np.float32))
    workspace.viewer.open(tmp_path / "flow.npy", plugin="napari-ltms")
    return workspace.viewer.add_labels(labels)


def plotted(curves, panel, mark=Mark.LINE):
    settle(curves.workspace)
    return [one for one in curves.plot.chart.panels[panel].series if one.mark is mark]


def test_curves_show_the_known_motion_in_each_view(workspace, masks, tmp_path, monkeypatch):
    curves = workspace.open_dock("Motion curves")
    (velocity_x,) = plotted(curves, 0)
    gap = np.isin(np.arange(FRAMES), (4, 5))
    np.testing.assert_allclose(velocity_x.y, np.where(gap, np.nan, 2), atol=0.01)
    assert velocity_x.colour == "#{:02x}{:02x}{:02x}".format(
        *(masks.get_color(7)[:3] * 255).round().astype(int)
    )

    curves.view.setCurrentText("Speed vs camera")
    np.testing.assert_allclose(plotted(curves, 0)[0].y[~gap], 5, atol=0.01)

    curves.objects.fill()
    curves.objects.list.item(0).setCheckState(Qt.CheckState.Checked)
    curves.view.setCurrentText("12 parameters")
    curves.linear.setChecked(True)
    camera, _ = plotted(curves, 0, Mark.DASHES)
    np.testing.assert_allclose(camera.y, -1, atol=0.01)
    for spacing, count in ((3, 5), (5, 4)):
        curves.spacing.setValue(spacing)
        assert len(plotted(curves, 11, Mark.RINGS)[0].x) == count

    left, top, width, _ = curves.plot.picture.boxes[8]
    spot = QPoint(round(left + width * 9 / (FRAMES - 1)), round(top))
    QTest.mouseClick(curves.plot, Qt.MouseButton.LeftButton, pos=spot)
    assert workspace.viewer.dims.current_step[0] == curves.plot.cursor_x == 9

    notch = QPoint(0, 120)
    no_keys = Qt.MouseButton.NoButton, Qt.KeyboardModifier.NoModifier, Qt.ScrollPhase.NoScrollPhase
    curves.plot.wheelEvent(QWheelEvent(QPointF(spot), QPointF(), QPoint(), notch, *no_keys, False))
    settle(workspace)
    first, last = curves.plot.picture.x_limits
    assert 2 < first < 9 < last < FRAMES - 1

    answer_dialogs(monkeypatch, tmp_path / "curves.svg")
    curves.save_button.click()
    settle(workspace)
    assert "Object 7" in (tmp_path / "curves.svg").read_text("utf-8")


def test_the_plotted_numbers_are_saved_as_csv(workspace, masks, tmp_path, monkeypatch):
    curves = workspace.open_dock("Motion curves")
    curves.view.setCurrentText("Speed vs camera")
    settle(workspace)
    answer_dialogs(monkeypatch, tmp_path / "speed.csv")
    curves.save_button.click()
    settle(workspace)
    header, *rows = csv.reader((tmp_path / "speed.csv").read_text("utf-8").splitlines())
    assert header == ["Object", "Model", "Frame", "Speed vs camera (px/frame)"]
    spline = {int(row[2]): row[3] for row in rows if row[:2] == ["Object 7", "spline"]}
    assert (len(rows), len(spline), spline[4]) == (2 * FRAMES, FRAMES, "")
    assert float(spline[8]) == pytest.approx(5, abs=0.01)


def test_the_picture_stays_whole_when_the_dock_opens(workspace, masks):
    viewer = workspace.viewer
    settle(workspace)
    viewer.reset_view()
    workspace.open_dock("Motion curves")
    settle(workspace)
    assert SIZE[0] * viewer.scene.camera.zoom <= viewer.window._qt_viewer.canvas.native.height()


def test_curves_follow_strokes_and_undo_on_the_users_own_layer(workspace, masks):
    curves = workspace.open_dock("Motion curves")
    masks.mode, masks.selected_label, masks.brush_size = "paint", 7, 15
    assert np.isnan(plotted(curves, 0, Mark.DOTS)[0].y[4])
    workspace.show_frame(4)
    drag(masks, [(4, 30, 20), (4, 30, 40)])
    assert plotted(curves, 0, Mark.DOTS)[0].y[4] == pytest.approx(-1, abs=0.01)
    workspace.show_frame(9)
    masks.undo()
    assert np.isnan(plotted(curves, 0, Mark.DOTS)[0].y[4])
    masks.data = np.ones_like(masks.data)
    assert plotted(curves, 0, Mark.DOTS)[0].y[4] == pytest.approx(-1, abs=0.01)


def test_reconstruction_and_its_layers_follow_the_frame_and_edits(workspace, masks):
    flows = workspace.open_dock("Reconstructed flows")
    workspace.show_frame(2)
    settle(workspace)
    tiles = {tile.caption: tile.pixels.astype(int) for tile in flows.tiles.tiles}
    assert list(tiles) == [
        "Measured, frame 2",
        "Composite",
        "Residual, mean 0.00",
        "Camera",
        "Object 7",
    ]
    measured = colour_flow(workspace.clip.flow(2, 3)[0], 4.5)
    for name in ("Measured, frame 2", "Composite"):
        np.testing.assert_allclose(tiles[name], measured, atol=2)
    assert tiles["Residual, mean 0.00"].min() > 252

    flows.add_button.menu().actions()[2].trigger()
    residual = workspace.viewer.layers["Residual flow"]
    assert residual.data.shape == (FRAMES, *SIZE, 3)
    masks.fill((2, 10, 10), 0)
    settle(workspace)
    np.testing.assert_allclose(residual.data.shown[10, 10], (3, 4), atol=0.1)
    assert flows.tiles.tiles[2].pixels[10, 10].min() < 100
    workspace.viewer.layers.remove(masks)
    assert residual not in workspace.viewer.layers


def test_tables_are_exported_from_the_users_own_layer(workspace, masks, tmp_path):
    files = workspace.open_dock("Segment").files
    files.format.setCurrentText("Tracks (CSV)")
    files.export(tmp_path / "tracks.csv")
    settle(workspace)
    assert len((tmp_path / "tracks.csv").read_text("utf-8").splitlines()) == 1 + FRAMES - 2


def test_speeds_are_in_the_layers_units_and_follow_a_change_of_scale(dock, workspace, tmp_path):
    video = workspace.viewer.layers[0]
    dock.segment_button.click()
    settle(workspace)
    curves = workspace.open_dock("Motion curves")
    curves.view.setCurrentText("Speed in image")
    curves.real_units.setChecked(True)
    per_second = np.nanmean(plotted(curves, 0)[0].y)
    period = workspace.project.inputs.times[1]

    video.scale = (1, 3, 3)
    assert np.nanmean(plotted(curves, 0)[0].y) == pytest.approx(3 * per_second)
    assert curves.plot.chart.panels[0].title == "Speed (units/s)"
    video.scale = (1, 1, 1)
    assert np.nanmean(plotted(curves, 0)[0].y) == pytest.approx(per_second)

    for layer in workspace.viewer.layers:
        layer.scale, layer.units = (2, 0.5, 0.5), ("min", "mm", "mm")
    speed = np.nanmean(plotted(curves, 0)[0].y)
    assert speed == pytest.approx(per_second * period * 0.5 / 120)
    exported = ltms.tracks(workspace.project)
    assert exported["speed (mm/s)"][exported["id"] == 1].mean() == pytest.approx(speed)


def test_a_stray_speck_does_not_flatten_the_plots(workspace):
    swimmer = Swimmer(40, 3, (96, 160), tuple(range(16)))
    labels = np.stack([swimmer.labels(frame) for frame in range(16)])
    labels[4, 2:4, 2:4] = labels[5, 90:92, 150:152] = 2
    workspace.viewer.add_image(np.stack([swimmer.image(frame) for frame in range(16)]))
    workspace.viewer.add_labels(labels)
    curves = workspace.open_dock("Motion curves")
    curves.view.setCurrentText("12 parameters")
    fish, speck = plotted(curves, 0)
    np.testing.assert_allclose(fish.y, 2.82, rtol=0.04)
    assert speck.y.max() > 100
    chart = curves.plot.chart
    assert _y_limits(chart.panels[0], chart.x_limits)[1] < 5
