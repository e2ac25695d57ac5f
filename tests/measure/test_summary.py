"""Calibration, zones and the summary, on masks whose paths are known."""

import csv

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from skimage.measure import regionprops

import napari_ltms as ltms
from benchmarks.summary import circler, errors, project_of, rester
from napari_ltms.cli.main import run
from napari_ltms.measure.shapes import ellipses, shapes_of
from napari_ltms.measure.visits import count_entries, is_inside
from napari_ltms.progress import finish
from napari_ltms.project.inputs import Inputs
from napari_ltms.project.zones import checked_zones


def walkers(count=30):
    """1 goes right by 2 px a frame, and is missing from frames 10 to 14. 2 rests. 3 is a flash."""
    labels = np.zeros((count, 48, 96), np.uint16)
    for frame, image in enumerate(labels):
        image[10:15, 3 + 2 * frame : 12 + 2 * frame] = frame not in range(10, 15)
        image[38:43, 5:10] = 2
    labels[29, 30:33, 80:83] = 3
    return labels


@pytest.fixture
def path(tmp_path):
    project_of(walkers(), tmp_path / "tank.ltms").close()
    return tmp_path / "tank.ltms"


def table(path, *options, format="summary"):
    output = path.with_suffix(".csv")
    assert run(["export", str(path), "-f", format, "-o", str(output), "--overwrite", *options]) == 0
    with output.open(encoding="utf-8", newline="") as stream:
        return list(csv.DictReader(stream))


def test_the_summary_in_pixels_and_frames_and_then_calibrated(path):
    walker, resting, flash = table(path, "--zone", "left=0,0,48,20")
    assert (walker["video"], walker["id"], walker["gaps"]) == ("tank", "1", "1")
    expected = {
        "distance (px)": 58,
        "mean_speed (px/frame)": 2,
        "time_in_left (frames)": 16,
        "time_moving (frames)": 25,
        "time_missing (frames)": 5,
        "gap_distance (px)": 12,
        "entries_left": 1,
        "latency_left (frames)": 0,
    }
    assert {name: float(walker[name]) for name in expected} == pytest.approx(expected)
    assert (resting["distance (px)"], resting["latency_left (frames)"]) == ("0", "")
    assert flash["distance (px)"] == flash["mean_speed (px/frame)"] == ""

    assert run(["calibrate", str(path), "--fps", "50", "--pixel-size", "0.5", "--unit", "mm"]) == 0
    assert run(["zones", str(path), "--zone", "right=48,0,48,48"]) == 0
    walker = table(path, "--zone", "left=0,0,48,20", "--moving-above", "51")[0]
    expected = {
        "distance (mm)": 29,
        "mean_speed (mm/s)": 50,
        "time_in_left (s)": 0.32,
        "time_in_right (s)": 0.18,
        "latency_right (s)": 0.42,
        "time_moving (s)": 0,
    }
    assert {name: float(walker[name]) for name in expected} == pytest.approx(expected)


def test_calibrating_adds_columns_and_removes_none(path):
    before = ltms.tracks(path, masks_only=True)
    ltms.calibrate(path, line=(0, 0, 30, 40), length=100, unit="um")
    assert ltms.calibrate(path, fps=4) == ltms.Calibration(fps=4, pixel_size=2, unit="µm")
    after = ltms.tracks(path, masks_only=True)
    for name in before.keys() - {"time (s)"}:
        np.testing.assert_array_equal(after[name], before[name])
    np.testing.assert_allclose(after["speed (µm/s)"], 8 * before["speed (px/frame)"])
    np.testing.assert_allclose(after["area (µm^2)"], 4 * before["area (px^2)"])
    assert after["gap_before (frames)"][:25].tolist() == [0] * 10 + [5] + [0] * 14
    assert (after["nearest_neighbour (px)"][0], after["nearest_id"][0]) == (28, 2)
    alone = (after["id"] == 2) & np.isin(after["frame"], range(10, 15))
    assert np.array_equal(np.isnan(after["nearest_neighbour (µm)"]), alone)
    assert ltms.calibrate(path, reset=True) == ltms.Calibration()


def test_a_stated_rate_keeps_dropped_frames_and_is_undone_like_any_edit(tmp_path):
    inputs = Inputs(times=tuple(np.delete(np.arange(31), 3) / 25), pixel_size=3, unit="nm")
    with project_of(walkers(), tmp_path / "a.ltms", inputs) as project:
        ltms.calibrate(project, fps=100)
        assert ltms.summary(project)["time_seen (s)"][1] == pytest.approx(0.31)
        project.undo()
        assert ltms.summary(project)["time_seen (s)"][1] == pytest.approx(1.24)
        project.paint(0, np.ones((5, 5), bool), 0, (38, 5))
        assert ltms.summary(project)["first_frame"][1] == 1
        ltms.delete(project, [1, 2, 3])
        assert len(ltms.summary(project)["distance (nm)"]) == 0
        assert len(ltms.tracks(project)["relative_speed (nm/s)"]) == 0


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("calibrate --fps 0", "greater than 0"),
        ("calibrate --fps nan", "finite"),
        ("calibrate --pixel-size 2", "with its unit"),
        ("calibrate --pixel-size 2 --unit px", "such as mm"),
        ("calibrate --line 1,1,1,1 --length 3 --unit mm", "two different ends"),
        ("calibrate --line 1,1,5,1 --unit mm", "its length"),
        ("zones --zone 1,2,3,4", "NAME="),
        ("zones --zone a=1,2,3", "neither"),
        ("zones --zone a=1,2,3,4 --zone a=2,2,3,4", "two are called"),
        ("zones --remove a", "no zone"),
        ("export -f tracks -o t.csv --zone a=1,2,3,4", "is for summary"),
        ("export -f summary -o t.csv --moving-above -1", "0 or more"),
        ("export -f paths -o t.doc", ".svg"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(path, arguments, cause, capsys, monkeypatch):
    monkeypatch.chdir(path.parent)
    command, *options = arguments.split()
    assert run([command, str(path), *options]) in (1, 2)
    assert cause in capsys.readouterr().err
    assert (ltms.zones(path), ltms.calibrate(path)) == ({}, ltms.Calibration())


def test_zone_names_stay_text(path):
    name = '=SUM(A1), "$x^{$" <b>'
    ltms.set_zones(path, {name: [(0, 0), (90, 0), (0, 40)]})
    assert f"time_in_{name} (frames)" in table(path)[0]
    for format in ("paths", "occupancy"):
        picture = ltms.export(path, format, path.with_name(f"{format}.svg"))
        assert '=SUM(A1), "$x^{$"' in picture.read_text("utf-8")


def test_many_projects_give_one_summary(path):
    project_of(walkers(), other := path.with_name("pond.ltms")).close()
    rows = table(path, str(other), "--zone", "all=0,0,96,48")
    assert [row["video"] for row in rows] == ["tank"] * 3 + ["pond"] * 3
    assert [row["time_in_all (frames)"] for row in rows] == ["25", "30", "1"] * 2


def test_noisy_outlines_give_the_truth_within_3_percent_and_no_distance_at_rest(tmp_path):
    found = errors(circler(frames=240), tmp_path)
    assert np.abs([found["distance"], found["speed"], found["zone"]]).max() < 0.03
    still = errors(rester(frames=240), tmp_path)
    assert still["travelled"] < 0.01 * found["travelled"]
    assert still["moving"] < 0.02
    assert found["moving"] == 1


def test_a_stray_speck_adds_no_distance(tmp_path):
    labels = walkers()
    labels[20, 44:46, 90:92] = 1
    with project_of(labels, tmp_path / "a.ltms") as project:
        assert ltms.summary(project)["distance (px)"][0] == pytest.approx(58, rel=0.01)


def test_intensity_in_every_channel_follows_edits(tmp_path):
    labels = walkers()[:4]
    stack = np.zeros((4, 2, 48, 96), np.float32)
    stack[:, 0], stack[:, 1] = labels * 1000, np.arange(4)[:, None, None]
    stack[0, 1, 10, 3] = np.nan
    clip = ltms.Clip(ltms.as_video(stack, axes="TCYX", channel=1))
    with project_of(labels, tmp_path / "a.ltms") as project:
        found = ltms.tracks(project, source=clip)
        assert found["mean_intensity_0"].tolist() == [1000] * 4 + [2000] * 4
        assert found["mean_intensity_1"].tolist() == [0, 1, 2, 3] * 2
        project.paint(1, np.ones((5, 5), bool), 2, (30, 5))
        assert ltms.tracks(project, source=clip)["mean_intensity_0"][5] == 1000


@settings(max_examples=25, derandomize=True, deadline=None)
@given(arrays(np.uint16, (3, 5, 6), elements=st.sampled_from([0, 1, 2, 700])))
def test_shapes_agree_with_scikit_image(tmp_path_factory, labels):
    with project_of(labels, tmp_path_factory.mktemp("shapes") / "a.ltms") as project:
        shapes = finish(shapes_of(project))
    regions = [(frame, one) for frame, image in enumerate(labels) for one in regionprops(image)]
    for shape, *axes, angle, (frame, one) in zip(shapes, *ellipses(shapes), regions, strict=True):
        top, left, bottom, right = one.bbox
        assert (shape["frame"], shape["id"], shape["area"]) == (frame, one.label, one.area)
        assert shape["box"].tolist() == [left, top, right - left, bottom - top]
        assert shape["centre"] == pytest.approx(one.centroid[::-1])
        assert axes == pytest.approx([one.axis_major_length, one.axis_minor_length], abs=1e-5)
        if not np.isnan(angle):
            assert np.cos(np.radians(angle) + one.orientation) == pytest.approx(0, abs=1e-6)


@settings(max_examples=50, derandomize=True, deadline=None)
@given(arrays(float, (20, 2), elements=st.integers(0, 19).map(lambda half: half / 2)))
def test_zones_that_tile_the_picture_hold_each_point_once(points):
    tiles = {"a": (0, 0, 4, 10), "b": (4, 0, 10, 0, 4, 10), "c": (10, 0, 10, 10, 4, 10)}
    assert (sum(is_inside(points, zone) for zone in checked_zones(tiles).values()) == 1).all()


def test_jitter_on_a_border_is_one_entry():
    (zone,) = checked_zones({"a": (10, 0, 10, 10)}).values()
    points = np.array([(x, 5) for x in (0, 9.8, 10.2, 9.8, 10.2, 15, 5, 12, 9.5, 12)])
    assert count_entries(points, is_inside(points, zone), zone, 1) == 2
