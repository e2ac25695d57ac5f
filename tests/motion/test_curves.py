import numpy as np
import pytest

from napari_ltms.motion import curves


@pytest.mark.parametrize("spacing", [3, 7])
def test_a_long_spline_in_blocks_is_the_spline_fitted_whole(monkeypatch, spacing):
    length, random = 900 * spacing, np.random.default_rng(0)
    parameters = np.sin(np.arange(length) / 30)[:, None, None] + random.normal(
        0, 0.1, (length, 2, 6)
    )
    terms = random.normal(size=(length, 20, 6))
    moments, residual = terms.mT @ terms / 20, random.uniform(0.1, 1, length)
    areas = random.uniform(100, 5000, length)
    residual[length // 3 : length // 2 - 70 * spacing] = np.nan

    def values():
        return curves.fit_spline(parameters, moments, residual, areas, spacing)[1]

    values()
    parameters[400 * spacing] += 0.3
    in_blocks = values()
    monkeypatch.setattr(curves, "BLOCK", length + 9)
    monkeypatch.setattr(curves, "_blocks", {})
    np.testing.assert_allclose(in_blocks, values(), atol=1e-4)
