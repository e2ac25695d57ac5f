import csv
import subprocess
import sys

import pytest
from PIL import Image

from napari_ltms.errors import FileError
from napari_ltms.io.output import check_output, staged
from napari_ltms.io.table import write_table


def fill(path, *names, overwrite=False, keep=()):
    with staged(path, overwrite, keep) as fresh:
        fresh.mkdir()
        for name in names:
            (fresh / name).write_text(name)


def listing(folder):
    return sorted(file.relative_to(folder).as_posix() for file in folder.rglob("*"))


def test_a_folder_is_replaced_whole_and_only_when_asked(tmp_path):
    (tmp_path / "out").mkdir()
    fill(tmp_path / "out", "0.png", "1.png")
    with pytest.raises(FileError, match="already exists"):
        fill(tmp_path / "out", "5.png")
    fill(tmp_path / "out", "0.png", overwrite=True)
    assert listing(tmp_path) == ["out", "out/0.png"]


def test_a_failure_leaves_the_old_output(tmp_path):
    fill(tmp_path / "out", "0.png")
    with pytest.raises(FileError, match="cannot be written"):
        fill(tmp_path / "out", "1.png", "no/such.png", overwrite=True)
    assert listing(tmp_path) == ["out", "out/0.png"]


def test_other_files_and_inputs_are_never_replaced(tmp_path):
    for name in ("added", "corrected", "input"):
        fill(tmp_path / name, "0.png")
    (tmp_path / "added" / "thesis.docx").write_text("mine")
    (tmp_path / "corrected" / "0.png").write_text("0.gnp")
    (tmp_path / "camera").mkdir()
    Image.new("L", (4, 4)).save(tmp_path / "camera" / "0.png")
    before = listing(tmp_path)
    for name, cause in {"added": "thesis.docx", "corrected": "0.png", "camera": "0.png"}.items():
        with pytest.raises(FileError, match=f"holds {cause}"):
            fill(tmp_path / name, overwrite=True)
    with pytest.raises(FileError, match="is an input"):
        fill(tmp_path / "input", overwrite=True, keep=[tmp_path / "input" / "0.png"])
    with pytest.raises(FileError, match="is a file"):
        fill(tmp_path / "added" / "thesis.docx", overwrite=True)
    assert listing(tmp_path) == before


def test_an_input_is_known_under_another_name(tmp_path):
    source, target = tmp_path / "Clip.mp4", tmp_path / "clip.mp4"
    source.write_text("video")
    if not target.exists():
        target.hardlink_to(source)  # As if this file system ignored case.
    with pytest.raises(FileError, match="is an input"):
        check_output(target, overwrite=True, keep=[source])


def test_what_a_kill_left_is_removed_and_a_running_output_is_not(tmp_path):
    script = (
        "import os, sys; from napari_ltms.io.output import staged\n"
        "with staged(sys.argv[1]) as fresh: fresh.write_text('half'); os._exit(9)"
    )
    with staged(tmp_path / "running.txt") as fresh:
        fresh.write_text("whole")
        assert subprocess.run([sys.executable, "-c", script, tmp_path / "a.txt"]).returncode == 9
        assert len(list(tmp_path.iterdir())) == 2
        fill(tmp_path / "out", "0.png")
    assert listing(tmp_path) == ["out", "out/0.png", "running.txt"]


def test_output_is_made_in_a_folder_with_the_usual_permissions(tmp_path):
    (usual := tmp_path / "usual").mkdir()
    with staged(tmp_path / "a.txt") as fresh:
        fresh.write_text("")
        assert {folder.stat().st_mode for folder in fresh.parents[:2]} == {usual.stat().st_mode}


def test_text_in_a_table_stays_text(tmp_path):
    row = ["=1+1", " @x", 'é, "b"\nc', -1.5, float("nan"), 3]
    list(write_table(tmp_path / "a.csv", ["head"], [row]))
    with (tmp_path / "a.csv").open(encoding="utf-8", newline="") as stream:
        assert list(csv.reader(stream))[1:] == [["'=1+1", "' @x", 'é, "b"\nc', "-1.5", "", "3"]]
