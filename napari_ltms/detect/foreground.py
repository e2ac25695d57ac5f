"""Cleaning the evidence of motion with the graph.

This is GO-VOS's iteration with several sets of features at once: propagate along the flow
chains, project on each set, and pool the projections as log-odds, which takes the place of
normalising and lets any number of things stand out, or none.
"""

import torch
from torch import Tensor

from napari_ltms.motion.volume import Volume
from napari_ltms.video.cells import CellSize, ColourCells
from napari_ltms.video.filters import log_odds
from napari_ltms.video.resampling import blur

ROUNDS = 3
CHAIN_DECAY = 0.9
"""Per frame: a chain weighs about ten frames each way."""

WINDOW_COLOURS = CellSize(frames=1e6, pixels=1e6, colour=0.1, grids=1)
NEARBY_COLOURS = CellSize(frames=8, pixels=28, colour=0.12, grids=2)
SURROUND = 12.0
"""Pixels. Taking off a plain blur this wide leaves what colour alone says, not nearness."""

BIAS, GREY_BIAS = 1.5, 0.4
WINDOW_WEIGHT = 0.55
NEARBY_WEIGHT = 0.85
EDGE_WEIGHT = 1.1
SURROUND_WEIGHT = -0.5
SEMANTIC_WEIGHT = 0.5

SUSTAINED_ODDS = 1.2
"""The least mean log-odds where motion is strong all along its chains. Colour may trim such a
thing but not erase it, as it would one that has its ground's colours."""

COLOURFUL = 0.03
"""The spread of hue, on a scale of 0 to 1, under which other cues begin to stand in for it."""

MOTION_AS_HUE, TEXTURE_AS_HUE = 0.12, 1.5


def find_foreground(volume: Volume, evidence: Tensor, semantic: Tensor | None = None) -> Tensor:
    """The probability (T, 1, H, W) of a moving thing, from the log-odds of its evidence.

    `semantic` holds log-odds from pretrained features, which are heard again in every round.
    """
    belief = (evidence if semantic is None else evidence + semantic).sigmoid()
    spread = volume.chains.average(belief, CHAIN_DECAY)
    greyness = (1 - volume.colours[::4, 1:].std((0, 2, 3)).amax() / COLOURFUL).clamp_min_(0)
    colours = _with_hue_for_grey(volume.colours, spread, greyness)
    window, nearby = ColourCells(colours, WINDOW_COLOURS), ColourCells(colours, NEARBY_COLOURS)
    sustained = ((spread - 0.5) / 0.15).clamp_(0, 1)
    sustained_nearby = blur(sustained, SURROUND) + 1e-3
    for number in range(ROUNDS):
        if number:
            spread = volume.chains.average(belief, CHAIN_DECAY)
        odds = (
            # One grey level occurs all over a scene, so only nearby ones say anything.
            (1 - greyness) * (BIAS + WINDOW_WEIGHT * log_odds(window.project(spread), floor=0.002))
            + greyness * GREY_BIAS
            + NEARBY_WEIGHT * log_odds(nearby.project(spread))
            + EDGE_WEIGHT * log_odds(volume.smooth(spread))
            + SURROUND_WEIGHT * log_odds(blur(spread, SURROUND))
        )
        if semantic is not None:
            odds += SEMANTIC_WEIGHT * semantic
        shortfall = SUSTAINED_ODDS - blur(odds * sustained, SURROUND) / sustained_nearby
        belief = odds.addcmul_(shortfall.clamp_min_(0), sustained).sigmoid_()
    return belief


def _with_hue_for_grey(colours: Tensor, moving: Tensor, greyness: Tensor) -> Tensor:
    """Brightness alone tells too little apart, so grey video gets motion and texture as its hue."""
    brightness, hue = colours[:, :1], colours[:, 1:]
    texture = blur((brightness - blur(brightness, 1.0)).abs_(), 1.5).sqrt_()
    stand_ins = torch.cat([MOTION_AS_HUE * moving, TEXTURE_AS_HUE * texture], 1)
    return torch.cat([brightness, hue.addcmul(stand_ins, greyness)], 1)
