import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import napari_ltms as ltms
from benchmarks.gate.generated import look_alikes
from napari_ltms.carry.plan import Annotation, plan_sweeps
from napari_ltms.errors import LtmsError
from napari_ltms.io.flow import as_flow
from napari_ltms.jobs.propagate import propagate
from napari_ltms.progress import finish
from napari_ltms.settings import PropagateSettings
from napari_ltms.video.clip import Clip
from tests.staging import TINTS, clip_of, iou, line, project_of, stage

FRAMES, KEY = 30, 12


@pytest.fixture(scope="module")
def scene():
    """Disc 1 moves, and disc 2 stands still in the scene."""
    video, truth = stage([line((30, 28), (130, 32), FRAMES), [(100, 70)] * FRAMES], pan=1)
    return clip_of(video), truth


def spread(project, clip, **settings):
    finish(propagate(project, clip, PropagateSettings(**settings)))
    return np.asarray(project.labels)


def worst(found, expected):
    return min(iou(mask, true) for mask, true in zip(found, expected, strict=True))


def scribble(mask):
    """A thin line through the middle of a mask."""
    row, column = np.argwhere(mask).mean(0).astype(int)
    stroke = np.zeros_like(mask)
    stroke[row - 1 : row + 1, column - 9 : column + 10] = True
    return stroke


def test_a_new_still_object_is_followed_and_the_rest_left_alone(tmp_path, scene):
    clip, truth = scene
    with project_of(tmp_path, clip, truth * (truth == 1)) as project:
        project.paint(KEY, truth[KEY] == 2, 5)
        found = spread(project, clip)
        assert worst(found == 5, truth == 2) > 0.8
        assert np.array_equal(found == 1, truth == 1)
        project.undo()
        assert project.objects[5].frames.tolist() == [KEY]


def test_an_erased_object_goes_from_every_frame(tmp_path, scene):
    clip, truth = scene
    with project_of(tmp_path, clip, truth) as project:
        project.paint(KEY, truth[KEY] == 2, 0)
        assert np.array_equal(spread(project, clip), truth * (truth == 1))


def test_erasing_a_speck_spares_what_it_grows_into(tmp_path, scene):
    clip, truth = scene
    masks = truth * (truth == 2)
    masks[:KEY, :68], masks[:KEY, 71:] = 0, 0
    masks[:KEY] *= masks[:KEY].cumsum(2) <= 10
    with project_of(tmp_path, clip, masks) as project:
        project.paint(4, masks[4] == 2, 0)
        found = spread(project, clip)
    assert not found[:KEY].any()
    assert np.array_equal(found[KEY:], masks[KEY:])


@pytest.mark.parametrize(("gap", "left"), [(2, []), (6, list(range(KEY + 6, FRAMES)))])
def test_an_erasure_passes_a_flicker_but_not_an_absence(tmp_path, scene, gap, left):
    clip, truth = scene
    masks = truth * (truth == 2)
    masks[KEY : KEY + gap] = 0
    with project_of(tmp_path, clip, masks) as project:
        project.paint(4, masks[4] == 2, 0)
        assert np.flatnonzero(spread(project, clip).any((1, 2))).tolist() == left


def test_confirming_that_an_object_is_absent_erases_it_nowhere(tmp_path, scene):
    clip, truth = scene
    masks = truth * (truth == 2)
    masks[:KEY] = 0
    with project_of(tmp_path, clip, masks) as project:
        project.confirm(KEY - 1, [2])
        assert np.array_equal(spread(project, clip), masks)


@pytest.mark.parametrize("label", [0, 3])
def test_a_scribble_moves_a_region_to_another_label(tmp_path, scene, label):
    clip, truth = scene
    with project_of(tmp_path, clip, truth.clip(0, 1)) as project:
        project.paint(KEY, scribble(truth[KEY] == 2), label)
        found = spread(project, clip)
        assert np.mean(found[truth == 2] == label) > 0.9
        assert worst(found == 1, truth == 1) > 0.9


def test_a_scribble_on_the_background_becomes_an_object(tmp_path, scene):
    clip, truth = scene
    with project_of(tmp_path, clip) as project:
        project.paint(KEY, scribble(truth[KEY] == 1), 1)
        assert worst(spread(project, clip) == 1, truth == 1) > 0.7


def test_a_missing_part_is_added_everywhere(tmp_path, scene):
    clip, truth = scene
    halves = truth * (np.arange(96)[:, None] < 70)
    with project_of(tmp_path, clip, halves) as project:
        project.paint(KEY, truth[KEY] != halves[KEY], 2)
        assert worst(spread(project, clip) == 2, truth == 2) > 0.8


def test_objects_and_frames_can_be_chosen(tmp_path, scene):
    clip, truth = scene
    with project_of(tmp_path, clip) as project:
        project.paint(KEY, truth[KEY] > 0, truth[KEY])
        spread(project, clip, objects=(2,), frames=(8, 20))
        assert project.objects[1].frames.tolist() == [KEY]
        assert project.objects[2].frames.tolist() == list(range(8, 20))


def test_what_a_person_draws_meanwhile_is_kept_and_near_frames_come_first(tmp_path, scene):
    clip, truth = scene
    with project_of(tmp_path, clip) as project:
        project.paint(KEY, truth[KEY] > 0, truth[KEY])
        project.confirm(KEY)
        job = propagate(project, clip, PropagateSettings())
        turns = (progress.changed for progress in job if progress.changed)
        first, second = next(turns), next(turns)
        assert (first.start, second.stop) == (KEY + 1, KEY)
        for frame in (KEY + 1, FRAMES - 1):
            project.paint(frame, truth[frame] == 1, 9)
        finish(job)
        assert np.array_equal(project.labels[KEY], truth[KEY])
        for frame in (KEY + 1, FRAMES - 1):
            assert np.array_equal(project.labels[frame] == 9, truth[frame] == 1)


def test_an_interrupted_propagation_resumes(tmp_path, scene):
    clip, truth = scene
    with project_of(tmp_path, clip) as project:
        project.paint(KEY, truth[KEY] == 1, 1)
        job = propagate(project, clip, PropagateSettings())
        first = next(progress.changed for progress in job if progress.changed)
        with pytest.raises(KeyboardInterrupt):
            job.throw(KeyboardInterrupt)
        again = [f for step in propagate(project, clip, PropagateSettings()) for f in step.changed]
        assert set(again).isdisjoint(first)
        assert worst(np.asarray(project.labels) == 1, truth == 1) > 0.7


def test_a_correction_stops_at_a_cut(tmp_path):
    shots = [stage([[(80, 50)] * 10], seed=seed) for seed in (0, 11, 22)]
    clip = clip_of(np.concatenate([video for video, _ in shots]))
    with project_of(tmp_path, clip) as project:
        project.paint(14, shots[1][1][4] == 1, 1)
        spread(project, clip)
        assert project.objects[1].frames.tolist() == list(range(10, 20))


@pytest.mark.parametrize("key", [4, 25])
@pytest.mark.parametrize(
    "edit",
    [
        lambda project: ltms.swap(project, 1, 2, start=KEY),
        lambda project: ltms.split_from(project, 1, KEY),
        lambda project: ltms.delete(project, [2], KEY),
    ],
    ids=["swap", "split", "delete"],
)
def test_edits_from_a_frame_on_survive(tmp_path, scene, edit, key):
    clip, truth = scene
    with project_of(tmp_path, clip, truth) as project:
        edit(project)
        edited = np.asarray(project.labels)
        project.confirm(key)
        assert np.mean(spread(project, clip)[truth > 0] == edited[truth > 0]) > 0.98


def test_an_object_removed_at_one_keyframe_ends_halfway_to_it(tmp_path, scene):
    clip, truth = scene
    with project_of(tmp_path, clip, truth) as project:
        project.paint(24, truth[24] == 2, 0)
        project.confirm(24)
        project.confirm(4)
        spread(project, clip)
        assert project.objects[2].frames.tolist() == list(range(15))


def test_spreading_one_of_two_swapped_objects_loses_neither(tmp_path, scene):
    clip, truth = scene
    with project_of(tmp_path, clip, truth) as project:
        project.paint(KEY, truth[KEY] > 0, 3 - truth[KEY].clip(1))
        found = spread(project, clip, objects=(1,))
        assert worst(found == 2, truth == 1) > 0.8
        with pytest.raises(LtmsError, match="chosen objects"):
            spread(project, clip, objects=(99,))


def test_confirming_a_frame_erases_nothing_beyond_an_occlusion(tmp_path):
    video, truth = stage([line((20, 50), (140, 45), 40)])
    video[:, :, 58:102], truth[:, :, 58:102] = video[0, :, 110:154] // 2, 0
    clip = clip_of(video)
    with project_of(tmp_path, clip, truth) as project:
        project.confirm(2)
        assert worst(spread(project, clip)[30:] == 1, truth[30:] == 1) > 0.9


def test_a_keyframe_does_not_leak_into_scenery_of_the_same_colours(tmp_path):
    video, truth = stage([line((25, 48), (150, 50), 50)], pan=1, ground=TINTS[0], contrast=35)
    clip = clip_of(video)
    with project_of(tmp_path, clip, np.roll(truth, 2, 2)) as project:
        project.paint(2, truth[2] != project.labels[2], truth[2])
        project.confirm(2)
        before = worst(np.asarray(project.labels) == 1, truth == 1)
        assert worst(spread(project, clip) == 1, truth == 1) > before - 0.05


def test_confirming_a_frame_as_it_is_changes_nothing(tmp_path, scene):
    clip, truth = scene
    rough = np.roll(truth, 3, 2)
    with project_of(tmp_path, clip, rough) as project:
        project.confirm(KEY)
        assert np.array_equal(spread(project, clip), rough)


def test_a_piece_of_scenery_keeps_its_size(tmp_path, scene):
    clip, _ = scene
    with project_of(tmp_path, clip) as project:
        project.paint(KEY, np.ones((24, 30), bool), 1, origin=(60, 30))
        spread(project, clip)
        assert project.objects[1].areas.tolist() == pytest.approx([24 * 30] * FRAMES, rel=0.25)


def test_correcting_one_of_several_look_alikes_leaves_the_others(tmp_path):
    frames, truth = map(np.stack, zip(*look_alikes(0, 8, 30, (70, 90)), strict=True))
    clip, rough = clip_of(frames), truth.copy()
    rough[(truth == 1) & np.roll(truth != 1, 2, 2)] = 0
    rough[20:][rough[20:] == 2] = 9
    with project_of(tmp_path, clip, rough) as project:
        project.paint(KEY, truth[KEY] == 1, 1)
        project.confirm(KEY)
        found = spread(project, clip)
    assert np.array_equal(found * (found > 1), rough * (rough > 1))
    assert iou(found == 1, truth == 1) > iou(rough == 1, truth == 1)


def test_a_keyframe_that_shows_little_of_an_object_does_not_erase_the_rest(tmp_path):
    video, truth = stage([line((-9, 48), (70, 48), 20)])
    video[:, :44][truth[:, :44] > 0] = TINTS[1]
    clip, rough = clip_of(video), truth.copy()
    rough[0] = np.roll(truth[0], 5, 0)
    with project_of(tmp_path, clip, rough) as project:
        project.paint(0, truth[0] != rough[0], truth[0])
        project.confirm(0)
        assert worst(spread(project, clip)[6:] == 1, truth[6:] == 1) > 0.85


def test_flow_alone_carries_a_mask(tmp_path):
    _, truth = stage([line((30, 40), (63, 51), 12)])
    clip = Clip(None, as_flow((truth[..., None] * [3, 1]).astype(np.float32)))
    with project_of(tmp_path, clip) as project:
        project.paint(5, truth[5] == 1, 1)
        assert worst(spread(project, clip) == 1, truth == 1) > 0.85


def test_a_keyframe_is_needed(tmp_path, scene):
    with project_of(tmp_path, scene[0]) as project, pytest.raises(LtmsError, match="no keyframe"):
        spread(project, scene[0])


@given(st.sets(st.integers(0, 39), min_size=1, max_size=9))
def test_confirmed_frames_share_out_the_others_to_the_nearest(confirmed):
    one = frozenset({1})
    keys = [Annotation(frame, one, one, {}, None) for frame in sorted(confirmed)]
    sweeps = plan_sweeps(keys, range(40), lambda label: True, lambda frame, label: 1)
    reached = [(frame, sweep.key.frame) for sweep in sweeps for frame in sweep.frames]
    assert sorted(frame for frame, _ in reached) == sorted(set(range(40)) - confirmed)
    assert all(abs(frame - key) == min(abs(frame - k) for k in confirmed) for frame, key in reached)
