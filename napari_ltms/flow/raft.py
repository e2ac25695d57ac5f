"""RAFT (Teed and Deng, 2020) through torchvision: the paper's flow estimator."""

from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from safetensors.torch import load_file
from torch import Tensor
from torchvision.models.optical_flow import Raft_Large_Weights, raft_large, raft_small

from napari_ltms.errors import FileError, LtmsError

DOWNLOAD_URL = Raft_Large_Weights.C_T_SKHT_V2.url
"""Fine-tuned on Sintel, like the paper's."""

STRIDE = 8
SMALLEST_SIDE = 128
"""Pixels. RAFT's correlation pyramid refuses smaller images, so they are padded."""

BATCH_PIXELS = 4 * 256 * 448
"""Bounds memory: the correlation volume grows with the square of an image's area."""


class RaftFlow:
    """`weights` is a .pth or .safetensors file of torchvision's large or small RAFT.

    None downloads the large one into torch's cache.
    """

    def __init__(self, weights: Path | None, device: torch.device) -> None:
        self.device = device
        self._model = _download() if weights is None else _load(weights)
        self._model.to(device).eval()

    @torch.inference_mode()
    def pairs(self, first: NDArray[np.uint8], second: NDArray[np.uint8]) -> NDArray[np.float32]:
        """The flows (n, h, w, 2) from each RGB image (n, h, w, 3) of `first` to its `second`."""
        count, height, width = first.shape[:3]
        batch = max(BATCH_PIXELS // (height * width), 1)
        flows = [
            self._model(self._prepare(first[i : i + batch]), self._prepare(second[i : i + batch]))
            .pop()[..., :height, :width]
            .cpu()
            for i in range(0, count, batch)
        ]
        return torch.cat(flows).permute(0, 2, 3, 1).contiguous().numpy()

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
