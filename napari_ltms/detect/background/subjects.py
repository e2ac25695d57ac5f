"""What a video's subjects are like, and how well each component passes for one."""

from collections import deque

import numpy as np
from scipy.spatial.distance import cdist

from napari_ltms.arrays import Floats, Mask
from napari_ltms.detect.background.components import Components
from napari_ltms.detect.background.pixels import LEAST_NOISE, weighted_median

REMEMBERED = 64
"""Frames looked at, of those that held a subject, from which the usual one is measured."""

# At each of these levels, a thing is as likely a subject as not.
DIM = 1.4
"""Its clarity: it may be noise."""
SOFT = 0.35
"""Its sharpness: it may be a patch of light."""
SPECK = 1 / 20
"""Its area, against the usual subject's, and less if it is fainter too."""
INTRUDER = 8.0
"""Its area, against the usual subject's, if it reaches in from outside: it may be a hand."""
FAINT = 0.15
"""Its contrast, against the usual subject's, and less if the scene has the same outline."""
ECHO = 0.5
"""Its contrast, against a neighbour's: it may be that one's reflection or shadow."""

SUSPECT = 0.8
"""The most of its score that an intruder or an echo loses."""

NEIGHBOURHOOD = 6.0
"""Times a subject's size."""


def plausibility(found: Components) -> Floats:
    """From 0 to 1, by what each component shows alone."""
    return _above(found.clarity, DIM, 6) * _above(found.sharpness, SOFT)


class Subjects:
    def __init__(self) -> None:
        self.area = 0.0
        """That of the usual subject, or 0 if none has been seen."""
        self._contrasts = np.zeros(2)
        self._row = self._perspective = 0.0
        self._usual: deque[tuple[float, ...]] = deque(maxlen=REMEMBERED)
        self._sizes: deque[Floats] = deque(maxlen=REMEMBERED)
        self._tints: deque[Floats] = deque(maxlen=REMEMBERED)

    def learn(self, found: Components, moving: Mask) -> None:
        likely = (plausibility(found) > 0.5) & ~found.ghosts
        if not likely.any():
            return
        mass = (found.area * found.contrast)[likely]
        traits = (found.area, found.centre[:, 0], *_contrasts(found))
        self._usual.append((mass.max(), *(weighted_median(one[likely], mass) for one in traits)))
        masses, *usual = np.transpose(self._usual)
        # A frame with only specks counts for little, and one with a hand for no more than most.
        weights = masses.clip(max=np.quantile(masses, 0.8))
        self.area, self._row, *contrasts = (weighted_median(one, weights) for one in usual)
        self._contrasts = np.array(contrasts)
        if (likely & moving).any():
            self._tints.append(_directions(found.tint[likely & moving]))
        whole = likely & ~found.cut_off & (found.area > 4 * SPECK * self.area)
        self._sizes.append(np.stack([found.centre[whole, 0], np.log(found.area[whole])]))
        self._perspective = _sure_slope(*np.concatenate(self._sizes, axis=1))

    def areas(self, found: Components) -> Floats:
        """The area of the usual subject at the height of each component in the frame."""
        return self.area * np.exp(
            (self._perspective * (found.centre[:, 0] - self._row)).clip(-1, 1)
        )

    def unlike(self, found: Components) -> Mask:
        """Which differ from the scene in a way that nothing seen moving does."""
        if not self._tints:
            return np.zeros(len(found.area), bool)
        return (_directions(found.tint) @ np.concatenate(self._tints).T).max(1) < 0.5

    def scores(self, found: Components) -> Floats:
        scores = plausibility(found)
        if not self.area:
            return scores * ~found.ghosts
        size = found.area / self.areas(found)
        boldness = np.minimum(_contrasts(found) / self._contrasts[:, None], 1)
        bold = boldness.max(0)
        scores *= _above(size * bold**2, SPECK, 3) * _above(bold * found.novelty**2, FAINT)
        # Never to nothing, since the rest of its track may show a bus, or a paler animal.
        scores *= 1 - SUSPECT * found.cut_off * _above(size, INTRUDER)
        echo = 1 - _above(_beside_neighbours(found, boldness, scores > 0.5), ECHO, 8)
        return scores * (1 - SUSPECT * echo)


def _above(values: Floats, level: float, steepness: int = 4) -> Floats:
    """A smooth step from 0 to 1, which is a half at `level`."""
    return 1 - 1 / (1 + (values / level) ** steepness)


def _contrasts(found: Components) -> Floats:
    """(2, N): in grey levels, and against the ground, which stays the same in a darker place."""
    return np.stack([found.contrast, found.contrast / (found.ground + LEAST_NOISE)])


def _directions(tints: Floats) -> Floats:
    return tints / (np.linalg.norm(tints, axis=1, keepdims=True) + 1e-9)


def _sure_slope(x: Floats, y: Floats) -> float:
    """The slope of a straight line, shrunk towards zero as far as it could be chance."""
    if len(x) < 3:
        return 0.0
    (xx, xy), (_, yy) = np.cov(x, y) + 1e-9 * np.eye(2)
    evidence = len(x) * xy**2 / (xx * yy)
    return float(xy / xx * _above(evidence, 9, 2))


def _beside_neighbours(found: Components, boldness: Floats, likely: Mask) -> Floats:
    """Each boldness (2, N) as a share of the greatest nearby, in whichever measure that is more."""
    near = cdist(found.centre, found.centre[likely]) < NEIGHBOURHOOD * np.sqrt(found.area[likely])
    near &= found.area[likely] > found.area[:, None] / 2
    # A reflection has its subject's tint, and a shadow is dark.
    near &= (found.tint @ found.tint[likely].T > 0) | (found.tint.sum(1, keepdims=True) < 0)
    boldest = (near * boldness[:, None, likely]).max(2, initial=0)
    return (boldness / np.maximum(boldest, boldness)).max(0)
