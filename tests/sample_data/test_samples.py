import hashlib
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pooch
import pytest

from napari_ltms import sample_data
from napari_ltms.errors import LtmsError
from napari_ltms.io.video import open_video
from napari_ltms.video.warp import warp


def test_the_bundled_video_is_the_rendered_one_and_its_flow_is_exact():
    truth = sample_data.sample_truth()
    video = open_video(sample_data.SAMPLE_VIDEO)
    assert video.shape == truth.frames.shape
    for t in (0, 20, 46):
        frame = truth.frames[t].astype(float)
        assert np.abs(video[t] - frame).mean() < 5
        followed = np.abs(warp(truth.frames[t + 1], truth.flow[t]) - frame).mean(-1)
        unfollowed = np.abs(truth.frames[t + 1] - frame).mean(-1)
        for label in range(4):
            inside = truth.labels[t] == label
            assert followed[inside].mean() < 0.5 * unfollowed[inside].mean()


@pytest.fixture
def served(tmp_path, monkeypatch):
    """The file that a loopback server gives for the cars' address."""
    file = tmp_path / "cars.mp4"
    file.write_bytes(b"cars")
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(pooch, "os_cache", lambda name: tmp_path / name)
        url = f"http://127.0.0.1:{server.server_port}/cars.mp4"
        monkeypatch.setattr(sample_data, "CARS_URL", url)
        monkeypatch.setattr(sample_data, "CARS_HASH", hashlib.sha256(b"cars").hexdigest())
        yield file
        server.shutdown()


def test_the_cars_are_downloaded_once(served):
    assert sample_data.fetch_cars().read_bytes() == b"cars"
    served.unlink()
    assert sample_data.fetch_cars().read_bytes() == b"cars"


def test_a_damaged_download_is_refused_and_not_kept(served):
    served.write_bytes(b"car")
    with pytest.raises(LtmsError, match="damaged"):
        sample_data.fetch_cars()
    assert not list(served.parent.rglob("car-detection.mp4"))


def test_a_failed_download_says_what_to_do(served):
    served.unlink()
    with pytest.raises(LtmsError, match="save it in"):
        sample_data.fetch_cars()


def test_the_hash_is_that_of_the_real_file(real_data):
    digest = pooch.file_hash(real_data / "videos" / "car-detection.mp4")
    assert f"sha256:{digest}" == sample_data.CARS_HASH
