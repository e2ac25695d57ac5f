"""Our mask files, read by the libraries that other tools read them with."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np

from bootstrap import READERS_FOLDER, program
from tests.io.test_masks import LABELS, OBJECTS, write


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
