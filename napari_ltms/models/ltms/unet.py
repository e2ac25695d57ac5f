"""The 3D U-Net. Volumes are (B, T, H, W, C): with channels last, CPUs convolve fastest."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn

POINT, SPACE, TIME, CUBE = (1, 1, 1), (1, 3, 3), (3, 1, 1), (3, 3, 3)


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
            return F.linear(volume, self.weight, self.bias)
        weight = self.weight.view(len(self.weight), *self.kernel, -1).movedim(-1, 1)
        if self.kernel == SPACE:
            frames = volume.flatten(0, 1).movedim(-1, 1)
            result = F.conv2d(frames, weight[:, :, 0], self.bias, padding=1)
        elif self.kernel == TIME:
            pixels = volume.flatten(2, 3).movedim(-1, 1)
            result = F.conv2d(pixels, weight[..., 0], self.bias, padding=(1, 0))
        else:
            result = F.conv3d(volume.movedim(-1, 1), weight, self.bias, padding=1)
        return result.movedim(1, -1).reshape(*volume.shape[:-1], -1)


class Block(nn.Module):
    """Two convolutions, the second residual. Factorised, it is one in time and one in space."""

    def __init__(self, inputs: int, outputs: int, factorised: bool, merges: bool = False) -> None:
        super().__init__()
        entry = (POINT if merges else SPACE) if factorised else CUBE
        self.entry = Convolution(inputs, outputs, entry)
        self.time = Convolution(outputs, outputs, TIME, gain=0.5) if factorised else None
        self.exit = Convolution(outputs, outputs, SPACE if factorised else CUBE, gain=0.5)

    def forward(self, volume: Tensor) -> Tensor:
        volume = self.entry(volume).relu()
        if self.time is not None:
            volume = volume + self.time(volume)
        return volume + self.exit(volume).relu()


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
                halved = F.avg_pool2d(volume.flatten(0, 1).movedim(-1, 1), 2)
                volume = halved.movedim(1, -1).unflatten(0, volume.shape[:2])
            volume = block(volume)
            levels.append(volume)
        return self.bottom(volume), levels[:-1]

    def decode(self, volume: Tensor, levels: list[Tensor]) -> Tensor:
        for narrow, block, level in zip(self.narrow, self.up, reversed(levels), strict=True):
            doubled = F.interpolate(narrow(volume).flatten(0, 1).movedim(-1, 1), scale_factor=2)
            volume = block(torch.cat([doubled.movedim(1, -1).reshape_as(level), level], -1))
        return volume
