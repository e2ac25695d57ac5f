"""The manual's commands and examples are run, and it names every option and format."""

import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
import typer
from skimage import measure

import napari_ltms as ltms
from napari_ltms.cli.main import app, run
from napari_ltms.detect import contract, registry
from napari_ltms.jobs.exchange.export import export_labels
from napari_ltms.jobs.exchange.formats import FORMATS
from napari_ltms.progress import finish
from tests.footage import moving_frames, moving_labels, write_movie

DOCS = Path(__file__).parents[2] / "docs"


def page(name):
    return (DOCS / name).read_text(encoding="utf-8")


def blocks(name, language):
    found = re.findall(rf"```{language}\n(.*?)```", page(name), re.DOTALL)
    assert found
    return found


@pytest.fixture
def footage(tmp_path, monkeypatch):
    monkeypatch.setattr("napari_ltms.io.cache.cache_folder", lambda: tmp_path / "cache")
    monkeypatch.chdir(tmp_path)
    write_movie(tmp_path / "clip.mp4", moving_frames(12))
    write_movie(tmp_path / "other.mp4", moving_frames(12, seed=1))
    finish(export_labels(moving_labels(12), "davis", "truth"))
    (tmp_path / "corrected").mkdir()
    shutil.copy("truth/00006.png", "corrected")


@pytest.mark.parametrize("name", ["command-line.md", "individuals.md"])
def test_commands(footage, name):
    for line in "".join(blocks(name, "bash")).splitlines():
        program, *arguments = shlex.split(line)
        assert (program, run(arguments)) == ("ltms", 0), line


def test_python_examples(footage, capsys):
    exec("\n".join(blocks("python.md", "python")), {})
    assert "already exists" in capsys.readouterr().out


def test_a_new_detector_takes_one_class_and_one_line(tmp_path, monkeypatch):
    names = vars(contract) | {"np": np, "label": measure.label}
    exec(blocks("architecture.md", "python")[0], names)
    monkeypatch.setattr(registry, "DETECTORS", {"ltms": (names["GlowDetector"],)})
    spots = np.zeros((12, 48, 64), np.uint16)
    for frame, image in enumerate(spots):
        image[5:15, 5 + frame : 15 + frame], image[30:40, 45 - frame : 55 - frame] = 1, 2
    path = ltms.segment(np.uint8(255) * (spots > 0), tmp_path / "spots.ltms")
    with ltms.Project.open(path) as project:
        assert np.array_equal(project.labels[:], spots)


def test_every_option_and_format_is_described():
    for name, command in typer.main.get_command(app).commands.items():
        assert f"`{name}`" in page("command-line.md")
        for option in (one.opts[0] for one in command.params if one.opts[0].startswith("-")):
            assert re.search(rf"{option}\b", page("command-line.md")), option
    assert [name for name in FORMATS if f"`{name}`" not in page("masks.md")] == []
