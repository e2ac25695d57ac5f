import os
import shutil
import sqlite3
import threading
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from benchmarks.kills import kill_and_check
from napari_ltms.errors import FileError
from napari_ltms.project.inputs import InputFile, Inputs
from napari_ltms.project.project import Project
from napari_ltms.project.unnamed import unnamed_projects
from tests.project.editing import SHAPE, dab, write

NOISE = np.random.default_rng(0).integers(1, 60000, SHAPE)


def limit_pages(project, count):
    """SQLite then fails exactly as it does on a full disk."""
    project._store.database.query(f"PRAGMA max_page_count = {count}")


@pytest.mark.skipif(os.name != "posix", reason="the script forks")
def test_kills_lose_nothing(tmp_path):
    assert kill_and_check(tmp_path, kills=3, seed=0) > 0


def test_unnamed_work_is_kept_until_it_is_named(tmp_path):
    Project.create(None, SHAPE).close()
    assert not unnamed_projects()
    with Project.create(
        None, SHAPE, Inputs(video=InputFile(path=tmp_path / "a?#%.mp4"))
    ) as project:
        dab(project, 0, 3)
    with Project.open(*unnamed_projects()) as project:
        assert project.path is None
        project.save_as(tmp_path / "named.ltms")
        assert project.inputs.video.relative == Path("a?#%.mp4")
        assert project.undo().frames == (0,)
    assert not unnamed_projects()


def test_an_open_project_can_be_neither_opened_again_nor_replaced(project):
    with pytest.raises(FileError, match="exists already"):
        Project.create(project.file, SHAPE)
    with pytest.raises(FileError, match="another window"):
        Project.open(project.file)
    with pytest.raises(FileError, match="another window"):
        Project.create(project.file, SHAPE, overwrite=True)


def test_an_open_project_can_be_read_and_stays_locked(project):
    write(project, NOISE)
    with Project.open_to_read(project.file) as copy:
        project.undo()
        np.testing.assert_array_equal(copy.labels, NOISE)
        with pytest.raises(FileError, match="read-only"):
            dab(copy, 0, 1)
    limit_pages(project, 1)
    with pytest.raises(FileError, match="disk is full"):
        write(project, NOISE // 2)
    with pytest.raises(FileError, match="another window"):
        Project.open(project.file)


def test_strokes_wait_out_a_full_disk(project, monkeypatch):
    monkeypatch.setattr("napari_ltms.project.autosave.RETRY_DELAY_S", 0.05)
    told = threading.Semaphore(0)
    project.save_problem_changed.connect(lambda: told.release())
    limit_pages(project, 1)
    project.paint(0, NOISE[0] > 0, NOISE[0])
    project.paint(1, NOISE[1] > 0, NOISE[1])
    project.paint(2, NOISE[2] > 0, NOISE[2])
    assert told.acquire(timeout=20)
    assert "disk is full" in project.save_problem
    limit_pages(project, 10**6)
    assert told.acquire(timeout=20)
    copy = shutil.copy(project.file, project.file.with_name("copy.ltms"))
    with Project.open(copy) as saved:
        np.testing.assert_array_equal(saved.labels[:3], NOISE[:3])


def test_a_full_disk_refuses_a_large_edit_whole_and_closing_rescues_strokes(project):
    limit_pages(project, 1)
    with pytest.raises(FileError, match="disk is full"):
        write(project, NOISE)
    assert not project.objects
    for frame, labels in enumerate(NOISE):
        project.paint(frame, labels > 0, labels)
    with pytest.raises(FileError, match="Your work is in"):
        project.close()
    with Project.open(*unnamed_projects()) as rescued:
        np.testing.assert_array_equal(rescued.labels, NOISE)


@pytest.mark.skipif(os.name != "posix", reason="Windows does not delete open files")
def test_a_file_deleted_while_open_can_be_saved_again(project):
    write(project, NOISE)
    project.file.unlink()
    dab(project, 0, 1)
    with pytest.raises(FileError, match="moved or deleted"):
        project.save()
    project.save_as(project.file)
    project.close()
    with Project.open(project.file) as again:
        assert (again.labels[0, 0, 0], again.labels[3, 0, 0]) == (1, NOISE[3, 0, 0])


def test_a_read_only_project_is_viewed_and_saved_elsewhere(project, tmp_path, monkeypatch):
    write(project, NOISE)
    project.close()
    # Permission bits would not stop root, who runs the tests in containers.
    monkeypatch.setattr(os, "access", lambda path, mode: mode != os.W_OK or path != tmp_path)
    with Project.open(project.file) as locked:
        with pytest.raises(FileError, match="read-only"):
            dab(locked, 0, 1)
        np.testing.assert_array_equal(locked.labels, NOISE)
        locked.save_as(tmp_path / "mine" / "copy.ltms")
        dab(locked, 0, 1)


def test_newer_and_foreign_files_are_refused_untouched(project):
    write(project, NOISE)
    project.close()
    whole = project.file.read_bytes()
    with closing(sqlite3.connect(project.file)) as connection:
        connection.execute("PRAGMA user_version = 3")
    cases = {project.file.read_bytes(): "newer", b"": "damaged", whole[:-9000]: "damaged"}
    for content, cause in (cases | {b"text" * 99: "damaged"}).items():
        project.file.write_bytes(content)
        with pytest.raises(FileError, match=cause):
            Project.open(project.file)
        assert project.file.read_bytes() == content


def test_damage_anywhere_gives_a_message_or_the_right_labels(project):
    write(project, labels := NOISE % 3)
    project.close()
    whole, refused = np.fromfile(project.file, np.uint8), 0
    random = np.random.default_rng(0)
    for place in random.choice(np.flatnonzero(whole), 300):
        damaged = whole.copy()
        damaged[place] ^= random.integers(1, 256, dtype=np.uint8)
        damaged.tofile(project.file)
        try:
            with Project.open(project.file) as opened:
                np.testing.assert_array_equal(opened.labels, labels)
                assert opened.objects
        except FileError:
            refused += 1
    assert refused > 30
