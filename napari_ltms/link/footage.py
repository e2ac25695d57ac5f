"""Reading a shot's images again, in either direction of time."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from napari_ltms.arrays import Image
from napari_ltms.video.clip import Clip

BATCH_PIXELS = 2**23
"""Read forwards at a time, as each step back would cost a seek. Batches grow up to this."""


@dataclass(frozen=True)
class Footage:
    image: Callable[[int], Image | None]
    """A frame on the working grid, or None if there is only flow."""
    grid: tuple[int, int]

    @classmethod
    def of(cls, clip: Clip) -> Footage:
        def image(frame: int) -> Image | None:
            images = clip.images(frame, frame + 1)
            return None if images is None else images[0]

        return cls(image, clip.grid)

    def read(self, frames: Sequence[int]) -> Iterator[tuple[int, Image]]:
        """These frames in this order. With only flow, they are black."""
        black = np.zeros((*self.grid, 3), np.uint8)
        done = 0
        while batch := frames[done : done + min(done + 2, BATCH_PIXELS // black[..., 0].size + 1)]:
            done += len(batch)
            images = {frame: self.image(frame) for frame in sorted(batch)}
            for frame in batch:
                image = images[frame]
                yield frame, black if image is None else image
