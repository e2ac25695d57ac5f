"""The pixels of a mask file, however drawing programs and other tools store them."""

from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from napari_ltms.io import stacks
from napari_ltms.io.files import reading
from napari_ltms.io.images import is_grey, is_tiff, open_image, open_tiff_frame
from napari_ltms.io.limits import Unusable, check_size
from napari_ltms.io.masks.colours import (
    FLAT_SHARE,
    FRAMING_SHARE,
    VOID,
    border_of,
    packed,
    voc_palette,
)
from napari_ltms.io.masks.shades import (
    AROUND,
    FEW_VALUES,
    WHITE,
    count_patches,
    is_compact,
    is_solid,
    judge,
)

INVERTING_LUT = np.arange(WHITE, -1, -1).repeat(3).tolist()
"""The palette with which ImageJ shows a mask's 255 as black, on a white ground."""
SCATTERED = 20
"""Patches for each palette entry: more are the shades of a photograph or of smoothed edges."""


class Picture(NamedTuple):
    pixels: NDArray[Any]
    """(H, W) ids; or 8-bit (H, W, 1) greys or (H, W, 3) colours, whose meaning is still open."""
    is_lossy: bool = False

    @property
    def has_ids(self) -> bool:
        return self.pixels.ndim == 2


def open_picture(file: Path) -> Picture:
    with reading(file, "a mask"):
        if is_tiff(file):
            return as_picture(open_tiff_frame(file)[0])
        if file.suffix.lower() == ".npy":
            return as_picture(np.array(open_array(file)))
        with open_image(file) as image:
            ImageOps.exif_transpose(image, in_place=True)
            if image.mode == "P" and indices_are_ids(image):
                indices = np.array(image)
                indices[indices == VOID] = 0
                return Picture(indices)
            if image.getpalette() == INVERTING_LUT or image.mode in ("I", "I;16", "F"):
                return as_picture(np.array(image))
            mode = "RGBA" if image.has_transparency_data else "L" if is_grey(image) else "RGB"
            return as_picture(np.array(image.convert(mode)), is_lossy(image, file))


def is_lossy(image: Image.Image, file: Path) -> bool:
    return image.format == "JPEG" or (image.format == "WEBP" and b"VP8L" not in file.read_bytes())


def open_array(file: Path) -> NDArray[Any]:
    """Without the axes of length one that networks leave around a mask."""
    if file.stem.endswith("_seg"):
        raise Unusable(
            "is Cellpose's pickle, and loading one runs code. Save masks as PNG or TIFF."
        )
    array: NDArray[Any] = np.load(file, mmap_mode="r", allow_pickle=False)
    array = array.squeeze() if array.ndim > 2 else array
    if array.ndim < 2:
        raise Unusable(f"holds an array of shape {array.shape}, not masks.")
    lengths = dict(zip(stacks.default_axes(array.shape), array.shape, strict=True))
    check_size(lengths["Y"], lengths["X"])
    return array


def void_in(file: Path) -> NDArray[np.bool_]:
    if file.suffix.lower() == ".png":
        with reading(file, "a mask"), open_image(file) as image:
            if image.mode == "P" and indices_are_ids(image):
                return np.asarray(image) == VOID
    return np.zeros((), bool)


def indices_are_ids(image: Image.Image) -> bool:
    """A palette that an optimiser made, in any order, says nothing about ids."""
    palette = np.array(image.getpalette(), np.uint8).reshape(-1, 3)
    if (palette == palette[:, :1]).all():
        return False
    if np.array_equal(palette[:4], voc_palette()[: len(palette[:4])]):
        return True
    values, patches = count_patches(np.asarray(image))
    if values > FEW_VALUES // 2 and patches > SCATTERED * values:
        return False
    if not palette[0].any():
        return True
    used = palette[np.flatnonzero(image.histogram()[: len(palette)])]
    is_framed = np.bincount(border_of(np.asarray(image)))[0] > 0
    return bool(used.any(axis=1).all() and is_framed)


def as_picture(values: NDArray[Any], is_lossy: bool = False) -> Picture:
    if values.dtype == np.bool_:
        values = values * np.uint8(WHITE)
    elif values.ndim == 2 and (shades := deep_shades(values)) is not None:
        values = shades
    if values.ndim == 2:
        return Picture(values[..., None] if values.dtype == np.uint8 else values, is_lossy)
    if values.dtype != np.uint8 or values.ndim != 3 or values.shape[-1] not in (3, 4):
        raise Unusable(f"holds {values.dtype} images of shape {values.shape}, not labels.")
    return Picture(flattened(values) if values.shape[-1] == 4 else values, is_lossy)


def deep_shades(values: NDArray[Any]) -> NDArray[np.uint8] | None:
    """In 8 bits, a map of probabilities or a 16-bit drawing with smoothed edges."""
    if values.dtype.kind == "f" and 0 <= values.min() < values.max() < 1 + 0.5 / WHITE:
        shades = np.rint(values * WHITE).astype(np.uint8)
        return shades if np.count_nonzero(values % 1) else None
    if values.dtype == np.uint16 and values.max() >> 8 == WHITE:
        shades = (values >> 8).astype(np.uint8)
        if len(np.unique(shades)) > FEW_VALUES and judge(shades) == "one-object":
            return shades
    return None


def is_cutout(colours: NDArray[np.uint8], alpha: NDArray[np.uint8]) -> bool:
    """Whether a photograph shows where the image is opaque."""
    inside = cv2.erode(alpha, AROUND) == alpha.max()
    codes = packed(colours) * inside
    if len(np.unique(codes)) <= 2 * FEW_VALUES:
        return False
    return bool(is_solid(codes.astype(np.float32))[inside].mean() < FLAT_SHARE) and not is_compact(
        codes
    )


def flattened(image: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """What is transparent becomes black. Where transparency alone draws the mask, it is kept."""
    colours, alpha = image[..., :3].copy(), image[..., 3]
    if alpha.min() == alpha.max() > 0:
        return colours
    colours[alpha == 0] = 0
    visible = packed(colours[alpha > 0])
    is_grey_only = not (colours != colours[..., :1]).any()
    if (is_grey_only and (visible == visible[:1]).all()) or is_cutout(colours, alpha):
        return np.rint(alpha[..., None] * (WHITE / max(1, int(alpha.max())))).astype(np.uint8)
    if is_grey_only:
        return colours
    is_hidden = alpha <= alpha.max() // 2
    if border_of(is_hidden).mean() >= FRAMING_SHARE:
        # Black paint is an object too.
        colours[~colours.any(axis=-1)] = 1
    colours[is_hidden] = 0
    return colours
