import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.utils.flop_counter import FlopCounterMode

from napari_ltms.models.ltms.config import PAPER_SIZE, NetworkConfig
from napari_ltms.models.ltms.features import remove_camera
from napari_ltms.models.ltms.model import MotionNetwork
from napari_ltms.models.ltms.unet import CUBE, POINT, SPACE, TIME, Convolution
from napari_ltms.motion.model import model_flow


@pytest.mark.parametrize("kernel", [POINT, SPACE, TIME, CUBE])
def test_every_convolution_equals_a_3d_one(kernel):
    torch.manual_seed(0)
    layer, volume = Convolution(3, 5, kernel), torch.randn(2, 4, 6, 7, 3)
    weight = layer.weight.view(5, *kernel, 3).movedim(-1, 1)
    expected = torch.nn.functional.conv3d(volume.movedim(-1, 1), weight, layer.bias, padding="same")
    torch.testing.assert_close(layer(volume), expected.movedim(1, -1))


def test_the_paper_size_network_costs_what_the_authors_does():
    network = MotionNetwork(PAPER_SIZE).requires_grad_(False)
    assert network.grid(480, 854) == (128, 224)
    with FlopCounterMode(display=False) as counter:
        network(torch.zeros(1, 1, 2, 128, 224), 4)
    assert counter.get_total_flops() == pytest.approx(16.9e9, rel=0.05)


COMPACT = MotionNetwork(NetworkConfig())


@given(height=st.integers(1, 5000), width=st.integers(1, 5000))
def test_the_grid_has_about_the_same_area_for_any_shape(height, width):
    rows, columns = COMPACT.grid(height, width)
    assert rows % 8 == columns % 8 == 0
    assert rows * columns == pytest.approx(COMPACT.config.pixels, rel=0.2)
    assert (rows - columns) * (height - width) >= 0


def test_removing_the_camera_leaves_the_objects_own_motion(two_boxes):
    flow, _ = two_boxes
    shake = torch.randn(len(flow), 2, 6, generator=torch.Generator().manual_seed(0))
    own = remove_camera((flow + model_flow(shake, *flow.shape[-2:]))[None])[0]
    torch.testing.assert_close(own, flow, atol=0.03, rtol=0)
