import cv2
import numpy as np

from napari_ltms.link.pieces import round_pieces


def test_touching_discs_are_parted_and_an_oval_is_not():
    image = np.zeros((60, 120), np.uint8)
    cv2.circle(image, (20, 30), 12, 1, -1)
    cv2.circle(image, (41, 30), 12, 1, -1)
    cv2.ellipse(image, (90, 30), (22, 10), 30, 0, 360, 1, -1)
    pieces = round_pieces(image > 0)
    assert np.unique(pieces).tolist() == [0, 1, 2, 3]
    assert len(set(pieces[30, [20, 41, 90]])) == 3


def test_the_last_digit_of_a_distance_decides_nothing(monkeypatch):
    random, exact = np.random.default_rng(0), cv2.distanceTransform
    blobs = cv2.GaussianBlur(random.normal(size=(120, 120)), (0, 0), 3) > 0.03
    expected = round_pieces(blobs)

    def rounded_otherwise(*arguments):
        depth = exact(*arguments)
        return depth * (1 + 2e-7 * random.integers(-1, 2, depth.shape)).astype(np.float32)

    monkeypatch.setattr(cv2, "distanceTransform", rounded_otherwise)
    np.testing.assert_array_equal(round_pieces(blobs), expected)
