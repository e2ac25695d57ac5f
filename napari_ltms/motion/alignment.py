"""Motion from the images: each region's own pixels, aligned with the next frame at full size.

Estimated flow cannot see a subject that is thinner than its patches, nor follow a blank one far.
Gauss-Newton steps on the subject's pixels can, when they start near the answer.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from napari_ltms.arrays import Floats, Image, Mask
from napari_ltms.motion.frame_fit import Doubles

BLUR_PX = 1.0
"""Lets the pixels inside a region feel its edge, and a step reach a pixel or two."""
MARGIN_PX = 64
"""Around the starting places, for the steps to move in."""
STEPS = 4
NOISE = 1.0
"""Grey levels. Differences below this tell no model from another."""
PIXELS_A_TERM = 12
"""A further term must lower the error by as much as this many of the region's pixels hold."""
CLEAR_GAIN = 0.4
"""In the logarithm of the error. Less comes from fitting the very images that are the judge."""
_REMAP_ROWS = 2**15 - 2
"""OpenCV's limit."""

# Each family of motions, as the models (F, 2, 3) whose sums make it up. None changes the area:
# a shrunken region fits inside any body, so the images would always ask for that.
_U, _U_X, _U_Y, _V, _V_X, _V_Y = np.eye(6).reshape(6, 2, 3)
_SHIFT = np.stack([_U, _V])
_RIGID = np.stack([*_SHIFT, _V_X - _U_Y])
_SHEARED = np.stack([*_RIGID, _U_X - _V_Y, _V_X + _U_Y])


@dataclass(frozen=True)
class Alignment:
    models: Doubles
    """(K, 2, 3): displacement in pixels, as coefficients of 1 and of x and y from the centre."""
    is_better: Mask
    """(K,): whether a shift explains the images as well as the rival, or the model far better."""


def align_regions(
    images: tuple[Image, Image],
    pixels: Doubles,
    centres: Doubles,
    areas: Doubles,
    shifts: Doubles,
    turns: NDArray[np.complex128],
    rival: Doubles,
) -> Alignment:
    """For each region, the simplest motion that the images allow: a shift, a turn, or affine.

    `pixels` (K, P, 2) samples the regions in the first image. The search starts at the best of
    `shifts` (K, S, 2), the first if they tie, with or without `turns` (K,), which multiply
    x + iy. `rival` (K, P, 2) is where a quadratic model moves the same pixels.
    """
    template = _Template(images, pixels, shifts)
    offsets = pixels - centres[:, None]
    terms = np.concatenate([np.ones_like(offsets[..., :1]), offsets], 2)

    def best(models: Doubles) -> Doubles:
        """Of (S, K, 2, 3)."""
        errors = [template.error(terms @ model.mT) for model in models]
        return models[np.argmin(errors, 0), np.arange(len(pixels))]

    def cost(vectors: Doubles, free_terms: int) -> Doubles:
        penalty = PIXELS_A_TERM * free_terms / np.minimum(areas, pixels.shape[1])
        return np.log(template.error(vectors)) + penalty

    starts = np.zeros((shifts.shape[1], len(pixels), 2, 3))
    starts[..., 0] = shifts.swapaxes(0, 1)
    start = template.refine(best(starts), terms, _SHIFT)
    template.meet_halfway(start[..., 0])
    shifted = template.refine(start, terms, _SHIFT)
    turned = starts[0] + np.tensordot(turns.real - 1, _U_X + _V_Y, 0)
    turned += np.tensordot(turns.imag, _V_X - _U_Y, 0)
    rigid = template.refine(best(np.stack([shifted, turned])), terms, _RIGID)
    models = np.stack([shifted, rigid, template.refine(rigid, terms, _SHEARED)])

    # The last two also have the growth of the mask.
    free_terms = len(_SHIFT), len(_RIGID) + 1, len(_SHEARED) + 1
    costs = np.stack(list(map(cost, terms @ models.mT, free_terms, strict=True)))
    chosen, rival_cost = models[costs.argmin(0), np.arange(len(pixels))], cost(rival, 12)
    is_better = (costs[0] <= rival_cost) | (costs.min(0) + CLEAR_GAIN <= rival_cost)
    return Alignment(chosen, is_better)


class _Template:
    """The grey levels of sampled pixels, and the image in which they are sought."""

    def __init__(self, images: tuple[Image, Image], pixels: Doubles, shifts: Doubles) -> None:
        size = images[0].shape[1::-1]
        reach = np.abs(shifts).max(1) + MARGIN_PX
        left, top = (pixels.min(1) - reach).min(0).clip(0).astype(int)
        right, bottom = np.minimum((pixels.max(1) + reach).max(0), size).astype(int)
        self._first, self._second = (_smooth_grey(one[top:bottom, left:right]) for one in images)
        self._place(pixels - (left, top))

    def meet_halfway(self, shifts: Doubles) -> None:
        """Sample both images equally far between pixels, given the regions' shifts (K, 2).

        Interpolation blurs, and a blur of the second image alone looks like a shrinking object.
        """
        self._place(self._pixels - (shifts - np.rint(shifts))[:, None] / 2)

    def _place(self, pixels: Doubles) -> None:
        self._pixels = pixels
        self._levels, self._is_known = _sample(self._first, pixels), self._is_inside(pixels)

    def error(self, vectors: Doubles) -> Doubles:
        """The mean difference (K,) that is left by displacements (K, P, 2)."""
        differences, seen = self._differences(vectors)
        # One pixel of full contrast, so that leaving the picture altogether is no way out.
        unseen = 255 * ~seen.any(1)
        return (np.abs(differences).sum(1) + unseen) / seen.sum(1).clip(1) + NOISE

    def refine(self, models: Doubles, terms: Doubles, family: Doubles) -> Doubles:
        """Improve the models (K, 2, 3), in the L1 sense, by adding motions of one family."""
        along_x, along_y = (terms @ family[:, axis].T for axis in range(2))  # (K, P, F)
        # Holds still whatever the gradients leave open, such as a blank stripe along its length.
        damping = ((along_x**2 + along_y**2).mean(1) + 1)[:, None] * np.eye(len(family))
        for _ in range(STEPS):
            vectors = terms @ models.mT
            differences, seen = self._differences(vectors)
            places = self._pixels + vectors
            slope_x, slope_y = (
                (_sample(self._second, places + step) - _sample(self._second, places - step)) / 2
                for step in np.eye(2)
            )
            slopes = slope_x[..., None] * along_x + slope_y[..., None] * along_y
            usual = np.abs(differences).mean(1, keepdims=True) + NOISE
            weighted = (slopes * (seen / (1 + np.abs(differences) / usual))[..., None]).mT
            change = np.linalg.solve(weighted @ slopes + damping, weighted @ differences[..., None])
            models = models - np.tensordot(change[..., 0], family, 1)
        return models

    def _differences(self, vectors: Doubles) -> tuple[Doubles, Mask]:
        places = self._pixels + vectors
        seen = self._is_known & self._is_inside(places)
        return np.where(seen, _sample(self._second, places) - self._levels, 0), seen

    def _is_inside(self, places: Doubles) -> Mask:
        """Clear of the border, beyond which the blur had to invent pixels."""
        x, y = places[..., 0], places[..., 1]
        bottom, right = np.array(self._second.shape) - 1 - BLUR_PX
        return (x > BLUR_PX) & (x < right) & (y > BLUR_PX) & (y < bottom)


def _smooth_grey(image: Image) -> Floats:
    grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY).astype(np.float32)
    return cv2.GaussianBlur(grey, (0, 0), BLUR_PX)


def _sample(image: Floats, places: Doubles) -> Floats:
    parts = np.split(places.astype(np.float32), range(_REMAP_ROWS, len(places), _REMAP_ROWS))
    linear, border = cv2.INTER_LINEAR, cv2.BORDER_REPLICATE
    return np.vstack([cv2.remap(image, part, None, linear, borderMode=border) for part in parts])
