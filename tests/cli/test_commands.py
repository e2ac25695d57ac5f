import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

import napari_ltms as ltms
from napari_ltms.cli.main import run
from napari_ltms.cli.options import parse_frames, parse_polygon
from tests.footage import moving_frames, write_movie


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_movie(tmp_path / "clip.mp4", moving_frames(8))
    return tmp_path


def test_help_loads_no_numerical_library():
    code = (
        "import sys; from napari_ltms.cli.main import run; run(['segment', '--help']);"
        "assert not {'numpy', 'torch', 'av', 'cv2', 'napari'} & set(sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert "--flow-method" in done.stdout


def test_a_name_that_the_output_cannot_encode_is_no_failure():
    ltms.Project.create("a.ltms", (2, 4, 4)).close()
    command = [sys.executable, "-c", "from napari_ltms.cli.main import main; main()"]
    command += ["export", "a.ltms", "-f", "coco", "-o", "鼠"]
    windows = os.environ | {"PYTHONIOENCODING": "cp1252"}
    done = subprocess.run(command, env=windows, capture_output=True, check=True)
    assert done.stdout.split() == [rb"\u9f20.json"]


def test_option_values():
    assert [parse_frames(text) for text in ("2:5", ":5", "2:")] == [(2, 5), (0, 5), (2, None)]
    assert parse_polygon("1,2,10,20") == ((1, 2), (11, 2), (11, 22), (1, 22))
    assert parse_polygon("0,0 5,0 0,5") == ((0, 0), (5, 0), (0, 5))


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("segment absent.mp4 -o out.ltms", "absent.mp4: no such file"),
        ("segment notes.mp4 -o out.ltms", "notes.mp4: is not a video"),
        ("segment clip.mp4", "--output"),
        ("segment clip.mp4 -o out.ltms -k 9", "Invalid k"),
        ("segment clip.mp4 -o out.ltms --frames 3", "not A:B"),
        ("segment clip.mp4 -o out.ltms --frames 5:99", "0:8"),
        ("segment clip.mp4 -o out.ltms --roi 1,2,3", "--roi"),
        ("segment clip.mp4 -o out.ltms --device abacus", "not available"),
        ("segment clip.mp4 -o out.ltms --weights notes.mp4", "notes.mp4"),
        ("segment clip.mp4 -o out.ltms --flow short.npy", "3 flow fields"),
        ("segment frames.npy -o out.ltms", "holds neither frames"),
        ("segment clip.mp4 -o notes.mp4/out.ltms", "cannot be written"),
        ("segment clip.mp4 -o clip.mp4 --overwrite", "is a file"),
        ("segment clip.mp4 notes.mp4 -o out.ltms", "need a folder"),
        ("export notes.mp4 -o out", "not a project"),
        ("export absent.ltms -o out --format gif", "not one of"),
        ("import clip.mp4 notes.mp4 -o out.ltms", "not a video"),
        ("import clip.mp4 notes.mp4", "-o"),
        ("import a.ltms notes.mp4 --channel 0", "need a new project"),
        ("segment . -o out.ltms", "name them"),
        ("evaluate notes.mp4 absent", "absent: no such file"),
        ("train -o out.safetensors", "Nothing to train on"),
        ("view absent.mp4", "no such file"),
    ],
)
def test_a_failure_is_one_line_and_writes_nothing(folder, capfd, command, cause):
    (folder / "notes.mp4").write_text("notes")
    np.save("short.npy", np.zeros((3, 48, 64, 2)))
    np.save("frames.npy", np.zeros((8, 48, 64, 2), np.uint8))
    before = set(folder.iterdir())
    assert run(command.split()) in (1, 2)
    (line,) = capfd.readouterr().err.splitlines()
    assert cause in line
    assert set(folder.iterdir()) == before


def test_nothing_is_overwritten_unasked(folder):
    assert run(["segment", "clip.mp4", "-o", "out.ltms"]) == 0
    first = (folder / "out.ltms").read_bytes()
    assert run(["segment", "clip.mp4", "-o", "out.ltms", "--raw"]) == 1
    assert (
        run(["segment", "clip.mp4", "-o", "out.ltms", "--overwrite", "--weights", "clip.mp4"]) == 1
    )
    assert (folder / "out.ltms").read_bytes() == first
    assert run(["segment", "clip.mp4", "-o", "out.ltms", "--raw", "--overwrite"]) == 0
    with ltms.Project.open("out.ltms") as project:
        assert project.has_raw_segments
    assert sorted(file.name for file in folder.iterdir()) == ["clip.mp4", "out.ltms"]


def test_flows_alone_and_a_moved_video(capsys):
    assert run(["segment", "clip.mp4", "-o", "a.ltms"]) == 0
    shutil.move("clip.mp4", "elsewhere.mp4")
    assert run(["export", "a.ltms", "--format", "flow", "-o", "flows"]) == 1
    assert run(["relink", "a.ltms", "elsewhere.mp4"]) == 0
    assert run(["export", "a.ltms", "--format", "flow", "-o", "flows"]) == 0
    assert run(["segment", "flows", "-o", "b.ltms"]) == 0
    assert "in 7 frames" in capsys.readouterr().out
    assert run(["export", "b.ltms", "-o", "masks"]) == 0
    capsys.readouterr()
    assert run(["evaluate", "b.ltms", "masks", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["mean"]["j"] == {"mean": 1, "recall": 1, "decay": 0}


def test_relink_does_not_claim_to_change_a_read_only_project(monkeypatch, capsys):
    ltms.import_masks("clip.mp4", np.ones((8, 48, 64), np.uint8), "a.ltms")
    monkeypatch.setattr(os, "access", lambda path, mode: mode != os.W_OK)
    assert run(["relink", "a.ltms", "clip.mp4"]) == 1
    assert "read-only" in capsys.readouterr().err


def test_a_failed_propagate_takes_its_keyframes_back(folder):
    assert run(["segment", "clip.mp4", "-o", "a.ltms"]) == 0
    Image.fromarray(np.eye(48, 64, dtype=np.uint8)).save("00003.png")
    command = "propagate a.ltms --keyframes 00003.png --quality best --sam-model"
    assert run([*command.split(), str(folder)]) == 1
    with ltms.Project.open("a.ltms") as project:
        assert not project.keyframes()
        assert project.redo().name == "Import masks"


def test_an_interrupted_run_resumes(folder):
    write_movie(folder / "long.mp4", moving_frames(120))
    steps = []

    def interrupt(progress):
        if progress.changed and progress.changed.stop > 50:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        ltms.segment("long.mp4", "out.ltms", on_progress=interrupt)
    assert not (folder / "out.ltms").exists()
    ltms.segment("long.mp4", "out.ltms", on_progress=steps.append)
    assert steps[0].done > 50
    assert not list(folder.glob("*unfinished*"))
    ltms.segment("long.mp4", "straight.ltms")
    with ltms.Project.open("out.ltms") as resumed, ltms.Project.open("straight.ltms") as straight:
        assert straight.objects
        assert ((resumed.labels[:] > 0) == (straight.labels[:] > 0)).mean() > 0.99


def test_an_option_settles_the_order(folder):
    (folder / "days").mkdir()
    for name, frame in zip(
        ["02-01-2024", "03-01-2024", "01-02-2024"], moving_frames(3), strict=True
    ):
        Image.fromarray(frame).save(folder / "days" / f"{name}.png")
    (folder / "days" / "02-02-2024.png").touch()
    arguments = ["segment", "days", "-o", "a.ltms"]
    assert run(arguments) == 1
    with pytest.warns(ltms.InputWarning, match="3 of its 4 frames are whole"):
        assert run([*arguments, "--order", "day-first"]) == 0
    with ltms.Project.open("a.ltms") as project:
        assert project.inputs.frame_names == ("02-01-2024", "03-01-2024", "01-02-2024")
