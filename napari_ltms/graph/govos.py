"""GO-VOS (Haller and Leordeanu): the primary object as the leading eigenvector of PM.

M links pixels along flow chains and P projects on the features collected along them. Neither
is built. Vectors over the graph's nodes are (T, N), with N the pixels of a frame.
"""

import torch
from torch import Tensor

from napari_ltms.graph.chains import Links, coordinates, in_view, sample
from napari_ltms.graph.filters import typical_height
from napari_ltms.graph.volume import Volume

CHAIN_RADIUS = 7
"""Frames each way, so chains are 15 frames long."""

CHAIN_SIGMA = 4.0
FEATURE_RADIUS = 5
ITERATIONS = 20
RIDGE = 1e-3
"""Beta, as a share of the mean diagonal of F'F."""

OBJECT_LEVEL = 0.45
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
        """For each length of chain: that length, the node reached, and how sure the way is."""

    def propagate(self, labels: Tensor) -> Tensor:
        """M x. Each node takes votes from the nodes on its chains, and casts its own on them."""
        flat = labels.flatten()
        votes = 2 * flat
        for distance, reached, trust in self.steps:
            weight = trust * torch.e ** (-0.5 * (distance / CHAIN_SIGMA) ** 2)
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


def node_values(volume: Volume, masks: Tensor | None) -> Tensor:
    """What the chains collect, (T, C, H, W).

    All of it vanishes on the background. A constant in the features' span would make the whole
    frame the strongest cluster.
    """
    speed = volume.forward_links.speed
    values = (speed / typical_height(speed).clamp_min(0.05)).clamp_max(1)
    return values if masks is None else torch.cat([values, masks], 1)


def primary_object(volume: Volume, masks: Tensor | None = None) -> Tensor:
    """The share (T, 1, H, W) of the primary object. Any masks (T, C, H, W) add to the features."""
    graph = SpacetimeGraph(volume)
    features = graph.collect(node_values(volume, masks))
    labels = leading_eigenvector(graph, features, features.new_ones(graph.shape))
    labels = labels.clamp_min(0).view(-1, 1, *volume.size)
    return (0.5 * labels / (OBJECT_LEVEL * typical_height(labels) + 1e-20)).clamp_max(1)


def _follow(links: Links, direction: int, radius: int) -> list[tuple[int, Tensor, Tensor]]:
    frames, height, width, _ = links.ends.shape
    device = links.ends.device
    origin = coordinates(height, width, device).movedim(0, -1)
    hops = torch.cat([(links.ends - origin).movedim(-1, 1), links.trust], 1)
    position = origin.expand_as(links.ends)
    trust = torch.ones_like(links.trust)
    steps = []
    for distance in range(1, radius + 1):
        hop = sample(hops.roll(-direction * (distance - 1), 0), position)
        position = position + hop[:, :2].movedim(1, -1)
        trust = trust * hop[:, 2:] * in_view(position)
        column = ((position[..., 0] + 1) * (width / 2)).long().clamp_(0, width - 1)
        row = ((position[..., 1] + 1) * (height / 2)).long().clamp_(0, height - 1)
        frame = (torch.arange(frames, device=device) + direction * distance).clamp_(0, frames - 1)
        reached = (frame[:, None, None] * height + row) * width + column
        steps.append((distance, reached.flatten(), trust.flatten()))
    return steps
