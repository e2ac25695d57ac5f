"""Masks drawn in colours: their background, their smoothed edges, and an id for each colour."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import ImageColor
from scipy.ndimage import distance_transform_edt, label, maximum_position

from napari_ltms.errors import LtmsError
from napari_ltms.io.masks.shades import (
    AROUND,
    DIMMEST,
    NOISE,
    WHITE,
    is_compact,
    is_rough,
    is_sloped,
    is_solid,
)

type Image8 = NDArray[np.uint8]
"""(H, W, 3), or (H, W, 1) for grey."""

VOID = 255
"""In a palette file, the index of pixels that were left undecided."""
FRAMING_SHARE = 0.9
"""Of the image's border. A colour that covers this much, and half the image, is the ground."""
FLAT_SHARE = 0.2
"""Of a painted object's pixels, those that have eight neighbours of their own colour."""
DETOUR = 1.2
"""A blend of two colours lies on the way from one to the other, give or take this factor."""


def voc_palette() -> NDArray[np.uint8]:
    """PASCAL VOC's colours: the bits of the index, dealt out to red, green and blue."""
    index = np.arange(256)[:, None]
    bits = [((index >> (3 * turn + np.arange(3))) & 1) << (7 - turn) for turn in range(3)]
    return np.sum(bits, axis=0).astype(np.uint8)


def packed(colours: NDArray[Any]) -> NDArray[np.int32]:
    """One number for each colour. A grey has the same number with one channel or with three."""
    weights = [0x010101] if colours.shape[-1] == 1 else [1 << 16, 1 << 8, 1]
    return colours.astype(np.int32) @ np.array(weights, np.int32)


def unpacked(colour: int) -> NDArray[np.uint8]:
    return np.array(list(colour.to_bytes(3)), np.uint8)


VOC_IDS = frozendict({colour: index for index, colour in enumerate(packed(voc_palette()).tolist())})


def parse_colour(text: str) -> NDArray[np.uint8]:
    try:
        colour = (int(text),) * 3 if text.isdecimal() else ImageColor.getrgb(text)[:3]
        return np.array(colour, np.uint8)
    except ValueError, OverflowError:
        raise LtmsError(f"'{text}' is no colour. Try white, #440154 or a grey value.") from None


def contrast(image: Image8, background: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """How far each pixel is from the background, in the channel that differs most."""
    ground = background[: image.shape[-1]]
    return (np.maximum(image, ground) - np.minimum(image, ground)).max(axis=-1)


def border_of(image: NDArray[Any]) -> NDArray[Any]:
    return np.concatenate([image[0], image[-1], image[:, 0], image[:, -1]])


def border_colour(images: Sequence[Image8]) -> NDArray[np.uint8]:
    colours = np.concatenate([packed(border_of(image)) for image in images])
    present, counts = np.unique(colours, return_counts=True)
    return unpacked(int(present[counts.argmax()]))


def is_ground(images: Sequence[Image8], colour: NDArray[np.uint8]) -> bool:
    """Whether a colour frames the images and fills most of them, but not all."""
    noise = NOISE if colour.max() > WHITE // 2 else 0
    covered = [contrast(image, colour) <= noise for image in images]
    framing = np.mean([border_of(where).mean() for where in covered])
    return bool(framing >= FRAMING_SHARE and 0.5 < np.mean([one.mean() for one in covered]) < 1)


def is_blend(
    colours: NDArray[np.uint8], background: NDArray[np.uint8], colour: NDArray[Any]
) -> NDArray[np.bool_]:
    """Which of (N, channels) colours lie on the line from the background through `colour`."""
    ground = background[: colours.shape[-1]].astype(np.float32)
    offsets, line = colours - ground, colour[: colours.shape[-1]] - ground
    along = np.maximum(offsets @ line, 0) / max(line @ line, 1)
    return np.abs(offsets - np.outer(along, line)).max(axis=1) <= 2 * NOISE


def has_other_colour(image: Image8, background: NDArray[np.uint8], colour: NDArray[Any]) -> bool:
    """Whether some area is neither `colour`, nor the background, nor a blend of the two."""
    strong = contrast(image, background) > NOISE
    stray = np.zeros(strong.shape, np.uint8)
    stray[strong] = ~is_blend(image[strong], background, colour)
    return bool(cv2.erode(stray, AROUND).any())


def has_flat_colours(image: Image8, background: NDArray[np.uint8]) -> bool:
    """Whether the objects are painted evenly, however many or small they are."""
    shades = contrast(image, background)
    colours = packed(image) * (shades > 0) + (shades > 0)
    if is_compact(colours):
        return True
    solid = is_solid(colours.astype(np.float32))
    return not is_rough(shades) and bool(solid[shades > NOISE].mean() > FLAT_SHARE)


def find_flat(image: Image8, background: NDArray[np.uint8]) -> NDArray[np.bool_] | None:
    """The pixels that have an object's own colour; None if no edge is smoothed."""
    shades, colours = contrast(image, background), packed(image)
    solid = is_solid(colours.astype(np.float32))
    sloped = np.any([is_sloped(channel) for channel in cv2.split(image)], axis=0)
    on_edge = sloped & (shades > 0) & ~cv2.dilate(solid.view(np.uint8), AROUND).view(bool)
    if not on_edge.any():
        return None
    _, firsts, kinds, counts = np.unique(colours, True, True, True)
    solids, edges = (np.bincount(kinds[one], minlength=len(counts)) for one in (solid, on_edge))
    if is_compact((kinds + 1) * ((solids == 0) & (2 * edges >= counts))[kinds]):
        return None
    # Resampling leaves ripples, whose colours are near to the background or to a commoner one.
    palette, paints = image.reshape(colours.size, -1)[firsts], [background[: image.shape[-1]]]
    is_paint = np.zeros(len(counts), bool)
    for kind in np.argsort(-solids, kind="stable")[: np.count_nonzero(solids)]:
        is_new = contrast(np.array(paints), palette[kind]).min() > NOISE
        if solids[kind] >= FLAT_SHARE * counts[kind] or (is_new and solids[kind] > edges[kind]):
            is_paint[kind] = is_new
            paints += [palette[kind]] * bool(is_new)
    flat = is_paint[kinds] & ~on_edge
    # A small object has no solid area, so its brightest pixel stands for it.
    blobs, count = label(shades >= DIMMEST // 2, np.ones((3, 3)))
    bare = np.setdiff1d(np.arange(1, count + 1), blobs[flat])
    for spot in maximum_position(shades, blobs, bare) if len(bare) else ():
        is_part = any(is_blend(image[spot][None], background, paint)[0] for paint in paints[1:])
        if not is_part and shades[spot] >= DIMMEST:
            flat[spot] = True
            paints.append(image[spot])
    return flat if flat.any() else None


def without_blends(image: Image8, background: NDArray[np.uint8]) -> Image8:
    """Give the pixels of smoothed edges the flat colour that they have most of."""
    if (flat := find_flat(image, background)) is None:
        return image
    blended = (contrast(image, background) > 0) & ~flat
    rows, columns = distance_transform_edt(~flat, return_distances=False, return_indices=True)
    nearest, ground = image[rows[blended], columns[blended]], background[: image.shape[-1]]
    to_ground, to_object, span = (
        np.linalg.norm(one.astype(float) - other, axis=-1)
        for one, other in ((image[blended], ground), (image[blended], nearest), (nearest, ground))
    )
    is_faint = (to_ground < to_object) & (to_ground + to_object <= DETOUR * span + NOISE)
    cleaned = image.copy()
    cleaned[blended] = np.where(is_faint[:, None], ground, nearest)
    return cleaned


class ColourIds:
    """Gives a colour one id in every frame. On black, VOC's colours keep their index."""

    def __init__(self, background: NDArray[np.uint8]) -> None:
        self._background = background
        self._known = {} if background.any() else VOC_IDS
        self._ids = {int(packed(background)): 0}
        self._taken, self._last = {0}, 0

    def labels(self, image: Image8) -> NDArray[Any]:
        present, places = np.unique(packed(image), return_inverse=True)
        if not all(colour in self._known for colour in present.tolist()):
            cleaned = without_blends(image, self._background)
            present, places = np.unique(packed(cleaned), return_inverse=True)
        for colour in sorted(present.tolist(), key=lambda colour: colour not in self._known):
            if colour not in self._ids:
                self._ids[colour] = self._new_id(self._known.get(colour))
        return np.array([self._ids[colour] for colour in present.tolist()])[places]

    def _new_id(self, wanted: int | None) -> int:
        if wanted == VOID:
            return 0
        new = self._last + 1 if wanted is None or wanted in self._taken else wanted
        self._taken.add(new)
        self._last = max(self._last, new)
        return new
