"""SAM 2 on a small input: prompted by points and boxes, or by masks of other frames.

The model was trained at 1024 pixels. A crop around the objects at under half that shows them
about as large for a sixth of the cost, and makes attention to remembered frames cheaper still.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.nn import Conv2d, Parameter
lazy from transformers import AutoConfig, Sam2VideoModel

from napari_ltms.errors import FileError
from napari_ltms.models.pretrained import load_model, quiet_transformers, standardise
from napari_ltms.models.recall import MemoryAttention
from napari_ltms.video.boxes import Box, scaled, shape_of, whole

PATCH = 16
NEGATIVE, POSITIVE, TOP_LEFT, BOTTOM_RIGHT, PADDING = 0, 1, 2, 3, -1
"""SAM 2's kinds of point."""


@dataclass(frozen=True)
class Encoding:
    """A window of one image. `coarse` is (1, 256, h, w), and `fine` has the two finer levels."""

    coarse: Tensor
    position: Tensor
    fine: list[Tensor]
    window: Box
    """In the whole image's tokens."""

    def part(self, window: Box) -> Encoding:
        """Some of the whole image's tokens. The rest of SAM costs in proportion to their number."""
        size = self.coarse.shape[2:]
        fine = [level[..., *scaled(window, size, level.shape[2:])] for level in self.fine]
        return Encoding(self.coarse[..., *window], self.position[..., *window], fine, window)


@dataclass(frozen=True)
class Memory:
    """An object's mask fused with the image it was in, as tokens (h * w, 64)."""

    features: Tensor
    position: Tensor
    grid: tuple[int, int]


@dataclass(frozen=True)
class Proposals:
    """Three readings of each prompt."""

    logits: Tensor  # (prompts, 3, 4 h, 4 w)
    quality: Tensor  # (prompts, 3): the model's own estimate of the IoU
    presence: Tensor  # (prompts,): log-odds that the object is there at all

    def best(self) -> Tensor:
        """The best reading of each prompt, (prompts, 4 h, 4 w)."""
        return self.logits.take_along_dim(self.quality.argmax(1)[:, None, None, None], 1)[:, 0]


class Sam:
    def __init__(self, folder: Path, device: torch.device, size: int) -> None:
        """`size` is the side of the square input, a multiple of 32."""
        with quiet_transformers():
            config = AutoConfig.from_pretrained(folder, trust_remote_code=False)
        if config.model_type != "sam2_video":
            raise FileError(folder, f"holds a '{config.model_type}' model, not SAM 2.")
        config.prompt_encoder_config.image_size = size
        config.memory_attention_rope_feat_sizes = [size // PATCH] * 2
        self.size, self.device = size, device
        self._model = load_model(Sam2VideoModel, folder, device, config=config)
        self._places = self._model.get_image_wide_positional_embeddings()
        self._attend = MemoryAttention(self._model.memory_attention)
        neck, decoder = self._model.vision_encoder.neck, self._model.mask_decoder
        # Nothing reads the two finest levels at the neck's full width, so one product serves both.
        neck.convs[-1] = _joined(neck.convs[-1], decoder.conv_s0)
        neck.convs[-2] = _joined(neck.convs[-2], decoder.conv_s1)

    def encode(self, image: Tensor) -> Encoding:
        """From an image (3, size, size) that runs from 0 to 1."""
        model = self._model
        found = model.vision_encoder(standardise(image[None]).to(model.dtype))
        finest, finer, coarse = found.fpn_hidden_states
        return Encoding(
            coarse, found.fpn_position_encoding[-1], [finest, finer], whole(coarse.shape[2:])
        )

    def prompt(
        self, encoding: Encoding, points: Tensor, kinds: Tensor, single: bool = False
    ) -> Proposals:
        """Masks for prompts of points (prompts, P, 2), of kinds (prompts, P).

        Points are (x, y) in the input's pixels, from the window's corner.

        `single` asks for the one reading that obeys every point, in place of three.
        """
        coarse = encoding.coarse + self._model.no_memory_embedding.view(1, -1, 1, 1)
        corner = points.new_tensor([side.start * PATCH for side in encoding.window[::-1]])
        return self._decode(coarse, encoding, points + corner, kinds, single)

    def remember(self, encoding: Encoding, mask: Tensor) -> Memory:
        """`mask`, of any size, runs from 0 to 1 and covers the encoding's window."""
        model, config, grid = self._model, self._model.config, shape_of(encoding.window)
        size = [side * PATCH for side in grid]
        mask = F.interpolate(mask[None, None].float(), size, mode="bilinear")
        logits = mask * config.sigmoid_scale_for_mem_enc + config.sigmoid_bias_for_mem_enc
        features, position = model.memory_encoder(encoding.coarse, logits.to(model.dtype))
        return Memory(_tokens(features), _tokens(position).to(model.dtype), grid)

    def recall(
        self, encoding: Encoding, anchors: Sequence[Memory], recent: Sequence[Memory]
    ) -> Proposals:
        """Find an object again. `anchors` are trusted masks; `recent` go from the newest back."""
        ages = self._model.memory_temporal_positional_encoding.flatten(1)
        positions = [memory.position + ages[-1] for memory in anchors]
        positions += [memory.position + age for memory, age in zip(recent, ages, strict=False)]
        features = torch.cat([memory.features for memory in (*anchors, *recent)])
        image, position = _tokens(encoding.coarse), _tokens(encoding.position)
        grids = [shape_of(encoding.window), *(memory.grid for memory in (*anchors, *recent))]
        attended = self._attend(image, position, features, torch.cat(positions), grids)
        coarse = attended.T.reshape(encoding.coarse.shape)
        kinds = torch.full((1, 1), PADDING, device=self.device)
        return self._decode(coarse, encoding, coarse.new_zeros(1, 1, 2), kinds)

    def _decode(
        self,
        coarse: Tensor,
        encoding: Encoding,
        points: Tensor,
        kinds: Tensor,
        single: bool = False,
    ) -> Proposals:
        sparse, dense = self._model.prompt_encoder(
            input_points=points[None].float().to(self.device),
            input_labels=kinds[None].to(self.device),
            input_boxes=None,
            input_masks=None,
        )
        logits, quality, _, presence = self._model.mask_decoder(
            image_embeddings=coarse,
            image_positional_embeddings=self._places[..., *encoding.window],
            sparse_prompt_embeddings=sparse,
            dense_prompt_embeddings=dense[..., *encoding.window],
            multimask_output=not single,
            high_resolution_features=encoding.fine,
        )
        return Proposals(logits[0].float(), quality[0].float(), presence.flatten().float())


def _tokens(features: Tensor) -> Tensor:
    return features[0].flatten(1).T.contiguous()


def _joined(first: Conv2d, second: Conv2d) -> Conv2d:
    """`second`, changed to do the work of both these 1x1 convolutions."""
    assert first.bias is not None
    weight = second.weight.flatten(1).float() @ first.weight.flatten(1).float()
    second.bias = Parameter(second(first.bias[:, None, None]).flatten(), requires_grad=False)
    second.weight = Parameter(weight[..., None, None].to(first.weight), requires_grad=False)
    return second
