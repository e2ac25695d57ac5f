import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from napari_ltms.detect.segments import LinkedSegments
from napari_ltms.models.ltms.segmenter import MotionSegmenter
from napari_ltms.settings import SegmentSettings


@given(seed=st.integers(0, 99), k=st.integers(2, 8), lengths=st.tuples(*[st.integers(4, 90)] * 2))
def test_segments_keep_their_place_however_each_cut_orders_them(seed, k, lengths):
    random, stripes = np.random.default_rng(seed), torch.eye(k)[:, None]

    def shuffled(_, flows, k):
        orders = [[0, *1 + random.permutation(k - 1)] for _ in flows]
        return [stripes[o].expand(len(f), -1, -1, -1) for f, o in zip(flows, orders, strict=True)]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(MotionSegmenter, "many", shuffled)
        segments = LinkedSegments(SegmentSettings(k=k), torch.device("cpu"))
    segments.remember(0, stripes)
    second = range(lengths[0] - 3, sum(lengths))
    # The last is the second again, cut short as when memory has run out.
    for frames in (range(lengths[0]), second, second[:5]):
        masks = segments(torch.zeros(len(frames), 2, 1, k), frames)
        assert torch.equal(masks, stripes.expand(len(frames), -1, -1, -1))
