"""Choosing the frames that a background model is made from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from napari_ltms.arrays import Floats, Image
from napari_ltms.detect.background.alignment import IDENTITY, View, reach
from napari_ltms.detect.background.ground import is_plain

PROBES = 5

STILL = 0.005
"""Of the frame's width: the most that a still camera shakes from one probe to the next."""


def spread_over(frames: range, count: int) -> list[int]:
    return list(dict.fromkeys(np.linspace(frames[0], frames[-1], count, dtype=int).tolist()))


@dataclass(frozen=True)
class Samples:
    """Frames of one scene, in order of time."""

    images: Sequence[Image]
    shifts: Sequence[Floats]
    """The affine map to each from the probe."""
    probe: Image
    plain: bool
    steady: bool
    """Whether they show one view, rather than only one plain ground."""

    def as_ground(self) -> Samples:
        return replace(self, shifts=[IDENTITY] * len(self.images), steady=False)


@dataclass(frozen=True)
class Probe:
    """A frame from a window that a background model may suit."""

    image: Image
    plain: bool

    @classmethod
    def among(cls, frames: Sequence[Image]) -> Probe | None:
        """None if the camera moves for most of the time, over a ground that is not plain."""
        plain = all(map(is_plain, frames[::2]))
        still: list[Image] = []
        for index, (first, second) in enumerate(pairwise(frames)):
            if index - len(still) > len(frames) // 2:
                break
            shift = View(first).locate(second, far=False)
            if shift is not None and reach(shift, first.shape) < max(STILL * first.shape[1], 2):
                still.append(first)
        if 2 * len(still) >= len(frames) - 1:
            return cls(still[0], plain)
        is_open = plain and any(is_plain(frame, in_the_open=True) for frame in frames[::2])
        return cls(frames[0], plain) if is_open else None

    def matching(self, images: Sequence[Image]) -> Samples | None:
        """Those that show the same view or, failing that, plain ground. None unless most do."""
        view = View(self.image)
        pairs = [(one, shift) for one in images if (shift := view.locate(one)) is not None]
        steady = 2 * len(pairs) > len(images)
        if not steady:
            pairs = [(one, IDENTITY) for one in images if self.plain and is_plain(one)]
        if 2 * len(pairs) <= len(images):
            return None
        kept, shifts = zip(*pairs, strict=True)
        return Samples(kept, shifts, self.image, self.plain, steady)
