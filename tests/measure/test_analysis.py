import numpy as np
import pytest
import torch

from napari_ltms.io.flow import as_flow
from napari_ltms.io.video import as_video
from napari_ltms.jobs.exchange.tables import make_table
from napari_ltms.jobs.split import split_by_motion
from napari_ltms.measure.analysis import CAMERA, Analysis
from napari_ltms.measure.doubt import doubt_scores, model_fits, most_worth_fixing
from napari_ltms.motion.model import model_flow
from napari_ltms.motion.spline import sparse_spline_basis
from napari_ltms.progress import finish
from napari_ltms.project.opening import new_project
from napari_ltms.project.project import Project
from napari_ltms.settings import FlowSettings
from napari_ltms.video.clip import Clip

T, H, W = 20, 64, 96


@pytest.fixture
def analysed(tmp_path):
    projects = []

    def analyse(flow, labels, video=None, settings=None):
        clip = Clip(video, as_flow(flow.astype(np.float32)), settings)
        projects.append(project := new_project(clip, tmp_path / "a.ltms"))
        with project.draft("Segment") as draft:
            for frame, image in enumerate(labels):
                draft.write(frame, image)
            draft.commit()
        analysis = Analysis(project, clip)
        finish(analysis.update())
        return analysis

    yield analyse
    for project in projects:
        project.close()


def spline_scene():
    control = np.random.default_rng(0).normal(size=(2, 8, 2, 6))
    parameters = np.einsum("tl,klcp->ktcp", sparse_spline_basis(T, 3).toarray(), control)
    fields = model_flow(torch.tensor(parameters), H, W).movedim(2, -1).numpy()
    labels = np.zeros((T, H, W), np.uint16)
    for frame in range(T):
        labels[frame, 10:50, 10 + frame : 55 + frame] = 7
    return np.where(labels[..., None] > 0, fields[1], fields[0]), labels, control, parameters


def test_recovers_known_splines_despite_outliers_and_unknown_flow(analysed):
    flow, labels, control, parameters = spline_scene()
    random = np.random.default_rng(1)
    wrong = random.random((T, H, W)) < 0.15
    flow[wrong] = random.normal(0, 20, (wrong.sum(), 2))
    flow[random.random((T, H, W)) < 0.2] = np.nan
    analysis = analysed(flow, labels)
    for index, label in enumerate((CAMERA, 7)):
        curve = analysis.motion().curve(label)
        np.testing.assert_allclose(curve.control, control[index], atol=0.03)
        np.testing.assert_allclose(curve.parameters, parameters[index], atol=0.02)


def test_a_bad_frame_barely_moves_the_spline(analysed):
    flow, labels, _, parameters = spline_scene()
    flow[9] += 30
    flow[14] = np.random.default_rng(0).normal(0, 10, (H, W, 2))
    analysis = analysed(flow, labels)
    np.testing.assert_allclose(analysis.motion().curve(7).parameters, parameters[1], atol=0.05)
    assert analysis.motion().curve(7, "frame").thetas[9, 0] > 25


def test_gaps_lifespans_and_the_linear_model(analysed):
    labels = np.zeros((T, H, W), np.uint16)
    labels[[3, 4, 5, 15, 16, 17], 20:40, 20:40] = 1
    labels[8, 3, 3] = 2
    flow = np.zeros((T, H, W, 2))
    flow[..., 0] = (labels > 0) * np.arange(T)[:, None, None]
    analysis = analysed(flow, labels)
    for model in ("spline", "linear", "frame"):
        speed = analysis.motion().plain_terms(1, model)[:, 2]
        assert analysis.motion().curve(1, model).frames == range(3, 18)
        np.testing.assert_allclose(speed, [3, 4, 5, *[np.nan] * 9, 15, 16, 17], atol=0.01)
        np.testing.assert_allclose(
            analysis.motion().plain_terms(2, model), [[8, 0, 8, 0, 0, 0]], atol=1e-3
        )
        assert not analysis.motion().curve(3, model).frames
    assert np.isnan(analysis.motion().curve(1).control).any()
    assert analysis.motion().curve(1, "linear").control_frames.tolist() == [3, 17]


@pytest.mark.parametrize("value", [0.0, np.nan])
@pytest.mark.parametrize("length", [1, 2])
def test_zero_and_unknown_flow_in_the_shortest_clips(analysed, value, length):
    labels = np.zeros((length, H, W), np.uint16)
    labels[:, 5] = 1
    analysis = analysed(np.full((length, H, W, 2), value), labels)
    assert len(analysis.motion().curve(1).frames) == (length if value == 0 else 0)
    assert not analysis.motion().plain_terms(1, relative=True).any()
    np.testing.assert_array_equal(analysis.reconstruct(0, "spline").composite, value)
    assert len(list(finish(make_table("tracks", analysis.project, analysis.clip)).rows)) == length


def test_plain_terms_and_tracks_have_true_units_on_a_reduced_grid(analysed):
    y, x = np.mgrid[:128, :192] - np.array([59.5, 119.5])[:, None, None]
    labels = np.zeros((3, 128, 192), np.uint16)
    labels[:, 30:90, 90:150] = 1
    own = np.stack([4 - 0.02 * y + 0.03 * x, -3 + 0.02 * x + 0.01 * y], -1)
    flow = np.array([1.0, 0.0]) + labels[..., None] * own
    video = as_video(np.zeros((3, 128, 192), np.uint8))
    video.times, video.pixel_size, video.unit = np.array([0, 0.5, 0.75]), 2.0, "µm"
    analysis = analysed(flow, labels, video, FlowSettings(resolution=96))
    expected = np.array([8, -6, 10, np.degrees(0.02), 0.04, 0.02]) / [[0.5], [0.25], [0.25]]
    np.testing.assert_allclose(
        analysis.motion().plain_terms(1, "frame", relative=True), expected, rtol=0.01
    )
    table = finish(make_table("tracks", analysis.project, analysis.clip))
    row = dict(zip(table.header, list(table.rows)[1], strict=True))
    assert (row["time (s)"], row["x (µm)"], row["area (µm^2)"]) == (0.5, 239, 14400)
    assert (row["box_left (µm)"], row["box_height (µm)"]) == (180, 120)
    assert row["velocity_x (µm/s)"] == 0  # The mask stays where it is, whatever the flow says.
    assert np.abs(analysis.reconstruct(1).residual).mean() < 0.01


def test_only_edited_frames_are_refitted_and_curves_reopen_without_flow(analysed):
    flow, labels, *_ = spline_scene()
    analysis = analysed(flow, labels)
    project, before = analysis.project, analysis.motion().curve(7).thetas
    assert np.abs(analysis.reconstruct(5, "spline").residual).max() < 0.01
    project.paint(5, np.ones((H, W), bool), 7)
    assert analysis.stale_frames() == [4, 5]
    finish(analysis.update())
    assert np.abs(analysis.reconstruct(5).residual).mean() > 0.1
    project.undo()
    finish(analysis.update())
    project.close()
    with Project.open(project.file) as reopened:
        np.testing.assert_allclose(Analysis(reopened).motion().curve(7).thetas, before)
        for name, count in (("motion", 2 * T), ("control-points", 16)):
            table = finish(make_table(name, reopened))
            assert [len(row) for row in table.rows] == [len(table.header)] * count


def test_doubt_marks_the_faulty_frames_and_keyframes_turn_the_suggestion_away(analysed):
    labels = np.zeros((80, H, W), np.uint16)
    labels[:, 20:40, 20:40] = 1
    labels[58:64:2, 20:40, 40:70] = 1
    analysis = analysed(np.zeros((80, H, W, 2)), labels)
    doubt = doubt_scores(analysis)
    assert doubt[:55].max() == 0
    assert doubt[58:64:2].min() > 0.5
    assert 55 <= (first := most_worth_fixing(analysis)) <= 62
    assert most_worth_fixing(analysis, [first]) < 40
    analysis.project.confirm(60)
    assert doubt_scores(analysis)[60] == 0
    assert most_worth_fixing(analysis) < 40
    assert most_worth_fixing(analysis, range(80)) is None


def test_the_suggestion_shows_an_object_that_no_keyframe_holds(analysed):
    labels = np.zeros((60, H, W), np.uint16)
    labels[:, 10:40, 10:40] = 1
    labels[40:, 10:30, 60:80] = 2
    assert most_worth_fixing(analysed(np.zeros((60, H, W, 2)), labels)) >= 40


def test_the_suggestion_goes_to_a_moving_thing_that_an_empty_keyframe_cannot_bring(analysed):
    labels, flow = np.zeros((60, H, W), np.uint16), np.zeros((60, H, W, 2))
    labels[:15, 10:40, 10:40], flow[35:, 20:50, 30:60] = 1, 4
    assert most_worth_fixing(analysed(flow, labels), [7, 33]) >= 35


def test_a_moving_thing_without_a_mask_raises_doubt(analysed):
    flow = np.zeros((T, H, W, 2))
    flow[10:, 20:50, 30:60] = 4
    doubt = doubt_scores(analysed(flow, np.zeros((T, H, W), np.uint16)))
    assert doubt[:5].max() == 0
    assert doubt[14:].min() > 0.2


def test_splitting_by_motion_finds_the_same_part_in_every_window(analysed):
    truth = np.zeros((30, H, W), np.uint16)
    truth[:, 10:50, 10:60], truth[:, 10:50, 60:85] = 1, 2
    flow = np.array([[0, 0], [2, 0], [-1, 3]])[truth]
    analysis = analysed(flow, truth.clip(0, 1))
    project, before = analysis.project, model_fits(analysis)[1]
    assert finish(split_by_motion(project, analysis.clip, 1, "cpu")) == 2
    assert (project.labels[:] == truth)[truth > 0].mean() > 0.97
    finish(analysis.update())
    assert model_fits(analysis)[1] < before / 5
    assert project.undo().name == "Split by motion"
    np.testing.assert_array_equal(project.labels, truth.clip(0, 1))
