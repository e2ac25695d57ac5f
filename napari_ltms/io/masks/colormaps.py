"""Labels that were saved through a colour map, as matplotlib's `imsave` does."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
lazy import matplotlib as mpl

from napari_ltms.io.masks.colours import Image8, packed
from napari_ltms.io.masks.shades import WHITE, histogram

COLORMAPS = ("viridis", "plasma", "inferno", "magma", "cividis", "turbo", "jet")
TOPS = np.arange(1, WHITE + 1)
"""The ids that the top of the colour map may stand for."""


@cache
def colours_of(colormap: str) -> NDArray[np.int32]:
    return packed(mpl.colormaps[colormap](np.arange(WHITE + 1), bytes=True)[:, :3])


def levels_in(image: Image8, colormap: str) -> NDArray[np.uint8] | None:
    """Each pixel's place in the colour map, if they all have one."""
    table, colours = colours_of(colormap), packed(image)
    order = np.argsort(table, kind="stable")
    levels = order[np.searchsorted(table[order], colours).clip(max=WHITE)]
    return levels.astype(np.uint8) if (table[levels] == colours).all() else None


def find_colormap(images: Sequence[Image8]) -> str | None:
    for name in COLORMAPS:
        start = colours_of(name)[0]
        if (packed(images[0]) == start).any() and all(
            levels_in(image, name) is not None for image in images
        ):
            return name
    return None


def ids_at(levels: NDArray[Any], top: Any) -> NDArray[np.intp]:
    return np.rint((levels + 0.5) * top / (WHITE + 1) - 1e-6).astype(np.intp)


def fitting_tops(present: NDArray[np.intp], colormap: str) -> list[int]:
    """The values of the map's top at which whole ids would have just these colours."""
    table, tops = colours_of(colormap), TOPS[:, None]
    shown = np.minimum(ids_at(present, tops) * (WHITE + 1) // tops, WHITE)
    return TOPS[(table[shown] == table[present]).all(axis=1)].tolist() or [WHITE]


def find_tops(read: Callable[[int], NDArray[np.uint8]], count: int, colormap: str) -> list[int]:
    """For each frame, the id at the top of the map.

    Unless told otherwise, matplotlib stretches the map to each frame's largest id, so the
    colours change when that object leaves. The ids that agree best with the neighbouring frame
    undo that.
    """
    present = [np.flatnonzero(histogram(read(index))) for index in range(count)]
    if any(0 < levels[-1] < WHITE for levels in present):
        return fitting_tops(np.unique(np.concatenate(present)), colormap)[:1] * count
    choices = [fitting_tops(levels, colormap) for levels in present]
    tops = [fitting[0] for fitting in choices]
    largest = max(tops)
    start = tops.index(largest)
    for indices in (range(start + 1, count), range(start - 1, -1, -1)):
        neighbour = start
        for index in (index for index in indices if present[index][-1]):
            if len(fitting := [top for top in choices[index] if top <= largest]) > 1:
                known, levels = ids_at(read(neighbour), tops[neighbour]), read(index)
                known, levels = known[levels > 0], levels[levels > 0]
                tops[index] = fitting[
                    int(np.argmax([(ids_at(levels, top) == known).sum() for top in fitting]))
                ]
            neighbour = index
    return tops
