"""From masks to a calibrated summary, with the mouse and the keyboard."""

import csv

import numpy as np
import pytest
from qtpy.QtCore import Qt
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QFileDialog

import napari_ltms as ltms
from tests.gui.driving import answer_dialogs, drag, settle, square_masks


def enter(field, text):
    field.selectAll()
    QTest.keyClicks(field, text)
    QTest.keyClick(field, Qt.Key.Key_Return)


def shown(measure):
    settle(measure.workspace)
    return {name: values[0] for name, values in measure.rows.columns}


def test_calibration_zones_plots_and_a_study(workspace, dock, movie, tmp_path, monkeypatch):
    dock.ensure_project().layer.data = square_masks()
    project, measure = workspace.project, workspace.open_dock("Measure")
    assert shown(measure)["distance (px)"] == pytest.approx(11)

    calibration, zones = measure.calibration, measure.zones
    enter(calibration.fps, "fast")
    assert workspace.message == ("'fast' is not a number, such as 0.5.", True)
    enter(calibration.fps, "50")
    calibration.line_button.click()
    drag(calibration.line_layer, [(40, 10), (40, 30), (40, 50)])
    enter(calibration.length, "20")
    assert shown(measure)["mean_speed (mm/s)"] == pytest.approx(25, rel=1e-3)
    assert float(calibration.pixel_size.text()) == pytest.approx(0.5, rel=1e-3)
    assert workspace.viewer.layers.selection.active is workspace.document.layer

    for tool, corners in (("Rectangle", [(0, 0), (30, 15)]), ("Ellipse", [(30, 30), (45, 60)])):
        zones.tools[tool].click()
        drag(zones.layer, [corners[0], np.mean(corners, 0), corners[1]])
        settle(workspace)
    zones.names.item(0).setText("<b>{left}")
    assert shown(measure)["time_in_<b>{left} (s)"] == pytest.approx(6 / 50)
    assert zones.layer.text.values.tolist() == ["<b>{left}", "zone2"]
    zones.names.item(1).setText("<b>{left}")
    assert "Two zones" in workspace.message[0]
    zones.remove_button.click()
    assert zones.layer.nshapes == 1
    project.undo()
    assert shown(measure)["time_in_zone2 (s)"] == 0
    assert zones.layer.nshapes == 2

    project.paint(0, np.ones((20, 20), bool), 0)
    assert shown(measure)["time_in_<b>{left} (s)"] == pytest.approx(5 / 50)
    answer_dialogs(monkeypatch, tmp_path / "s.csv")
    measure.exports["summary"].click()
    settle(workspace)
    (row,) = csv.DictReader((tmp_path / "s.csv").read_text("utf-8").splitlines())
    assert (row["video"], float(row["distance (mm)"])) == ("square", pytest.approx(5, rel=1e-3))

    curves = workspace.open_dock("Motion curves")
    curves.view.setCurrentText("Speed in image")
    curves.measure.setCurrentText("Area")
    settle(workspace)
    speed, area = curves.plot.chart.panels
    assert (speed.title, area.title) == ("Speed (mm/s)", "Area (mm^2)")
    assert area.series[0].y == pytest.approx([64] * 11, rel=1e-3)

    flows = workspace.open_dock("Reconstructed flows")
    settle(workspace)
    answer_dialogs(monkeypatch, tmp_path / "arrays")
    flows.save_button.menu().actions()[0].trigger()
    settle(workspace)
    assert np.load(tmp_path / "arrays/residual.npy").shape == (1, 48, 64, 2)

    answer_dialogs(monkeypatch, tmp_path / "study.json")
    dock.study.save_button.click()
    monkeypatch.setattr(QFileDialog, "getOpenFileNames", lambda *_: ([str(movie)], ""))
    monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: str(tmp_path / "all"))
    dock.study.run_button.click()
    settle(workspace)
    assert ltms.zones(tmp_path / "all/square.ltms") == ltms.zones(project)
    assert "distance (mm)" in (tmp_path / "all/summary.csv").read_text("utf-8")
