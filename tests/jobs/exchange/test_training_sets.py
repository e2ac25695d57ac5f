import json

import numpy as np
import pytest
import yaml
from PIL import Image

import napari_ltms as ltms
from napari_ltms.cli.main import run
from napari_ltms.jobs.exchange.training_set import split
from napari_ltms.project.provenance import describe_run, settings_key
from tests.footage import moving_frames, moving_labels, write_movie

FRAMES, RINGED = moving_frames(8), moving_labels()
RINGED[:, 9:15, 10:15] = RINGED[:, 30:40, 30] = 0  # a hole in object 1, and 2 in two pieces
CLASSES = {"a": {1: "mouse", 2: "no"}, "b": {1: "Mäuschen: 1"}}


def make_projects(folder):
    for name, classes in CLASSES.items():
        video = write_movie(folder / f"{name}.mkv", FRAMES, crf=5)
        ltms.import_masks(video, RINGED, folder / f"{name}.ltms")
        with ltms.Project.open(folder / f"{name}.ltms") as project:
            for label, category in classes.items():
                project.rename(label, category=category)
    return [folder / f"{name}.ltms" for name in CLASSES]


@pytest.fixture
def projects(tmp_path):
    return make_projects(tmp_path)


def frames_in(folder):
    return sorted(int(file.stem[-6:]) for file in folder.rglob("*.jpg"))


@pytest.mark.parametrize("flags", ["yolo", "coco --images", "coco --images --polygons --val 0.5"])
def test_each_video_comes_back_out_of_a_set_of_several(projects, tmp_path, flags):
    out = tmp_path / "set"
    assert (
        run(["export", *map(str, projects), "-o", str(out), "--every=2", "-f", *flags.split()]) == 0
    )
    for name, classes in CLASSES.items():
        copy = tmp_path / f"{name}-copy.ltms"
        assert ltms.import_masks(tmp_path / f"{name}.mkv", out, copy) == [0, 2, 4, 6]
        with ltms.Project.open(copy) as project:
            ids = np.array([0, *(project.labels[6][RINGED[6] == i][0] for i in (1, 2, 7))])
            assert np.array_equal(project.labels[::2], ids[RINGED[::2].clip(max=3)])
            assert [project.objects[i].category for i in ids[1:]] == [
                classes.get(i, "") for i in (1, 2, 7)
            ]
        assert ltms.evaluate(tmp_path / f"{name}.ltms", out).mean.j.mean == 1
    image = np.array(Image.open(next(out.rglob("b_frame000004.jpg"))), int)
    assert np.abs(FRAMES - image).mean(axis=(1, 2, 3)).argmin() == 4


def test_frames_that_nobody_looked_at_are_not_taught_as_background(projects, tmp_path):
    with ltms.Project.open(projects[0]) as project:
        out = ltms.export(project, "yolo", tmp_path / "out", every=3)
        assert frames_in(out) == [0, 4, 6]
        assert frames_in(out / "images/val") == [6]
        searched = describe_run(ltms.SegmentSettings(), ltms.open_clip(tmp_path / "a.mkv"))
        project.set_value(settings_key("Segment"), searched, "Segment")
        ltms.export(project, "yolo", out, every=3, val=0, overwrite=True)
        assert frames_in(out) == [0, 3, 6]
        assert (out / "labels/train/a_frame000003.txt").read_text() == ""
        assert yaml.safe_load((out / "data.yaml").read_text()) == {
            **dict.fromkeys(["train", "val"], "images/train"),
            "names": {0: "mouse", 1: "no", 2: "object"},
        }


@pytest.mark.parametrize("pattern", ["{:05d}", "shot.{}", "well_2_t{:03d}"])
def test_frames_from_a_folder_keep_their_names(tmp_path, pattern):
    (frames := tmp_path / "frames").mkdir()
    for index, frame in enumerate(FRAMES):
        Image.fromarray(frame).save(frames / f"{pattern.format(2 * index + 1)}.png")
    ltms.import_masks(frames, RINGED, tmp_path / "day 1.ltms")
    out = ltms.export(tmp_path / "day 1.ltms", "yolo", tmp_path / "out", every=2)
    assert (out / f"images/train/day 1_{pattern.format(5)}.jpg").exists()
    assert ltms.import_masks(frames, out, tmp_path / "copy.ltms") == [0, 2, 4, 6]


def test_only_confirmed_frames(projects, tmp_path):
    for file, kept in zip(projects, [{1, 2, 7}, set()], strict=True):
        with ltms.Project.open(file) as project:
            for frame in set(range(8)) - kept:
                project.release(frame)
    with pytest.warns(UserWarning, match="Left out.*: b"):
        out = ltms.export(projects, "yolo", tmp_path / "out", confirmed=True, every=5)
    assert frames_in(out) == [1, 7]
    plain = ltms.export(projects[0], "coco", tmp_path / "plain", confirmed=True)
    assert [one["frame_id"] for one in json.loads(plain.read_text())["images"]] == [1, 2, 7]
    with pytest.raises(ltms.LtmsError, match="no confirmed frames"):
        ltms.export(projects[1], "yolo", tmp_path / "none", confirmed=True)
    with pytest.raises(ltms.LtmsError, match="--confirmed is for"):
        ltms.export(projects[0], "davis", tmp_path / "none", confirmed=True)


@pytest.mark.parametrize(("count", "val", "kept"), [(2, 0.01, 1), (3, 0.9, 2), (40, 0.2, 8)])
def test_a_video_is_never_on_both_sides(count, val, kept):
    parts = split({f"video{number}": range(5) for number in range(count)}, val)
    sides = sorted("".join(set(subsets.values())) for subsets in parts.values())
    assert sides == ["train"] * (count - kept) + ["val"] * kept
