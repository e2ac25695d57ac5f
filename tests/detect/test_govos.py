import numpy as np
import pytest
import torch

from napari_ltms.detect import govos
from napari_ltms.motion.volume import Volume
from napari_ltms.video.cells import CellSize, ColourCells
from napari_ltms.video.chains import invert_flow
from napari_ltms.video.filters import EdgeAwareFilter

FRAMES, HEIGHT, WIDTH = 5, 4, 7


def drifting():
    """A tiny video in which everything moves one pixel to the right in each frame."""
    flow = torch.zeros(FRAMES, 2, HEIGHT, WIDTH)
    flow[:, 0] = 1
    return Volume(flow, None)


def explicit_m():
    """Written from the definition: a node's chains both ways link it to each node on them."""
    t, y, x = np.indices((FRAMES, HEIGHT, WIDTH)).reshape(3, -1, 1)
    on_chain = (y == y.T) & (x - x.T == t - t.T)
    return 2 * on_chain * np.exp(-0.5 * ((t - t.T) / govos.CHAIN_SIGMA) ** 2)


def explicit_p(features):
    nodes = HEIGHT * WIDTH
    matrix = np.zeros((FRAMES * nodes,) * 2)
    for t, f in enumerate(features.double().numpy()):
        beta = govos.RIDGE * np.diag(f.T @ f).mean()
        block = slice(t * nodes, (t + 1) * nodes)
        matrix[block, block] = f @ np.linalg.inv(f.T @ f + beta * np.eye(f.shape[1])) @ f.T
    return matrix


@pytest.mark.parametrize("seed", [0, 1, 2])
def test_any_start_reaches_the_leading_eigenvector_of_an_explicit_pm(seed):
    graph = govos.SpacetimeGraph(drifting())
    values = torch.rand(FRAMES, 1, HEIGHT, WIDTH, generator=torch.Generator().manual_seed(9))
    features = graph.collect(values)
    eigenvalues, vectors = np.linalg.eig(explicit_p(features) @ explicit_m())
    expected = vectors[:, eigenvalues.real.argmax()].real
    start = torch.randn(graph.shape, generator=torch.Generator().manual_seed(seed))
    found = govos.leading_eigenvector(graph, features, start, iterations=600).flatten().numpy()
    np.testing.assert_allclose(found, expected * np.sign(expected.sum()), atol=2e-3)


def test_masks_given_as_features_are_cleaned_and_spread():
    flow = torch.zeros(12, 2, 24, 32)
    truth = torch.zeros(12, 1, 24, 32)
    truth[..., 6:16, 8:20] = 1
    holed = truth * (torch.rand(truth.shape, generator=torch.Generator().manual_seed(0)) > 0.3)
    found = govos.primary_object(Volume(flow, None), holed) > 0.5
    assert (found == truth).float().mean() > 0.99
    assert not (govos.primary_object(Volume(flow, None)) > 0.5).any()


def test_chains_carry_values_along_the_flow_only():
    values = torch.zeros(FRAMES, 1, HEIGHT, WIDTH)
    values[0, 0, 1, 1] = 1
    reached = drifting().chains.average(values, 0.9)[:, 0] > 1e-3
    assert reached.nonzero().tolist() == [[t, 1, 1 + t] for t in range(FRAMES)]


def test_inverted_flow_leads_back():
    x = torch.arange(40.0).expand(3, 30, 40)
    forward = torch.stack([0.05 * x, 0 * x], 1)
    assert torch.allclose(invert_flow(forward)[1:, 0, :, 5:], -x[1:, :, 5:] / 21, atol=0.01)


def test_cells_and_smoothing_respect_colour():
    colours = torch.zeros(2, 3, 16, 16)
    colours[..., 8:] = 1
    values = torch.zeros(2, 1, 16, 16)
    values[..., 8:] = 1
    values[..., 8, 12] = 0
    cells = ColourCells(colours, CellSize(frames=9, pixels=99, colour=0.1, grids=2))
    for smoothed in (cells.project(values), EdgeAwareFilter(colours, reach=10)(values)):
        assert smoothed[..., :8].max() < 1e-3
        assert smoothed[..., 8:].min() > 0.9
