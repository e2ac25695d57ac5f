import subprocess
import sys
import threading

import pytest

from napari_ltms.gui.jobs import JobRunner
from napari_ltms.progress import Progress


@pytest.fixture
def runner(qtbot):
    runner = JobRunner()
    yield runner
    runner.close()


def endless(closed):
    try:
        while not closed.wait(0.001):
            yield Progress("Working", 0, 1)
    finally:
        closed.set()


def test_job_runs_aside_and_reports_in_the_window_thread(qtbot, runner):
    def job():
        for frame in range(3):
            yield Progress(f"Stage {frame}", frame + 1, 3)
        return threading.current_thread()

    seen, results = [], []
    runner.progressed.connect(lambda p: seen.append((p.done, threading.current_thread())))
    runner.start(job, results.append)
    qtbot.waitUntil(lambda: not runner.busy)
    assert seen == [(done, threading.main_thread()) for done in (1, 2, 3)]
    assert results[0] is not threading.main_thread()


def test_quick_progress_is_thinned_but_no_stage_is_missed(qtbot, runner, monkeypatch):
    monkeypatch.setattr("napari_ltms.gui.jobs._PROGRESS_INTERVAL", float("inf"))
    seen = []
    runner.progressed.connect(lambda progress: seen.append(progress.stage))
    runner.start(lambda: (Progress(stage, 0, 1) for stage in "aaabbb"))
    qtbot.waitUntil(lambda: not runner.busy)
    assert seen == ["a", "b"]


@pytest.mark.parametrize(
    ("error", "message"),
    [
        (RuntimeError("CUDA out of memory. Tried to allocate"), "Out of memory"),
        (RuntimeError("shapes\ndiffer"), "RuntimeError: shapes differ"),
    ],
)
def test_errors_become_one_line(qtbot, runner, error, message):
    def job():
        yield Progress("Working", 0, 1)
        raise error

    with qtbot.waitSignal(runner.failed) as failure:
        runner.start(job)
    assert failure.args[0].startswith(message)
    assert not runner.busy


def test_cancel_closes_the_job(qtbot, runner):
    closed, results = threading.Event(), []
    with qtbot.waitSignal(runner.progressed):
        runner.start(lambda: endless(closed), results.append)
    with qtbot.waitSignal(runner.cancelled):
        runner.cancel()
    assert closed.is_set()
    assert results == []


@pytest.mark.parametrize(("method", "expected"), [("start", [3]), ("follow", [1, 3])])
def test_only_the_latest_request_waits(qtbot, runner, method, expected):
    release, results = threading.Event(), []
    runner.start(lambda: release.wait() and 1, results.append)
    getattr(runner, method)(lambda: 2, results.append)
    getattr(runner, method)(lambda: 3, results.append)
    release.set()
    qtbot.waitUntil(lambda: not runner.busy)
    assert results == expected


def test_close_waits_for_the_job_and_takes_no_more(runner):
    closed, late = threading.Event(), threading.Event()
    runner.start(lambda: endless(closed))
    runner.close()
    runner.start(late.set)
    runner.close()
    assert closed.is_set()
    assert not late.is_set()


@pytest.mark.skipif(sys.platform != "linux", reason="only there does torch bring Triton")
def test_other_plugins_can_import_triton_after_a_job():
    script = (
        "import napari; from napari_ltms.gui.jobs import JobRunner\n"
        "viewer, runner = napari.Viewer(), JobRunner()\n"
        "runner.start(int); runner.close()\n"
        "import triton"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
