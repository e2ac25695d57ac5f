"""Cleaning the evidence of motion with the graph.

This is GO-VOS's iteration with several sets of features at once: propagate along the flow
chains, project on each set, and pool the projections as log-odds, which takes the place of
normalising and lets any number of things stand out, or none.
"""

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

BIAS = 1.5
WINDOW_WEIGHT = 0.55
NEARBY_WEIGHT = 0.85
EDGE_WEIGHT = 1.1
SURROUND_WEIGHT = -0.5
SEMANTIC_WEIGHT = 0.5

SUSTAINED_ODDS = 1.2
"""The least mean log-odds where motion is strong all along its chains. Colour may trim such a
thing but not erase it, as it would one that has its ground's colours."""


def find_foreground(volume: Volume, evidence: Tensor, semantic: Tensor | None = None) -> Tensor:
    """The probability (T, 1, H, W) of a moving thing, from the log-odds of its evidence.

    `semantic` holds log-odds from pretrained features, which are heard again in every round.
    """
    window = ColourCells(volume.colours, WINDOW_COLOURS)
    nearby = ColourCells(volume.colours, NEARBY_COLOURS)
    belief = (evidence if semantic is None else evidence + semantic).sigmoid()
    spread = volume.chains.average(belief, CHAIN_DECAY)
    sustained = ((spread - 0.5) / 0.15).clamp_(0, 1)
    sustained_nearby = blur(sustained, SURROUND) + 1e-3
    for number in range(ROUNDS):
        if number:
            spread = volume.chains.average(belief, CHAIN_DECAY)
        odds = (
            BIAS
            + WINDOW_WEIGHT * log_odds(window.project(spread), floor=0.002)
            + NEARBY_WEIGHT * log_odds(nearby.project(spread))
            + EDGE_WEIGHT * log_odds(volume.smooth(spread))
            + SURROUND_WEIGHT * log_odds(blur(spread, SURROUND))
        )
        if semantic is not None:
            odds += SEMANTIC_WEIGHT * semantic
        shortfall = SUSTAINED_ODDS - blur(odds * sustained, SURROUND) / sustained_nearby
        belief = odds.addcmul_(shortfall.clamp_min_(0), sustained).sigmoid_()
    return belief
