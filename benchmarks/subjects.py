"""Generated subjects whose motion is known exactly, for measuring speeds against."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

import napari_ltms as ltms
from napari_ltms.io.video import Video
from napari_ltms.project.opening import new_project

FRAME_RATE = 30
BEAT_FRAMES = 12
"""The period of a bending subject's wave."""


@dataclass(frozen=True)
class Swimmer:
    """A thin, tapered body that crosses a still, textured scene through `middle`."""

    length: float
    speed: float
    """Pixels a frame."""
    size: tuple[int, int] = (480, 854)
    moments: tuple[float, ...] = tuple(range(24))
    """When each frame was taken, in frames."""
    stamps: tuple[float, ...] | None = None
    """What the video says of that, if it differs."""
    heading: float = 20
    turn: float = 0
    """Degrees a frame."""
    bend: float = 0
    """The amplitude of the wave along its body, as a share of its length."""
    texture: float = 0
    """Grey levels."""
    middle: tuple[float, float] = (0.45, 0.55)
    """Shares of the width and height."""
    pole: float = 0
    """The width of a pole that stands in front, at `middle`."""

    def pose(self, moment):
        """Its centre as x + iy, and the unit vector of its heading."""
        time = moment - self.moments[-1] / 2
        start, half_turn = np.exp(1j * np.radians(self.heading)), np.radians(self.turn) * time / 2
        chord = self.speed * time * np.sinc(half_turn / np.pi) * start * np.exp(1j * half_turn)
        middle = complex(*np.multiply(self.middle, self.size[::-1]))
        return middle + chord, start * np.exp(2j * half_turn)

    def body(self, frame):
        """A window of the frame, the share of each of its pixels that is covered, and its shade."""
        centre, ahead = self.pose(self.moments[frame])
        reach = self.length / 2 + 3
        window = tuple(
            slice(*np.clip([int(middle - reach), int(middle + reach) + 1], 0, side))
            for middle, side in zip((centre.imag, centre.real), self.size, strict=True)
        )
        y, x = np.mgrid[window]
        local = (x + 1j * y - centre) / ahead
        along, half_width = 2 * local.real / self.length, max(self.length / 16, 1.5)
        wave = np.sin(1.43 * np.pi * along + 2 * np.pi * self.moments[frame] / BEAT_FRAMES)
        across = (local.imag - self.bend * self.length * wave) / half_width
        radius = np.hypot(along, across).clip(1e-9)
        slope = (np.hypot(2 * along / self.length, across / half_width) / radius).clip(1e-9)
        cover = (0.5 + (1 - radius) / slope).clip(0, 1)
        cover *= abs(x - self.middle[0] * self.size[1]) >= self.pole / 2
        return window, cover, 40 + self.texture * np.sin(local.real / 2) * np.cos(2 * across)

    @cached_property
    def scenery(self):
        noise = np.random.default_rng(0).normal(170, 18, np.floor_divide(self.size, 6))
        scenery = cv2.resize(noise, self.size[::-1], interpolation=cv2.INTER_CUBIC)
        return scenery.clip(0, 255).astype(np.uint8)

    def image(self, frame):
        window, cover, shade = self.body(frame)
        image = self.scenery.copy()
        grain = np.random.default_rng(int(self.moments[frame])).normal(0, 2, cover.shape)
        image[window] = (cover * shade + (1 - cover) * image[window] + grain).clip(0, 255)
        return image

    def labels(self, frame):
        window, cover, _ = self.body(frame)
        labels = np.zeros(self.size, np.uint8)
        labels[window] = cover > 0.5
        return labels

    def project(self, path):
        """An open project that holds the true masks, and its clip."""
        clip = ltms.Clip(_Footage(self))
        project = new_project(clip, path)
        with project.draft("Truth") as draft:
            for frame in range(len(self.moments)):
                draft.write(frame, self.labels(frame))
            draft.commit()
        return project, clip


class _Footage(Video):
    def __init__(self, swimmer):
        super().__init__((len(swimmer.moments), *swimmer.size), np.uint8)
        self._swimmer = swimmer
        self.times = np.array(swimmer.stamps or swimmer.moments) / FRAME_RATE

    def read_frame(self, index):
        return self._swimmer.image(index)
