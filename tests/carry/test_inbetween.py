import numpy as np
import pytest

from napari_ltms.carry import inbetween
from napari_ltms.carry.contract import flatten, soft_masks
from tests.staging import SIZE, ids, iou, line, stage

STEPS = 4


def carry_between(first, last, flows, step):
    early, late = soft_masks(first), soft_masks(last)
    ends = {label: (early[label], late[label]) for label in early.keys() & late.keys()}
    return flatten(inbetween.carry_between(ends, flows, step, SIZE), SIZE)[0]


def flow_of(shift):
    """At half the video's size, as a working grid is."""
    return np.full((STEPS, SIZE[0] // 2, SIZE[1] // 2, 2), np.divide(shift, 2), np.float32)


@pytest.mark.parametrize("step", [1, 2, 3])
def test_masks_are_carried_to_a_frame_between(step):
    _, truth = stage([line((30, 30), (54, 38), STEPS + 1)], radius=20)
    found = carry_between(truth[0], truth[-1], flow_of((6, 2)), step)
    assert iou(found == 1, truth[step] == 1) > 0.97


def test_an_object_that_the_flow_does_not_explain_is_left_out():
    paths = [line((30, 30), (54, 38), STEPS + 1), line((120, 60), (124, 60), STEPS + 1)]
    _, truth = stage(paths, radius=20)
    assert ids(carry_between(truth[0], truth[-1], flow_of((6, 2)), 2)) == [1]
