"""Lineages and units, out and in again."""

import json

import numpy as np
import pytest
import tifffile

import napari_ltms as ltms
from napari_ltms.io.masks.model import Description, Masks, numbered_names
from napari_ltms.io.masks.registry import MASK_FORMATS
from tests.jobs.exchange.importing import blank_project, square


def export_cells(folder, lives, parents, **options):
    with blank_project(folder) as project:
        for place, (label, frames) in enumerate(lives.items()):
            for frame in frames:
                project.paint(frame, square(4 * place), label)
        with project.draft("Divide", role="person") as draft:
            for label, parent in parents.items():
                draft.set_parent(label, parent)
            draft.commit()
        path = ltms.export(project, "ctc", folder / "out", **options)
        return path, (path / "res_track.txt").read_text().splitlines(), project.labels[:]


def test_divisions_and_gaps_come_back(tmp_path, imported):
    lives, parents = {1: (0, 2), 2: (3, 4), 3: (3, 5), 4: (5,)}, {2: 1, 3: 1, 4: 2}
    path, lines, labels = export_cells(tmp_path, lives, parents)
    assert lines == ["1 0 0 0", "5 2 2 1", "2 3 4 5", "3 3 3 5", "6 5 5 3", "4 5 5 2"]
    result = imported(path)
    assert np.array_equal(result.labels, labels)
    assert result.parents == {1: 0} | parents


def test_a_mother_that_lives_on_becomes_the_second_daughter(tmp_path):
    _, lines, _ = export_cells(tmp_path, {30: range(6), 20: (4, 5)}, {20: 30}, renumber=True)
    assert lines == ["2 0 3 0", "1 4 5 2", "3 4 5 2"]


@pytest.mark.parametrize(
    ("unit", "imagej", "ome"),
    [
        ("\N{GREEK SMALL LETTER MU}m", "um", "micrometer"),
        ("\N{MICRO SIGN}m", "um", "micrometer"),
        ("\N{ANGSTROM SIGN}", "\\u00C5", "angstrom"),
        ("\N{LATIN CAPITAL LETTER A WITH RING ABOVE}", "\\u00C5", "angstrom"),
        ("\N{DEGREE SIGN}\n", "\\u00B0\\u000A", None),
    ],
)
def test_units_outside_ascii(tmp_path, unit, imagej, ome):
    labels = np.array([square(0), square(1)])
    masks = Masks(labels, {1: Description()}, numbered_names(2), pixel_size=0.5, unit=unit)
    list(MASK_FORMATS["tiff"].write(masks, tmp_path / "a.tif"))
    list(MASK_FORMATS["ome-zarr"].write(masks, tmp_path / "a.zarr"))
    with tifffile.TiffFile(tmp_path / "a.tif") as tiff:
        assert tiff.imagej_metadata["unit"] == imagej
    (pyramid,) = json.loads((tmp_path / "a.zarr/.zattrs").read_text())["multiscales"]
    assert pyramid["axes"][-1].get("unit") == ome
