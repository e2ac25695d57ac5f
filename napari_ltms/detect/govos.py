"""GO-VOS (Haller and Leordeanu): the primary object as the leading eigenvector of PM.

M links pixels along flow chains and P projects on the features collected along them. Neither
is built. Vectors over the graph's nodes are (T, N), with N the pixels of a frame.
"""

import torch
from torch import Tensor

from napari_ltms.detect.evidence import motion_evidence
from napari_ltms.detect.foreground import NEARBY_COLOURS, WINDOW_COLOURS
from napari_ltms.motion.volume import Volume
from napari_ltms.video.cells import ColourCells
from napari_ltms.video.chains import Links, coordinates, in_view, sample
from napari_ltms.video.filters import typical_height

CHAIN_RADIUS = 7
"""Frames each way, so chains are 15 frames long."""

CHAIN_SIGMA = 4.0
FEATURE_RADIUS = 5
ITERATIONS = 20
RIDGE = 1e-3
"""Beta, as a share of the mean diagonal of F'F."""

UNINFORMED = 0.375
"""Stands in for the LT-MS segments, of which GO-VOS alone makes no use."""

FAINTEST_OBJECT = 0.01
"""Weaker features are noise. An eigenvector always exists, even when nothing moves."""

OBJECT_LEVEL = 0.38
"""Of the eigenvector's typical height on the object."""


class SpacetimeGraph:
    def __init__(self, volume: Volume) -> None:
        frames, (height, width) = len(volume.forward), volume.size
        self.shape = (frames, height * width)
        radius = min(CHAIN_RADIUS, frames - 1)
        self.steps = [
            step
            for links, direction in ((volume.chains.forward, 1), (volume.chains.backward, -1))
            for step in _follow(links, direction, radius)
        ]
        """For each length of chain: that length, the node reached, and whether it is in view."""

    def propagate(self, labels: Tensor) -> Tensor:
        """M x. Each node takes votes from the nodes on its chains, and casts its own on them."""
        flat = labels.flatten()
        votes = 2 * flat
        for distance, reached, exists in self.steps:
            weight = exists * torch.e ** (-0.5 * (distance / CHAIN_SIGMA) ** 2)
            votes.addcmul_(weight, flat[reached]).index_add_(0, reached, weight * flat)
        return votes.view(self.shape)

    def collect(self, values: Tensor) -> Tensor:
        """Features (T, N, D): values (T, C, H, W) at each node and along its chains."""
        own = values.flatten(2).mT.flatten(0, 1)
        along = [own[reached] for distance, reached, _ in self.steps if distance <= FEATURE_RADIUS]
        return torch.cat([own, *along], 1).unflatten(0, self.shape)


class Projection:
    """P x: one ridge regression a frame on features (T, N, D)."""

    def __init__(self, features: Tensor) -> None:
        self._features = features
        gram = features.mT @ features
        diagonal = gram.diagonal(dim1=1, dim2=2)
        diagonal += RIDGE * diagonal.mean(1, keepdim=True) + 1e-6
        self._factor = torch.linalg.cholesky(gram)

    def __call__(self, labels: Tensor) -> Tensor:
        half = torch.linalg.solve_triangular(
            self._factor, (labels[:, None] @ self._features).mT, upper=False
        )
        weights = torch.linalg.solve_triangular(self._factor.mT, half, upper=True)
        return (self._features @ weights)[..., 0]


def leading_eigenvector(
    graph: SpacetimeGraph, features: Tensor, start: Tensor, iterations: int = ITERATIONS
) -> Tensor:
    """Propagate, regress, project and normalise. The result does not depend on the start."""
    project, labels = Projection(features), start
    for _ in range(iterations):
        labels = project(graph.propagate(labels))
        labels = labels / labels.norm().clamp_min(1e-12)
    return labels * labels.pow(3).sum().sign()


def primary_object(volume: Volume, masks: Tensor | None = None) -> Tensor:
    """The share (T, 1, H, W) of the primary object. Any masks (T, C, H, W) add to the features."""
    values = _motion_and_colour(volume)
    values = (values - FAINTEST_OBJECT).clamp_min(0)
    present = typical_height(values) > FAINTEST_OBJECT
    values = (values / typical_height(values).clamp_min(FAINTEST_OBJECT)).clamp_max(1)
    if masks is not None:
        values = torch.cat([values, masks], 1)
        present |= masks.flatten(1).any(1)[:, None, None, None]
    graph = SpacetimeGraph(volume)
    labels = leading_eigenvector(graph, graph.collect(values), values.new_ones(graph.shape))
    labels = labels.clamp_min(0).view(-1, 1, *volume.size)
    return present * (0.5 * labels / (OBJECT_LEVEL * typical_height(labels) + 1e-20)).clamp_max(1)


def _motion_and_colour(volume: Volume) -> Tensor:
    """What the chains collect, (T, 1, H, W): how much a pixel moves, and its colour with it.

    It vanishes on the background. With a constant in the span of the features, as raw colours
    and displacements bring, the whole frame would be the strongest cluster.
    """
    moves = motion_evidence(volume, volume.forward.new_tensor(UNINFORMED)).sigmoid()
    moves = volume.chains.average(moves, 0.85)
    nearby, anywhere = (
        ColourCells(volume.colours, size).project(moves)
        for size in (NEARBY_COLOURS, WINDOW_COLOURS)
    )
    return (moves * nearby * anywhere) ** (2 / 3)


def _follow(links: Links, direction: int, radius: int) -> list[tuple[int, Tensor, Tensor]]:
    frames, height, width, _ = links.ends.shape
    device = links.ends.device
    origin = coordinates(height, width, device).movedim(0, -1)
    hops = (links.ends - origin).movedim(-1, 1)
    position = origin.expand_as(links.ends)
    exists = torch.ones_like(links.trust, dtype=torch.bool)
    steps = []
    for distance in range(1, radius + 1):
        hop = sample(hops.roll(-direction * (distance - 1), 0), position)
        position = position + hop.movedim(1, -1)
        frame = torch.arange(frames, device=device) + direction * distance
        exists = exists & in_view(position) & ((frame >= 0) & (frame < frames))[:, None, None, None]
        column = ((position[..., 0] + 1) * (width / 2)).long().clamp_(0, width - 1)
        row = ((position[..., 1] + 1) * (height / 2)).long().clamp_(0, height - 1)
        reached = (frame.clamp(0, frames - 1)[:, None, None] * height + row) * width + column
        steps.append((distance, reached.flatten(), exists.flatten()))
    return steps
