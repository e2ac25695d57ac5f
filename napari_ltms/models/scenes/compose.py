"""Random scenes: a camera, scenery at several depths, and things that move by themselves.

Lengths are in pixels from the centre of the first frame, and speeds in pixels a frame. The
ranges are wide on purpose, to take in hand-held, tracking and still cameras.
"""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from napari_ltms.models.scenes.pictures import random_cutout, random_texture
from napari_ltms.models.scenes.render import (
    Layer,
    Matrices,
    Picture,
    Rendering,
    centring,
    similarity,
)
from napari_ltms.video.warp import warp

OBJECT_COUNT_ODDS = (0.04, 0.46, 0.2, 0.24, 0.03, 0.02, 0.01)


@dataclass(frozen=True)
class Camera:
    """`view` (T, 3, 3) moves all depths alike; `travel` (T, 3) moves near things more."""

    view: Matrices
    travel: Matrices

    def sees(self, nearness: float, slope: float = 0.0) -> Matrices:
        """Placement of the plane whose inverse depth is `nearness + slope * y`."""
        return self.view @ (np.eye(3) + self.travel[:, :, None] * (0, slope, nearness))


def random_scene(
    size: tuple[int, int],
    length: int,
    rng: np.random.Generator,
    objects: int | None = None,
    rough: bool = False,
) -> list[Layer]:
    """Layers of a scene of `length` frames, with a random number of objects unless one is given.

    A `rough` scene is faster, on plainer scenery, with jointed limbs, shadows and dust.
    """
    if objects is None:
        objects = int(rng.choice(len(OBJECT_COUNT_ODDS), p=OBJECT_COUNT_ODDS))
        objects = min(objects, 1) if rough and rng.random() < 0.5 else objects
    pace = size[1] * _log_uniform(0.0025, 0.035, rng) * (_log_uniform(1, 2, rng) if rough else 1)
    paths = [_path(length, pace * _log_uniform(0.5, 1.6, rng), rng) for _ in range(objects)]
    camera = _camera(size, length, pace, paths[0] if paths else None, rng)
    layers = _scenery(size, camera, pace, rng)
    if rough:
        layers = [_faded(layer, rng) if rng.random() < 0.35 else layer for layer in layers]
    for index, path in enumerate(paths):
        extent = size[0] * _log_uniform(0.16, 0.66 if objects < 3 else 0.48, rng)
        spread = 0.2 if objects == 1 and rng.random() < 0.75 else 0.4
        path = path + rng.uniform(-spread, spread, 2) * size[::-1]
        make = _animal if rough and rng.random() < 0.65 else _creature
        parts = make(index + 1, extent, path, camera, pace, rng)
        if rough and rng.random() < 0.5:
            layers.append(_veil(extent, path, camera, pace, rng))
        layers += parts
    if rng.random() < 0.12:
        layers.append(_prop(size, camera.sees(rng.uniform(1.2, 2.5)), rng))
    return layers


def smear(scene: Rendering, rng: np.random.Generator) -> Picture:
    """The frames with motion blur."""
    shutter = rng.uniform(0, 0.5)
    smeared = scene.frames.copy()
    for frame, flow in zip(smeared, [*scene.flow, scene.flow[-1]], strict=True):
        for share in (0.25, 0.125):
            ahead, behind = (warp(frame, sign * share * shutter * flow) for sign in (1, -1))
            frame[:] = cv2.addWeighted(ahead, 0.5, behind, 0.5, 0)
    return smeared


def film(frames: Picture, rng: np.random.Generator) -> list[Picture]:
    """Grey frames as a real camera gives them: soft, noisy, flickering and compressed."""
    softness, noise = rng.uniform(0.3, 0.7), _log_uniform(0.1, 1.3, rng)
    quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(85, 101))]
    filmed = []
    for frame in frames:
        grey = cv2.GaussianBlur(cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY), (3, 3), softness)
        grain = (rng.random(grey.shape, np.float32) - 0.5) * (3.5 * noise)
        exposed = cv2.convertScaleAbs(grey * np.float32(rng.normal(1, 0.003)) + grain)
        jpeg = cv2.imencode(".jpg", exposed, quality)[1]
        filmed.append(np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_GRAYSCALE), np.uint8))
    return filmed


def _log_uniform(low: float, high: float, rng: np.random.Generator) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def _path(length: int, speed: float, rng: np.random.Generator) -> Matrices:
    """Positions (T, 2), zero half way, of something that turns, surges and sometimes pauses."""
    time = np.arange(length) - length / 2
    heading = rng.uniform(0, 2 * np.pi) + rng.normal(0, 0.08) * time
    surge = 1 + rng.uniform(0, 0.4) * np.sin(rng.uniform(0.2, 0.8) * time + rng.uniform(0, 7))
    if rng.random() < 0.12:
        surge *= np.clip(np.abs(time - rng.choice(time)) / 2 - 0.3, 0, 1)
    direction = np.stack([np.cos(heading), np.sin(heading) * rng.uniform(0.3, 1)], -1)
    direction /= np.linalg.norm(direction, axis=1, keepdims=True)
    positions = np.cumsum(speed * surge[:, None] * direction, 0)
    return positions - positions[length // 2]


def _camera(
    size: tuple[int, int],
    length: int,
    pace: float,
    subject: Matrices | None,
    rng: np.random.Generator,
) -> Camera:
    centre = similarity(size[1] / 2, size[0] / 2)
    if rng.random() < 0.2:
        return Camera(np.tile(centre, (length, 1, 1)), np.zeros((length, 3)))
    time = np.arange(length) - length // 2
    travel = np.zeros((length, 3))
    if rng.random() < 0.45:
        travel[:, :2] = _path(length, pace * _log_uniform(0.15, 1.2, rng), rng) * (1, 0.4)
        travel[:, 2] = time * rng.normal(0, 0.5) * pace / size[1]
    pan = _path(length, pace * _log_uniform(0.1, 1.5, rng), rng)
    if subject is not None and rng.random() < 0.65:
        pan = 0.25 * pan - rng.uniform(0.7, 1.1) * (subject + travel[:, :2])
    pan += rng.normal(0, pace * rng.uniform(0, 0.2), (length, 2))
    roll, zoom = rng.normal(0, 0.25 * pace / size[1], (2, 1)) * time
    return Camera(centre @ similarity(pan[:, 0], pan[:, 1], roll, np.exp(zoom)), travel)


def _scenery(
    size: tuple[int, int], camera: Camera, pace: float, rng: np.random.Generator
) -> list[Layer]:
    """A backdrop, perhaps ground or water that comes nearer below a horizon, and props."""
    height, width = size
    far = rng.uniform(0.3, 0.9)
    backdrop = random_texture(height, width, rng)
    leaves = pace * rng.uniform(0.1, 0.5) if rng.random() < 0.15 else 0.0
    layers = [Layer(backdrop, camera.sees(far) @ centring(backdrop), ripple=leaves)]
    if rng.random() < 0.6:
        horizon, slope = rng.uniform(-0.35, 0.3) * height, rng.uniform(0, 1.2) / height
        ground = cv2.cvtColor(random_texture(height, 3 * width // 2, rng), cv2.COLOR_RGB2RGBA)
        ground[0, :, 3] = 0
        below = similarity(-0.75 * width, horizon, rng.normal(0, 0.06))
        waves = pace * rng.uniform(0.2, 1.2) if rng.random() < 0.35 else 0.0
        plane = camera.sees(far - slope * horizon, slope)
        layers.append(Layer(np.asarray(ground, np.uint8), plane @ below, ripple=waves))
    for _ in range(rng.choice(3, p=(0.7, 0.2, 0.1))):
        layers.append(_prop(size, camera.sees(far + rng.uniform(0, 0.6)), rng))
    return layers


def _prop(size: tuple[int, int], plane: Matrices, rng: np.random.Generator) -> Layer:
    """A pole, or a rock at the frame's edge, which stands still."""
    height, width = size
    if rng.random() < 0.5:
        picture = random_cutout(height * rng.uniform(0.9, 1.6), width * rng.uniform(0.02, 0.1), rng)
        y = 0.0
    else:
        picture = random_cutout(height * rng.uniform(0.3, 0.7), width * rng.uniform(0.2, 0.7), rng)
        y = height * rng.choice([-0.5, 0.4, 0.5])
    standing = similarity(rng.uniform(-0.5, 0.5) * width, y, rng.normal(0, 0.1))
    return Layer(picture, plane @ standing @ centring(picture))


def _creature(
    label: int, extent: float, path: Matrices, camera: Camera, pace: float, rng: np.random.Generator
) -> list[Layer]:
    """A body `extent` pixels across that follows `path`, rigid or with limbs that swing."""
    time = np.arange(len(path)) - len(path) // 2
    stretch = _log_uniform(0.6, 1.6, rng)
    height, width = extent / stretch, extent * stretch
    body = random_cutout(height, width, rng)
    spin, growth = rng.normal(0, min(0.35 * pace / extent, 0.04), (2, 1)) * time
    pose = similarity(path[:, 0], path[:, 1], rng.normal(0, 0.3) + spin, np.exp(0.7 * growth))
    pose = camera.sees(1.0) @ pose
    cloth = pace * rng.uniform(0.1, 0.6) if rng.random() < 0.5 else 0.0
    layers = [Layer(body, pose @ centring(body), label, min(cloth, extent / 30))]
    for _ in range(rng.integers(2, 6) if rng.random() < 0.55 else 0):
        reach = extent * rng.uniform(0.4, 0.9)
        limb = random_cutout(extent * rng.uniform(0.1, 0.32), reach, rng)
        side = rng.normal(np.pi / 2, 0.6) if rng.random() < 0.6 else rng.uniform(0, 2 * np.pi)
        rate = rng.uniform(0.2, 0.7)
        swing = min(rng.uniform(0, 1.3) * pace / reach / rate, 0.8)
        angle = side + swing * np.sin(rate * time + rng.uniform(0, 7))
        joint = similarity(0.3 * width * np.cos(side), 0.25 * height * np.sin(side), angle)
        placement = pose @ joint @ similarity(0.4 * reach) @ centring(limb)
        layers.insert(rng.integers(len(layers) + 1), Layer(limb, placement, label))
    return layers


def _animal(
    label: int, extent: float, path: Matrices, camera: Camera, pace: float, rng: np.random.Generator
) -> list[Layer]:
    """A bobbing trunk, upright or level, with a head and limbs of two thin parts each."""
    time = np.arange(len(path)) - len(path) // 2
    stretch = rng.uniform(0.55, 0.85) if rng.random() < 0.55 else rng.uniform(1.1, 1.5)
    height, width = 0.8 * extent / stretch, 0.8 * extent * stretch
    trunk = random_cutout(height, width, rng)
    rate, vigour = rng.uniform(0.2, 0.8), pace * _log_uniform(0.5, 3, rng)

    def swing(size: float) -> Matrices:
        return size * vigour / rate * np.sin(rate * time + rng.uniform(0, 7))

    lean = rng.normal(0, 0.25) + swing(0.35 / extent).clip(-0.6, 0.6)
    pose = camera.sees(1.0) @ similarity(path[:, 0], path[:, 1] + swing(0.25), lean)
    cloth = min(pace * rng.uniform(0, 0.5), extent / 30)
    layers = [Layer(trunk, pose @ centring(trunk), label, cloth)]
    for index in range(rng.integers(3, 7)):
        is_head = index == 0
        side = rng.normal(np.pi / 2, 0.7) if 0 < index < 4 else rng.normal(-np.pi / 2, 0.9)
        joint = pose @ similarity(0.33 * width * np.cos(side), 0.33 * height * np.sin(side), side)
        thickness = extent * (rng.uniform(0.2, 0.35) if is_head else rng.uniform(0.08, 0.24))
        for part in range(1 if is_head else 2):
            reach = extent * rng.uniform(0.3, 0.55)
            limb = random_cutout(thickness * (1 - 0.3 * part), reach, rng)
            bend = rng.normal(0, 0.4) + swing(rng.uniform(0, 0.6) / reach).clip(-1.2, 1.2)
            joint = joint @ similarity(angle=bend) @ similarity(0.36 * reach)
            layers.insert(rng.integers(len(layers) + 1), Layer(limb, joint @ centring(limb), label))
            joint = joint @ similarity(0.36 * reach)
    return layers


def _veil(
    extent: float, path: Matrices, camera: Camera, pace: float, rng: np.random.Generator
) -> Layer:
    """A shadow, a reflection or dust that follows an object. It is too faint to be a surface."""
    veil = random_cutout(extent * rng.uniform(0.3, 0.9), extent * rng.uniform(0.8, 1.8), rng)
    is_shadow = rng.random() < 0.5
    veil[..., :3] *= not is_shadow
    veil[..., 3] = cv2.blur(veil[..., 3], (3, 3)) * rng.uniform(0.2, 0.49)
    x, y = (path + extent * rng.normal((0, 0.65), (0.45, 0.15))).T
    placement = camera.sees(1.0) @ similarity(x, y) @ centring(veil)
    return Layer(veil, placement, ripple=0.0 if is_shadow else min(0.5 * pace, 2))


def _faded(layer: Layer, rng: np.random.Generator) -> Layer:
    """As plain as sky or asphalt, across which estimated flow bleeds."""
    picture = layer.picture.copy()
    picture[..., :3] = rng.uniform(70, 170) + rng.uniform(0.05, 0.3) * picture[..., :3]
    return replace(layer, picture=picture)
