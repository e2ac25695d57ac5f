from itertools import pairwise

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from napari_ltms.sample_data import SAMPLE_VIDEO, sample_truth

from napari_ltms.errors import LtmsError
from napari_ltms.io.video import open_video
from napari_ltms.measure.scores import score_foreground, score_objects
from napari_ltms.models.ltms.polish import polish
from napari_ltms.models.ltms.segmenter import MotionSegmenter
from napari_ltms.video.dis import DisFlow


@pytest.fixture(scope="module")
def segmenter():
    return MotionSegmenter(None, torch.device("cpu"))


@pytest.fixture(scope="module")
def sample():
    """DIS flow of ten frames of the sample clip, at half size, and their true labels."""
    frames = list(open_video(SAMPLE_VIDEO).frames_8bit(0, 11, size=(180, 320)))
    flow = np.stack([DisFlow()(*pair) for pair in pairwise(frames)])
    return torch.from_numpy(flow).movedim(-1, 1), sample_truth().labels[:10, ::2, ::2]


def pairs(masks, truth):
    return list(zip(masks.argmax(1).numpy(), truth, strict=True))


def test_each_object_of_the_sample_gets_its_own_segment(segmenter, sample):
    flow, truth = sample
    scores = score_objects(pairs(segmenter(flow, 4), truth))
    assert len(scores) == 3
    assert min(score.j.mean for score in scores.values()) > 0.75


@pytest.mark.parametrize("k", range(2, 9))
def test_every_k_finds_the_foreground(segmenter, sample, k):
    flow, truth = sample
    masks = segmenter(flow, k)
    assert masks.shape == (10, k, 180, 320)
    assert score_foreground(pairs(masks, truth)).j.mean > 0.75


def test_a_portrait_video_works_too(segmenter, sample):
    flow, truth = sample
    masks = segmenter(flow.mT.flip(1), 4).mT
    assert score_foreground(pairs(masks, truth)).j.mean > 0.75


def test_frames_of_noise_are_bridged(segmenter, sample):
    flow, truth = sample
    flow = flow.clone()
    flow[2::5] = 3 * torch.randn(flow[2::5].shape, generator=torch.Generator().manual_seed(0))
    assert score_foreground(pairs(segmenter(flow, 4), truth)[2::5]).j.mean > 0.6


@pytest.mark.parametrize("pan", [0.0, 5.0])
def test_when_nothing_moves_all_is_background(segmenter, pan):
    assert not segmenter(torch.full((5, 2, 36, 64), pan), 4).argmax(1).any()


@given(
    shape=st.tuples(st.integers(1, 3), st.integers(1, 70), st.integers(1, 70)),
    k=st.integers(2, 8),
    speed=st.sampled_from([0, 1e-6, 1, 1e4]),
)
def test_any_flow_gives_masks_that_sum_to_one(segmenter, shape, k, speed):
    frames, height, width = shape
    flow = torch.randn(frames, 2, height, width, generator=torch.Generator().manual_seed(k))
    masks = segmenter(speed * flow, k)
    assert masks.shape == (frames, k, height, width)
    assert masks.min() >= 0
    torch.testing.assert_close(masks.sum(1), torch.ones(shape), atol=1e-4, rtol=0)


def test_k_beyond_the_queries_is_refused(segmenter):
    with pytest.raises(LtmsError, match="from 2 to 8"):
        segmenter(torch.zeros(2, 2, 8, 8), 9)


def test_polishing_parts_merged_objects_and_leaves_the_spare_segment_empty(two_boxes):
    flow, labels = two_boxes
    merged = torch.nn.functional.one_hot(labels.clamp_max(1), 4).movedim(-1, 1).float()
    assert torch.equal(polish(flow[None], merged[None])[0].argmax(1), labels)
