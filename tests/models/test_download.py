from threading import Event
from types import SimpleNamespace

import huggingface_hub
from huggingface_hub.utils._xet_progress_reporting import XetDownloadProgressReporter

from napari_ltms.models.pretrained import MEGABYTE, WEIGHTS, fetch_model


def test_bytes_that_the_hub_shows_on_two_bars_count_once(tmp_path, monkeypatch):
    halfway, watched = Event(), Event()

    def download(name, file, tqdm_class):
        if file == WEIGHTS:
            report = SimpleNamespace(
                total_bytes=100 * MEGABYTE,
                total_transfer_bytes_completed=60 * MEGABYTE,
                total_bytes_completed=30 * MEGABYTE,
                total_bytes_completion_rate=None,
                total_transfer_bytes_completion_rate=None,
            )
            with XetDownloadProgressReporter(
                reconstruction_desc="", total=report.total_bytes, log_level=0, tqdm_class=tqdm_class
            ) as bars:
                bars.update_progress(report)
                halfway.set()
                watched.wait(60)
        return tmp_path / file

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    job = fetch_model("nobody/nothing")
    while not halfway.is_set():
        next(job)
    progress = next(job)
    watched.set()
    assert (progress.done, progress.total) == (60, 100)
