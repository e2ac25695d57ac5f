"""Turning a sequence of pictures into labels, all by the same rule."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from napari_ltms.io.files import spread
from napari_ltms.io.limits import Unusable
from napari_ltms.io.masks import colormaps
from napari_ltms.io.masks.colours import (
    ColourIds,
    Image8,
    border_colour,
    contrast,
    has_flat_colours,
    has_other_colour,
    is_ground,
    parse_colour,
    without_blends,
)
from napari_ltms.io.masks.pictures import Picture
from napari_ltms.io.masks.request import ImportOptions
from napari_ltms.io.masks.shades import (
    DIMMEST,
    NOISE,
    WHITE,
    Content,
    is_rough,
    judge,
)

SAMPLED_MASKS = 16
"""Looked at to tell what the values of a whole sequence mean."""
SAMPLED_PIXELS = 2**25
"""In all of those: fewer large masks are looked at."""
CAUTION: tuple[Content, ...] = ("photograph", "one-object", "ids")
"""The order in which they win a tie between the sampled frames."""
BLACK = np.zeros(3, np.uint8)
PHOTOGRAPH = (
    "is a photograph, not a mask. If it is a mask, say how to read it: "
    "--values ids or --values one-object."
)
BLURRED_IDS = (
    "is compressed with loss, which mixes up its objects. Save the masks as PNG, "
    "or read them with --values one-object."
)


def is_coloured(image: Image8) -> bool:
    return bool((image != image[..., :1]).any())


class Labelling:
    """An object has one id in all the frames. A mask of one object, with no id, is boolean."""

    def __init__(self, load: Callable[[int], Picture], count: int, options: ImportOptions) -> None:
        self._load, self._count, self._values = load, count, options.values
        self._chosen = None if options.background is None else parse_colour(options.background)
        self._ids_are_checked = options.values != "auto"

    def read(self, index: int) -> NDArray[Any]:
        picture = self._load(index)
        if picture.has_ids:
            return self._checked(picture.pixels)
        style = self._style
        if style.content == "one-object" and not style.is_exception(picture):
            return style.shades(picture.pixels) > style.peak // 2
        if style.colormap:
            ids = colormaps.ids_at(np.arange(WHITE + 1), self._tops[index])
            return ids.take(style.shades(picture.pixels))
        return style.ids(picture.pixels)

    def _checked(self, ids: NDArray[Any]) -> NDArray[Any]:
        if not self._ids_are_checked and ids.dtype.kind in "iu" and is_rough(ids):
            raise Unusable(PHOTOGRAPH)
        self._ids_are_checked = True
        if self._chosen is not None and self._chosen.any():
            ids = swapped(ids, int(self._chosen[0]))
        return ids > 0 if self._values == "one-object" else ids

    @cached_property
    def _style(self) -> Style:
        height, width = self._load(0).pixels.shape[:2]
        count = min(SAMPLED_MASKS, max(3, SAMPLED_PIXELS // (height * width)))
        sample = [one for one in map(self._load, spread(self._count, count)) if not one.has_ids]
        if all(np.ptp(one.pixels, axis=(0, 1)).max() == 0 for one in sample):
            # Nothing is drawn in those, so the search goes on.
            every = (one for one in map(self._load, range(self._count)) if not one.has_ids)
            drawn = next((one for one in every if np.ptp(one.pixels, axis=(0, 1)).any()), None)
            sample += [drawn] if drawn else [] if sample else [Picture(BLACK.reshape(1, 1, 3))]
        return Style(sample, self._values, self._chosen)

    @cached_property
    def _tops(self) -> list[int]:
        style = self._style
        assert style.colormap
        return colormaps.find_tops(
            lambda index: style.shades(self._load(index).pixels), self._count, style.colormap
        )


def swapped(ids: NDArray[Any], background: int) -> NDArray[Any]:
    return np.where(ids == background, 0, np.where(ids == 0, background, ids))


class Style:
    """How a sequence is drawn, as a sample of it shows."""

    def __init__(
        self, sample: Sequence[Picture], values: str, background: NDArray[np.uint8] | None
    ) -> None:
        images = [picture.pixels for picture in sample]
        self._is_coloured = any(map(is_coloured, images))
        self._is_lossy = any(picture.is_lossy for picture in sample)
        self._is_forced = values != "auto"
        is_mapped = self._is_coloured and background is None
        self.colormap = colormaps.find_colormap(images) if is_mapped else None
        self._background = self._find_background(images) if background is None else background
        self._colour_ids = ColourIds(self._background)
        shades = [self.shades(image) for image in images]
        brightest = max(range(len(images)), key=lambda index: shades[index].max())
        self.peak = int(shades[brightest].max()) or WHITE
        strong = images[brightest][shades[brightest] >= shades[brightest].max() * 0.75]
        self._colour = np.resize(np.median(strong, axis=0), 3)
        self._is_clean = all(np.isin(one, (0, self.peak)).all() for one in shades)
        self.content = values if self._is_forced else self._judge(images, shades)
        if self.content == "photograph":
            raise Unusable(PHOTOGRAPH)
        if self.content == "ids" and self._is_lossy and not self._is_forced:
            raise Unusable(BLURRED_IDS)

    def shades(self, image: Image8) -> NDArray[np.uint8]:
        if self.colormap is None:
            return contrast(image, self._background)
        if (levels := colormaps.levels_in(image, self.colormap)) is None:
            raise Unusable(f"has colours from outside the {self.colormap} map of the other masks.")
        return levels

    def is_exception(self, picture: Picture) -> bool:
        """Whether a frame that was not in the sample has several objects after all."""
        if self._is_forced or picture.is_lossy:
            return False
        if self.colormap is None and is_coloured(picture.pixels):
            return has_other_colour(picture.pixels, self._background, self._colour)
        shades = self.shades(picture.pixels)
        if not self._is_clean or not ((shades > 0) & (shades != self.peak)).any():
            return False
        return (judge(shades) or ("one-object" if shades.max() > WHITE - NOISE else "ids")) == "ids"

    def ids(self, image: Image8) -> NDArray[Any]:
        is_grey_file = image.shape[-1] == 1 and not self._background.any()
        if (self._is_coloured and not is_grey_file) or is_coloured(image):
            return self._colour_ids.labels(np.broadcast_to(image, (*image.shape[:2], 3)).copy())
        grey = np.ascontiguousarray(image[..., :1])
        if not self._is_forced and grey.max() >= DIMMEST:
            grey = without_blends(grey, self._background)
        ids = swapped(grey[..., 0], int(self._background[0]))
        if self.content == "one-object":
            # White is object 1 in the other frames, so the two trade places.
            return np.select([ids == WHITE, ids == 1], [np.uint8(1), np.uint8(WHITE)], ids)
        return ids

    def _find_background(self, images: Sequence[Image8]) -> NDArray[np.uint8]:
        colour = border_colour(images)
        if self.colormap or not colour.any():
            return colour
        has_black = any((~image.any(axis=-1)).any() for image in images)
        is_dark = colour.max() <= WHITE // 2
        if is_ground(images, colour) and not (has_black and is_dark and not self._is_coloured):
            return colour
        return colour if self._is_coloured and not has_black else BLACK

    def _judge(self, images: Sequence[Image8], shades: Sequence[NDArray[np.uint8]]) -> Content:
        has_hues = self._is_coloured and not self.colormap
        votes = Counter(judge(one, self._is_lossy) for one in shades)
        del votes[None]
        if not votes:
            # No frame has two shades. One grey throughout is an id, unless it is white.
            is_white = self._is_clean and self.peak >= WHITE - NOISE and not has_hues
            return "one-object" if is_white or (self._is_lossy and self._is_clean) else "ids"
        content = max(CAUTION, key=lambda one: votes[one])
        if not has_hues:
            return content
        if content == "photograph":
            drawn = (image for image, one in zip(images, shades, strict=True) if one.max() > NOISE)
            flat = [has_flat_colours(image, self._background) for image in drawn]
            return "ids" if 2 * sum(flat) > len(flat) else content
        if content == "one-object" and not any(
            has_other_colour(
                np.broadcast_to(one, (*one.shape[:2], 3)), self._background, self._colour
            )
            for one in images
        ):
            return "one-object"
        return "ids"
