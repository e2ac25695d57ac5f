import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from napari_ltms.measure.tracks import Outlines, measure_track
from napari_ltms.motion.kinematics import Clock

SIZE = (10_000, 10_000)


def track_of(centres, frames=None, clock=None, camera=None):
    centres = np.asarray(centres, float) + 5000
    frames = np.arange(len(centres)) if frames is None else np.asarray(frames)
    boxes = np.hstack([centres - 10, np.full_like(centres, 20)]).astype(int)
    outlines = Outlines(frames, centres, boxes, np.full(len(centres), 300.0))
    clock = clock or Clock.of(None, frames[-1] + 1)
    return measure_track(outlines, SIZE, clock, centres * np.nan, camera)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(
    st.tuples(st.floats(-30, 30), st.floats(-30, 30)),
    st.lists(st.tuples(st.integers(1, 3), st.booleans()), min_size=2, max_size=30),
)
def test_steady_motion_is_exact_whatever_is_dropped_or_missing(velocity, pattern):
    intervals, is_present = map(np.array, zip(*pattern, strict=True))
    is_present[[0, -1]] = True
    clock, frames = Clock(intervals.astype(float)), np.flatnonzero(is_present)
    times = clock.times[frames]
    track = track_of(times[:, None] * velocity, frames, clock)
    np.testing.assert_allclose(track.velocity, np.tile(velocity, (len(frames), 1)), atol=1e-6)
    np.testing.assert_allclose(track.distance, times * np.hypot(*velocity), atol=1e-6)


def test_jitter_adds_little_distance_at_rest_and_a_dart_keeps_its_peak():
    steps = np.zeros((600, 2))
    steps[500:503, 1] = 20
    track = track_of(steps.cumsum(0) + np.random.default_rng(0).normal(0, 0.5, steps.shape))
    assert track.distance[400] < 0.01 * 400
    np.testing.assert_allclose(track.speed[499:502], 20, atol=2)
    np.testing.assert_allclose(track.heading[499:502], 90, atol=5)


def test_the_frames_around_a_dart_do_not_count_it_again():
    moments = np.arange(900) % 30
    x = np.cumsum(np.where(moments < 8, 4 * np.exp(-moments / 3), 0))
    centres = np.outer(x, (1, 0)) + np.random.default_rng(0).normal(0, 0.1, (900, 2))
    assert track_of(centres).distance[-1] == pytest.approx(np.ptp(x), rel=0.02)


def test_a_tight_circle_is_not_cut_short():
    centres = (20 * np.exp(0.2j * np.arange(100))).view(float).reshape(-1, 2)
    assert np.median(track_of(centres).speed) == pytest.approx(4, rel=0.005)


def test_a_return_somewhere_else_counts_as_distance_but_not_as_speed():
    track = track_of([(0, 0), (2, 0), (4, 0), (4, 300), (4, 303)], [0, 1, 2, 5, 6])
    np.testing.assert_allclose(track.speed, [2, 2, 2, 3, 3])
    assert track.distance[-1] == pytest.approx(307)


def test_what_is_seen_once_has_no_speed_and_what_stands_still_no_heading():
    assert np.isnan(track_of([(0, 0)]).speed).all()
    still = track_of([(0.3, 0.7)] * 9)
    assert not still.speed.any()
    assert np.isnan(still.heading).all()


def test_a_shaking_camera_leaves_no_trace_in_the_relative_track():
    camera = np.random.default_rng(0).normal(0, 5, (40, 2))
    centres = np.vstack([(0, 0), (camera + np.array([3, 4])).cumsum(0)[:-1]])
    np.testing.assert_allclose(track_of(centres, camera=camera).speed, 5)


def test_rounded_timestamps_give_the_true_period():
    clock = Clock.of(np.delete(np.round(np.arange(90) / 30, 3), [7, 40]).tolist(), 88)
    assert clock.period == pytest.approx(1 / 30, rel=0.001)
    assert clock.intervals[6] == pytest.approx(2, rel=0.02)
