"""From a window of flow to K soft masks."""

from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor

from napari_ltms.devices import mixed_precision
from napari_ltms.errors import LtmsError
from napari_ltms.network.config import MAX_SEGMENTS
from napari_ltms.network.features import remove_camera
from napari_ltms.network.polish import polish
from napari_ltms.network.weights import load_network

BACKGROUND_HANDICAP = 0.5
"""Logits. A network unsure which object a pixel belongs to leans to the background."""


class MotionSegmenter:
    """The trained network, ready to run. `weights` None takes the bundled ones."""

    def __init__(self, weights: Path | None, device: torch.device) -> None:
        self.device = device
        self.network = load_network(weights).to(device).eval()

    @torch.no_grad()
    def __call__(self, flow: Tensor, k: int) -> Tensor:
        """Soft masks (T, K, H, W) for finite flow (T, 2, H, W). Segment 0 is the background."""
        if not 2 <= k <= MAX_SEGMENTS:
            raise LtmsError(f"K must be from 2 to {MAX_SEGMENTS}, not {k}.")
        height, width = flow.shape[-2:]
        rows, columns = self.network.grid(height, width)
        small = F.interpolate(
            flow.to(self.device), (rows, columns), mode="bilinear", antialias=True
        )
        small *= small.new_tensor([columns / width, rows / height]).view(2, 1, 1)
        with mixed_precision(self.device):
            logits = self.network(small[None], k)[0]
        logits[:, 0] -= BACKGROUND_HANDICAP
        masks = logits.softmax(1)
        if k > 2:
            masks = polish(remove_camera(small[None])[0], masks)
        return F.interpolate(masks, (height, width), mode="bilinear")
