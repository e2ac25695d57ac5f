"""A quick part of the gate. Each floor lies about two points under the score that was measured."""

from functools import partial

import pytest

import napari_ltms as ltms
from benchmarks.gate import generated, judges
from benchmarks.gate.__main__ import score
from benchmarks.gate.cases import all_cases, generated_case

REAL = {
    "dog-agility": {"foreground J": 64.5},
    "scooter-gray": {"foreground J": 73.5},
    "judo": {"foreground J": 74.5},
    "TUD-Campus": {"IDF1": 50},
    "cancer_cell_migration_crop": {"own label": 94.5},
    "bumped": {"IDF1": 98, "ids": 2},
}
GENERATED = {
    "cut-outs": (partial(generated.cutouts, 3, frames=40, size=(216, 384)), judges.objects),
    "look-alikes": (partial(generated.look_alikes, 1, frames=200), judges.individuals),
    "passers-by": (partial(generated.passers_by, 1, count=30), judges.individuals),
}
FLOORS = REAL | {
    "cut-outs": {"per-object J": 88, "foreground J": 89.5},
    "look-alikes": {"IDF1": 97, "ids": 10},
    "passers-by": {"IDF1": 94},
}


def assert_holds(case, folder):
    path = ltms.segment(case.video(), folder / "found.ltms", ltms.SegmentSettings(device="cpu"))
    with ltms.Project.open(path) as project:
        scores = score(case, project)[case.half or "whole"]
    floors = FLOORS[case.name]
    assert all(scores[name] >= floor for name, floor in floors.items()), scores
    assert scores["ids"] == floors.get("ids", scores["ids"])


@pytest.mark.parametrize("name", REAL)
def test_real_videos_keep_their_scores(tmp_path, real_data, name):
    (case,) = (case for case in all_cases(real_data, tmp_path) if case.name == name)
    assert_holds(case, tmp_path)


@pytest.mark.parametrize("name", GENERATED)
def test_generated_videos_keep_their_scores(tmp_path, name):
    assert_holds(generated_case(name, name, *GENERATED[name], tmp_path, "checking"), tmp_path)
