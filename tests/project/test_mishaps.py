"""Failures, damage and replaced inputs lose no work and give no wrong result."""

import shutil
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import napari_ltms as ltms
from napari_ltms.cli.main import run
from napari_ltms.errors import FileError, describe_error
from napari_ltms.jobs.building import building
from napari_ltms.jobs.drafting import drafting
from napari_ltms.project.opening import new_project
from napari_ltms.project.project import Project
from tests.footage import moving_frames, write_movie
from tests.project.editing import SHAPE, blocks, dab, write

SETTINGS = ltms.SegmentSettings()
LABELS = blocks((1, 0, 10))


def blank_clip(flow=None):
    return ltms.Clip(ltms.as_video(np.zeros(SHAPE, np.uint8)), flow)


def segment(project, clip, bad_frame=None):
    """Returns the frame that it began at."""
    with drafting(project, clip, "Segment", SETTINGS) as draft:
        start = int(draft.state or 0)
        for frame in range(start, SHAPE[0]):
            if frame == bad_frame:
                raise FileError("clip.mp4", "a frame is bad.")
            draft.write(frame, LABELS[frame])
            draft.checkpoint(b"%d" % (frame + 1))
    return start


def damage(file, table, column, frame, place):
    with closing(sqlite3.connect(file)) as connection, connection:
        [(data,)] = connection.execute(f"SELECT {column} FROM {table} WHERE frame = {frame}")
        data = bytearray(data)
        data[place] ^= 1
        connection.execute(f"UPDATE {table} SET {column} = ? WHERE frame = {frame}", [bytes(data)])


def test_a_late_error_keeps_the_work_and_the_same_call_resumes(tmp_path):
    clip, output = blank_clip(), tmp_path / "out.ltms"
    with pytest.raises(FileError) as caught, building(clip, output, False, "") as project:
        segment(project, clip, bad_frame=3)
    (working,) = tmp_path.iterdir()
    assert str(working) in describe_error(caught.value)
    with Project.open(working) as project:
        assert project.objects[1].span == range(3)
    with building(clip, output, False, "") as project:
        assert segment(project, clip) == 3
    assert list(tmp_path.iterdir()) == [output]
    with Project.open(output) as project:
        np.testing.assert_array_equal(project.labels, LABELS)
        assert project.history == ["Segment"]


def test_a_job_with_other_imported_flow_starts_afresh(project):
    still, moving = (blank_clip(ltms.as_flow(np.full((*SHAPE, 2), u, float))) for u in (0, 1))
    with pytest.raises(FileError):
        segment(project, still, bad_frame=2)
    assert segment(project, moving) == 0


def test_replacing_an_open_project_is_refused_before_the_work(project):
    with (
        pytest.raises(FileError, match="another window"),
        building(blank_clip(), project.file, True, ""),
    ):
        pytest.fail("The work began.")


@pytest.mark.parametrize("kind", ["movie", "frames", "flow"])
def test_an_input_that_is_replaced_while_open_is_refused(tmp_path, kind):
    path = tmp_path / {"movie": "a.mp4", "frames": "frames", "flow": "flow.npy"}[kind]

    def record(seed):
        frames = moving_frames(6, seed=seed)
        if kind == "movie":
            write_movie(tmp_path / "new.mp4", frames).replace(path)
        elif kind == "flow":
            np.save(path, frames[..., :2].astype(np.float32))
        else:
            path.mkdir(exist_ok=True)
            for index, frame in enumerate(frames):
                Image.fromarray(frame).save(path / f"{index}.png")

    record(seed=0)
    with new_project(clip := ltms.open_clip(path), tmp_path / "a.ltms") as project:
        clip.flow(0, 1)
        record(seed=1)
        with pytest.raises(FileError, match="has changed since it was opened"):
            clip.flow(3, 4)
        with pytest.raises(FileError, match="has changed since it was opened"):
            segment(project, clip)
        with pytest.raises(FileError, match="no longer what"):
            ltms.export(project, "tracks", tmp_path / "tracks.csv", source=path)
        assert not project.history


def test_an_export_never_replaces_a_video_that_moved_with_its_project(tmp_path):
    study = shutil.copytree(Path(__file__).with_name("format-1"), tmp_path / "moved")
    with pytest.raises(FileError, match="is an input"):
        ltms.export(study / "study.ltms", "overlay", study / "clip.mp4", overwrite=True)


def test_damaged_frames_are_named_passed_over_and_repaired(project, tmp_path, capsys):
    write(project, LABELS[:3])
    dab(project, 1, 2), dab(project, 3, 2), dab(project, 3, 3, (9, 9)), project.confirm(3, [2])
    expected = np.asarray(project.labels)
    project.close()
    damage(project.file, "frames", "state", 1, 12)
    damage(project.file, "frames", "state", 3, 4)
    with pytest.raises(FileError, match=r"masks of frame 1 are damaged\. All the others were exp"):
        ltms.export(project.file, "davis", tmp_path / "masks")
    expected[1] = 0
    exported = [np.array(Image.open(file)) for file in sorted((tmp_path / "masks").iterdir())]
    np.testing.assert_array_equal(exported, expected)
    assert run(["repair", str(project.file)]) == 0
    assert "frame 3 restored from the history; frame 1 now empty" in capsys.readouterr().out
    with Project.open(project.file) as project:
        np.testing.assert_array_equal(project.labels, expected)
        assert project.guidance(3).confirmed_objects == {2}
        while project.undo():
            assert not project.labels[1].any()
        assert not project.objects


def test_damage_from_before_an_upgrade_is_still_found(tmp_path):
    file = shutil.copy(Path(__file__).with_name("format-1") / "study.ltms", tmp_path)
    damage(file, "frames", "state", 4, -1)
    with Project.open(file) as project:
        assert project.damaged_frames() == [4]


def test_damaged_areas_are_counted_again_and_damaged_fits_dropped(project):
    write(project, LABELS)
    for frame in (0, 1):
        project.keep_derived("fit", frame, 7, b"numbers")
    project.close()
    damage(project.file, "frames", "areas", 2, 4)
    damage(project.file, "derived", "data", 0, 3)
    with Project.open(project.file) as project:
        assert project.objects[1].areas.tolist() == [120] * 4
        assert project.derived("fit") == {1: (7, b"numbers")}


def test_reading_goes_on_while_a_commit_waits_for_another_program(project, monkeypatch):
    write(project, LABELS)
    is_waiting, may_retry = threading.Event(), threading.Event()
    monkeypatch.setattr(
        "napari_ltms.project.database.sleep", lambda _: (is_waiting.set(), may_retry.wait(20))
    )
    with closing(sqlite3.connect(project.file)) as other, ThreadPoolExecutor() as threads:
        reading = other.execute("SELECT frame FROM frames")
        undoing = threads.submit(project.undo)
        assert is_waiting.wait(20)

        def read():
            assert (project.keyframes(), project.links(), project.derived("fit")) == ({}, [], {})
            return project.labels[2].shape, project.has_raw_segments, list(project.objects)

        assert threads.submit(read).result(10) == (SHAPE[1:], False, [1])
        reading.close()
        may_retry.set()
        assert undoing.result().name == "Segment"
    assert not np.any(project.labels)
