import os
import sys

import numpy as np
import pytest
from PIL import Image

from napari_ltms.errors import FileError
from napari_ltms.io.video import open_video
from napari_ltms.project.opening import (
    MovedInputError,
    new_project,
    open_clip,
    project_clip,
    relink,
)
from napari_ltms.project.project import Project
from napari_ltms.video.clip import Clip
from tests.footage import moving_frames, write_movie


@pytest.fixture
def study(tmp_path):
    (folder := tmp_path / "study" / "videos").mkdir(parents=True)
    movie = write_movie(folder / "a.mp4", moving_frames(4, (48, 64)))
    new_project(open_clip(movie), folder.parent / "a.ltms").close()
    return folder.parent


def test_the_video_is_found_when_it_moves_with_the_project(study):
    moved = study.rename(study.with_name("elsewhere"))
    with Project.open(moved / "a.ltms") as project:
        assert project_clip(project).video.path == moved / "videos" / "a.mp4"


def test_a_moved_video_is_relinked_and_another_refused(study):
    old = study / "videos" / "a.mp4"
    moved = old.rename(study / "b.mp4")
    with Project.open(study / "a.ltms") as project:
        with pytest.raises(MovedInputError, match="no longer at"):
            project_clip(project)
        write_movie(old, 255 - np.asarray(moving_frames(4, (48, 64))))
        with pytest.raises(MovedInputError, match="is not the video"):
            project_clip(project)
        with pytest.raises(FileError, match="is not the video"):
            relink(project, old)
        relink(project, moved)
    with Project.open(study / "a.ltms") as project:
        assert project_clip(project).video.path == moved


def test_a_project_keeps_to_its_own_frames_of_a_folder(tmp_path):
    (folder := tmp_path / "frames").mkdir()
    frames, names = moving_frames(5), ["1", "2", "2 (1)", "3"]
    for name, frame in zip([*names, "4"], frames, strict=True):
        Image.fromarray(frame).save(folder / f"{name}.png")
    new_project(Clip(open_video(folder, names=names)), tmp_path / "a.ltms").close()
    assert open_video(folder).frame_names == ["1", "2", "3", "4"]
    with Project.open(tmp_path / "a.ltms") as project:
        assert np.array_equal(project_clip(project).video[:], frames[:4])


def test_a_project_never_replaces_its_video(study):
    movie = study / "videos" / "a.mp4"
    with pytest.raises(FileError, match="is the input"):
        new_project(open_clip(movie), movie, overwrite=True)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_flows_alone_reopen_from_a_folder_whose_name_is_not_utf8(tmp_path):
    (folder := tmp_path / os.fsdecode(b"caf\xe9")).mkdir()
    np.save(folder / "flow.npy", np.ones((3, 16, 24, 2), np.float32))
    new_project(open_clip(folder / "flow.npy"), folder / "a.ltms").close()
    with Project.open(folder / "a.ltms") as project:
        assert project_clip(project).shape == (3, 16, 24)
