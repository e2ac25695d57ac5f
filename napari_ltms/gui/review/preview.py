"""The layer that shows clicks and their mask until it is accepted."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from napari.layers import Labels
from napari.utils.colormaps import DirectLabelColormap

from napari_ltms.arrays import Mask

_MASK, _POSITIVE, _NEGATIVE, _EDGE = range(1, 5)
_COLOURS = frozendict(
    {None: "transparent", _POSITIVE: "#2fe06a", _NEGATIVE: "#ff3b30", _EDGE: "white"}
)
_LINE_WIDTH = 1 / 600
"""As a share of the frame's longer side."""


@dataclass(frozen=True)
class Prompts:
    points: tuple[tuple[float, float, bool], ...] = ()
    box: tuple[float, float, float, float] | None = None


def preview_layer(masks: Labels) -> Labels:
    lead = [0] * (masks.ndim - 2)
    corner, down, right = (
        np.array(masks.data_to_world([*lead, *point])[-2:]) for point in ((0, 0), (1, 0), (0, 1))
    )
    affine = np.vstack([np.column_stack([down - corner, right - corner, corner]), [0, 0, 1]])
    blank = np.zeros(masks.data.shape[-2:], np.uint8)
    preview = Labels(blank, name="Click preview", opacity=1, affine=affine, units=masks.units[-2:])
    preview.editable = False
    return preview


def show_preview(preview: Labels, mask: Mask | None, prompts: Prompts, colour: str) -> None:
    picture: Any = np.zeros(preview.data.shape, np.uint8)
    line = max(round(max(picture.shape) * _LINE_WIDTH), 1)
    if mask is not None:
        picture[mask] = _MASK
        outlines, _ = cv2.findContours(picture, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
        cv2.drawContours(picture, outlines, -1, _EDGE, line)
    if prompts.box:
        left, top, right, bottom = map(round, prompts.box)
        cv2.rectangle(picture, (left, top), (right, bottom), _EDGE, line)
    for x, y, positive in prompts.points:
        centre = round(x), round(y)
        cv2.circle(picture, centre, 5 * line, _EDGE, -1)
        cv2.circle(picture, centre, 4 * line, _POSITIVE if positive else _NEGATIVE, -1)
    preview.colormap = DirectLabelColormap(color_dict=_COLOURS | {_MASK: f"{colour}a0"})
    preview.data = picture
