import numpy as np
import pytest
import torch

from napari_ltms.models.ltms.config import NetworkConfig, TrainSettings


@pytest.fixture
def tiny():
    """Settings for a network small enough to train within a test."""
    network = NetworkConfig(pixels=16 * 32, channels=(8, 16), bottleneck_blocks=1, decoder_layers=1)
    return lambda **changes: TrainSettings(
        **{"steps": 4, "batch": 2, "network": network, "device": "cpu", **changes}
    )


@pytest.fixture
def squares():
    """Training examples in which one square moves against a panning background."""
    rng = np.random.default_rng(0)
    examples = []
    for _ in range(12):
        flow = np.zeros((4, 2, 16, 32)) + rng.normal(size=(2, 1, 1))
        top, left = rng.integers(1, 9), rng.integers(1, 24)
        flow[..., top : top + 6, left : left + 6] += rng.choice([-2, 2], (2, 1, 1))
        examples.append(np.stack([flow, flow]).astype(np.float16))
    return examples


@pytest.fixture
def two_boxes():
    """Flow (T, 2, H, W) of two boxes on a still background, and their labels (T, H, W)."""
    labels = torch.zeros(6, 32, 56, dtype=torch.long)
    labels[:, 4:16, 6:22] = 1
    labels[:, 18:28, 34:46] = 2
    motions = torch.tensor([[0.0, 0.0], [1.5, 0.5], [-1.0, 1.0]])
    return motions[labels].movedim(-1, 1), labels
