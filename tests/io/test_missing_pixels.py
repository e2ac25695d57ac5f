import cv2
import numpy as np
import pytest

from napari_ltms.io.video import as_video

RANDOM = np.random.default_rng(0)
GROUND = cv2.GaussianBlur(RANDOM.normal(500, 400, (48, 64)).astype(np.float32), (0, 0), 2)


@pytest.mark.parametrize("colour", [False, True])
def test_a_moving_border_of_nan_shows_no_change_even_under_bleaching(colour):
    whole = np.array([GROUND - 5 * frame for frame in range(12)])
    whole = np.stack([whole] * 3, axis=-1) if colour else whole
    frames = whole.copy()
    for index, frame in enumerate(frames):
        frame[: index % 5], frame[:, 64 - index :] = np.nan, np.nan
    video = as_video(frames)
    low, high = video.intensity_range
    expected = ((whole - low) * 255 / (high - low)).clip(0, 255).reshape(12, 48, 64, -1)
    assert np.abs(np.array(list(video.frames_8bit(0, 12))) - expected).max() < 3


def test_nan_around_thresholded_cells_stays_black():
    frames = np.full((6, 48, 64), np.nan, np.float32)
    for index, frame in enumerate(frames):
        frame[10:20, 5 + index : 15 + index] = GROUND[:10, :10]
    (image,) = as_video(frames).frames_8bit(3, 4)
    assert image[10:20, 8:18].mean() > 50
    assert not image[np.isnan(frames[3])].any()
