"""Speeds from end to end, on subjects too thin for the flow. `benchmarks.speeds` has many more."""

from dataclasses import replace

import numpy as np
import pytest

import napari_ltms as ltms
from benchmarks.speeds import DROPPED, errors
from benchmarks.subjects import FRAME_RATE, Swimmer
from napari_ltms.measure.analysis import Analysis
from napari_ltms.measure.frame_motion import RECORD
from napari_ltms.progress import finish

FRAMES = tuple(range(20))
FISH = Swimmer(40, 6, (96, 224), FRAMES, heading=10)
CASES = {
    "tiny and slow": replace(FISH, length=8, speed=0.5, heading=35),
    "tiny and fast": replace(FISH, length=8, speed=30, moments=FRAMES[:6]),
    "slow": replace(FISH, speed=0.5, heading=250, texture=20),
    "bending": replace(FISH, bend=0.06),
    "dropped frames": replace(FISH, moments=DROPPED),
    "each frame twice": replace(FISH, moments=[f // 2 * 2 for f in FRAMES], stamps=FRAMES),
    "24 as 30": replace(FISH, moments=[f * 4 // 5 * 1.25 for f in FRAMES], stamps=FRAMES),
    "entering": replace(FISH, middle=(0, 0.5), moments=FRAMES[:8]),
}


@pytest.mark.parametrize("name", CASES)
def test_speed_distance_and_translation_are_within_3_percent(name, tmp_path):
    found = errors(CASES[name], tmp_path)
    assert np.nanmax(np.abs([found["speed"], found["distance"], found["theta"]])) < 0.03
    assert found["frame"] < 0.05


def test_a_pole_in_front_upsets_the_centroid_but_not_the_track(tmp_path):
    project, clip = replace(FISH, pole=14, texture=20).project(tmp_path / "a.ltms")
    with project:
        track = ltms.tracks(project, source=clip)
    assert np.ptp(np.diff(track["x (px)"])) > 6
    assert 3 < track["partial"].sum() < 12
    np.testing.assert_allclose(track["speed (px/s)"], 6 * FRAME_RATE, rtol=0.3)
    assert track["distance (px)"][-1] == pytest.approx(6 * 19, rel=0.02)


def test_a_small_subject_turns_at_its_true_rate_and_both_tables_agree(tmp_path):
    swimmer = replace(FISH, speed=4, turn=5, size=(128, 160))
    project, clip = swimmer.project(tmp_path / "a.ltms")
    with project:
        track, curves = ltms.tracks(project, source=clip), ltms.curves(project, source=clip)
    own = curves["id"] == 1
    assert np.median(curves["rotation (deg/s)"][own]) == pytest.approx(5 * FRAME_RATE, rel=0.05)
    np.testing.assert_array_equal(curves["speed (px/s)"][own], track["speed (px/s)"])
    heading = np.angle(swimmer.pose(track["frame"] + 0.5)[1], deg=True)
    np.testing.assert_allclose(track["heading (deg)"][3:-3], heading[3:-3], atol=2)


def test_a_stray_speck_of_the_same_id_moves_neither_speed_nor_parameters(tmp_path):
    project, clip = FISH.project(tmp_path / "a.ltms")
    with project:
        project.paint(9, np.ones((4, 4), bool), 1, (3, 215))
        curves = ltms.curves(project, source=clip)
    own = curves["id"] == 1
    np.testing.assert_allclose(curves["speed (px/s)"][own], 6 * FRAME_RATE, rtol=0.06)
    np.testing.assert_allclose(curves["theta1 (px/frame)"][own], 5.91, rtol=0.1)


def test_fits_of_an_older_version_are_not_served(tmp_path):
    project, clip = CASES["tiny and fast"].project(tmp_path / "a.ltms")
    with project:
        for frame, stamp in enumerate(Analysis(project, clip)._wanted_stamps().tolist()):
            project.keep_derived("motion 1", frame, stamp, bytes(RECORD.itemsize))
        assert Analysis(project, clip).stale_frames() == list(range(6))


def test_answers_agree_while_another_thread_fits_and_edits(tmp_path):
    project, clip = CASES["tiny and fast"].project(tmp_path / "a.ltms")
    with project:
        analysis = Analysis(project, clip)
        finish(analysis.update(range(3)))
        motion = analysis.motion()
        frames = motion.curve(1).frames
        finish(analysis.update())
        assert len(analysis.motion().curve(1).frames) == 6
        ltms.delete(project, [1])
        assert len(motion.plain_terms(1, relative=True)) == len(frames) == 3
