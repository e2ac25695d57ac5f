"""Recognising one view again in another frame, though the camera drifts or shakes a little."""

from functools import cached_property

import cv2
import numpy as np

from napari_ltms.arrays import Floats, Image

TILES = (8, 6)
"""Columns and rows. Scenery is spread over the frame and subjects are not, so tiles vote."""

FAINTEST_DETAIL = 0.3 / 255
"""Detail is levelled up only above this, so that flat areas stay flat."""

STEADY_CORRELATION = 0.5
STEADY_TILES = 0.5
"""The share of the tiles with detail that must stay in place."""

STEADY_MARKS = 0.3

SCENERY_TILES = 12
"""With detail in fewer tiles, a drift could as well be a subject's motion."""

GREATEST_DRIFT = 0.04
"""Of the frame's width. Beyond this the camera counts as moving."""

IDENTITY = np.eye(2, 3)


def detail(image: Floats) -> Floats:
    """The structure (H, W) of an image, without its noise and its lighting."""
    grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
    return cv2.GaussianBlur(grey, (5, 5), 1.0) - cv2.blur(grey, (9, 9))


def move(image: Floats, drift: Floats) -> Floats:
    """An image moved by an affine map (2, 3), its border extended."""
    if drift is IDENTITY:
        return image
    return cv2.warpAffine(image, drift, image.shape[1::-1], borderMode=cv2.BORDER_REPLICATE)


class View:
    def __init__(self, image: Floats) -> None:
        self._detail = _levelled_detail(image)
        self._energy = _tile_means(self._detail**2)
        self._voters = self._energy > 0.03

    def locate(self, frame: Floats, blank: bool = False) -> tuple[Floats, bool]:
        """The affine map from this view to a frame, and whether the frame shows this view.

        On `blank` ground compression wipes out the detail, so a few marks in place suffice.
        """
        seen = _levelled_detail(frame)
        drift, fit, marks = IDENTITY, self._correlations(seen), 0.0
        if self._voters.sum() >= SCENERY_TILES:
            drift, marks = self._drift(seen)
        if drift is not IDENTITY:
            moved = self._correlations(move(seen, cv2.invertAffineTransform(drift)))
            drift, fit = (drift, moved) if moved.mean() > fit.mean() else (IDENTITY, fit)
        steady = fit.size > 0 and (fit > STEADY_CORRELATION).mean() >= STEADY_TILES
        return drift, bool(steady or (blank and marks >= STEADY_MARKS))

    @cached_property
    def _corners(self) -> Floats | None:
        spacing = max(self._detail.shape) / 20
        return cv2.goodFeaturesToTrack(self._detail, 80, 0.05, spacing, blockSize=7)

    def _drift(self, seen: Floats) -> tuple[Floats, float]:
        """The drift, and the share of the view's marks that follow it."""
        if self._corners is None or len(self._corners) < SCENERY_TILES:
            return IDENTITY, 0.0
        images = (_to_bytes(self._detail), _to_bytes(seen))
        moved, found, _ = cv2.calcOpticalFlowPyrLK(*images, self._corners, None, winSize=(15, 15))
        drift, agree = cv2.estimateAffinePartial2D(self._corners, moved, ransacReprojThreshold=0.7)
        if drift is None:
            return IDENTITY, 0.0
        shift = np.abs(cv2.transform(self._corners, drift) - self._corners).max()
        if shift > GREATEST_DRIFT * seen.shape[1]:
            return IDENTITY, 0.0
        # Resampling blurs the plate, which a tenth of a pixel does not repay.
        return drift if shift > 0.15 else IDENTITY, float(np.mean(agree * found))

    def _correlations(self, seen: Floats) -> Floats:
        shared, energy = _tile_means(self._detail * seen), _tile_means(seen**2)
        return (shared / np.sqrt(self._energy * energy + 1e-12))[self._voters]


def _levelled_detail(image: Floats) -> Floats:
    """Detail of about unit strength everywhere, so that a bold subject does not outvote it."""
    found = detail(image)
    return found / np.sqrt(np.abs(cv2.blur(found**2, (15, 15))) + 9 * FAINTEST_DETAIL**2)


def _tile_means(values: Floats) -> Floats:
    return cv2.resize(values[::2, ::2], TILES, interpolation=cv2.INTER_AREA)


def _to_bytes(levelled: Floats) -> Image:
    return cv2.convertScaleAbs(levelled, alpha=40, beta=128)
