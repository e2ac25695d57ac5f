"""The LT-MS network: a U-Net's pixel embedding, read by K queries of a transformer decoder."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from napari_ltms.models.ltms.config import MAX_SEGMENTS, NetworkConfig
from napari_ltms.models.ltms.features import FEATURES, flow_features, remove_camera
from napari_ltms.models.ltms.unet import UNet

WAVES = (0.5, 1.0, 2.0)
"""Periods across the frame, of the sinusoids that tell the transformer where a token is."""

HEADS = 4


class DecoderLayer(nn.Module):
    """Cross-attention in which the queries compete for tokens, self-attention and a perceptron."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.ask = nn.Linear(width, width)
        self.take = nn.Linear(width, width)
        self.confer = nn.TransformerEncoderLayer(
            width, HEADS, 2 * width, dropout=0, batch_first=True, norm_first=True
        )

    def forward(self, queries: Tensor, memory: Tensor) -> Tensor:
        """Queries (B, K, C) after reading memory (B, N, C)."""
        claims = _claims(self.ask(_normalised(queries)), memory)
        found = claims @ memory / (claims.sum(2, keepdim=True) + 1)
        return self.confer(queries + self.take(found))


class MotionNetwork(nn.Module):
    def __init__(self, config: NetworkConfig) -> None:
        super().__init__()
        self.config = config
        width, subpixels = config.channels[-1], config.patch**2
        self.unet = UNet(
            FEATURES * subpixels, config.channels, config.factorised, config.bottleneck_blocks
        )
        self.position = nn.Linear(4 * len(WAVES) + 1, width)
        self.queries = nn.Parameter(torch.randn(MAX_SEGMENTS, width))
        self.decoder = nn.ModuleList(DecoderLayer(width) for _ in range(config.decoder_layers))
        self.answer = nn.Linear(width, 2 * width) if config.decoder_layers else None
        self.readout = nn.Linear(width, config.channels[0] * subpixels)

    def grid(self, height: int, width: int) -> tuple[int, int]:
        """The size at which flow of this shape is read. The aspect ratio is kept up to 1 in 8."""
        unit = self.config.patch * 2 ** (len(self.config.channels) - 1)
        aspect = min(max(width / height, 1 / 8), 8)
        rows = (self.config.pixels / aspect) ** 0.5 / unit
        return max(round(rows), 1) * unit, max(round(rows * aspect), 1) * unit

    def forward(self, flow: Tensor, k: int, own: Tensor | None = None) -> Tensor:
        """Logits (B, T, K, H, W) for flow (B, T, 2, H, W) whose size is a `grid`.

        `own` is `remove_camera(flow)`, from a caller who has it already.
        """
        with torch.no_grad(), torch.autocast(flow.device.type, enabled=False):
            own = remove_camera(flow) if own is None else own
            features = F.pixel_unshuffle(flow_features(flow, own), self.config.patch)
        tokens, levels = self.unet.encode(features.movedim(2, -1).contiguous())
        tokens = tokens + self.position(_coordinates(tokens))

        queries = self.queries[:k].expand(len(flow), -1, -1)
        memory = _normalised(tokens.flatten(1, 3))
        for layer in self.decoder:
            queries = layer(queries, memory)
        queries = _normalised(queries)
        if self.answer is not None:
            # Each token learns which query claimed it, so the U-Net only has edges to sharpen.
            keys, values = self.answer(queries).chunk(2, -1)
            tokens = tokens + (_claims(keys, memory).mT @ values).view_as(tokens)

        embedding = self.unet.decode(tokens, levels)
        channels = embedding.shape[-1]
        filters = self.readout(queries).reshape(len(flow), -1, channels) / channels**0.5
        logits = (embedding.flatten(1, 3) @ filters.mT).unflatten(1, embedding.shape[1:4])
        return F.pixel_shuffle(logits.movedim(-1, 2).contiguous(), self.config.patch).float()


def _normalised(vectors: Tensor) -> Tensor:
    return F.layer_norm(vectors, vectors.shape[-1:])


def _claims(keys: Tensor, memory: Tensor) -> Tensor:
    """Each query's share (B, K, N) of each token."""
    return (keys @ memory.mT / keys.shape[-1] ** 0.5).softmax(1)


def _coordinates(volume: Tensor) -> Tensor:
    """Time from -1 to 1 and sinusoids of position, (T, H, W, C), whatever the volume's size."""
    axes = [(torch.arange(n, device=volume.device) + 0.5) * (2 / n) - 1 for n in volume.shape[1:4]]
    t, y, x = torch.meshgrid(*axes, indexing="ij")
    angles = torch.stack([axis * torch.pi * wave for axis in (x, y) for wave in WAVES], -1)
    return torch.cat([t[..., None], angles.sin(), angles.cos()], -1)
