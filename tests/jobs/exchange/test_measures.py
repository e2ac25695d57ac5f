"""The exports for other programs: movement's table, arrays, and the heat map's numbers."""

import numpy as np
import pandas as pd
import pytest

import napari_ltms as ltms
from benchmarks.summary import project_of
from napari_ltms.jobs.exchange.figures import occupancy
from napari_ltms.measure.measurements import measure_project
from napari_ltms.progress import finish
from tests.measure.test_summary import walkers


@pytest.fixture
def project(tmp_path):
    with project_of(walkers(), tmp_path / "tank.ltms") as project:
        yield project


def test_the_table_for_movement_has_deeplabcuts_layout(project, tmp_path):
    path = ltms.export(project, "movement", tmp_path / "tank")
    table = pd.read_csv(path, header=[0, 1, 2, 3], index_col=0)
    assert table.columns.names == ["scorer", "individuals", "bodyparts", "coords"]
    walker = table["napari-ltms", "id_1", "centroid"]
    assert list(walker) == ["x", "y", "likelihood"]
    frames = np.arange(30)
    np.testing.assert_array_equal(walker["x"], np.where(frames // 5 == 2, np.nan, 7 + 2 * frames))


def test_the_heat_map_holds_all_the_time_where_it_was_spent(project):
    frames, side = occupancy(finish(measure_project(project)))
    assert (frames.sum(), frames[int(40.5 / side), int(7.5 / side)]) == (25 + 30 + 1, 30)


def test_models_and_flows_as_arrays(project, tmp_path):
    flow = np.where(walkers()[..., None] == 1, (2, 0), (0, -1)).astype(np.float32)
    source = ltms.Clip(None, ltms.as_flow(flow))
    models = ltms.motion_models(project, source=source)
    walker, flows = models[1], ltms.reconstruct(project, 7, "spline", source=source)
    assert np.flatnonzero(np.isnan(walker["parameters"][:, 0])).tolist() == [10, 11, 12, 13, 14]
    np.testing.assert_allclose(models[0]["control_points"][:, 3], -1, atol=0.01)
    np.testing.assert_allclose(flows.composite, flow[7], atol=0.01)

    folder = ltms.export(project, "arrays", tmp_path / "arrays", model="spline", source=source)
    for name in ("labels", "measured", "composite", "residual"):
        saved = np.load(folder / f"{name}.npy")
        assert len(saved) == 30
        np.testing.assert_array_equal(saved[7], getattr(flows, name))
    with np.load(folder / "models.npz") as saved:
        np.testing.assert_array_equal(saved["control_points_1"], walker["control_points"])
    with pytest.raises(ltms.LtmsError, match="no frame 30"):
        ltms.reconstruct(project, 30)
