import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from napari_ltms.video.wheel import colour_flow, colour_limit, wheel_legend


def colour(u, v, limit=1.0):
    return colour_flow(np.array([[[u, v]]], np.float32), limit)[0, 0].astype(int)


@pytest.mark.parametrize(
    ("u", "v", "expected"),
    [
        (0, 0, (255, 255, 255)),
        (1, 0, (255, 0, 0)),
        (0.5, 0, (255, 128, 128)),
        (0, 1, (255, 234, 0)),
        (-1, 0, (0, 197, 255)),
        (0, -1, (103, 0, 255)),
        (np.nan, 0, (0, 0, 0)),
        (1, np.inf, (0, 0, 0)),
    ],
)
def test_colours(u, v, expected):
    np.testing.assert_allclose(colour(u, v), expected, atol=1)


@given(st.floats(0, 2 * np.pi), st.floats(1, 1e6))
def test_speed_past_the_limit_keeps_its_hue(angle, speed):
    u, v = np.cos(angle), np.sin(angle)
    np.testing.assert_allclose(colour(speed * u, speed * v), colour(u, v), atol=4)


def test_limit_ignores_outliers_and_unknown_pixels():
    flow = np.full((40, 40, 2), (3, 4), np.float32)
    flow[0, 0], flow[1] = 1e4, np.nan
    assert colour_limit(flow) == 5
    assert colour_limit(flow * np.nan) == colour_limit(flow * 0) > 0


def test_legend_is_a_disc_of_the_same_colours():
    legend = wheel_legend(41)
    assert legend[0, 0, 3] == 0
    assert legend[20, 30].tolist() == [*colour(0.5, 0), 255]
