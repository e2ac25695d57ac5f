"""What Detect hands to Link: the things in one frame, with no ids yet."""

from dataclasses import dataclass, field

import numpy as np

from napari_ltms.arrays import Floats, Labels


@dataclass(frozen=True)
class Instances:
    """Arrays are on the clip's working grid."""

    frame: int
    labels: Labels
    """(h, w): 0 for the scenery, and 1 to N for the instances. One may hold several things that
    touch, or a part of one."""
    scores: Floats
    """(N,), from 0 to 1: how clearly each is a real thing. Below a half it is more likely not."""
    seen_moving: bool = True
    """False if they only stand out from the scenery, as moved bedding or a clock would too."""
    camera: Floats = field(default_factory=lambda: np.eye(2, 3))
    """The affine map (2, 3) of the scenery's (x, y) from the frame before to this one."""
    flow: Floats | None = None
    """(h, w, 2) to the next frame, if the detector had to estimate it anyway."""
    segments: Labels | None = None
    """The raw motion segments, from 1 to K, on any grid, if the detector made them."""
