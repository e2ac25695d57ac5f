"""SAM 2's attention to remembered frames, on the model's own weights but with less work.

Positions turn the queries and keys in one complex product. Memories have a quarter of the
channels that their values are projected to, so they are averaged first and projected after.
"""

from collections.abc import Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

POSITION_WEIGHT = 0.1
"""Of the image's position encoding, as in SAM 2's training."""


class MemoryAttention:
    def __init__(self, module: Any) -> None:
        """`module` is the `memory_attention` of a `Sam2VideoModel`, which has one head."""
        self._module = module
        cos, sin = module.rotary_emb(module.layer_norm.weight, module.position_ids)
        side = round(cos.shape[1] ** 0.5)
        self._turns = torch.complex(cos[0, :, ::2], sin[0, :, ::2]).unflatten(0, (side, side))

    def __call__(
        self,
        image: Tensor,
        position: Tensor,
        memory: Tensor,
        when: Tensor,
        grids: Sequence[tuple[int, int]],
    ) -> Tensor:
        """The image's tokens (n, 256) in the light of memories (m, 64), placed by `when`.

        `grids` holds the rows and columns of tokens in the image, and then in each memory.
        """
        here, *others = (self._turns[:rows, :columns].flatten(0, 1) for rows, columns in grids)
        there = torch.cat(others)
        tokens, placed = image + POSITION_WEIGHT * position, memory + when
        for layer in self._module.layers:
            own, normed = layer.self_attn, layer.layer_norm1(tokens)
            query, key = (
                _turn(part(normed), here)[None, None] for part in (own.q_proj, own.k_proj)
            )
            mixed = F.scaled_dot_product_attention(query, key, own.v_proj(normed)[None, None])
            tokens = tokens + own.o_proj(mixed[0, 0])

            cross = layer.cross_attn_image
            query = _turn(cross.q_proj(layer.layer_norm2(tokens)), here) * cross.scaling
            shares = (query @ _turn(cross.k_proj(placed), there).T).softmax(1)
            tokens = tokens + cross.o_proj(cross.v_proj(shares @ memory))
            hidden = layer.activation(layer.linear1(layer.layer_norm3(tokens)))
            tokens = tokens + layer.linear2(hidden)
        return self._module.layer_norm(tokens)


def _turn(tokens: Tensor, turns: Tensor) -> Tensor:
    pairs = torch.view_as_complex(tokens.float().view(*turns.shape, 2))
    return torch.view_as_real(pairs * turns).to(tokens.dtype).view_as(tokens)
