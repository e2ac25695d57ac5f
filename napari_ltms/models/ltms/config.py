"""The sizes of the network, and how it is trained. Importing this does not import torch."""

from typing import Annotated, Literal

from pydantic import Field

from napari_ltms.settings import Settings

MAX_SEGMENTS = 8


class NetworkConfig(Settings):
    """The defaults are the compact network. Bounded, since a weights file supplies them."""

    pixels: int = Field(default=64 * 112, ge=256, le=256 * 448)
    """Flow is resized to about this many pixels a frame."""
    patch: int = Field(default=2, ge=1, le=4)
    """The side of the squares of pixels that the U-Net's first level takes as one."""
    channels: tuple[Annotated[int, Field(ge=4, le=256, multiple_of=4)], ...] = Field(
        default=(32, 48, 96), min_length=1, max_length=4
    )
    factorised: bool = True
    """Convolve in space and in time by turns, in place of 3x3x3."""
    bottleneck_blocks: int = Field(default=2, ge=1, le=8)
    decoder_layers: int = Field(default=2, ge=0, le=8)
    """0 leaves the transformer out: the masks then come from the learned queries as they are."""


PAPER_SIZE = NetworkConfig(
    pixels=128 * 224,
    patch=1,
    channels=(32, 64, 128),
    factorised=False,
    bottleneck_blocks=1,
    decoder_layers=5,
)


class TrainSettings(Settings):
    """The choices for `train`."""

    steps: int = Field(default=300, ge=1)
    """Steps of the optimiser."""
    batch: int = Field(default=4, ge=1, le=1024)
    """Clips in each step."""
    learning_rate: float = Field(default=1e-4, gt=0, le=1)
    """The size of the steps."""
    k: int | None = Field(default=None, ge=2, le=MAX_SEGMENTS)
    """Train for this number of segments alone. None trains every K, and 4 most."""
    seeds: tuple[int, ...] = Field(default=(0,), min_length=1)
    """One run for each; the one with the lowest held-out loss is kept."""
    reconstruction: Literal["mixture", "paper"] = "mixture"
    """How the flow's error is scored: by a heavy-tailed mixture, or as in the paper."""
    consistency: Literal["difference", "product", "none"] = "difference"
    """The paper's consistency term, its eq. 24, or neither."""
    time_model: Literal["spline", "linear"] = "spline"
    """How motion may change with time."""
    network: NetworkConfig = NetworkConfig()
    """Used when training from scratch. Fine-tuning keeps the size of the weights it starts from."""
    device: str = "auto"
    """Where it runs: `auto`, `cpu`, `cuda`, `cuda:N` or `mps`."""
