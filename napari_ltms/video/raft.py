"""RAFT (Teed and Deng, 2020) through torchvision: the paper's flow estimator."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from safetensors.torch import load_file
from torch import Tensor
from torchvision.models.optical_flow import Raft_Large_Weights, raft_large, raft_small

from napari_ltms.devices import Batcher
from napari_ltms.errors import FileError, LtmsError

DOWNLOAD_URL = Raft_Large_Weights.C_T_SKHT_V2.url
"""Fine-tuned on Sintel, like the paper's."""

STRIDE = 8
SMALLEST_SIDE = 128
"""Pixels. RAFT's correlation pyramid refuses smaller images, so they are padded."""

PIXEL_BYTES, CORRELATION_BYTES = 700, 8
"""Roughly the peak memory for a pixel, and for each pair of cells that RAFT correlates."""


class RaftFlow:
    """`weights` is a .pth or .safetensors file of torchvision's large or small RAFT.

    None downloads the large one into torch's cache.
    """

    def __init__(self, weights: Path | None, device: torch.device) -> None:
        self.device = device
        self._model = _download() if weights is None else _load(weights)
        self._model.to(device).eval()
        self._batcher = Batcher(device)

    def pairs(self, first: NDArray[np.uint8], second: NDArray[np.uint8]) -> NDArray[np.float32]:
        """The flows (n, h, w, 2) from each RGB image (n, h, w, 3) of `first` to its `second`."""
        pixels = first.shape[1] * first.shape[2]
        needed = PIXEL_BYTES * pixels + CORRELATION_BYTES * (pixels // STRIDE**2) ** 2
        pairs = list(zip(first, second, strict=True))
        return np.stack(self._batcher.map(self._estimate, pairs, needed))

    @torch.inference_mode()
    def _estimate(self, pairs: Sequence[tuple[NDArray[np.uint8], ...]]) -> NDArray[np.float32]:
        first, second = np.stack(pairs, 1)
        height, width = first.shape[1:3]
        flows = self._model(self._prepare(first), self._prepare(second))[-1]
        return flows[..., :height, :width].permute(0, 2, 3, 1).contiguous().cpu().numpy()

    def _prepare(self, images: NDArray[np.uint8]) -> Tensor:
        scaled = torch.tensor(images, device=self.device).permute(0, 3, 1, 2) / 127.5 - 1
        below, right = (max(-side % STRIDE, SMALLEST_SIDE - side) for side in images.shape[1:3])
        return F.pad(scaled, (0, right, 0, below), mode="replicate").contiguous()


def _download() -> torch.nn.Module:
    try:
        state = torch.hub.load_state_dict_from_url(
            DOWNLOAD_URL, map_location="cpu", check_hash=True, weights_only=True
        )
    except (OSError, RuntimeError) as error:
        raise LtmsError(
            f"Could not download RAFT's weights ({error}). Fetch {DOWNLOAD_URL} and give that "
            "file as the RAFT weights, or use DIS flow."
        ) from error
    return _build(state)


def _load(path: Path) -> torch.nn.Module:
    if not path.is_file():
        raise FileError(path, "no such file.")
    try:
        if path.suffix.lower() == ".safetensors":
            return _build(load_file(path))
        return _build(torch.load(path, map_location="cpu", weights_only=True))
    except Exception as error:
        raise FileError(path, "does not hold the weights of torchvision's RAFT.") from error


def _build(state: dict[str, Tensor]) -> torch.nn.Module:
    is_large = any(name.startswith("mask_predictor.") for name in state)
    model = raft_large() if is_large else raft_small()
    model.load_state_dict(state)
    return model
