import csv
from typing import get_args

import numpy as np
import pytest
from PIL import Image

import napari_ltms as ltms
from napari_ltms.io.masks.registry import MASK_FORMATS, open_masks
from napari_ltms.io.overlay import Trails
from napari_ltms.io.palette import object_colours
from napari_ltms.jobs.exchange.choices import Format
from napari_ltms.jobs.exchange.export import export, export_labels
from napari_ltms.jobs.exchange.formats import FORMATS
from napari_ltms.jobs.exchange.import_masks import import_masks
from napari_ltms.progress import finish
from napari_ltms.project.opening import new_project
from tests.footage import moving_frames, moving_labels, write_movie

FRAMES, LABELS = moving_frames(8), moving_labels()
STAMPS = np.array([0, 40, 80, 200, 240, 400, 440, 480])


def masks_of(labels, path):
    return finish(export_labels(labels, "davis", path))


@pytest.fixture
def project(tmp_path):
    video = write_movie(tmp_path / "clip.mkv", FRAMES, stamps=STAMPS, crf=5)
    ltms.import_masks(video, masks_of(LABELS, tmp_path / "truth"), tmp_path / "a.ltms")
    with ltms.Project.open(tmp_path / "a.ltms") as project:
        yield project


def test_the_command_line_offers_every_format():
    assert get_args(Format) == tuple(FORMATS)


@pytest.mark.parametrize("name", MASK_FORMATS)
def test_masks_go_out_twice_and_come_back(project, tmp_path, name):
    path = ltms.export(project, name, tmp_path / f"out{FORMATS[name].suffix}")
    ltms.export(project, name, path, overwrite=True)
    ltms.import_masks(tmp_path / "clip.mkv", path, tmp_path / "b.ltms")
    with ltms.Project.open(tmp_path / "b.ltms") as copy:
        assert np.array_equal(copy.labels, LABELS)


def test_names_and_classes_survive(project, tmp_path):
    project.rename(2, "Ball [b]", "toy")
    path = ltms.export(project, "coco", tmp_path / "out.json")
    ltms.import_masks(tmp_path / "clip.mkv", path, tmp_path / "b.ltms")
    with ltms.Project.open(tmp_path / "b.ltms") as copy:
        described = [(one.name, one.category) for one in copy.objects.values()]
    assert described == [("Object 1", ""), ("Ball [b]", "toy"), ("Object 7", "")]


def test_frames_lend_their_names_both_ways(tmp_path):
    (frames := tmp_path / "frames").mkdir()
    for index, frame in enumerate(FRAMES):
        Image.fromarray(frame).save(frames / f"shot.{5 * index + 5}.png")
    ltms.import_masks(frames, masks_of(LABELS, tmp_path / "truth"), tmp_path / "a.ltms")
    out = ltms.export(tmp_path / "a.ltms", "davis", tmp_path / "out")
    assert {file.name for file in out.iterdir()} == {file.name for file in frames.iterdir()}
    assert ltms.import_masks(tmp_path / "a.ltms", out / "shot.15.png") == [2]
    with pytest.raises(ltms.FileError, match="is an input"):
        ltms.export(tmp_path / "a.ltms", "davis", frames, overwrite=True)


def test_large_ids_are_refused_or_renumbered(project, tmp_path):
    project.paint(0, np.ones((2, 2), bool), 300)
    with pytest.raises(ltms.FileError, match="not 300"):
        ltms.export(project, "davis", tmp_path / "out")
    assert not (tmp_path / "out").exists()
    ltms.export(project, "davis", tmp_path / "out", renumber=True)
    assert np.unique(open_masks(tmp_path / "out").read(0)).tolist() == [0, 1, 2, 4]
    with pytest.raises(ltms.FileError, match="70000"):
        finish(export_labels(np.full((2, 3, 3), 70_000), "tiff", tmp_path / "out.tif"))


@pytest.mark.parametrize("name", FORMATS)
def test_cancel_leaves_nothing(project, tmp_path, name):
    before = set(tmp_path.iterdir())
    job = export(project, name, tmp_path / "out")
    next(job)
    job.close()
    assert set(tmp_path.iterdir()) == before


def test_an_edit_during_an_export_stops_it(project, tmp_path):
    job = export(project, "davis", tmp_path / "out")
    next(job)
    project.paint(5, np.ones((2, 2), bool), 257)
    with pytest.raises(ltms.LtmsError, match="changed during"):
        finish(job)
    assert not (tmp_path / "out").exists()


def test_the_overlay_has_true_times_and_tints_only_objects(project, tmp_path):
    overlay = ltms.open_video(ltms.export(project, "overlay", tmp_path / "out.mp4"))
    assert overlay.times == pytest.approx(STAMPS / 1000)
    change = np.abs(overlay[:].astype(int) - FRAMES).mean(axis=3)
    assert change[LABELS > 0].mean() > 3 * change[LABELS == 0].mean()


def test_the_overlay_shows_an_id_and_a_trail_that_a_gap_ends():
    colours, labels = object_colours(), np.zeros((5, 60, 200), np.uint16)
    for frame in (0, 1, 2, 4):
        labels[frame, 40:45, 40 * frame : 40 * frame + 5] = 12
    trails, images = Trails(colours, 60), np.full((*labels.shape, 3), 255, np.uint8)
    for image, frame in zip(images, labels, strict=True):
        trails.draw(image, frame)
    assert np.abs(images[2, 42, 3:82].astype(int) - colours[12]).max() < 50
    assert (images[4, :, :140] == 255).all()
    assert (images[4, 20:40, 150:175] == 0).all(axis=2).any()


def test_flow_is_exported_in_the_videos_pixels(tmp_path):
    frames = moving_frames(4).repeat(2, axis=1).repeat(2, axis=2)
    clip = ltms.Clip(ltms.as_video(frames), settings=ltms.FlowSettings(resolution=64))
    with new_project(clip, tmp_path / "a.ltms", False) as project:
        flow = ltms.open_flow(ltms.export(project, "flow", tmp_path / "out", source=clip))
    assert flow.shape == (3, 96, 128, 2)
    assert flow[1, 24, 22] == pytest.approx((2, 0), abs=0.5)


def test_tracks_carry_true_times_and_keep_names_as_text(project, tmp_path):
    project.rename(1, "=cmd()")
    with ltms.export(project, "tracks", tmp_path / "out.csv").open(encoding="utf-8") as stream:
        rows = [row for row in csv.DictReader(stream) if "'=cmd()" in row.values()]
    times = [float(value) for row in rows for key, value in row.items() if key.startswith("time")]
    assert times == pytest.approx(np.delete(STAMPS, 3) / 1000)


def test_split_by_motion_from_python(tmp_path):
    flow, labels = np.zeros((4, 48, 64, 2), np.float32), np.zeros((4, 48, 64), np.uint8)
    labels[:, 8:40, 8:56] = 1
    flow[:, 8:40, 8:40], flow[:, 8:40, 40:56] = (0.5, 0), (0, -0.5)
    source, path = ltms.as_flow(flow), tmp_path / "a.ltms"
    ltms.import_masks(source, masks_of(labels, tmp_path / "masks"), path)
    part = ltms.split_by_motion(path, 1, source=source)
    with ltms.Project.open(path) as project:
        assert project.labels[1, 24, [20, 50]].tolist() == [1, part]


def test_some_frames_land_on_theirs_as_one_step(project, tmp_path):
    some = masks_of(LABELS * 2, tmp_path / "some")
    for file in some.iterdir():
        if file.stem not in ("00002", "00006"):
            file.unlink()
    assert ltms.import_masks(project, some) == [2, 6]
    assert np.flatnonzero((project.labels[:] != LABELS).any(axis=(1, 2))).tolist() == [2, 6]
    project.undo()
    assert np.array_equal(project.labels, LABELS)


def test_a_failed_or_cancelled_import_changes_nothing(project, tmp_path):
    masks = masks_of(LABELS * 2, tmp_path / "masks")
    job = import_masks(project, masks)
    next(job)
    job.close()
    Image.fromarray(LABELS[0, :40]).save(masks / "00006.png")
    with pytest.raises(ltms.FileError, match="frame 6 is 64x40"):
        ltms.import_masks(project, masks)
    assert np.array_equal(project.labels, LABELS)
    with pytest.raises(ltms.FileError, match="holds 5 masks"):
        ltms.import_masks(project, finish(export_labels(LABELS[:5], "tiff", tmp_path / "a.tif")))


@pytest.mark.parametrize(
    ("found", "expected"),
    [((3, 1), (3, 1)), ((7, 0), (7, 7)), ((0, 0), (2, 2))],
    ids=["known objects", "one missed", "all new"],
)
def test_white_masks_take_the_ids_of_the_objects_under_them(tmp_path, found, expected):
    things = np.zeros((48, 64), np.uint16)
    things[5:25, 5:25], things[30:40, 40:50] = 1, 2
    Image.fromarray((things > 0) * np.uint8(255)).save(tmp_path / "00002.png")
    with ltms.Project.create(tmp_path / "a.ltms", (4, 48, 64)) as project:
        project.paint(0, np.ones((2, 2), bool), 1)
        project.paint(2, things > 0, np.array([0, *found])[things], (0, 0))
        ltms.import_masks(project, tmp_path / "00002.png")
        assert np.array_equal(project.labels[2], np.array([0, *expected])[things])


def test_a_project_that_is_open_elsewhere_is_exported_and_scored(project, tmp_path):
    out = ltms.export(project.file, "davis", tmp_path / "out")
    assert ltms.evaluate(project.file, out).mean.j.mean == 1
    project.paint(2, np.ones((48, 64), bool), 0)
    assert ltms.evaluate(project, out).mean.j.mean == pytest.approx(5 / 6)
    assert ltms.export(project.file, "motion", tmp_path / "out.csv").stat().st_size > 1000


def test_a_forgotten_format_makes_no_folder_named_as_a_file(project, tmp_path):
    with pytest.raises(ltms.FileError, match="--format overlay"):
        ltms.export(project, "davis", tmp_path / "out.mp4")
    with pytest.raises(ltms.FileError, match="--format coco or youtube-vis"):
        ltms.export(project, "tiff", tmp_path / "out.json")


@pytest.mark.parametrize(
    ("given", "written"), [("a", "a.tif"), ("run_0.5", "run_0.5.tif"), ("a.TIFF", "a.TIFF")]
)
def test_a_name_with_no_extension_gets_the_formats(project, tmp_path, given, written):
    assert ltms.export(project, "tiff", tmp_path / given) == tmp_path / written
    assert len(open_masks(tmp_path / written)) == len(LABELS)


def test_masks_come_from_an_array_into_a_project_under_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("USERPROFILE", str(tmp_path))
    assert ltms.import_masks(FRAMES, LABELS, "~/a.ltms") == [0, 1, 2, 4, 5, 6, 7]
    with ltms.Project.open("~/a.ltms") as project:
        assert np.array_equal(project.labels, LABELS)


def test_propagating_an_unknown_object_is_refused(project):
    with pytest.raises(ltms.LtmsError, match="chosen objects"):
        ltms.propagate(project, settings=ltms.PropagateSettings(objects=(99,)))


def test_keyframes_take_the_options_of_an_import(project, tmp_path):
    Image.fromarray(np.roll(LABELS[5], 1).astype(np.uint8)).save(path := tmp_path / "105.png")
    with pytest.raises(ltms.FileError, match="--first-frame"):
        ltms.propagate(project, path)
    ltms.propagate(project, path, ltms.PropagateSettings(frames=(4, 7)), first_frame=100)
    assert np.array_equal(project.labels[5], np.roll(LABELS[5], 1))


def test_an_interrupted_propagation_of_keyframe_files_resumes(tmp_path):
    source, path = moving_frames(20), tmp_path / "a.ltms"
    new_project(ltms.Clip(ltms.as_video(source)), path).close()
    keyframes, done = masks_of(LABELS[:1], tmp_path / "keyframes"), []

    def interrupt(progress):
        if progress.stage == "Propagating" and progress.done >= 16:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        ltms.propagate(path, keyframes, source=source, on_progress=interrupt)
    ltms.propagate(path, keyframes, source=source, on_progress=done.append)
    assert min(p.done for p in done if p.stage == "Propagating" and p.changed) > 16
