"""Label images as drawing programs and other tools save them."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy.ndimage import distance_transform_edt

from napari_ltms.io.files import reading, spread
from napari_ltms.io.images import is_grey, is_tiff, open_image, open_tiff_frame
from napari_ltms.io.limits import Unusable

VOID = 255
"""In a palette file, the index of pixels that were left undecided."""
WHITE = 255
INVERTING_LUT = np.arange(WHITE, -1, -1).repeat(3).tolist()
"""The palette with which ImageJ shows a mask's 255 as black, on a white ground."""
SAMPLED_MASKS = 16
"""Looked at to tell black-and-white masks from grey ids."""
SOFT_SOLID_SHARE = 0.1
"""In-between values are a smoothed edge when less than this share of them form solid areas."""
THIN_COLOURS = 4
"""More colours than this that form no solid area are blends, not thin objects."""
MOST_BLENDED = 0.25
"""Share of a drawing that smoothed edges can take up."""


def voc_palette() -> NDArray[np.uint8]:
    """PASCAL VOC's colours: the bits of the index, dealt out to red, green and blue."""
    index = np.arange(256)[:, None]
    bits = [((index >> (3 * turn + np.arange(3))) & 1) << (7 - turn) for turn in range(3)]
    return np.sum(bits, axis=0).astype(np.uint8)


def packed(colours: NDArray[np.uint8]) -> NDArray[np.int32]:
    return colours[..., :3].astype(np.int32) @ np.array([1 << 16, 1 << 8, 1], np.int32)


VOC_IDS = frozendict({colour: label for label, colour in enumerate(packed(voc_palette()).tolist())})


def is_solid(image: NDArray[Any]) -> NDArray[np.bool_]:
    """Where a pixel has eight neighbours of its own value."""
    return cv2.morphologyEx(image, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) == 0


def is_black_and_white(grey: NDArray[np.uint8]) -> bool:
    """Whether an image is one white object on black, perhaps with smoothed edges."""
    between = (grey > 0) & (grey < WHITE)
    if not between.any():
        return True
    commonest = np.bincount(grey[between]).max()
    white = np.count_nonzero(grey == WHITE)
    return bool(white > 2 * commonest and is_solid(grey)[between].mean() < SOFT_SOLID_SHARE)


def white_as_one(grey: NDArray[np.uint8]) -> NDArray[Any]:
    """The labels of a frame in a sequence whose sampled frames are black and white."""
    if is_black_and_white(grey):
        return grey > WHITE // 2
    # This frame has grey ids after all. They are kept, and 1 trades places with white.
    return np.select([grey == WHITE, grey == 1], [np.uint8(1), np.uint8(WHITE)], grey)


def indices_are_ids(image: Image.Image) -> bool:
    """A palette that an optimiser made, in any order, says nothing about ids."""
    palette = np.array(image.getpalette(), np.uint8).reshape(-1, 3)
    used = palette[np.flatnonzero(image.histogram()[: len(palette)])]
    ramp = (palette == palette[:, :1]).all()
    return not ramp and not (palette[0].any() and not used.any(axis=1).all())


class MaskPictures:
    """Reads the files of one sequence, so that an object has one id in all of them."""

    def __init__(self, files: Sequence[Path]) -> None:
        self._files = files
        self._ids = {0: 0}
        self._white_is_object: bool | None = None

    def read(self, index: int) -> NDArray[Any]:
        file = self._files[index]
        with reading(file, "a mask"):
            image, is_shades = self._decode(file)
            if not is_shades:
                return image
            if self._white_is_object is None:
                sample = (self._files[place] for place in spread(len(self._files), SAMPLED_MASKS))
                decoded = map(self._decode, sample)
                self._white_is_object = all(is_black_and_white(g) for g, grey in decoded if grey)
            return white_as_one(image) if self._white_is_object else image

    def void(self, index: int) -> NDArray[np.bool_]:
        with reading(self._files[index], "a mask"):
            if not is_tiff(self._files[index]):
                with open_image(self._files[index]) as image:
                    if image.mode == "P" and indices_are_ids(image):
                        return np.asarray(image) == VOID
        return np.zeros((), bool)

    def _decode(self, file: Path) -> tuple[NDArray[Any], bool]:
        """The labels; or 8-bit shades of grey, which the second value then says."""
        if is_tiff(file):
            values = open_tiff_frame(file)[0]
            return values, values.dtype == np.uint8 and values.ndim == 2
        with open_image(file) as image:
            if image.mode == "P" and indices_are_ids(image):
                indices = np.array(image)
                indices[indices == VOID] = 0
                return indices, False
            if image.getpalette() == INVERTING_LUT:
                return np.array(image), True
            if image.mode in ("I", "I;16", "F", "1"):
                return np.array(image), False
            if image.format == "JPEG":
                return threshold_jpeg(np.array(image.convert("L"))), False
            if is_grey(image) and not image.has_transparency_data:
                return np.array(image), True
            colours = np.array(image.convert("RGBA"))
        alpha = colours[..., 3]
        colours[alpha == 0] = 0
        if (colours[..., :3] != colours[..., :1]).any():
            colours[alpha <= WHITE // 2] = 0
            return self._colour_ids(packed(colours)), False
        return (alpha if is_one_colour_cutout(colours) else colours[..., 0]).copy(), True

    def _colour_ids(self, colours: NDArray[np.int32]) -> NDArray[Any]:
        present, places = np.unique(without_blends(colours), return_inverse=True)
        strange = [colour for colour in present.tolist() if colour not in self._ids]
        for colour in strange:
            taken = set(self._ids.values())
            label = VOC_IDS.get(colour)
            if label is None or label in taken:
                label = max(taken) + 1
            self._ids[colour] = 0 if label == VOID and colour in VOC_IDS else label
        return np.array([self._ids[colour] for colour in present.tolist()])[places]


def without_blends(colours: NDArray[np.int32]) -> NDArray[np.int32]:
    """Give the pixels of smoothed edges the nearest of the flat colours around them."""
    flat = np.unique(colours[is_solid(colours.astype(np.float32))])
    blended = ~np.isin(colours, np.union1d(flat, list(VOC_IDS)))
    if len(np.unique(colours[blended])) <= THIN_COLOURS:
        return colours
    if blended.mean() > MOST_BLENDED:
        raise Unusable("is a photograph, not a mask with a flat colour for each object.")
    nearest = distance_transform_edt(
        ~np.isin(colours, flat), return_distances=False, return_indices=True
    )
    return colours[tuple(nearest)]


def is_one_colour_cutout(colours: NDArray[np.uint8]) -> bool:
    """Whether only transparency draws the mask."""
    visible = packed(colours)[colours[..., 3] > 0]
    return 0 < visible.size < colours[..., 3].size and bool((visible == visible[0]).all())


def threshold_jpeg(grey: NDArray[np.uint8]) -> NDArray[np.bool_]:
    between = (grey > WHITE // 4) & (grey < WHITE * 3 // 4)
    if between.mean() > SOFT_SOLID_SHARE:
        raise Unusable("is a photograph, not a black-and-white mask.")
    return grey > WHITE // 2
