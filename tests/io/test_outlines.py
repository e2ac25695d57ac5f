import cv2
import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from pycocotools import mask as coco_mask

from napari_ltms.io.masks.outlines import piece_outlines, whole_outline
from napari_ltms.io.masks.rle import encode_regions


def painted(polygons, shape):
    codes = coco_mask.frPyObjects([one.ravel().tolist() for one in polygons], *shape)
    return coco_mask.decode(coco_mask.merge(codes)).astype(bool)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.integers(0, 2**32), st.integers(1, 14), st.integers(1, 4), st.floats(0, 1))
def test_polygons_cover_just_the_pixels_of_any_mask(seed, side, grain, density):
    cells = np.random.default_rng(seed).random((side, side + 3)) <= density
    labels = cells.repeat(grain, 0).repeat(grain, 1).astype(np.uint16)
    for region in encode_regions(labels):
        assert np.array_equal(painted(piece_outlines(labels, region), labels.shape), labels)
        assert np.array_equal(painted([whole_outline(labels, region)], labels.shape), labels)


def filled_as_by_ultralytics(corners, shape):
    """It puts points along the sides, and cuts them to integers."""
    points = np.linspace(corners, np.roll(corners, -1, axis=0), 9, axis=1).reshape(-1, 2)
    return cv2.fillPoly(np.zeros(shape, np.uint16), [points.astype(np.int32)], 1)


def test_ultralytics_way_of_filling_adds_only_the_shortest_line_between_pieces():
    labels = np.zeros((40, 60), np.uint16)
    cv2.circle(labels, (12, 20), 12, 1, cv2.FILLED)
    cv2.circle(labels, (12, 20), 5, 0, cv2.FILLED)
    labels[:, 30:] = 1
    (region,) = encode_regions(labels)
    filled = filled_as_by_ultralytics(whole_outline(labels, region), labels.shape)
    assert np.argwhere(filled != labels).tolist() == [[20, x] for x in range(25, 30)]
