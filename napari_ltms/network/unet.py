"""The 3D U-Net. Volumes are (B, C, T, H, W) with channels last in memory, which CPUs favour."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn

POINT, SPACE, TIME, CUBE = (1, 1, 1), (1, 3, 3), (3, 1, 1), (3, 3, 3)


def frames_of(volume: Tensor) -> Tensor:
    """A volume as a batch of images (B * T, C, H, W), without a copy."""
    return volume.permute(0, 2, 3, 4, 1).flatten(0, 1).permute(0, 3, 1, 2)


def volume_of(frames: Tensor, batch: int) -> Tensor:
    return frames.unflatten(0, (batch, -1)).transpose(1, 2)


class Convolution(nn.Module):
    """A 3D convolution that runs as a faster 2D one when its kernel is flat."""

    def __init__(self, inputs: int, outputs: int, kernel: tuple[int, int, int], gain: float = 1.4):
        super().__init__()
        self.kernel = kernel
        # A matrix, so that the optimiser can orthogonalise its updates.
        fan_in = inputs * math.prod(kernel)
        self.weight = nn.Parameter(torch.randn(outputs, fan_in) * gain / fan_in**0.5)
        self.bias = nn.Parameter(torch.zeros(outputs))

    def forward(self, volume: Tensor) -> Tensor:
        if self.kernel == POINT:
            return F.linear(volume.movedim(1, -1), self.weight, self.bias).movedim(-1, 1)
        weight = self.weight.view(len(self.weight), *self.kernel, -1).movedim(-1, 1)
        if self.kernel == SPACE:
            frames = F.conv2d(frames_of(volume), weight[:, :, 0], self.bias, padding=1)
            return volume_of(frames, len(volume))
        if self.kernel == TIME:
            rows = F.conv2d(volume.flatten(3), weight[..., 0], self.bias, padding=(1, 0))
            return rows.unflatten(3, volume.shape[3:])
        return F.conv3d(volume, weight, self.bias, padding=1)


class Block(nn.Module):
    """Two convolutions, the second residual. Factorised, it is one in time and one in space."""

    def __init__(self, inputs: int, outputs: int, factorised: bool, merges: bool = False) -> None:
        super().__init__()
        entry = (POINT if merges else SPACE) if factorised else CUBE
        self.entry = Convolution(inputs, outputs, entry)
        self.time = Convolution(outputs, outputs, TIME, gain=0.5) if factorised else None
        self.exit = Convolution(outputs, outputs, SPACE if factorised else CUBE, gain=0.5)

    def forward(self, volume: Tensor) -> Tensor:
        volume = self.entry(volume).relu_()
        if self.time is not None:
            volume = volume + self.time(volume)
        return volume + self.exit(volume).relu_()


class UNet(nn.Module):
    """Levels halve height and width, never time."""

    def __init__(
        self, inputs: int, channels: tuple[int, ...], factorised: bool, bottleneck_blocks: int
    ) -> None:
        super().__init__()
        pairs = list(zip((inputs, *channels), channels, strict=False))
        self.down = nn.ModuleList(Block(before, after, factorised) for before, after in pairs)
        self.bottom = nn.Sequential(
            *(Block(channels[-1], channels[-1], factorised) for _ in range(bottleneck_blocks - 1))
        )
        self.narrow = nn.ModuleList(
            Convolution(coarse, fine, POINT, gain=1) for fine, coarse in reversed(pairs[1:])
        )
        self.up = nn.ModuleList(
            Block(2 * fine, fine, factorised, merges=True) for fine, _ in reversed(pairs[1:])
        )

    def encode(self, volume: Tensor) -> tuple[Tensor, list[Tensor]]:
        """The bottleneck, and the finer levels that `decode` needs."""
        levels: list[Tensor] = []
        for block in self.down:
            if levels:
                volume = volume_of(F.avg_pool2d(frames_of(volume), 2), len(volume))
            volume = block(volume)
            levels.append(volume)
        return self.bottom(volume), levels[:-1]

    def decode(self, volume: Tensor, levels: list[Tensor]) -> Tensor:
        for narrow, block, level in zip(self.narrow, self.up, reversed(levels), strict=True):
            coarse = narrow(volume).movedim(1, -1)
            batch, frames, height, width, channels = coarse.shape
            doubled = coarse[:, :, :, None, :, None].expand(-1, -1, -1, 2, -1, 2, -1)
            doubled = doubled.reshape(batch, frames, 2 * height, 2 * width, channels)
            volume = block(torch.cat([doubled, level.movedim(1, -1)], -1).movedim(-1, 1))
        return volume
