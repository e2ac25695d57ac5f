"""Our mask files, read by the libraries that other tools read them with."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
from scipy.ndimage import binary_dilation

import napari_ltms as ltms
from bootstrap import READERS_FOLDER, program
from tests.io.test_masks import LABELS, OBJECTS, write
from tests.jobs.exchange.test_training_sets import CLASSES, RINGED, make_projects


def read_independently(name, *paths):
    python = program("python", Path(sys.prefix, READERS_FOLDER))
    assert shutil.which(python), "`python bootstrap.py test` installs the independent readers"
    script = Path(__file__).with_name("read.py")
    done = subprocess.run([python, "-I", script, name, *paths], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_datumaro_reads_mots(tmp_path):
    (masks,) = read_independently("mots", write("mots", tmp_path))
    labels = np.zeros_like(LABELS)
    for mask in masks:
        labels[mask["frame"]][np.array(mask["mask"], bool)] = mask["track"]
        assert mask["class"] == (OBJECTS[mask["track"]].category or "object")
    assert np.array_equal(labels, LABELS)


def test_ctc_metrics_finds_the_tracks_valid(tmp_path):
    ours = write("ctc", tmp_path)
    spoilt = shutil.copytree(ours, tmp_path / "spoilt")
    (spoilt / "res_track.txt").write_text("1 0 7 0\n")
    assert read_independently("ctc", ours, spoilt) == [True, False]


def test_ome_zarr_reads_the_labels(tmp_path):
    (found,) = read_independently("ome-zarr", write("ome-zarr", tmp_path))
    assert np.array_equal(found["labels"], LABELS)
    assert found["scale"] == [0.5, 0.25, 0.25]


def test_supervision_reads_yolo_and_datumaro_reads_coco(tmp_path):
    projects = make_projects(tmp_path)
    expected = [
        (f"{video}_frame{frame:06d}", CLASSES[video].get(label, "object"), RINGED[frame] == label)
        for video in CLASSES
        for frame in (0, 4)
        for label in np.unique(RINGED[frame])[1:]
    ]
    for name in ("yolo", "coco"):
        out = ltms.export(projects, name, tmp_path / name, every=4, images=True, val=0.5)
        (found,) = read_independently(name, out)
        found.sort(key=lambda one: (one["image"], np.argmax(one["mask"])))
        assert len({(one["image"][0], one["subset"]) for one in found}) == 2
        for one, (image, category, mask) in zip(found, expected, strict=True):
            assert (one["image"], one["class"]) == (image, category)
            theirs = np.array(one["mask"], bool)
            if name == "coco":
                assert np.array_equal(theirs, mask)
                assert one["size"] == list(mask.shape)
            else:
                # Supervision rounds the corners, and fills the pixels that the outline touches.
                assert (theirs & mask).sum() > 0.9 * mask.sum()
                assert not (theirs & ~binary_dilation(mask, np.ones((3, 3)))).any()
