"""Keeping the mask of a thing that stops, and so gives no more evidence of motion."""

from dataclasses import dataclass

import numpy as np

from napari_ltms.arrays import Floats, Image, Labels

RESTING_SPEED = 0.3
"""Pixels a frame against the camera."""

PROVEN_TRAVEL = 0.7
"""Times its size. Only what has gone this far is held, so that no fault of the flow sticks."""

UNCHANGED = 14
"""Grey levels of mean difference from when it last moved, below which it is still there."""


@dataclass
class Pause:
    """The last full sight of a thing in motion, moved along with it since."""

    points: Floats  # (N, 2) as (x, y)
    colours: Image  # (N, 3)
    travel: Floats
    """All its motion against the camera so far."""
    resting: bool = False

    @classmethod
    def watch(cls, points: Labels, image: Image, travel: Floats) -> "Pause":
        return cls(points.astype(np.float32), image[points[:, 1], points[:, 0]], travel)

    def advance(self, flow: Floats, camera: Floats) -> None:
        """Follow the flow (H, W, 2) into the next frame."""
        columns, rows = self._pixels(flow.shape)[:: len(self.points) // 300 + 1].T
        own = np.median(flow[rows, columns] - camera[rows, columns], axis=0)
        columns, rows = self._pixels(flow.shape).T
        self.points = self.points + camera[rows, columns] + own
        self.travel = self.travel + own
        self.resting = bool(np.linalg.norm(own) < RESTING_SPEED)

    def held(self, image: Image) -> Labels | None:
        """Its pixels, if it is at rest and still looks as it did."""
        proven = np.linalg.norm(self.travel) > PROVEN_TRAVEL * np.sqrt(len(self.points))
        if not (self.resting and proven):
            return None
        pixels = self._pixels(image.shape)
        change = np.abs(image[pixels[:, 1], pixels[:, 0]].astype(np.int16) - self.colours).mean()
        in_frame = np.abs(pixels - self.points).max(1) < 1
        return pixels[in_frame] if change < UNCHANGED and in_frame.mean() > 0.5 else None

    def _pixels(self, shape: tuple[int, ...]) -> Labels:
        return np.rint(self.points).astype(np.int32).clip(0, (shape[1] - 1, shape[0] - 1))
