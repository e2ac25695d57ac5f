import pytest
import torch

from napari_ltms.carry.follower import Example, Follower, NextFrame
from napari_ltms.video.chains import endpoints

SIZE = (40, 60)


def columns(count):
    return (torch.arange(SIZE[1]) < count).float().expand(SIZE)


@pytest.mark.parametrize(("width", "left"), [(24, 24), (48, 8)])
def test_only_a_keyframe_that_fills_the_frame_yields_to_a_shrinking_mask(width, left):
    colours, still = torch.zeros(3, *SIZE), torch.zeros(2, *SIZE)
    frame = NextFrame(colours, still, endpoints(still[None])[0], torch.ones(SIZE))
    follower = Follower([Example(colours, columns(width), columns(width // 2))])
    for guess, expected in ((width // 2, width), (8, left)):
        found = follower.step(frame, columns(guess)) > 0.5
        assert found[20].sum().item() == pytest.approx(expected, abs=2)
