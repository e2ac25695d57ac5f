import csv

import numpy as np
import pytest

import napari_ltms as ltms
from napari_ltms.cli.main import run
from napari_ltms.io.masks.registry import open_masks
from napari_ltms.io.table import combine_tables
from tests.footage import moving_frames, moving_labels, write_movie

LABELS = moving_labels()


@pytest.fixture
def projects(tmp_path):
    """Their names clash, and so do the names that tell the first two apart."""
    video = write_movie(tmp_path / "clip.mkv", moving_frames(8))
    files = [tmp_path / name for name in ("mon/cam.ltms", "tue/cam.ltms", "mon_cam.ltms")]
    for shift, file in enumerate(files):
        file.parent.mkdir(exist_ok=True)
        ltms.import_masks(video, np.where(LABELS, LABELS + shift, 0), file)
    return files


def rows_of(path):
    with path.open(newline="") as stream:
        return list(csv.DictReader(stream))


def test_each_project_gets_its_own_entry(projects, tmp_path):
    out = tmp_path / "out"
    assert run(["export", *map(str, projects), "-f", "tiff", "-o", str(out)]) == 0
    for shift, name in enumerate(["mon_cam", "tue_cam", "mon_cam_2"]):
        masks = open_masks(out / f"{name}.tif")
        assert np.array_equal(masks.read(3), np.where(LABELS, LABELS + shift, 0)[3])
    with pytest.raises(ltms.LtmsError, match="is an input"):
        ltms.export(projects, "davis", tmp_path / "tue", overwrite=True)
    with pytest.raises(ltms.LtmsError, match="is a folder"):
        ltms.export(projects, "coco", tmp_path / "out.json")


def test_tables_become_one(projects, tmp_path):
    rows = rows_of(ltms.export([*projects[:2], projects[0]], "tracks", tmp_path / "all"))
    alone = [rows_of(ltms.export(one, "tracks", one.with_suffix(".csv"))) for one in projects[:2]]
    assert rows == [
        row | {"video": name}
        for name, part in zip(["mon_cam", "tue_cam"], alone, strict=True)
        for row in part
    ]


def test_columns_of_other_units_stay_apart(tmp_path):
    (tmp_path / "a").write_text("video,id,x (px)\nold,1,-2\n")
    (tmp_path / "b").write_text("video,id,x (mm)\nold,1,3\n")
    parts = {"=a": tmp_path / "a", "b": tmp_path / "b"}
    list(combine_tables(parts, "video", tmp_path / "all"))
    assert (tmp_path / "all").read_text() == "video,id,x (px),x (mm)\n'=a,1,-2,\nb,1,,3\n"


def test_one_bad_project_leaves_nothing(projects, tmp_path):
    ltms.import_masks(tmp_path / "clip.mkv", LABELS * 100, projects[1], overwrite=True)
    with pytest.raises(ltms.LtmsError, match=r"tue.cam\.ltms.*ids up to 254"):
        ltms.export(projects, "davis", tmp_path / "out")
    assert not (tmp_path / "out").exists()
