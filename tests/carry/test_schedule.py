from types import SimpleNamespace

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from napari_ltms.carry.contract import soft_masks
from napari_ltms.carry.schedule import sweep

STILL = SimpleNamespace(shape=(60, 16, 16), flow=lambda a, b: np.zeros((b - a, 16, 16, 2), "f4"))


def masks(frame):
    """Object 1 rests, as the flow says. Object 2 creeps, which it does not say."""
    labels = np.zeros((16, 16), np.uint16)
    labels[1:7, 1:9], labels[9:15, frame % 16] = 1, 2
    return soft_masks(labels)


class Oracle:
    def __init__(self, stride):
        self.stride, self.asked, self.ready = stride, {}, range(0)

    def prepare(self, frames):
        self.ready = frames

    def carry(self, frame, objects):
        assert frame in self.ready
        assert frame not in self.asked
        self.asked[frame] = set(objects)
        return {label: masks(frame)[label] for label in objects}


@given(st.integers(1, 25), st.sampled_from([1, -1]), st.sampled_from([1, 4]))
def test_every_frame_comes_in_turn_and_the_flow_fills_what_it_explains(count, step, stride):
    frames, carrier = range(30 + step, 30 + step * (count + 1), step), Oracle(stride)
    found = dict(filter(None, sweep(carrier, STILL, frames, masks(30), lambda _: {1, 2})))
    assert list(found) == list(frames)
    for frame, carried in found.items():
        assert carried[2].tight_box == masks(frame)[2].tight_box
        assert carried[1].tight_box == masks(frame)[1].tight_box
    assert sum(1 in asked for asked in carrier.asked.values()) == -(-count // stride)
