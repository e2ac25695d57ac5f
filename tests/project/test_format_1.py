"""Version 0.2.0 saved the files in `format-1`: a project, and what it read at each step of it."""

import json
import shutil
import zlib
from pathlib import Path

import numpy as np
import pytest

from napari_ltms.errors import FileError
from napari_ltms.project.opening import project_clip
from napari_ltms.project.project import Project

FOLDER = Path(__file__).with_name("format-1")
EXPECTED = json.loads((FOLDER / "expected.json").read_text())
ARRAYS = dict(np.load(FOLDER / "expected.npz"))


@pytest.fixture
def file(tmp_path):
    return shutil.copytree(FOLDER, tmp_path / "study") / "study.ltms"


def check_state(project, position):
    state = EXPECTED["states"][position]
    np.testing.assert_array_equal(project.labels, ARRAYS["labels"][position])
    for field in ("before", "fixed"):
        found = [getattr(project.guidance(frame), field) for frame in range(project.shape[0])]
        np.testing.assert_array_equal(found, ARRAYS[field][position])
    assert {str(i): [o.name, o.category] for i, o in project.objects.items()} == state["objects"]
    assert {str(f): s.name for f, s in project.keyframes().items()} == state["keyframes"]


def test_every_step_can_be_redone_and_undone(file):
    steps = [state["step"] for state in EXPECTED["states"]]
    with Project.open(file) as project:
        check_state(project, EXPECTED["position"])
        for position in range(EXPECTED["position"] + 1, len(steps)):
            assert project.redo().name == steps[position]
            check_state(project, position)
        assert project.redo() is None
    with Project.open(file) as project:
        for position in reversed(range(len(steps) - 1)):
            assert project.undo().name == steps[position + 1]
            check_state(project, position)
        assert project.undo() is None


def test_the_video_raw_segments_fits_and_used_ids_are_kept(file):
    with Project.open(file) as project:
        assert project_clip(project).shape == project.shape
        np.testing.assert_allclose(project.inputs.times, np.arange(8) / 25)
        np.testing.assert_array_equal(project.raw_segments, ARRAYS["raw"])
        fits = project.derived("motion 1").items()
        assert {str(f): [stamp, zlib.crc32(data)] for f, (stamp, data) in fits} == EXPECTED["fits"]
        assert project.new_id() == EXPECTED["next_id"]


def test_the_interrupted_draft_resumes(file):
    with Project.open(file) as project, project.draft("Segment", "interrupted") as draft:
        assert draft.state == b"frame 1"
        assert draft.commit().frames == (0,)
        assert project.objects[EXPECTED["draft_id"]].areas.tolist() == [100]
        project.undo()
        check_state(project, EXPECTED["position"])


def test_reading_leaves_the_file_as_it_was_and_editing_locks_it(file):
    with Project.open_to_read(file) as project:
        check_state(project, EXPECTED["position"])
    assert file.read_bytes() == (FOLDER / file.name).read_bytes()
    with Project.open(file) as project:
        project.undo()
        with pytest.raises(FileError, match="another window"):
            Project.open(file)
