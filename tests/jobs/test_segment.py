import numpy as np
import pytest

from napari_ltms.errors import FileError, LtmsError
from napari_ltms.io.flow import as_flow
from napari_ltms.jobs.segment import segment
from napari_ltms.progress import finish
from napari_ltms.project.project import Project
from napari_ltms.settings import SegmentSettings
from napari_ltms.video.clip import Clip
from tests.staging import (
    TINTS,
    clip_of,
    degraded,
    ids,
    iou,
    line,
    main_id,
    project_of,
    segmented,
    stage,
)

BLANK = {"ground": (150, 150, 150), "contrast": 0}


def assert_objects(found, truth, least=0.7):
    """Each true object has one id of its own throughout, and there are no others."""
    matches = [main_id(found, truth == label) for label in ids(truth)]
    assert sorted(matches) == ids(found)
    for label, match in zip(ids(truth), matches, strict=True):
        assert iou(found == match, truth == label) > least


@pytest.fixture(scope="module")
def passing():
    return stage([line((40, 28), (190, 34), 60), line((135, 70), (90, 66), 60)], pan=1)


@pytest.mark.parametrize("method", ["ltms", "direct"])
def test_objects_are_found_under_a_moving_camera(tmp_path, passing, method):
    assert_objects(segmented(tmp_path, passing[0], method=method), passing[1])


def test_objects_with_the_brightness_of_their_ground_are_found_in_grey_video(tmp_path):
    video, truth = stage([line((25, 28), (145, 32), 24), line((150, 70), (40, 66), 24)], pan=1)
    grey = (video @ [0.299, 0.587, 0.114]).astype(np.uint8)
    assert_objects(segmented(tmp_path, grey), truth, least=0.5)


@pytest.mark.parametrize(
    "repeats", [(2,), (1, 1, 1, 2), (5,)], ids=["twice", "24 to 30", "5 times"]
)
def test_frames_that_repeat_get_the_same_objects(tmp_path, passing, repeats):
    video, truth = (part[:20].repeat(np.resize(repeats, 20), axis=0) for part in passing)
    noisy = video + np.random.default_rng(0).integers(0, 2, video.shape, np.uint8) * (video < 255)
    assert_objects(segmented(tmp_path, noisy), truth)


def test_a_thing_with_the_colours_of_its_ground_is_found_by_its_motion(tmp_path):
    video, truth = stage([line((25, 45), (145, 50), 24)], pan=1, ground=TINTS[0])
    assert_objects(segmented(tmp_path, video), truth, least=0.5)


def test_govos_finds_the_primary_object(tmp_path):
    video, truth = stage([line((50, 45), (120, 50), 20)], pan=1, radius=18)
    assert_objects(segmented(tmp_path, video, method="govos"), truth, least=0.6)


@pytest.mark.parametrize("look", [{"pan": 0.5}, BLANK], ids=["moving camera", "still camera"])
def test_ids_survive_a_crossing(tmp_path, look):
    video, truth = stage([line((25, 42), (160, 46), 60), line((145, 54), (45, 50), 60)], **look)
    assert_objects(segmented(tmp_path, video), truth, least=0.6)


@pytest.mark.parametrize("look", [{"pan": 0.3}, BLANK], ids=["moving camera", "still camera"])
def test_an_object_keeps_its_mask_through_a_long_pause(tmp_path, look):
    path = np.concatenate(
        [line((30, 50), (85, 50), 20), [(85, 50)] * 70, line((85, 50), (150, 40), 20)]
    )
    video, truth = stage([path], **look)
    found = segmented(tmp_path, video)
    assert_objects(found, truth)
    assert min(iou(mask > 0, true > 0) for mask, true in zip(found, truth, strict=True)) > 0.5


@pytest.mark.parametrize("look", [{}, BLANK], ids=["textured", "blank"])
def test_an_object_keeps_its_id_behind_a_pillar(tmp_path, look):
    video, truth = stage([line((20, 50), (140, 45), 50)], **look)
    video[:, :, 62:98], truth[:, :, 62:98] = video[0, :, 120:156] // 2, 0
    assert_objects(segmented(tmp_path, video), truth, least=0.6)


def test_look_alikes_that_pass_in_turn_get_their_own_ids(tmp_path):
    trip = np.concatenate([line((-20, 50), (180, 50), 35), [(-99, 0)] * 15])
    video, truth = stage([np.tile(trip, (3, 1))], **BLANK)
    truth *= np.repeat([1, 2, 3], 50).astype(np.uint16)[:, None, None]
    assert_objects(segmented(tmp_path, video), truth)


@pytest.mark.parametrize("method", ["ltms", "govos"])
@pytest.mark.parametrize("look", [{}, {"pan": 1.3}, BLANK], ids=["still", "panning", "blank"])
def test_nothing_is_found_when_nothing_moves(tmp_path, look, method):
    video, _ = stage([], frames=30, **look)
    assert not segmented(tmp_path, degraded(video), method=method).any()


def test_a_small_subject_is_found_despite_noise_and_exposure(tmp_path):
    video, truth = stage([line((20, 30), (140, 70), 60)], radius=3, **BLANK)
    assert_objects(segmented(tmp_path, degraded(video)), truth, least=0.5)


def test_touching_cells_get_a_label_each(tmp_path):
    starts = [(25, 25), (43, 25), (80, 30), (120, 25), (40, 70), (90, 68), (108, 70)]
    drifts = np.array([(-4, 5), (-3, -4), (6, 2), (-2, 7), (5, -3), (1, 6), (2, -5)])
    paths = [line(start, start + drift, 24) for start, drift in zip(starts, drifts, strict=True)]
    video, truth = stage(paths, radius=10, ground=(10, 10, 10), contrast=0)
    assert_objects(segmented(tmp_path, video.mean(-1).astype(np.uint16) * 200), truth)


def test_nothing_is_carried_across_a_cut(tmp_path):
    first, _ = stage([line((40, 50), (100, 50), 18)], pan=1)
    second, _ = stage([line((83, 50), (140, 50), 18)], pan=1, seed=7, ground=(120, 100, 140))
    empty, _ = stage([], frames=12, seed=3)
    found = segmented(tmp_path, np.concatenate([first, second, empty]))
    assert [ids(frame) for frame in found] == [[1]] * 18 + [[2]] * 18 + [[]] * 12


def test_flows_alone_give_one_mask_each(tmp_path, passing):
    truth = passing[1][:20]
    flow = np.array([(-1, 0), (1.5, 0.1), (-1.8, -0.1)], np.float32)[truth] * 2
    flow[:, :6] = np.nan
    assert_objects(segmented(tmp_path, Clip(None, as_flow(flow))), truth)


@pytest.mark.parametrize("size", [(96, 160), (5, 7), (1, 300), (33, 2)])
@pytest.mark.parametrize("method", ["ltms", "direct", "govos"])
def test_two_frames_of_any_size_get_two_masks(tmp_path, size, method):
    video = np.random.default_rng(0).integers(0, 255, (1, *size), np.uint8).repeat(2, 0)
    found = segmented(tmp_path, video, method=method)
    assert found.shape == video.shape
    assert not found.any()


def test_a_two_frame_clip_shows_its_object(tmp_path):
    video, truth = stage([line((70, 50), (74, 50), 2)], pan=1, radius=18)
    assert_objects(segmented(tmp_path, video), truth, least=0.6)


def test_a_region_and_a_range_limit_the_masks(tmp_path, passing):
    video, truth = passing
    lower = ((0, 50), (159, 50), (159, 95), (0, 95))
    found = segmented(tmp_path, video, roi=(lower,), frames=(10, 30))
    expected = np.zeros_like(truth)
    expected[10:30] = truth[10:30] == 2
    assert_objects(found, expected)
    assert not found[:10].any()
    assert not found[30:].any()
    with pytest.raises(LtmsError, match="outside"):
        segmented(tmp_path, video, roi=(((500, 0), (600, 0), (600, 50)),))


def test_masks_outside_the_region_are_kept(tmp_path, passing):
    video, truth = passing[0][:12], passing[1][:12]
    clip, lower = clip_of(video), ((0, 50), (159, 50), (159, 95), (0, 95))
    with project_of(tmp_path, clip, (truth == 1) * 7) as project:
        finish(segment(project, clip, SegmentSettings(roi=(lower,))))
        found = np.asarray(project.labels)
    assert np.array_equal(found == 7, truth == 1)
    assert_objects(found, truth)


@pytest.mark.parametrize("one_go", [False, True])
def test_raw_segments_keep_their_ids_across_windows(tmp_path, passing, one_go):
    found = segmented(tmp_path, passing[0], raw=True, k=3, one_go=one_go)
    assert set(ids(found)) <= {1, 2}
    chosen = [main_id(mask, true == 1) for mask, true in zip(found, passing[1], strict=True)]
    assert chosen[0] != 0
    assert np.mean(np.equal(chosen, chosen[0])) > 0.9


def test_segmenting_again_keeps_ids_names_and_strokes(tmp_path, passing):
    clip = clip_of(passing[0])
    with project_of(tmp_path, clip, passing[1] * 7) as project:
        project.rename(14, "blue")
        project.paint(5, np.ones((4, 4), bool), 99, origin=(2, 2))
        finish(segment(project, clip, SegmentSettings(frames=(0, 25))))
        finish(segment(project, clip, SegmentSettings(frames=(25, 50))))
        assert list(project.objects) == [7, 14, 99]
        assert project.objects[14].name == "blue"
        assert (project.labels[5][2:6, 2:6] == 99).all()


def test_a_damaged_frame_does_not_stop_a_range_far_from_it(tmp_path, monkeypatch):
    video, truth = stage([line((20, 30), (140, 70), 120)], radius=6, **BLANK)
    clip = clip_of(video)
    read = clip.video.frames_8bit

    def damaged(start, stop, **options):
        if 70 <= start < 90:
            raise FileError("staged.mp4", f"frame {start} is damaged")
        return read(start, stop, **options)

    monkeypatch.setattr(clip.video, "frames_8bit", damaged)
    assert_objects(segmented(tmp_path, clip, frames=(0, 20))[:20], truth[:20])


def run_until_masks(job):
    return next(progress for progress in job if progress.changed)


def test_cancelling_keeps_the_finished_frames_as_one_step(tmp_path, passing):
    clip = clip_of(passing[0])
    with project_of(tmp_path, clip) as project:
        job = segment(project, clip, SegmentSettings())
        done = run_until_masks(job).changed
        assert project.labels[done[-1]].any()
        job.close()
        assert project.labels[done[-1]].any()
        assert not project.labels[59].any()
        project.undo()
        assert not np.asarray(project.labels).any()


def test_an_interrupted_run_resumes_with_the_same_objects(tmp_path, passing):
    clip = clip_of(passing[0])
    with project_of(tmp_path, clip) as project:
        job = segment(project, clip, SegmentSettings())
        done = run_until_masks(job).done
        with pytest.raises(KeyboardInterrupt):
            job.throw(KeyboardInterrupt)
    with Project.open(tmp_path / "staged.ltms") as project:
        seen = []
        finish(segment(project, clip, SegmentSettings()), seen.append)
        assert min(progress.done for progress in seen if progress.stage == "Segmenting") == done > 0
        assert_objects(np.asarray(project.labels), passing[1])
