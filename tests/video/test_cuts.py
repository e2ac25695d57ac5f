import numpy as np
import pytest

from napari_ltms.video.cuts import find_cuts
from tests import arenas


@pytest.mark.parametrize(
    "case", ["knocked", "dimmed", "half dimmed", "dark half", "flashed", "blacked out"]
)
def test_a_mishap_in_one_scene_is_no_cut(case):
    assert find_cuts(arenas.filmed(arenas.CASES[case]()[0])) == []


def test_another_floor_is_a_cut():
    shots = [arenas.arena(arenas.pair(6), arenas.floor(contrast=60, seed=i))[0] for i in range(2)]
    assert find_cuts(arenas.filmed(np.concatenate(shots))) == [6]
