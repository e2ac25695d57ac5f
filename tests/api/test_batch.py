import os
import signal
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path, PureWindowsPath
from threading import Barrier

import pytest
from distributed import Client, LocalCluster

import napari_ltms as ltms
from napari_ltms.api import batch, workers
from napari_ltms.cli.main import run
from napari_ltms.jobs.batch import output_names
from tests.footage import moving_frames, write_movie


def test_a_batch_goes_on_past_a_bad_file_and_skips_what_is_done(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("bad.mp4").write_text("no video")
    for seed, name in enumerate(("a.mp4", "b.mp4")):
        write_movie(Path(name), moving_frames(6, seed=seed))
    assert run(["segment", "a.mp4", "bad.mp4", "b.mp4", "-o", "out"]) == 1
    printed = capsys.readouterr()
    assert printed.out.splitlines()[-1] == "2 done, 0 skipped, 1 failed"
    assert "bad.mp4: is not a video" in printed.err
    assert sorted(file.name for file in Path("out").iterdir()) == ["a.ltms", "b.ltms"]
    assert run(["segment", "a.mp4", "b.mp4", "-o", "out"]) == 0
    assert capsys.readouterr().out.splitlines()[-1] == "0 done, 2 skipped, 0 failed"
    (outcome,) = ltms.segment_many(["a.mp4"], "out", ltms.SegmentSettings(quality="best"))
    assert outcome.status == "failed"
    assert "made with quality = fast, not best" in outcome.cause
    Path("b.mp4").replace("a.mp4")
    (outcome,) = ltms.segment_many(["a.mp4"], "out")
    assert "made from another video" in outcome.cause


def test_videos_of_one_name_get_projects_of_their_own():
    sources = [Path("/lab", name) for name in ("mon/cam.mp4", "tue/Cam.mp4", "tue/other.mp4")]
    assert output_names(sources) == ["mon_cam.mp4.ltms", "tue_Cam.mp4.ltms", "other.ltms"]


def test_videos_of_one_name_may_be_on_different_drives():
    class OnWindows(PureWindowsPath):
        def is_dir(self):
            return False

    sources = map(OnWindows, ["C:/lab/a.mp4", "D:/lab/a.mp4", "//nas/data/a.mp4"])
    expected = ["C_lab_a.mp4.ltms", "D_lab_a.mp4.ltms", "nas_data_a.mp4.ltms"]
    assert output_names(list(sources)) == expected


def test_tasks_that_run_at_once_on_a_machine_get_different_gpus(tmp_path, monkeypatch):
    gpus, together = [f"cuda:{index}" for index in range(4)], Barrier(4, timeout=60)

    def name_the_device(task):
        together.wait()
        return task.failure(task.settings.device)

    monkeypatch.setattr(workers, "available_devices", lambda: [*gpus, "cpu"])
    monkeypatch.setattr(workers, "find_fault", lambda _: None)
    monkeypatch.setattr(batch, "run_task", name_the_device)
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "protocol": "tcp"}
    with LocalCluster(n_workers=2, threads_per_worker=2, processes=False, **options) as cluster:
        videos = [tmp_path / f"{index}.mp4" for index in range(4)]
        outcomes = ltms.segment_many(videos, tmp_path, scheduler=cluster.scheduler_address)
        assert sorted(outcome.cause.split()[-1] for outcome in outcomes) == gpus


def test_a_scheduler_that_does_not_answer(tmp_path, monkeypatch):
    monkeypatch.setattr(batch, "CONNECT_SECONDS", 0.3)
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unanswered.getsockname()[1]}"
        with pytest.raises(ltms.LtmsError, match="Cannot reach the scheduler"):
            list(ltms.segment_many(["a.mp4"], tmp_path, scheduler=address))


def test_a_cluster_finishes_although_a_worker_is_killed(tmp_path):
    videos = [write_movie(tmp_path / "long.mp4", moving_frames(160)), tmp_path / "absent.mp4"]
    videos.append(write_movie(tmp_path / "short.mp4", moving_frames(6)))
    out = tmp_path / "out"
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "memory_limit": None}
    with (
        LocalCluster(n_workers=1, threads_per_worker=1, **options) as cluster,
        Client(cluster) as client,
        ThreadPoolExecutor(1) as background,
    ):
        (worker,) = client.run(os.getpid).values()
        job = ltms.segment_many(videos, out, scheduler=cluster.scheduler_address)
        outcomes = background.submit(list, job)
        sizes = set()
        # The file grows at each checkpoint.
        while len(sizes) < 2 and not outcomes.done():
            sizes |= {file.stat().st_size for file in out.glob("long.ltms.*.unfinished")}
            time.sleep(0.005)
        os.kill(worker, signal.SIGKILL)
        assert not (out / "long.ltms").exists()
        statuses = {outcome.source.stem: outcome.status for outcome in outcomes.result(300)}
    assert statuses == {"long": "done", "absent": "failed", "short": "done"}
    assert sorted(file.name for file in out.iterdir()) == ["long.ltms", "short.ltms"]
    with ltms.Project.open(out / "long.ltms") as project:
        assert project.labels[10].any()
        assert project.labels[150].any()
