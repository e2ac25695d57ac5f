"""Sharing the pixels of one instance among the bodies that it holds."""

import warnings
from collections.abc import Sequence

import cv2
import numpy as np
from scipy.cluster.vq import kmeans2

from napari_ltms.arrays import Floats, Image, Labels
from napari_ltms.link.body import Body, colour_bins, colour_match
from napari_ltms.link.detections import Indices

OFF_THE_INSTANCE, OUT_OF_VIEW = -0.7, 0.3
"""The score of a body's pixel there. One that it alone explains scores from 0.5 to 1."""

AGILITY = 0.3
"""The share of a surprise in a body's place that goes into its velocity."""


def share_out(bodies: Sequence[Body], points: Indices, image: Image, frames: int) -> Labels:
    """Fit the bodies, which have just advanced by `frames`, to cover an instance's pixels (N, 2).

    Returns the index of each pixel's body.
    """
    corner = points.min(0) - 1
    x, y = (points - corner).T
    colours = image[points[:, 1], points[:, 0]].astype(np.float32)
    shape = (y.max() + 2, x.max() + 2)
    index = np.full(shape, len(points))
    index[y, x] = np.arange(len(points))
    # Two more entries stand for what lies off the instance, and off the view.
    ys, xs = (np.arange(side) + start for side, start in zip(shape, corner[::-1], strict=True))
    index[(ys < 0) | (ys >= image.shape[0])] = len(points) + 1
    index[:, (xs < 0) | (xs >= image.shape[1])] = len(points) + 1
    index_rows, index_columns = np.arange(shape[0]) * shape[1], np.arange(shape[1])
    padded = np.vstack([colours, np.zeros((2, 3), np.float32)])
    least = np.append(np.zeros(len(points)), (OFF_THE_INSTANCE, OUT_OF_VIEW))
    compared = [body.compare(points, colours) for body in bodies]
    for own, body in enumerate(bodies):
        others = [_cover(*pair) for other, pair in enumerate(compared) if other != own]
        explained = np.append(np.max([np.zeros(len(points)), *others], axis=0), (np.inf, np.inf))

        def fit(x: Indices, y: Indices, colours: Floats, explained: Floats = explained) -> Floats:
            rows = index_rows.take(y - corner[1], mode="clip")
            at = index.take(rows + index_columns.take(x - corner[0], mode="clip"))
            match = colour_match(padded.take(at, axis=0), colours)
            return np.maximum(0.5 + 0.5 * match - explained.take(at), least.take(at))

        expected = body.centre
        if (gap := compared[own][0].min()) > 1:
            towards = points[compared[own][0].argmin()] - expected
            body.centre = expected + towards * min(gap / (np.hypot(*towards) + 1e-6), 1)
        body.search(fit)
        body.velocity = body.velocity + AGILITY * (body.centre - expected) / frames
        compared[own] = body.compare(points, colours)

    bins, costs = colour_bins(colours), []
    for body, (outside, match) in zip(bodies, compared, strict=True):
        distance = np.hypot(*(points - body.centre).T) / body.size
        cost = np.zeros(shape, np.float32)
        cost[y, x] = (
            8 * outside / body.size
            + distance
            - 2 * match
            - 0.5 * np.log(body.histogram[bins] + 2e-3)
        )
        costs.append(cv2.GaussianBlur(cost, (0, 0), 0.8 + 0.02 * len(points) ** 0.5)[y, x])
    return np.argmin(costs, axis=0)


def seed_bodies(known: Sequence[Body], count: int, points: Indices, image: Image) -> list[Body]:
    """Bodies for individuals that were never seen alone, from what the known ones leave over."""
    colours = image[points[:, 1], points[:, 0]].astype(np.float32)
    free = np.ones(len(points), bool)
    for body in known:
        free &= body.compare(points, colours)[0] > 1
    left = points[free] if free.sum() > len(points) / (4 * (count + len(known))) else points
    centred = left - left.mean(0)
    along = centred @ np.linalg.eigh(centred.T @ centred)[1][:, -1]
    starts = left[np.argsort(along)[((np.arange(count) + 0.5) * len(left) / count).astype(int)]]
    with warnings.catch_warnings(action="ignore"):
        _, groups = kmeans2(left.astype(float), starts.astype(float), minit="matrix")
    parts = [left[groups == group] for group in range(count)]
    return [Body(part if len(part) else left, image, np.zeros(2)) for part in parts]


def _cover(outside: Floats | float, match: Floats) -> Floats:
    return (outside < 0.5) * (0.5 + 0.5 * match)
