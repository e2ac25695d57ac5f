"""DINOv2 features in the graph: what looks like the frame's rim is background.

Motion alone takes water, smoke and shadows for things, and misses a duck among the ripples.
"""

from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor
lazy from transformers import Dinov2Model

from napari_ltms.models.pretrained import load_model, standardise
from napari_ltms.motion.volume import Volume
from napari_ltms.video.filters import typical_height
from napari_ltms.video.resampling import resize

LONGER_SIDE = 32
"""Patches."""

STRIDE = 4
"""Every fourth frame is described; the flow chains fill in the others."""

NEAREST_SHARE = 0.02
"""Of the rim's patches: a patch's likeness to the rim is that to these, its closest."""

RARE_WEIGHT, COMMON_WEIGHT = 8.0, 3.0
"""Log-odds per unit of rarity above and below the middle of its range."""

CLEAR_EVIDENCE, VAGUE_EVIDENCE = 0.8, 0.4
"""Rarity speaks for a thing only as far as motion is vague: a goalpost is rare too."""

REAL_MOTION = 0.5
"""Pixels a frame. Rarity needs about this much motion behind it, or a still life gets masks."""


class Dino:
    def __init__(self, folder: Path, device: torch.device) -> None:
        self._model = load_model(Dinov2Model, folder, device)

    def describe(self, image: Tensor) -> Tensor:
        """Unit features (h, w, D) of the patches of an image (3, H, W)."""
        patch = self._model.config.patch_size
        rows, columns = (max(round(LONGER_SIDE * n / max(image.shape)), 3) for n in image.shape[1:])
        fitted = standardise(resize(image[None], (rows * patch, columns * patch)))
        tokens = self._model(fitted.to(self._model.dtype)).last_hidden_state[0, 1:]
        return F.normalize(tokens.float(), dim=1).unflatten(0, (rows, columns))


def semantic_evidence(volume: Volume, features: Tensor, evidence: Tensor) -> Tensor:
    """Log-odds (T, 1, H, W) to add to motion's, from the features (n, h, w, D) of some frames."""
    belief = evidence.sigmoid()
    rarity = _fill_in(volume, _rarity(features, belief[::STRIDE]))
    low, high = (
        rarity[..., ::3, ::3]
        .flatten()[:: len(rarity) // 40 + 1]
        .quantile(rarity.new_tensor([0.5, 0.99]))
    )
    rarity = ((rarity - low) / (high - low + 0.05)).clamp_(0, 1) - 0.5

    clarity = belief.pow(3).sum() / belief.square().sum()
    vagueness = ((CLEAR_EVIDENCE - clarity) / (CLEAR_EVIDENCE - VAGUE_EVIDENCE)).clamp(0, 1)
    speed = volume.forward_links.speed
    moves = (2 * speed / (typical_height(speed) + REAL_MOTION)).clamp_max_(1)
    rare = RARE_WEIGHT * vagueness * volume.chains.average(moves, 0.8) * rarity.clamp_min(0)
    return rare + COMMON_WEIGHT * rarity.clamp_max(0)


def _rarity(features: Tensor, belief: Tensor) -> Tensor:
    """How unlike the rim each patch is, (n, 1, h, w). Moving things on the rim do not count."""
    rim = torch.ones_like(features[..., 0], dtype=torch.bool)
    rim[:, 1:-1, 1:-1] = False
    scenery = rim & (resize(belief, (rim.shape[1], rim.shape[2]))[:, 0] < 0.3)
    reference = features[scenery if scenery.any() else rim]
    nearest = max(int(NEAREST_SHARE * len(reference)), 1)
    likeness = [(frame @ reference.T).topk(nearest).values.mean(-1) for frame in features]
    return 1 - torch.stack(likeness)[:, None]


def _fill_in(volume: Volume, values: Tensor) -> Tensor:
    """Values of every STRIDE-th frame on all frames: along the chains, or else from the nearest."""
    frames = torch.arange(len(volume.forward), device=values.device)
    nearest = resize(values, volume.size)[((frames + 1) // STRIDE).clamp_max(len(values) - 1)]
    weights = torch.where(frames % STRIDE == 0, 1.0, 0.03)[:, None, None, None].expand_as(nearest)
    total = volume.chains.average(torch.cat([nearest * weights, weights], 1), 0.6)
    return total[:, :1] / total[:, 1:]
