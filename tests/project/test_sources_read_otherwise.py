"""A project keeps its own frames, although its source would now be read as others."""

import numpy as np
import pytest
from PIL import Image

from napari_ltms.errors import InputWarning
from napari_ltms.io.files import fingerprint_files
from napari_ltms.project.inputs import InputFile, Inputs
from napari_ltms.project.opening import new_project, open_clip, project_clip, relink
from napari_ltms.project.project import Project
from tests.footage import moving_frames, write_movie

FRAMES = moving_frames(8)
CHANNELS = [f"a_t{time}_ch{channel}" for time in range(4) for channel in range(2)]


def write(folder, names):
    folder.mkdir()
    for name, frame in zip(names, FRAMES, strict=False):
        Image.fromarray(frame).save(folder / f"{name}.png")
    return folder


def recorded(tmp_path, source, files, length, **details):
    """As version 0.2.0 recorded it."""
    inputs = Inputs(video=InputFile(path=source, fingerprint=fingerprint_files(files)), **details)
    return Project.create(tmp_path / "old.ltms", (length, 48, 64), inputs, False)


@pytest.mark.parametrize(
    ("names", "kept"),
    [
        (CHANNELS, range(8)),
        (["IMG_0001", "IMG_0002", "IMG_9998", "IMG_9999"], range(4)),
        ([f"20240301_12000{s}{mark}" for s in range(3) for mark in ("", " (1)")], [0, 2, 4]),
        (["01-02-2024", "02-01-2024", "03-01-2024"], range(3)),
    ],
)
@pytest.mark.filterwarnings("ignore::napari_ltms.errors.InputWarning")
def test_the_files_of_a_folder(tmp_path, names, kept):
    folder, own = write(tmp_path / "frames", names), tuple(names[index] for index in kept)
    files = [folder / f"{name}.png" for name in own]
    with recorded(tmp_path, folder, files, len(own), frame_names=own) as project:
        assert np.array_equal(project_clip(project).video, FRAMES[list(kept)])


def test_a_new_project_keeps_its_channel_and_order(tmp_path):
    names = [f"{day}_ch{channel}" for day in ("02-01-2024", "01-02-2024") for channel in range(2)]
    clip = open_clip(write(tmp_path / "frames", names), channel=1, order="day-first")
    with new_project(clip, tmp_path / "a.ltms") as project:
        assert np.array_equal(project_clip(project).video, FRAMES[[1, 3]])


def test_a_bare_stream_keeps_its_last_frame_and_loses_its_false_times(tmp_path):
    path = write_movie(tmp_path / "a.mjpeg", FRAMES, "mjpeg", "yuvj420p")
    path.write_bytes(path.read_bytes()[:-100])
    with recorded(tmp_path, path, [path], 8, times=tuple(np.arange(8) / 25)) as project:
        with pytest.warns(InputWarning) as notes:
            assert project_clip(project).shape == project.shape
        assert "times and speeds are wrong" in str(notes[-1].message)
        with pytest.warns(InputWarning, match="7 frames are whole"):
            relink(project, path)
        assert project.inputs.times is None
