"""Points of the foreground, followed along the flow for as long as it can be trusted."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy.spatial import KDTree
from skimage.measure import label

from napari_ltms.arrays import Floats, Labels, Mask
from napari_ltms.motion.volume import Volume

POINTS = 250
"""In a typical frame of the window."""

LEAST_TRUST = 0.2
"""In a link of the flow, for a point to go on along it."""

SHORTEST_LIFE = 5
"""Frames. Briefer points say nothing of how things move."""


@dataclass(frozen=True)
class Trajectories:
    places: Floats
    """(T, N, 2) as (x, y), and NaN where a point is not followed."""
    spacing: float
    size: tuple[int, int]
    """Of the grid that they lie on."""

    @classmethod
    def follow(cls, volume: Volume, foreground: Mask) -> Trajectories:
        """`foreground` is (T, h, w). New points begin wherever it has none."""
        flows = volume.forward.permute(0, 2, 3, 1).cpu().numpy()
        trusted = (volume.forward_links.trust[:, 0] > LEAST_TRUST).cpu().numpy()
        height, width = foreground.shape[1:]
        spacing = max(float(np.sqrt(np.quantile(foreground.sum((1, 2)), 0.75) / POINTS)), 2.0)
        columns = int(width / spacing) + 1
        x, y = np.meshgrid(*(np.arange(spacing / 2, side - 1, spacing) for side in (width, height)))
        lattice = np.column_stack([x.ravel(), y.ravel()]).astype(np.float32)

        def cells(points: Floats) -> Floats:
            return (points / spacing).astype(np.intp) @ (1, columns)

        def lookup(mask: Mask, points: Floats) -> Mask:
            x, y = np.rint(points).astype(np.intp).clip(0, (width - 1, height - 1)).T
            return mask[y, x]

        points, ids, count, frames = lattice[:0], np.zeros(0, np.intp), 0, []
        for flow, trust, inside in zip(flows, trusted, foreground, strict=True):
            kept = lookup(inside, points)
            fresh = lattice[lookup(inside, lattice) & ~np.isin(cells(lattice), cells(points[kept]))]
            points = np.concatenate([points[kept], fresh])
            ids, count = np.append(ids[kept], count + np.arange(len(fresh))), count + len(fresh)
            frames.append((ids, points))
            kept = lookup(trust, points)
            points, ids = points[kept], ids[kept]
            if len(points):
                moved = cv2.remap(np.ascontiguousarray(flow), points[None], None, cv2.INTER_LINEAR)
                points = points + moved[0]
        places = np.full((len(frames), count, 2), np.nan, np.float32)
        for row, (ids, points) in zip(places, frames, strict=True):
            row[ids] = points
        lasting = np.count_nonzero(places[..., 0] > -np.inf, axis=0) >= SHORTEST_LIFE
        return cls(places[:, lasting], spacing, (height, width))

    @property
    def alive(self) -> Mask:
        return ~np.isnan(self.places[..., 0])

    def instances(self, frame: int, groups: Labels, foreground: Mask) -> Labels:
        """The foreground's components, on any grid, each parted among the groups that it holds."""
        components: Labels = cv2.connectedComponents(foreground.view(np.uint8))[1]
        alive = ~np.isnan(self.places[frame, :, 0])
        scale = np.divide(foreground.shape, self.size)[::-1]
        points, groups = (self.places[frame, alive] + 0.5) * scale - 0.5, groups[alive]
        x, y = np.rint(points).astype(np.intp).clip(0, np.subtract(foreground.shape, 1)[::-1]).T
        within = components[y, x]
        holders = np.unique(within.astype(np.int64) << 32 | groups) >> 32
        mixed = np.flatnonzero(np.bincount(holders)[1:] > 1) + 1
        for component in mixed:
            own, (y, x) = within == component, np.nonzero(components == component)
            _, nearest = KDTree(points[own]).query(np.column_stack([x, y]))
            components[y, x] = -1 - groups[own][nearest]
        return label(components) if len(mixed) else components
