import cv2
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from napari_ltms.detect.background.shapes import subjects_in


def drawn(*ovals):
    image = np.zeros((70, 120), np.uint8)
    for centre, axes in ovals:
        cv2.ellipse(image, centre, axes, 0, 0, 360, 1, -1)
    return image > 0


def test_touching_discs_are_parted_and_an_oval_is_not():
    discs = drawn(((20, 30), (12, 12)), ((41, 30), (12, 12)))
    assert len(subjects_in(discs, 450, rounded=True)) == 2
    assert len(subjects_in(drawn(((60, 30), (22, 10))), 450, rounded=True)) == 1


def test_a_thin_bridge_parts_whole_subjects_but_not_a_head_from_its_body():
    shape = drawn(((25, 30), (20, 10)), ((80, 30), (20, 10)), ((52, 30), (12, 1)))
    assert len(subjects_in(shape, shape.sum() / 2, rounded=False)) == 2
    assert len(subjects_in(shape, shape.sum(), rounded=False)) == 1


def blobs(seed):
    return cv2.GaussianBlur(np.random.default_rng(seed).normal(size=(60, 60)), (0, 0), 3) > 0.03


@given(st.integers(0, 999), st.floats(10, 2000), st.booleans())
def test_each_pixel_goes_to_at_most_one_subject_and_none_is_empty(seed, usual, rounded):
    shape = blobs(seed)
    parts = subjects_in(shape, usual, rounded)
    assert all(part.any() for part in parts)
    assert np.sum(parts, axis=0).max() == 1
    assert np.any(parts, axis=0)[shape].all()
