"""What annotation tools and trackers export."""

import base64
import io
import json
import shutil
import tempfile

import numpy as np
import pytest
from PIL import Image
from pycocotools import mask as coco_mask

import napari_ltms as ltms
from napari_ltms.io.masks.identities import NearestObjects
from napari_ltms.jobs.exchange.import_masks import is_imported
from tests.footage import moving_frames
from tests.jobs.exchange.importing import (
    SIZE,
    blank_project,
    coco,
    corners,
    save,
    save_text,
    square,
    two_squares,
)

CVAT_NAMES = [f"frame_{frame:06d}.PNG" for frame in range(6)]
PHOTOS = moving_frames(6)


def zipped(folder):
    return shutil.make_archive(str(folder), "zip", folder)


def test_label_studio_coco_with_random_prefixes(tmp_path, imported):
    names = [f"images\\1/{9 - frame}c6bf2d{frame}-shot_{frame + 1}.png" for frame in range(6)]
    path = save_text(tmp_path / "result.json", coco(names, [(t, corners(t), {}) for t in range(6)]))
    assert imported(path).shows(square)
    assert imported(path, frame_names=[f"shot_{n}" for n in range(1, 7)]).shows(square)


def test_roboflow_zip_with_frames_dealt_out_to_train_and_valid(tmp_path, imported):
    for split, frames in {"train": (4, 0, 3), "valid": (1,)}.items():
        names = [f"clip_mp4-{frame}_jpg.rf.{9 - frame}a5170b9cc4.jpg" for frame in frames]
        document = coco(names, [(i, corners(frame), {}) for i, frame in enumerate(frames)])
        save_text(tmp_path / "set" / split / "_annotations.coco.json", document)
        save(tmp_path / "set" / split / names[0], PHOTOS[0])
    save_text(tmp_path / "set" / "README.roboflow.txt", "clip - v1\n")
    assert imported(zipped(tmp_path / "set")).shows(square, [0, 1, 3, 4])


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["a_mp4-1_jpg.rf.aa.jpg", "a_mp4-1_jpg.rf.bb.jpg"], "several masks for frame 1"),
        (["a_mp4-1_jpg.rf.aa.jpg", "b_mp4-2_jpg.rf.bb.jpg"], "several videos"),
    ],
)
def test_augmented_copies_and_other_videos_are_refused(tmp_path, imported, names, message):
    path = save_text(tmp_path / "a.json", coco(names, [(0, corners(1), {}), (1, corners(2), {})]))
    with pytest.raises(ltms.FileError, match=message):
        imported(path)
    if "videos" in message:
        assert imported(path, names="b_mp4-{frame}").shows(square, [2])


def test_frames_that_nobody_drew_on_keep_their_masks_and_ids(tmp_path):
    path = save_text(tmp_path / "a.json", coco(CVAT_NAMES, [(2, corners(2), {})]))
    with blank_project(tmp_path) as project:
        for frame in range(6):
            project.paint(frame, square(frame, 10), 5)
            project.paint(frame, square(0, 34), 1)
        assert not is_imported(project, path)
        assert ltms.import_masks(project, path) == [2]
        assert is_imported(project, path)
        assert np.array_equal(project.labels[2], 5 * square(2))
        assert np.array_equal(project.labels[3], 5 * square(3, 10) + square(0, 34))
        assert (project.objects[5].category, project.objects[1].category) == ("mouse", "")
        assert ltms.import_masks(project, path, empty_frames="clear") == list(range(6))
        assert not project.labels[3].any()


def test_our_own_coco_clears_empty_frames_and_marks_keyframes_for_cvat(tmp_path, imported):
    with blank_project(tmp_path) as project:
        project.paint(2, square(2), 4)
        path = ltms.export(project, "coco", tmp_path / "out")
    assert imported(path).frames == list(range(6))
    (annotation,) = json.loads(path.read_text())["annotations"]
    assert annotation["attributes"].items() >= {"track_id": 4, "keyframe": True}.items()


@pytest.mark.parametrize("stray", [None, 0, -1, "b7", 10**6])
@pytest.mark.parametrize("spell", [int, str, float])
def test_track_ids_stay_whatever_else_the_file_holds(tmp_path, imported, stray, spell):
    shapes = [(0, corners(15, 0, 4), {"attributes": {"track_id": stray}})]
    shapes += [(0, corners(9, 30, 10), {"attributes": {"track_id": spell(2)}})]
    shapes += [(0, corners(0), {"track_id": spell(1)})]
    shapes += [(0, corners(5), {"attributes": {"track_id": 1, "outside": True}})]
    result = imported(save_text(tmp_path / "a.json", coco(CVAT_NAMES, shapes)))
    assert result.shows(lambda frame: two_squares(frame) + 3 * square(15, 0, 4), [0])


def test_tracks_that_are_counted_for_each_class(tmp_path, imported):
    shapes = [(0, corners(0), {"track_id": 1})]
    shapes += [(0, corners(9, 30, 10), {"track_id": 1, "category_id": 2})]
    result = imported(save_text(tmp_path / "a.json", coco(CVAT_NAMES, shapes)))
    assert result.shows(two_squares, [0])
    assert result.classes == {1: "mouse", 2: "ball"}


def test_untracked_shapes_are_followed_by_position_not_by_order(tmp_path, imported):
    pairs = [[(t, corners(t), {}), (t, corners(9 - t, 30, 10), {})] for t in range(6)]
    shapes = [shape for t, pair in enumerate(pairs) for shape in pair[:: (-1) ** t]]
    assert imported(save_text(tmp_path / "a.json", coco(CVAT_NAMES, shapes))).shows(two_squares)


def test_a_shuffled_crowd_keeps_its_numbers():
    random, nearest = np.random.default_rng(0), NearestObjects()
    centres = 10.0 * np.indices((20, 20)).reshape(2, -1).T
    assert nearest.number(centres) == list(range(400))
    some = random.permutation(400)[:300]
    assert nearest.number(centres[some] + random.uniform(-2, 2, (300, 2))) == some.tolist()


def labelme(*shapes):
    return {"shapes": list(shapes), "imageData": None, "imageHeight": 48, "imageWidth": 64}


def test_labelme_beside_its_photographs(tmp_path, imported):
    patch = io.BytesIO()
    Image.new("L", (12, 12), 1).save(patch, "PNG")
    encoded = base64.b64encode(patch.getvalue()).decode()
    shapes = {
        0: {"points": np.reshape(corners(0), (4, 2)).tolist()},
        2: {"shape_type": "rectangle", "points": [[22, 20], [10, 8]]},
        3: {"shape_type": "mask", "points": [[13, 8], [24, 19]], "mask": encoded},
    }
    nose = {"label": "nose", "shape_type": "point", "points": [[1, 1]]}
    for frame, photo in enumerate(PHOTOS):
        save(tmp_path / f"{frame}.png", photo[..., 0])
    for frame, shape in shapes.items():
        save_text(tmp_path / f"{frame}.json", labelme(shape | {"label": "mouse"}, nose))
    result = imported(tmp_path)
    assert result.shows(square, shapes)
    assert result.classes == {1: "mouse"}
    ball = {"label": "ball", "group_id": 7, "shape_type": "circle", "points": [[30, 20], [36, 28]]}
    labels = imported(save_text(tmp_path / "5.json", labelme(ball))).labels
    assert (labels[5] == 7).sum() == pytest.approx(np.pi * 100, rel=0.03)


def yolo_line(category, polygon, ending=""):
    numbers = np.reshape(polygon, (-1, 2)) / SIZE[::-1]
    return f"{category} {' '.join(f'{number:g}' for number in numbers.ravel())} {ending}\n"


@pytest.mark.parametrize(
    ("ending", "label"), [("", 1), ("0.87", 1), ("4", 4), ("0.87 4", 4), ("0.87 1", 1)]
)
def test_ultralytics_counts_frames_from_one(tmp_path, imported, ending, label):
    for frame in (1, 3):
        save_text(tmp_path / f"clip_{frame + 1}.txt", yolo_line(0, corners(frame), ending))
    assert imported(tmp_path).shows(lambda frame: label * square(frame), [1, 3])
    with pytest.raises(ltms.FileError, match="--first-frame 1"):
        imported(tmp_path, video="renamed.mp4")


def test_a_yolo_data_set_with_a_corner_on_the_bottom_edge(tmp_path, imported):
    save_text(tmp_path / "data.yaml", "names:\n  0: ball\n  1: mouse\n")
    save_text(tmp_path / "labels/train/frame_000002.txt", yolo_line(1, corners(2, 36)))
    save_text(tmp_path / "labels/val/frame_000003.txt", "")
    save(tmp_path / "images/train/frame_000002.png", PHOTOS[2])
    result = imported(tmp_path)
    assert result.shows(lambda frame: square(frame, 36), [2])
    assert result.classes == {1: "mouse"}


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("0001.txt", "0 0.5 0.5 0.1 0.1 0.9 3\n", "a box but no mask"),
        ("gt.txt", "1,1,399,182,121,229,1,-1,-1,-1\n", "Boxes alone"),
        ("a.json", '[{"id": 1, "annotations": []}]', "Label Studio's own"),
        ("a.json", '[{"image_id": 1}]', "COCO results"),
        ("annotations.xml", "<annotations/>", "export COCO"),
        ("0001-0012-0020.roi", "Iout", "ImageJ ROIs"),
        ("0001_seg.npy", "pickle", "Cellpose"),
    ],
)
def test_what_cannot_be_read_is_named_also_in_a_zip(tmp_path, imported, name, text, message):
    path = save_text(tmp_path / "export" / name, text)
    for given in (path, zipped(path.parent)):
        with pytest.raises(ltms.FileError, match=message) as refusal:
            imported(given)
        assert str(refusal.value).startswith(str(given))


def test_label_studio_brushes_need_the_first_task_unless_all_are_there(tmp_path, imported):
    def draw(frame):
        name = f"task-{frame + 41}-annotation-{90 - frame}-by-1-tag"
        save(tmp_path / f"{name}-Mouse-0.png", square(frame))
        save(tmp_path / f"{name}-Toy ball-0.png", square(9 - frame, 30, 10))

    for frame in (2, 5):
        draw(frame)
    with pytest.raises(ltms.FileError, match=r"Label Studio.*--first-frame"):
        imported(tmp_path)
    assert imported(tmp_path, first_frame=41).shows(two_squares, [2, 5])
    for frame in (0, 1, 3, 4):
        draw(frame)
    assert imported(tmp_path).shows(two_squares)
    assert imported(tmp_path).classes == {1: "Mouse", 2: "Toy ball"}


@pytest.mark.parametrize("pattern", ["frame_{:04d}_obj_{}", "{:05d}_{}", "id{1}_{0}"])
@pytest.mark.parametrize("frames", [(1, 4), (0, 1, 2), range(6)])
def test_a_file_for_each_object(tmp_path, imported, pattern, frames):
    for frame in frames:
        for label in (1, 2):
            save(tmp_path / f"{pattern.format(frame, label)}.png", two_squares(frame) == label)
    assert imported(tmp_path).shows(two_squares, frames)


def test_cvat_mask_export_leaves_out_frames_that_nobody_drew_on(tmp_path, imported, monkeypatch):
    save_text(tmp_path / "task" / "labelmap.txt", "background:0,0,0::\n")
    for frame, name in enumerate(CVAT_NAMES):
        labels = two_squares(frame) * np.uint8(frame == 2)
        save(tmp_path / "task/SegmentationObject" / name, labels)
        save(tmp_path / "task/SegmentationClass" / name, labels > 0)
    archive = zipped(tmp_path / "task")
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    assert imported(archive).shows(two_squares, [2])
    assert not any(scratch.iterdir())


def test_a_zipped_folder_with_a_note_beside_it(tmp_path, imported):
    save(tmp_path / "sent" / "corrected" / "2.png", two_squares(2))
    save_text(tmp_path / "sent" / "notes.txt", "Frame 2 only")
    assert imported(zipped(tmp_path / "sent")).shows(two_squares, [2])


def mots_line(frame, value, mask):
    rle = coco_mask.encode(np.asfortranarray(mask))["counts"].decode()
    return f"{frame} {value} {value // 1000} 48 64 {rle}\n"


@pytest.mark.parametrize(("first", "frames"), [(0, (0, 2)), (1, (2, 5)), (1, range(6))])
def test_mots_text_keeps_classes_and_shows_how_it_counts(tmp_path, imported, first, frames):
    lines = [
        mots_line(frame + first, value, two_squares(frame) == label)
        for frame in frames
        for value, label in ((2001, 1), (1002, 2), (10000, 0))
    ]
    result = imported(save_text(tmp_path / "0002.txt", "".join(lines)))
    assert result.shows(two_squares, frames)
    assert result.classes == {1: "pedestrian", 2: "car"}


def test_mots_text_that_does_not_show_how_it_counts(tmp_path, imported):
    path = save_text(tmp_path / "a.txt", mots_line(3, 2001, square(2)))
    with pytest.raises(ltms.FileError, match="--first-frame 1"):
        imported(path)
    assert imported(path, first_frame=1).shows(square, [2])
    assert imported(path, frame_names=[f"{n:06d}" for n in range(1, 7)]).shows(square, [2])


@pytest.mark.parametrize("name", ["mots", "mots-text", "mots-challenge"])
def test_mots_exports_call_only_cars_and_pedestrians_so(tmp_path, imported, name):
    classes = {1: "pedestrian", 2: "mouse", 3: ""}
    with blank_project(tmp_path) as project:
        for label, category in classes.items():
            project.paint(2, square(4 * label), label)
            project.rename(label, "", category)
        path, labels = ltms.export(project, name, tmp_path / "out"), project.labels[:]
        assert ltms.evaluate(project, path, "multi").mean.j.mean == 1
    result = imported(path)
    assert np.array_equal(result.labels, labels)
    if name == "mots":
        assert np.array(Image.open(path / "instances/00002.png"))[10, 18] == 2001
        assert result.classes == classes
    else:
        assert f"{2 + (name == 'mots-challenge')} 2001 2 48 64 " in path.read_text()
        assert result.classes == classes | {2: "class 3"}
