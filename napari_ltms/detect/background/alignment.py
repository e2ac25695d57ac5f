"""Recognising one view again in another frame, though the camera shakes or was bumped."""

from functools import cached_property

import cv2
import numpy as np

from napari_ltms.arrays import Floats, Image, Mask
from napari_ltms.detect.background.pixels import weighted_median

SIDE = 224
"""Views are compared at about this size, which places them to a fifth of a pixel."""

TILES = (8, 6)
"""Columns and rows. Scenery is spread over the frame and subjects are not, so tiles vote."""

FAINTEST_DETAIL = 0.9
"""Grey levels. Detail is levelled up only above this, so that flat areas stay flat."""

SCENERY_TILES = 12
"""With detail in fewer tiles, a shift could as well be a subject's motion."""

LEAST_SHIFT = 0.2
"""Pixels. Resampling blurs an image, which a smaller shift does not repay."""

IDENTITY = np.eye(2, 3)


def move(image: Image, shift: Floats, outside: int | None = None) -> Image:
    """An image moved by an affine map (2, 3). Without `outside`, its border is extended."""
    if shift is IDENTITY:
        return image
    mode = cv2.BORDER_REPLICATE if outside is None else cv2.BORDER_CONSTANT
    return cv2.warpAffine(image, shift, image.shape[1::-1], None, 1, mode, (outside or 0,))


def undo(shift: Floats) -> Floats:
    return shift if shift is IDENTITY else cv2.invertAffineTransform(shift)


def chain(first: Floats, second: Floats) -> Floats:
    return second @ np.vstack([first, (0, 0, 1)])


def reach(shift: Floats, shape: tuple[int, ...]) -> float:
    """The most that an affine map moves a pixel of a frame."""
    corners = np.array([(x, y, 1) for x in (0, shape[1]) for y in (0, shape[0])])
    return float(np.linalg.norm(corners @ (shift - IDENTITY).T, axis=1).max())


class View:
    def __init__(self, image: Image, hidden: Mask | None = None) -> None:
        """`hidden` is where subjects are known to cover the scenery."""
        self._step = max(round(max(image.shape[:2]) / SIDE), 1)
        self._detail, strength = self._levelled_detail(image)
        if hidden is not None:
            covered = cv2.blur(self._reduce(hidden.astype(np.float32)), (9, 9)) > 1e-3
            self._detail[covered] = 0
        self._energy = _tile_means(self._detail**2)
        self._voters = self._energy > 0.03
        # A blank floor shows only noise, so bolder tiles count for more, but no one for much.
        strength = np.sqrt(_tile_means(strength)[self._voters])
        self._weights = (
            strength.clip(max=np.sort(strength)[strength.size * 3 // 4])
            if strength.size
            else strength
        )

    def locate(self, frame: Image, far: bool = True) -> Floats | None:
        """The affine map from this view to a frame, or None if the frame does not show it.

        With `far`, it is looked for in the whole frame, and otherwise within about 30 pixels.
        """
        seen, _ = self._levelled_detail(frame)
        best, fit = IDENTITY, self._agreement(seen)
        for search in (False, True)[: 1 + far] if len(self._corners) >= SCENERY_TILES else ():
            start = cv2.phaseCorrelate(self._detail.copy(), seen.copy())[0] if search else (0, 0)
            shift = self._follow_corners(seen, np.array(start, np.float32))
            if shift is not None and reach(shift, seen.shape) * self._step > LEAST_SHIFT:
                # Noise and compression alone would often favour some small shift.
                moved = self._agreement(move(seen, undo(shift), 0)) - 0.03
                best, fit = (shift, moved) if moved > fit else (best, fit)
            if fit > 0.5:
                break
        if fit <= 0.5:
            return None
        centre = (self._step - 1) / 2
        enlarge = np.array([[self._step, 0, centre], [0, self._step, centre]], float)
        return best if best is IDENTITY else chain(chain(undo(enlarge), best), enlarge)

    @cached_property
    def _corners(self) -> Floats:
        if self._voters.sum() < SCENERY_TILES:
            return np.empty((0, 1, 2), np.float32)
        spacing = max(self._detail.shape) / 14
        corners = cv2.goodFeaturesToTrack(self._detail, 60, 0.05, spacing, blockSize=7)
        return np.empty((0, 1, 2), np.float32) if corners is None else corners

    def _follow_corners(self, seen: Floats, start: Floats) -> Floats | None:
        images = (cv2.convertScaleAbs(one, alpha=40, beta=128) for one in (self._detail, seen))
        moved, _, _ = cv2.calcOpticalFlowPyrLK(  # type: ignore[call-overload]
            *images,
            self._corners,
            self._corners + start,
            winSize=(13, 13),
            maxLevel=2,
            criteria=(cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 8, 0.02),
            flags=cv2.OPTFLOW_USE_INITIAL_FLOW,
        )
        shift, _ = cv2.estimateAffinePartial2D(self._corners, moved, None, cv2.RANSAC, 0.5, 100)
        return shift

    def _agreement(self, seen: Floats) -> float:
        """The correlation of the detail in the median tile."""
        shared, energy = _tile_means(self._detail * seen), _tile_means(seen**2)
        correlations = (shared / np.sqrt(self._energy * energy + 1e-12))[self._voters]
        if not correlations.size:
            return 0.0
        return weighted_median(correlations, self._weights)

    def _reduce(self, values: Floats) -> Floats:
        if min(values.shape) < self._step:
            return values
        return cv2.resize(values, None, None, 1 / self._step, 1 / self._step, cv2.INTER_AREA)

    def _levelled_detail(self, image: Image) -> tuple[Floats, Floats]:
        """Detail of about unit strength everywhere, so that a bold subject does not outvote it."""
        grey = self._reduce(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)).astype(np.float32)
        found = cv2.GaussianBlur(grey, (3, 3), 0.8) - cv2.blur(grey, (7, 7))
        power = np.abs(cv2.blur(found**2, (11, 11)))
        return found / np.sqrt(power + FAINTEST_DETAIL**2), power


def _tile_means(values: Floats) -> Floats:
    return cv2.resize(values[::2, ::2], TILES, interpolation=cv2.INTER_AREA)
