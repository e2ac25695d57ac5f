import itertools

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from vos_benchmark.evaluator import Evaluator

from napari_ltms.errors import LtmsError
from napari_ltms.measure.scores import (
    Score,
    Statistics,
    best_subset,
    bootstrap_iou,
    boundary_accuracy,
    region_similarity,
    score_foreground,
    score_objects,
    score_subset,
)


def blobs(seed, shape=(90, 160), labels=3):
    """Smooth random regions, which touch the frame's edges too."""
    noise = np.random.default_rng(seed).random((4, 5, labels + 1), np.float32)
    return cv2.resize(noise, shape[::-1], interpolation=cv2.INTER_CUBIC).argmax(2).astype(np.uint8)


def reference(predicted, truth):
    evaluator = Evaluator()
    evaluator.objects_in_gt.add(1)
    evaluator.feed_frame(predicted.astype(np.uint8), truth.astype(np.uint8))
    return evaluator.object_iou[1][0], evaluator.boundary_f[1][0]


@given(st.integers(0, 999), st.integers(1, 200), st.integers(1, 300), st.integers(0, 9))
def test_j_and_f_agree_with_vos_benchmark(seed, height, width, shift):
    truth = blobs(seed, (height, width)) == 1
    for predicted in (np.roll(truth, shift, (0, 1)), truth & False, truth | True):
        ours = [f(predicted, truth) for f in (region_similarity, boundary_accuracy)]
        assert ours == pytest.approx(reference(predicted, truth))


def test_two_empty_masks_score_one():
    empty = np.zeros((8, 8), np.uint16)
    score = score_foreground([(empty, empty)])
    assert (score.j.mean, score.f.mean) == (1, 1)


def test_recall_and_decay():
    statistics = Statistics.of([1, 1, 0.7, 0.6, 0.5, 0.4, 0.3, 0.2, 0.1])
    assert statistics.recall == pytest.approx(4 / 9)
    assert statistics.decay == pytest.approx(0.9 - 0.2)


@given(st.integers(0, 999))
def test_best_subset_is_the_best_of_all(seed):
    pairs = [(blobs(seed + t, (20, 30)) + 1, blobs(seed + t + 1, (20, 30)) > 1) for t in range(3)]
    subsets = [s for size in range(5) for s in itertools.combinations(range(1, 5), size)]
    best = max(score_subset(pairs, subset).j.mean for subset in subsets)
    assert score_subset(pairs, best_subset(pairs)).j.mean == pytest.approx(best)


def test_paper_protocol_refuses_many_segments():
    with pytest.raises(LtmsError, match="at most 12"):
        best_subset([(np.arange(20)[None], np.ones((1, 20)))])


def test_bootstrap_iou_counts_the_background():
    pair = np.array([[5, 5, 5, 7]]), np.array([[0, 0, 1, 1]])
    assert bootstrap_iou([pair]) == pytest.approx((2 / 3 + 1 / 2) / 2)


@pytest.mark.parametrize("predicted_labels", [1, 2, 3])
def test_hungarian_scores_equal_the_best_permutation(predicted_labels):
    pairs = [(blobs(t, labels=predicted_labels), blobs(t + t % 2, labels=2)) for t in range(4)]
    pairs.append((pairs[0][0] * 0, pairs[0][1] * (pairs[0][1] == 1)))
    best = max(
        np.mean(
            [reference(p == label, t == k + 1) for k, label in enumerate(ids) for p, t in pairs]
        )
        for ids in itertools.permutations(range(1, max(predicted_labels, 2) + 1), 2)
    )
    score = Score.average(list(score_objects(pairs).values()))
    assert (score.j.mean + score.f.mean) / 2 == pytest.approx(best)
