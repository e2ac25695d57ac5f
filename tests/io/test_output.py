import csv

import pytest
from PIL import Image

from napari_ltms.errors import FileError
from napari_ltms.io.output import staged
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
    fill(tmp_path / "mine", "0.png", "thesis.docx")
    fill(tmp_path / "frames", "0.png")
    Image.new("RGB", (4, 4)).save(tmp_path / "frames" / "1.png")
    before = listing(tmp_path)
    with pytest.raises(FileError, match=r"holds 1\.png"):
        fill(tmp_path / "frames", overwrite=True)
    with pytest.raises(FileError, match=r"holds thesis\.docx"):
        fill(tmp_path / "mine", overwrite=True)
    with pytest.raises(FileError, match="is an input"):
        fill(tmp_path / "frames", overwrite=True, keep=[tmp_path / "frames"])
    with pytest.raises(FileError, match="is a file"):
        fill(tmp_path / "mine" / "thesis.docx", overwrite=True)
    assert listing(tmp_path) == before


def test_text_in_a_table_stays_text(tmp_path):
    row = ["=1+1", " @x", 'é, "b"\nc', -1.5, float("nan"), 3]
    list(write_table(tmp_path / "a.csv", ["head"], [row]))
    with (tmp_path / "a.csv").open(encoding="utf-8", newline="") as stream:
        assert list(csv.reader(stream))[1:] == [["'=1+1", "' @x", 'é, "b"\nc', "-1.5", "", "3"]]
