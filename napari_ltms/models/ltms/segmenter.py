"""From flow to K soft masks."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor

from napari_ltms.devices import Batcher, mixed_precision
from napari_ltms.errors import LtmsError
from napari_ltms.models.ltms.config import MAX_SEGMENTS
from napari_ltms.models.ltms.features import remove_camera
from napari_ltms.models.ltms.polish import polish
from napari_ltms.models.ltms.weights import load_network

BACKGROUND_HANDICAP = 0.5
"""Logits. A network unsure which object a pixel belongs to leans to the background."""

PIXEL_BYTES, CHANNEL_BYTES = 100, 40
"""Roughly the peak memory for a pixel of the network's grid, and for each channel that it has."""


class MotionSegmenter:
    """The trained network, ready to run. `weights` None takes the bundled ones."""

    def __init__(self, weights: Path | None, device: torch.device) -> None:
        self.device = device
        self.network = load_network(weights).to(device).eval()
        self._batcher = Batcher(device)

    def __call__(self, flow: Tensor, k: int) -> Tensor:
        """Soft masks (T, K, H, W) for finite flow (T, 2, H, W). Segment 0 is the background."""
        return self.many([flow], k)[0]

    def many(self, flows: Sequence[Tensor], k: int) -> list[Tensor]:
        """The masks of each flow. Those of one shape go through the network in batches."""
        if not 2 <= k <= MAX_SEGMENTS:
            raise LtmsError(f"K must be from 2 to {MAX_SEGMENTS}, not {k}.")
        config = self.network.config
        masks: dict[int, Tensor] = {}
        pixel_bytes = PIXEL_BYTES + CHANNEL_BYTES * config.channels[0] // config.patch**2
        for shape in dict.fromkeys(flow.shape for flow in flows):
            alike = {index: flow for index, flow in enumerate(flows) if flow.shape == shape}
            needed = shape[0] * (config.pixels * pixel_bytes + 4 * (k + 2) * shape[2:].numel())
            found = self._batcher.map(partial(self._segment, k=k), list(alike.values()), needed)
            masks.update(zip(alike, found, strict=True))
        return [masks[index] for index in range(len(flows))]

    @torch.no_grad()
    def _segment(self, flows: Sequence[Tensor], k: int) -> Tensor:
        """Nothing here reads a value or sends one, so a GPU never waits for the host."""
        frames, _, height, width = flows[0].shape
        rows, columns = grid = self.network.grid(height, width)
        small = torch.stack(
            [
                F.interpolate(flow.to(self.device), grid, mode="bilinear", antialias=True)
                for flow in flows
            ]
        )
        small[:, :, 0] *= columns / width
        small[:, :, 1] *= rows / height
        own = remove_camera(small)
        with mixed_precision(self.device):
            logits = self.network(small, k, own)
        logits[:, :, 0] -= BACKGROUND_HANDICAP
        masks = logits.softmax(2)
        if k > 2:
            masks = polish(own, masks)
        masks = F.interpolate(masks.flatten(0, 1), (height, width), mode="bilinear")
        return masks.unflatten(0, (len(flows), frames))
