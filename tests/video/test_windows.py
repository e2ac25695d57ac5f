import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from napari_ltms.errors import LtmsError
from napari_ltms.io.flow import as_flow
from napari_ltms.io.video import as_video, open_video
from napari_ltms.motion.grids import enlarge_labels, resize_labels
from napari_ltms.video.clip import Clip
from napari_ltms.video.cuts import find_cuts
from napari_ltms.video.windows import WindowSize, windows
from tests.staging import clip_of, degraded, ids, line, segmented, stage


@given(st.lists(st.integers(4, 25), min_size=1, max_size=4), st.integers(3, 30), st.data())
def test_windows_tile_the_range_and_never_span_a_cut(lengths, core, data):
    clip = clip_of(np.concatenate([stage([], n, seed=i)[0] for i, n in enumerate(lengths)]))
    shot = np.repeat(np.arange(len(lengths)), lengths)
    start = data.draw(st.integers(0, len(shot) - 1))
    frames = range(start, data.draw(st.integers(start + 1, len(shot))))
    found = list(windows(clip, frames, core))
    assert [frame for window in found for frame in window.core] == list(frames)
    for window in found:
        first = window.core.start
        assert len(set(shot[window.frames])) == 1
        assert window.frames[window.inner] == window.core
        assert window.opens_shot == (first == 0 or shot[first - 1] != shot[first])


@pytest.mark.parametrize(
    ("memory", "growing"), [(0, [40, 40, 40]), (2**30, [80, 95, 95]), (2**36, [80, 160, 240])]
)
def test_windows_grow_with_the_memory_while_the_camera_moves(monkeypatch, memory, growing):
    monkeypatch.setattr("napari_ltms.video.windows.batch_memory", lambda _: memory)
    size = WindowSize(clip_of(np.zeros((2, 252, 448), np.uint8)), torch.device("cpu"))

    def following(*still):
        return [size.follow(camera_is_still) or size.core for camera_is_still in still]

    assert following(False, False, False, True) == [*growing, 40]
    assert size.shrink()
    assert following(False, True) == [20, 20]
    assert [size.shrink() for _ in range(4)] == [True, True, True, False]


def test_flashes_exposure_and_fast_pans_are_no_cuts():
    video, _ = stage([line((40, 40), (200, 50), 20)], pan=7)
    video[6] = 250
    assert find_cuts(degraded(video)) == []


@given(st.integers(0, 99), st.floats(1, 5))
def test_enlarged_labels_shrink_back_to_themselves(seed, factor):
    blocks = np.random.default_rng(seed).choice([0, 1, 2, 60000], (5, 7)).astype(np.uint16)
    labels = blocks.repeat(6, 0).repeat(6, 1)
    enlarged = enlarge_labels(labels, (round(30 * factor), round(42 * factor)))
    assert ids(enlarged) == ids(labels)
    assert np.mean(resize_labels(enlarged, labels.shape) == labels) > 0.95


def test_every_frame_has_flow_and_imported_vectors_are_rescaled():
    video, _ = stage([], frames=4, pan=2)
    np.testing.assert_allclose(
        np.median(clip_of(video).flow(0, 4), (1, 2)), [(-2, 0)] * 4, atol=0.1
    )
    halved = np.full((3, 48, 80, 2), 1.0, np.float32)
    np.testing.assert_allclose(Clip(as_video(video), as_flow(halved)).flow(0, 4), 2)
    with pytest.raises(LtmsError, match="holds 2 flow fields"):
        Clip(as_video(video), as_flow(halved[:2]))


@pytest.mark.parametrize(("frames", "cars"), [((0, None), 4), ((50, 131), 1), ((195, 240), 2)])
def test_each_real_car_is_one_object(tmp_path, real_data, frames, cars):
    clip = Clip(open_video(real_data / "videos/car-detection.mp4"))
    found = segmented(tmp_path, clip, frames=frames)
    assert len(ids(found[::2, ::2, ::2])) == cars
    assert not found[np.r_[:49, 120:177, 248:313, 352:377]].any()
