import numpy as np
import pytest
import torch
from scipy.ndimage import gaussian_filter

from napari_ltms.video.resampling import average_pool, blur


@pytest.mark.parametrize("fade", [False, True])
@pytest.mark.parametrize("sigma", [0.8, 3.0, 6.0, 12.0])
@pytest.mark.parametrize("size", [(1, 5), (40, 75)])
def test_blur_is_a_gaussian(size, sigma, fade):
    values = np.random.default_rng(0).random(size, np.float32) ** 8
    expected = gaussian_filter(values, sigma, mode="constant")
    if not fade:
        expected /= gaussian_filter(np.ones_like(values), sigma, mode="constant")
    found = blur(torch.from_numpy(values)[None, None], sigma, fade)[0, 0]
    assert found.numpy() == pytest.approx(expected, rel=0.01, abs=1e-4)


@pytest.mark.parametrize("size", [(16, 28), (5, 9), (13, 26), (70, 3)])
def test_pooling_gives_what_torch_does(size):
    values = torch.rand(2, 2, 63, 113, generator=torch.Generator().manual_seed(0))
    expected = torch.nn.functional.adaptive_avg_pool2d(values, size)
    torch.testing.assert_close(average_pool(values, size), expected)
