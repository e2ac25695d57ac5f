"""A scene is a stack of flat pictures, each placed in every frame by a homography."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from napari_ltms.video.warp import pixel_grid

type Picture = NDArray[np.uint8]
type Matrices = NDArray[np.float64]

RIPPLE_CELL = 0.035  # of the frame's width: about the size of a wave or a leaf


@dataclass(frozen=True)
class Layer:
    """One rigid surface.

    `picture` is RGBA, or RGB for a backdrop that repeats without end. `placement`, (T, 3, 3),
    maps its pixels to each frame's. `label` is 0 for scenery. `ripple`, in pixels, shakes the
    picture but not the surface, as waves do: the frames show it, and the exact flow does not.
    """

    picture: Picture
    placement: Matrices
    label: int = 0
    ripple: float = 0.0


@dataclass(frozen=True)
class Rendering:
    """T frames (T, H, W, 3), their labels (T, H, W) and the T - 1 exact flows (T - 1, H, W, 2)."""

    frames: Picture
    labels: NDArray[np.uint8]
    flow: NDArray[np.float32]


def similarity(
    x: float | Matrices = 0.0,
    y: float | Matrices = 0.0,
    angle: float | Matrices = 0.0,
    scale: float | Matrices = 1.0,
) -> Matrices:
    """Matrices (..., 3, 3) that scale, turn and then shift."""
    cos, sin = scale * np.cos(angle), scale * np.sin(angle)
    entries = np.broadcast_arrays(cos, -sin, x, sin, cos, y, 0.0, 0.0, 1.0)
    return np.stack(entries, -1).reshape(*entries[0].shape, 3, 3)


def centring(picture: Picture) -> Matrices:
    """The matrix that puts a picture's centre at the origin."""
    return similarity(-(picture.shape[1] - 1) / 2, -(picture.shape[0] - 1) / 2)


def render(layers: Sequence[Layer], size: tuple[int, int], rng: np.random.Generator) -> Rendering:
    """Draw the layers, first at the back, at `size` (H, W)."""
    length = len(layers[0].placement)
    frames = np.zeros((length, *size, 3), np.uint8)
    labels = np.zeros((length, *size), np.uint8)
    flow = np.zeros((length, *size, 2), np.float32)
    pixels = pixel_grid(*size)
    for layer in layers:
        steps = layer.placement[1:] @ np.linalg.inv(layer.placement[:-1])
        waves = _waves(size, length, rng) * layer.ripple if layer.ripple else None
        for t in range(length):
            box = _bounds(layer, t, size)
            here = pixels[box]
            if here.size == 0:
                continue
            seen = here
            if waves is not None:
                seen = here + cv2.resize(waves[t], size[::-1], interpolation=cv2.INTER_CUBIC)[box]
            source = cv2.perspectiveTransform(seen, np.linalg.inv(layer.placement[t]))
            covered = _paint(frames[t][box], layer.picture, source)
            labels[t][box][covered > 0] = layer.label
            if t < length - 1:
                cv2.copyTo(cv2.perspectiveTransform(here, steps[t]) - here, covered, flow[t][box])
    return Rendering(frames, labels, flow[:-1])


def _paint(canvas: Picture, picture: Picture, source: cv2.typing.MatLike) -> Picture:
    """Blend a picture, sampled at `source`, into the canvas. Returns where it is opaque."""
    endless = picture.shape[2] == 3
    border = cv2.BORDER_REFLECT if endless else cv2.BORDER_REPLICATE
    drawn = cv2.remap(picture, source, None, cv2.INTER_LINEAR, borderMode=border)
    if endless:
        canvas[:] = drawn
        return np.ones(canvas.shape[:2], np.uint8)
    alpha = drawn[..., 3] * np.float32(1 / 255)
    canvas[:] = cv2.blendLinear(cv2.cvtColor(drawn, cv2.COLOR_RGBA2RGB), canvas, alpha, 1 - alpha)
    return (alpha > 0.5).view(np.uint8)


def _bounds(layer: Layer, t: int, size: tuple[int, int]) -> tuple[slice, slice]:
    """The part of a frame that a layer can cover. A picture with an opaque edge extends past it."""
    height, width, channels = layer.picture.shape
    if channels == 3 or layer.picture[-1, :, 3].any():
        return np.s_[:, :]
    corners = np.array([[[0, 0], [width, 0], [0, height], [width, height]]], np.float64)
    placed = cv2.perspectiveTransform(corners, layer.placement[t])[0]
    left, top = np.maximum(placed.min(0) - 2, 0).astype(int)
    right, bottom = np.maximum(placed.max(0) + 2, 0).astype(int)
    return np.s_[top:bottom, left:right]


def _waves(size: tuple[int, int], length: int, rng: np.random.Generator) -> NDArray[np.float32]:
    """Coarse displacements (T, h, w, 2) that swing at random phases, in patches of the frame."""
    cell = size[1] * RIPPLE_CELL * rng.uniform(0.7, 3)
    shape = (int(size[0] / cell * rng.uniform(1, 2)) + 2, int(size[1] / cell) + 2)
    patches = cv2.resize(rng.normal(0.6, 0.6, (3, 4)), shape[::-1]).clip(0)[..., None]
    time = np.arange(length).reshape(-1, 1, 1, 1) * rng.uniform(0.4, 1.5)
    phase = rng.uniform(0, 2 * np.pi, (*shape, 2))
    return (patches * rng.random((*shape, 2)) * np.sin(time + phase)).astype(np.float32)
