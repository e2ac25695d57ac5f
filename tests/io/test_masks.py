import json
from pathlib import Path

import cv2
import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp
from PIL import Image
from pycocotools import mask as coco_mask
from pycocotools.coco import COCO

from napari_ltms.errors import FileError
from napari_ltms.io.limits import Unusable
from napari_ltms.io.masks.colours import voc_palette
from napari_ltms.io.masks.model import Description, Masks, StoredMasks, numbered_names
from napari_ltms.io.masks.placed import placed
from napari_ltms.io.masks.registry import MASK_FORMATS, open_masks
from napari_ltms.io.masks.request import Request
from napari_ltms.io.masks.rle import Canvas, encode_regions
from tests.footage import moving_labels

LABELS = moving_labels()
OBJECTS = {1: Description("Ziggy é", "mouse"), 2: Description("", "ball"), 7: Description()}
MASKS = Masks(
    LABELS,
    OBJECTS,
    numbered_names(len(LABELS)),
    times=np.arange(len(LABELS)) * 0.5,
    pixel_size=0.25,
    unit="\N{MICRO SIGN}m",
)


def frames_in(stored, length, names=None):
    places = stored.places(Request(length, frame_names=names))
    return [places[index].frame for index in range(len(stored))]


def write(name, folder, masks=MASKS):
    path = folder / f"out{MASK_FORMATS[name].suffix}"
    assert len(list(MASK_FORMATS[name].write(masks, path))) == len(masks.labels)
    return path


def read(path, shape=LABELS.shape):
    stored, labels = open_masks(path, Request(shape[0])), np.zeros(shape, np.uint16)
    for index, frame in enumerate(frames_in(stored, shape[0])):
        labels[frame] = stored.read(index)
    return labels


@pytest.mark.parametrize("name", MASK_FORMATS)
def test_round_trip(tmp_path, name):
    assert np.array_equal(read(write(name, tmp_path)), LABELS)


@pytest.mark.parametrize("name", MASK_FORMATS)
@given(labels=hnp.arrays(np.uint16, (3, 3, 4), elements=st.sampled_from([0, 1, 2, 128, 254])))
def test_round_trip_of_any_labels(tmp_path_factory, name, labels):
    labels[0, 0, 0] = 5
    objects = {int(label): Description() for label in np.unique(labels) if label}
    path = write(name, tmp_path_factory.mktemp("masks"), Masks(labels, objects, numbered_names(3)))
    assert np.array_equal(read(path, labels.shape), labels)


@pytest.mark.parametrize("name", ["coco", "youtube-vis", "ome-zarr"])
def test_names_and_classes_come_back(tmp_path, name):
    assert open_masks(write(name, tmp_path)).objects[1] == OBJECTS[1]


@pytest.mark.parametrize(("name", "label"), [("davis", 255), ("mots", 1000), ("mots-text", 1000)])
def test_ids_are_refused_not_wrapped(tmp_path, name, label):
    with pytest.raises(Unusable, match=f"not {label}"):
        write(name, tmp_path, Masks(LABELS, {label: Description()}, MASKS.frame_names))


@given(
    hnp.arrays(
        np.uint16, hnp.array_shapes(min_dims=2, max_dims=2, max_side=40), elements=st.integers(0, 2)
    )
)
def test_run_lengths_equal_those_of_pycocotools(labels):
    canvas = Canvas(*labels.shape)
    for label, rle, area, box in encode_regions(labels):
        expected = coco_mask.encode(np.asfortranarray(labels == label))
        assert rle["counts"].encode() == expected["counts"]
        assert (area, box) == (coco_mask.area(expected), list(coco_mask.toBbox(expected)))
        canvas.paint(rle, label)
    assert np.array_equal(canvas.labels(), labels)


def test_pycocotools_reads_coco(tmp_path):
    coco, labels = COCO(write("coco", tmp_path)), np.zeros_like(LABELS)
    for annotation in coco.anns.values():
        frame = coco.imgs[annotation["image_id"]]["frame_id"]
        labels[frame][coco.annToMask(annotation) > 0] = annotation["track_id"]
    assert np.array_equal(labels, LABELS)
    assert [image["time"] for image in coco.imgs.values()] == list(MASKS.times)


def test_pycocotools_decodes_youtube_vis_and_mots_text(tmp_path):
    for track in json.loads(write("youtube-vis", tmp_path).read_text())["annotations"]:
        for rle, truth in zip(track["segmentations"], track["id"] == LABELS, strict=True):
            assert np.array_equal(coco_mask.decode(rle), truth) if truth.any() else rle is None
    for line in write("mots-text", tmp_path).read_text().splitlines():
        frame, value, _, height, width, counts = line.split()
        mask = coco_mask.decode({"size": [int(height), int(width)], "counts": counts})
        assert np.array_equal(mask, LABELS[int(frame)] == int(value) % 1000)


def test_tiff_is_a_calibrated_imagej_stack(tmp_path):
    with tifffile.TiffFile(write("tiff", tmp_path)) as tiff:
        assert (tiff.series[0].axes, tiff.imagej_metadata["finterval"]) == ("TYX", 0.5)
        assert tiff.pages[0].resolution == (4, 4)
        assert np.array_equal(tiff.asarray(), LABELS)


def test_davis_has_the_voc_palette(tmp_path):
    with Image.open(write("davis", tmp_path) / "00001.png") as image:
        assert image.getpalette()[:12] == [0, 0, 0, 128, 0, 0, 0, 128, 0, 128, 128, 0]
        assert np.array_equal(image, LABELS[1])


DISC = cv2.circle(np.zeros((48, 64), np.uint8), (30, 22), 15, 255, -1)
SOFT = cv2.GaussianBlur(DISC, (5, 5), 1)
BLACK = np.zeros_like(DISC)
INVERTED = Image.fromarray(DISC)
INVERTED.putpalette([255 - index // 3 for index in range(768)])
SAVED = {
    "grey.png": Image.fromarray(DISC),
    "one-bit.png": Image.fromarray(DISC > 0),
    "rgb.png": Image.fromarray(DISC).convert("RGB"),
    "with-alpha.png": Image.fromarray(DISC).convert("LA"),
    "grey-palette.png": Image.fromarray(DISC).convert("P"),
    "optimised.png": Image.fromarray(DISC).convert("RGB").quantize(2),
    "inverting-lut.png": INVERTED,
    "smoothed.png": Image.fromarray(SOFT),
    "cutout.png": Image.fromarray(np.dstack([BLACK, BLACK, BLACK, SOFT])),
    "red-cutout.png": Image.fromarray(np.dstack([BLACK + 255, BLACK, BLACK, SOFT])),
    "smoothed-red.png": Image.fromarray(np.dstack([SOFT, BLACK, BLACK])),
    "lossy.jpg": Image.fromarray(DISC),
    "imagej.tif": Image.fromarray(DISC),
}


@pytest.mark.parametrize("name", SAVED)
def test_one_object_however_it_was_saved(tmp_path, name):
    SAVED[name].save(tmp_path / name)
    labels = open_masks(tmp_path / name).read(0)
    assert np.unique(labels).tolist() == [0, 1]
    assert np.count_nonzero(labels != DISC // 255) <= (60 if name == "smoothed-red.png" else 4)


def test_expanded_palettes_and_grey_ids_keep_their_ids(tmp_path):
    greys = np.where(LABELS == 1, 255, LABELS).astype(np.uint8)
    for kind, frames, expected in (("rgb", voc_palette()[LABELS], LABELS), ("l", greys, greys)):
        (tmp_path / kind).mkdir()
        for index, frame in enumerate(frames):
            Image.fromarray(frame).save(tmp_path / kind / f"{index}.png")
        assert np.array_equal(read(tmp_path / kind), expected)


def test_a_stack_that_tifffile_wrote_for_imagej_has_no_channels(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", LABELS, imagej=True)
    assert np.array_equal(read(tmp_path / "a.tif"), LABELS)


def test_a_folder_of_sequences_is_not_taken_for_a_folder_of_objects(tmp_path):
    write("davis", tmp_path)
    with pytest.raises(FileError, match="'out' is not one object"):
        read(tmp_path)


def test_a_photograph_is_refused(tmp_path):
    noise = np.random.default_rng(0).integers(0, 255, (48, 64, 3), np.uint8)
    for name in ("a.png", "a.jpg"):
        Image.fromarray(noise).save(tmp_path / name)
        with pytest.raises(FileError, match=f"{name}: .*photograph"):
            open_masks(tmp_path / name).read(0)


def test_coco_polygons_and_foreign_track_ids(tmp_path):
    square = [[10, 10, 20, 10, 20, 20, 10, 20]]
    document = {
        "images": [{"id": 9, "file_name": "clip\\frame_000005.PNG", "height": 48, "width": 64}],
        "annotations": [{"image_id": 9, "segmentation": square, "attributes": {"track_id": 0}}],
    }
    (tmp_path / "a.json").write_text(json.dumps(document), encoding="utf-8-sig")
    labels = read(tmp_path / "a.json")
    assert labels.sum() == labels[5, 10:20, 10:20].sum() == 100


def test_coco_ids_saved_as_floats(tmp_path):
    path = write("coco", tmp_path)
    path.write_text(json.dumps(json.loads(path.read_text(), parse_int=float)))
    assert np.array_equal(read(path), LABELS)


def test_a_division_keeps_the_daughters_apart(tmp_path):
    for frame, row in enumerate([[1, 1], [2, 3], [0, 0], [4, 0]]):
        tifffile.imwrite(tmp_path / f"man_track{frame:03d}.tif", np.array([row], np.uint16))
    (tmp_path / "man_track.txt").write_bytes(b"1 0 0 0\r\n2 1 1 1\r\n3 1 1 1\r\n\r\n4 3 3 2")
    assert read(tmp_path, (4, 1, 2))[:, 0].tolist() == [[1, 1], [2, 3], [0, 0], [2, 0]]


NAMES = [f"img_{number:03d}_c1" for number in range(1, 11)]


@pytest.mark.parametrize(
    ("keys", "names", "frames"),
    [
        (["00002", "00007"], None, [2, 7]),
        (["img_003_c1", "img_010_c1"], NAMES, [2, 9]),
        (["mask_3", "mask_10"], NAMES, [2, 9]),
        ([str(number) for number in range(1, 11)], None, list(range(10))),
        (numbered_names(10), NAMES, list(range(10))),
        ([2, 7], NAMES, [2, 7]),
        (range(1, 11), None, list(range(10))),
    ],
)
def test_masks_land_on_their_frames(keys, names, frames):
    assert frames_in(StoredMasks(Path(), keys, None), 10, names) == frames


@pytest.mark.parametrize(
    "keys", [["00010"], ["cat"], ["a1", "b1"], [str(5 * n) for n in range(10)], [-1]], ids=str
)
def test_masks_that_match_no_frame_are_refused(keys):
    with pytest.raises(FileError):
        placed(StoredMasks(Path(), keys, None), Request(10))


def test_real_masks(real_data):
    two = open_masks(real_data / "masks" / "palette_two_objects.png")
    assert np.unique(two.read(0)).tolist() == [0, 1, 2]
    void = open_masks(real_data / "masks" / "palette_with_void255.png")
    assert void.void(0).any()
    assert not void.read(0)[void.void(0)].any()
    bear = open_masks(real_data / "davis-train" / "masks" / "bear")
    assert [np.unique(bear.read(index)).tolist() for index in (76, 77)] == [[0, 1]] * 2
