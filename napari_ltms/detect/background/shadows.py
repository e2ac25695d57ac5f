"""Telling shadows and patches of light from subjects: the scene's texture shows through them."""

import cv2
import numpy as np

from napari_ltms.arrays import Floats, Image, Labels, Mask
from napari_ltms.detect.background.pixels import LEAST_NOISE, SQUARE, colours, grow, mask_of

BINS, BINS_AN_OCTAVE = 48, 8
"""Pixels are pooled by how much brighter or darker than the background they are."""

KEPT_TEXTURE = 0.22
"""The least share of the scene's texture that a shadow keeps. Compression takes the rest."""

LEAST_BODY = 0.1
"""The share of a region that must be no shadow, for it to be a subject that casts one."""

PRIOR_VOTES = 100
MEMORY = 0.98
"""The share of its votes that a bin keeps from one frame to the next."""


class Tally:
    def __init__(self) -> None:
        self._votes = np.zeros((2, BINS))

    def add(self, bins: Labels, votes: Floats) -> None:
        self._votes = MEMORY * self._votes + [np.bincount(bins, row, BINS) for row in votes]

    def shows_texture(self, sureness: float = 1) -> Mask:
        """For each bin, whether it keeps this many times the least texture of a shadow."""
        gains = 2 ** ((np.arange(BINS) - BINS / 2) / BINS_AN_OCTAVE)
        # Blur lets some of the scene into every subject, which in a dark one is a larger share.
        least = sureness * KEPT_TEXTURE * np.maximum(0.6 / gains, 1)
        return self._votes[0] > least * (self._votes[1] + PRIOR_VOTES)


class Shadows:
    """Learns on the video itself which changes of brightness are only light.

    One shadow on a faint texture proves little, but a lamp's shadows are all equally dark.
    """

    def __init__(self) -> None:
        self._anywhere, self._attached = Tally(), Tally()
        self._opaque = 0.0
        """Above zero if most frames hold something that is no shadow."""

    def find(self, frame: Image, scene: Image, changed: Labels, regions: Labels) -> Mask:
        """Which `changed` pixels are only lit differently. Each has its flat index and region."""
        if not changed.size:
            return np.zeros(0, bool)
        now, before = colours(frame, changed) + 1, colours(scene, changed) + 1
        gain, amount = now.sum(0) / before.sum(0), np.abs(now - before).max(0)
        same_hue = np.abs(now - gain * before).max(0) < LEAST_NOISE
        bins = (np.log2(gain) * BINS_AN_OCTAVE + BINS / 2).astype(int).clip(0, BINS - 1)
        votes = _texture_votes(frame, scene, changed, gain, amount) * same_hue
        self._anywhere.add(bins, votes)
        is_cast = self._attached.shows_texture()
        is_light = self._anywhere.shows_texture() | is_cast
        if not is_light.any():
            self._opaque = MEMORY * self._opaque + 1
            return np.zeros(len(changed), bool)

        unlike_light = ~same_hue | ~_with_lighter(is_light, beyond=3)[bins]
        solid = np.bincount(regions, unlike_light & (amount > 2 * LEAST_NOISE))
        has_body = (solid > LEAST_BODY * np.bincount(regions))[regions]
        self._opaque = MEMORY * self._opaque + (1 if has_body.any() else -1)
        # A tail is as dark as some shadow elsewhere, so only subjects tell what theirs are like.
        self._attached.add(bins, votes * has_body)
        # With nothing to cast them, they are not shadows but translucent subjects.
        is_apart = self._anywhere.shows_texture(sureness=2) & (self._opaque > 0) & has_body.any()
        core = same_hue & np.where(has_body, is_cast[bins], is_apart[bins])
        if not core.any():
            return core
        image = mask_of(changed[core], frame).view(np.uint8)
        near = grow(cv2.morphologyEx(image, cv2.MORPH_OPEN, SQUARE[:2, :2]).view(bool), 3).take(
            changed
        )
        return near & same_hue & _with_lighter(is_light)[bins]


def _with_lighter(bins: Mask, beyond: int = 0) -> Mask:
    """With all slighter changes too, as at a soft edge, which is too thin to vote for itself."""
    marked, every = np.flatnonzero(bins), np.arange(BINS)
    low, high = marked.min(initial=BINS // 2), marked.max(initial=BINS // 2)
    return (every >= low - beyond) & (every <= high + beyond)


def _texture_votes(
    frame: Image, scene: Image, pixels: Labels, gain: Floats, amount: Floats
) -> Floats:
    """(2, N): how much of the scene's slopes each pixel keeps, and how many slopes it has."""
    kept, count = votes = np.zeros((2, len(pixels)), np.float32)
    for step in (1, frame.shape[1]):
        slope, scene_slope = (_slopes(image, pixels, step) for image in (frame, scene))
        expected = gain * scene_slope
        # An outline is steeper than texture, and has no vote.
        gentle = np.abs(slope) < np.maximum(2 * np.abs(expected), amount / 4)
        voting = gentle & (np.minimum(np.abs(expected), np.abs(scene_slope)) >= 2)
        count += voting
        kept[voting] += (slope[voting] / expected[voting]).clip(-1, 1)
    return votes


def _slopes(image: Image, pixels: Labels, step: int) -> Labels:
    green = image.reshape(-1)
    ahead, behind = (green.take(3 * (pixels + way) + 1, mode="clip") for way in (step, -step))
    return ahead.astype(np.int16) - behind
