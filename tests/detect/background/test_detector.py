import numpy as np
import pytest
import torch

from napari_ltms.detect.background.detector import BackgroundDetector
from napari_ltms.detect.background.resolution import suited_resolution
from napari_ltms.detect.contract import Search
from napari_ltms.io.flow import as_flow
from napari_ltms.io.video import as_video
from napari_ltms.progress import Progress, finish
from napari_ltms.settings import FlowSettings, SegmentSettings
from napari_ltms.video.clip import Clip
from napari_ltms.video.windows import windows
from tests import arenas
from tests.arenas import arena, filmed, floor, pair, wander
from tests.staging import clip_of, ids, iou, line, main_id, stage


def detected(source, region=None):
    """The instances of the frames that the detector takes."""
    clip = source if isinstance(source, Clip) else clip_of(source)
    detector = BackgroundDetector(Search(clip, SegmentSettings(), torch.device("cpu"), region))
    found = []
    for window in windows(clip, range(clip.shape[0]), 40):
        found += finish(detector.detect(window, Progress("", 0, 1))) or []
    return found


def believed(instances):
    assert ids(instances.labels) == list(range(1, len(instances.scores) + 1))
    return instances.labels * np.r_[False, instances.scores > 0.5][instances.labels]


def wrong_frames(found, truth, least=0.65):
    """Those without exactly one good instance for each subject."""

    def is_right(labels, true):
        matches = [main_id(labels, true == one) for one in ids(true)]
        overlaps = [iou(labels == a, true == b) for a, b in zip(matches, ids(true), strict=True)]
        return sorted(matches) == ids(labels) and min(overlaps, default=1) > least

    assert [one.frame for one in found] == list(range(len(truth)))
    return [one.frame for one in found if not is_right(believed(one), truth[one.frame])]


@pytest.mark.parametrize("case", arenas.CASES)
def test_each_animal_is_one_instance_and_nothing_else_is(case):
    video, truth = arenas.CASES[case]()
    assert len(wrong_frames(detected(filmed(video)), truth)) <= 0.05 * len(truth)


def test_a_bump_is_reported_as_the_cameras_motion():
    found = detected(filmed(arenas.bumped((9, -6))[0]), region=np.tri(120, 160, 130, bool)[::-1])
    expected = np.zeros((60, 2))
    expected[25] = 9, -6
    np.testing.assert_allclose(
        [one.camera @ (80, 60, 1) - (80, 60) for one in found], expected, atol=0.4
    )
    assert not any(one.seen_moving for one in found)


def test_a_following_view_reports_how_the_floor_slides():
    found = detected(filmed(arenas.followed()[0]))
    corners = wander(60, 5, (100, 100), (90, 90), 0.04).astype(int)
    slides = [one.camera @ (80, 60, 1) - (80, 60) for one in found[1:]]
    np.testing.assert_allclose(slides, -np.diff(corners, axis=0), atol=0.5)


def test_nothing_outside_the_region_is_found_or_disturbs():
    video, truth = arena(pair(30))
    video[:, :55] = np.random.default_rng(0).uniform(0, 255, (30, 55, 1, 1))
    region = np.zeros(arenas.SIZE, bool)
    region[60:] = True
    assert wrong_frames(detected(filmed(video), region), truth * region) == []


def test_touching_round_subjects_are_parted_however_few():
    paths = [line((x, 50), (x + 5, 42), 20) for x in (30, 48, 100, 135)]
    video, truth = stage(paths, radius=10, ground=(10, 10, 10), contrast=0)
    found = detected(video)
    assert wrong_frames(found, truth) == []
    assert all(one.seen_moving for one in found)


def test_a_cell_that_lies_still_is_found_with_those_that_stir():
    paths = [line((x, 50), (x + way, 50 - way), 12) for x, way in ((30, 6), (80, 0), (125, -6))]
    video, truth = stage(paths, radius=10, ground=(10, 10, 10), contrast=0)
    assert wrong_frames(detected(filmed(video.mean(-1, keepdims=True).repeat(3, -1))), truth) == []


def test_a_subject_behind_a_wire_is_one_instance():
    video, truth = arena([line((30, 60), (130, 60), 30)], axes=(16, 8))
    video[:, :, 79:81], truth[:, :, 79:81] = 230, 0
    assert len(wrong_frames(detected(filmed(video)), truth)) <= 1


def test_what_flow_does_better_is_declined():
    assert detected(stage([line((40, 50), (120, 50), 20)], pan=1.5, contrast=90)[0]) == []
    on_the_spot = wander(30, 0, (80, 48), (7, 7), speed=0.5)
    assert detected(stage([on_the_spot], radius=30, contrast=90)[0]) == []
    video, flow = filmed(arena(pair(8))[0]), as_flow(np.zeros((8, *arenas.SIZE, 2), np.float32))
    assert len(detected(video)) == 8
    assert detected(Clip(as_video(video), flow)) == detected(Clip(None, flow)) == []


@pytest.mark.parametrize("size", [(5, 7), (1, 300), (33, 2), (96, 160)])
@pytest.mark.parametrize("grey", [0, 255, None])
def test_an_empty_view_of_any_size_has_no_instances(size, grey):
    frame = np.random.default_rng(0).integers(0, 255, size, np.uint8)
    video = np.stack([frame if grey is None else np.full(size, grey, np.uint8)] * 4)
    assert not any(one.labels.any() for one in detected(video))


@pytest.mark.parametrize(("axes", "finer"), [((4, 2), True), ((30, 15), False), (None, False)])
def test_only_tiny_subjects_get_a_finer_grid(axes, finer):
    paths = [line((100, y), (500, y + 40), 8) for y in (90, 250)]
    ground = floor((360, 640))
    video = filmed(arena(paths, ground, axes)[0] if axes else np.stack([ground] * 8))

    def clip(resolution):
        return Clip(as_video(video), settings=FlowSettings(resolution=resolution))

    resolution = finish(suited_resolution(clip(128)))
    assert (resolution > 128) == finer
    counts = [len(ids(believed(one))) for one in detected(clip(resolution))]
    assert counts == [2 if axes else 0] * 8
