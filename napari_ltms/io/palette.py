"""The colours of objects, in the window and in pictures."""

from colorsys import hsv_to_rgb

import numpy as np
from numpy.typing import NDArray

from napari_ltms.io.limits import MAX_ID

COLOUR_COUNT = 50
HUE_STEP = 0.382
"""The golden section of the hue circle, which keeps the colours of nearby ids apart."""


def colour_cycle() -> list[tuple[float, float, float]]:
    """Red, green and blue from 0 to 1, for ids from 1 up. Later ids use them again."""
    return [hsv_to_rgb((0.51 - step * HUE_STEP) % 1, 0.8, 0.9) for step in range(COLOUR_COUNT)]


def object_colours() -> NDArray[np.uint8]:
    """A row of RGB for each id."""
    cycle = np.round(255 * np.array(colour_cycle())).astype(np.uint8)
    return cycle[np.arange(-1, MAX_ID) % COLOUR_COUNT]
