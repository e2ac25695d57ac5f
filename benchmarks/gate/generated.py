"""Generated videos with known individuals. Each gives frames (H, W, 3) with their true labels."""

from collections.abc import Iterator

import cv2
import numpy as np

from napari_ltms.models.scenes.pictures import PHOTOGRAPHS, photograph, random_outline
from napari_ltms.models.scenes.render import Layer, centring, render, similarity

type Footage = Iterator[tuple[np.ndarray, np.ndarray]]

SUBPIXEL = 4
"""Bits of a position that OpenCV's drawing takes as its fraction."""


def cutouts(seed, count=5, frames=60, size=(360, 640)) -> Footage:
    """Pieces of photographs that cross one another in front of a panning photograph."""
    random = np.random.default_rng(seed)
    height, width = size
    backdrop, *skins = (photograph(name) for name in random.permutation(PHOTOGRAPHS))
    time = np.arange(frames) - frames / 2
    layers = [Layer(backdrop, similarity(random.choice([-1, 1]) * 0.002 * width * time, 0 * time))]
    for index, skin in enumerate(skins[:count]):
        rows, columns = (random.uniform(0.2, 0.32, 2) * height).astype(int)
        top, left = (random.integers(side - 130) for side in skin.shape[:2])
        piece = cv2.resize(skin[top : top + 130, left : left + 130], (columns, rows))
        picture = np.dstack([piece, random_outline(rows, columns, random)])
        speed = (-1) ** index * random.uniform(0.45, 0.7) * width / frames
        x = random.uniform(0.4, 0.6) * width + speed * time
        y = (0.2 + 0.6 * index / max(count - 1, 1)) * height + random.normal(0, 0.15) * speed * time
        layers.append(Layer(picture, similarity(x, y) @ centring(picture), index + 1))
    scene = render(layers, size, random)
    return zip(scene.frames, scene.labels.astype(np.uint16), strict=True)


def look_alikes(seed, count=10, frames=2000, size=(200, 270)) -> Footage:
    """Identical animals that wander in an arena, and walk over one another."""
    random = np.random.default_rng(seed)
    floor, corner = _floor(size, random), np.array(size[::-1])
    places = random.uniform(0.1, 0.9, (count, 2)) * corner
    headings, turns = random.uniform(0, 2 * np.pi, count), np.zeros(count)
    surges = np.zeros(count)
    for _ in range(frames):
        turns = 0.9 * turns + random.normal(0, 0.012, count)
        surges = 0.95 * surges + random.normal(0, 0.06, count)
        inward = np.arctan2(*(corner / 2 - places).T[::-1])
        nearness = (1 - np.minimum(places, corner - places).min(1) / 45).clip(0)
        headings += turns + 0.25 * nearness * ((inward - headings + np.pi) % (2 * np.pi) - np.pi)
        steps = 2 * np.exp(surges)[:, None] * np.column_stack([np.cos(headings), np.sin(headings)])
        places += steps
        yield _film(floor, zip(range(1, count + 1), places, headings, strict=True), random)


def passers_by(seed, count=500, size=(240, 320)) -> Footage:
    """Identical animals that each cross the view once, from either side."""
    random = np.random.default_rng(seed)
    floor, (height, width) = _floor(size, random), size
    starts = np.cumsum(random.integers(3, 12, count))
    speeds = random.uniform(5, 9, count) * random.choice([-1, 1], count)
    entries, exits = random.uniform(15, height - 15, (2, count))
    exits = 0.8 * entries + 0.2 * exits
    for frame in range(starts[-1] + width // 4):
        along = ((frame - starts) * np.abs(speeds) - 15) / width
        x, y = width * np.where(speeds > 0, along, 1 - along), entries + along * (exits - entries)
        inside = np.flatnonzero(np.abs(along - 0.5) < 0.55)
        yield _film(floor, ((i + 1, np.array([x[i], y[i]]), 0.0) for i in inside), random)


def _floor(size, random):
    grain = cv2.GaussianBlur(random.normal(0, 30, size).astype(np.float32), (0, 0), 1.5)
    return (175 + grain).astype(np.uint8)


def _film(floor, animals, random):
    """`animals` holds each one's id, place and heading."""
    image, labels = floor.copy(), np.zeros(floor.shape, np.uint16)
    axes = (11 << SUBPIXEL, 4 << SUBPIXEL)
    for label, place, heading in animals:
        body = (
            np.rint(place * 2**SUBPIXEL).astype(int).tolist(),
            axes,
            np.degrees(heading),
            0,
            360,
        )
        cv2.ellipse(image, *body, 55, -1, cv2.LINE_AA, SUBPIXEL)
        cv2.ellipse(labels, *body, int(label), -1, cv2.LINE_8, SUBPIXEL)
    image += random.integers(0, 4, image.shape, np.uint8)
    return cv2.cvtColor(image, cv2.COLOR_GRAY2RGB), labels
