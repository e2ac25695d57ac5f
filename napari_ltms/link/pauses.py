"""Keeping the mask of a thing that stops, and so gives no more evidence of motion."""

from collections.abc import Mapping
from dataclasses import dataclass

import cv2
import numpy as np

from napari_ltms.arrays import Floats, Image, Labels, Mask

RESTING_SPEED = 0.3
"""Pixels a frame against the camera."""

PROVEN_TRAVEL = 0.7
"""Times its size. Only what has gone this far is held, so that no fault of the flow sticks."""

UNCHANGED = 14
"""Grey levels of mean difference from when it last moved, below which it is still there."""


class Pauses:
    """For each track, the last full sight of it in motion, moved along with it since."""

    def __init__(self) -> None:
        self._sights: dict[int, _Sight] = {}
        self._held: set[int] = set()

    def advance(self, flow: Floats, camera: Floats) -> None:
        """Follow the flow (H, W, 2) into the next frame."""
        for sight in self._sights.values():
            columns, rows = _pixels(sight.points[:: len(sight.points) // 200 + 1], flow.shape).T
            own = np.median(flow[rows, columns] - camera[rows, columns], axis=0)
            sight.travel = sight.travel + own
            proven = np.linalg.norm(sight.travel) > PROVEN_TRAVEL * np.sqrt(len(sight.points))
            sight.resting = bool(proven and np.linalg.norm(own) < RESTING_SPEED)
            if sight.resting:
                columns, rows = _pixels(sight.points, flow.shape).T
                sight.points = sight.points + camera[rows, columns] + own

    def add_to(self, foreground: Mask, image: Image | None) -> Mask:
        """The foreground, with the things that are at rest and still look as they did."""
        held = np.zeros(foreground.shape, np.uint8)
        self._held.clear()
        for key, sight in self._sights.items():
            if image is None or not sight.resting:
                continue
            pixels = _pixels(sight.points, image.shape)
            in_frame = np.abs(pixels - sight.points).max(1) < 1
            change = cv2.absdiff(image[pixels[:, 1], pixels[:, 0]], sight.colours).mean()
            if change < UNCHANGED and in_frame.mean() > 0.5:
                held[pixels[in_frame, 1], pixels[in_frame, 0]] = 1
                self._held.add(key)
        if not self._held:
            return foreground
        return foreground | (cv2.morphologyEx(held, cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8)) > 0)

    def watch(self, tracks: Mapping[int, Labels], image: Image | None) -> None:
        """Take a new sight of each track, by its pixels, unless it is being held."""
        earlier, self._sights = self._sights, {}
        if image is None:
            return
        for key, points in tracks.items():
            if key in self._held:
                self._sights[key] = earlier[key]
            else:
                travel = earlier[key].travel if key in earlier else np.zeros(2)
                self._sights[key] = _Sight(points, image[points[:, 1], points[:, 0]], travel)


@dataclass
class _Sight:
    points: Floats  # (N, 2) as (x, y)
    colours: Image  # (N, 3)
    travel: Floats
    """All its motion against the camera so far."""
    resting: bool = False


def _pixels(points: Floats, shape: tuple[int, ...]) -> Labels:
    return np.rint(points).astype(np.int32).clip(0, (shape[1] - 1, shape[0] - 1))
