"""Seeded footage on which Propagate's accuracy is pinned, a few points under what it reaches."""

import numpy as np
import pytest

from benchmarks.gate import generated, propagation
from tests.staging import clip_of, project_of


@pytest.fixture(scope="module")
def crossing():
    frames, labels = zip(*generated.cutouts(1, count=4, frames=30, size=(144, 256)), strict=True)
    return clip_of(np.stack(frames)), np.stack(labels)


def test_objects_that_cross_are_followed_from_the_first_frame(tmp_path, crossing):
    clip, truth = crossing
    with project_of(tmp_path, clip) as project:
        assert np.mean(propagation.from_first_frame(project, clip, truth, "fast")) > 95


def test_a_true_keyframe_improves_rough_masks_and_spares_good_ones(tmp_path, crossing):
    clip, truth = crossing
    masks = np.where(truth > 2, truth, np.roll(truth * (truth <= 2), 4, 2))
    with project_of(tmp_path, clip, masks) as project:
        ((_, change),) = propagation.changes(project, clip, truth, [8], "fast")
    assert change[:2].min() > 20
    assert change[2:].min() > -propagation.HARM
