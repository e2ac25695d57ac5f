"""Textures and outlines for generated scenes."""

from functools import cache

import cv2
import numpy as np
from numpy.typing import NDArray
from skimage import data

from napari_ltms.models.scenes.render import Picture

# All ship inside scikit-image's wheel and are CC0 or free of known copyright restrictions.
PHOTOGRAPHS = (
    "astronaut",
    "brick",
    "camera",
    "chelsea",
    "coffee",
    "coins",
    "grass",
    "gravel",
    "immunohistochemistry",
    "rocket",
)


@cache
def photograph(name: str) -> Picture:
    image = getattr(data, name)()
    return np.dstack([image] * 3) if image.ndim == 2 else image


def random_texture(height: int, width: int, rng: np.random.Generator) -> Picture:
    """RGB texture, from rich to nearly blank, since flow estimators fail on the blank parts."""
    if rng.random() < 0.7:
        image = photograph(PHOTOGRAPHS[rng.integers(len(PHOTOGRAPHS))])
        zoom = min(rng.uniform(0.8, 3), image.shape[0] / height, image.shape[1] / width)
        rows, columns = max(int(height * zoom), 1), max(int(width * zoom), 1)
        top = rng.integers(image.shape[0] - rows + 1)
        left = rng.integers(image.shape[1] - columns + 1)
        texture = cv2.resize(image[top : top + rows, left : left + columns], (width, height))
    else:
        texture = _patchwork(height, width, rng)
    contrast = rng.uniform(0.05, 0.25) if rng.random() < 0.08 else rng.uniform(0.5, 1.2)
    offset = rng.uniform(50, 190) - contrast * cv2.mean(texture)[1]
    return np.asarray(cv2.addWeighted(texture, contrast, texture, 0, offset), np.uint8)


def _patchwork(height: int, width: int, rng: np.random.Generator) -> Picture:
    """Cloudy noise under flat boxes and straight lines, as on walls and vehicles."""
    coarse = rng.integers(0, 256, (height // 16 + 2, width // 16 + 2, 3), np.uint8)
    fine = rng.integers(0, 256, (height // 2 + 2, width // 2 + 2, 3), np.uint8)
    share = rng.uniform(0.05, 0.5)
    cloud, grain = (cv2.resize(noise, (width, height)) for noise in (coarse, fine))
    texture = cv2.addWeighted(cloud, 1 - share, grain, share, 0)
    for _ in range(rng.integers(12)):
        start, end = (rng.random((2, 2)) * (width, height)).astype(int).tolist()
        draw = cv2.rectangle if rng.random() < 0.3 else cv2.line
        thickness = -1 if draw is cv2.rectangle else int(rng.integers(1, 5))
        draw(texture, start, end, rng.integers(0, 256, 3).tolist(), thickness)
    return np.asarray(texture, np.uint8)


def random_outline(height: int, width: int, rng: np.random.Generator) -> NDArray[np.uint8]:
    """Opacity (height, width) of a blob, a polygon or a box, with a clear rim."""
    kind = rng.random()
    angles = np.linspace(0, 2 * np.pi, 48, endpoint=False)
    if kind < 0.55:
        orders = np.arange(2, 8)[:, None]
        bumps = rng.normal(0, rng.uniform(0.1, 0.45), (6, 1)) / orders
        radius = np.exp((bumps * np.cos(orders * angles + rng.uniform(0, 7, (6, 1)))).sum(0))
    elif kind < 0.8:
        corners = rng.integers(5, 12)
        angles = (np.arange(corners) + rng.random(corners)) * 2 * np.pi / corners
        radius = rng.uniform(0.5, 1, corners)
    else:
        radius = (np.cos(angles) ** 6 + np.sin(angles) ** 6) ** (-1 / 6)
    points = radius[:, None] * np.stack([np.cos(angles), np.sin(angles)], -1)
    points = (points - points.min(0)) / np.ptp(points, axis=0) * (width - 5, height - 5) + 2
    outline = np.zeros((height, width), np.uint8)
    cv2.fillPoly(outline, [points.round().astype(np.int32)], (255,))
    return outline


def random_cutout(height: float, width: float, rng: np.random.Generator) -> Picture:
    """An RGBA picture of about the given size."""
    rows, columns = int(height) + 6, int(width) + 6
    return np.dstack([random_texture(rows, columns, rng), random_outline(rows, columns, rng)])
