import threading

import numpy as np
import pytest

from napari_ltms.errors import FileError
from tests.staging import clip_of, line, stage


@pytest.fixture(scope="module")
def video():
    return stage([line((30, 28), (60, 32), 8)], pan=1)[0]


def test_what_was_read_ahead_is_not_computed_again(video, monkeypatch):
    clip, computed, last = clip_of(video), [], threading.Event()
    compute = clip._compute

    def counted(frames):
        computed.extend(frames)
        if 5 in frames:
            last.set()
        return compute(frames)

    monkeypatch.setattr(clip, "_compute", counted)
    with clip.reading_ahead(range(2, 6)):
        assert last.wait(30)
    assert np.array_equal(clip.flow(0, 8), clip_of(video).flow(0, 8))
    assert computed == [2, 3, 4, 5, 0, 1, 6, 7]


def test_a_bad_frame_ahead_is_reported_in_its_turn(video, monkeypatch):
    clip, tried, threads = clip_of(video), threading.Event(), threading.active_count()

    def broken(*_, **__):
        tried.set()
        raise FileError("clip.mp4", "is damaged")

    monkeypatch.setattr(clip.video, "frames_8bit", broken)
    with clip.reading_ahead(range(8)):
        assert tried.wait(30)
    assert threading.active_count() == threads
    with pytest.raises(FileError, match="damaged"):
        clip.flow(0, 1)
