"""The flow carrier's model of a scene: a layer for each object, in front of the background.

A layer has a shape, a motion and an appearance. Each gives log-odds that a pixel belongs to the
object and not to the background, and the weights below add them up.
"""

from collections.abc import Sequence

import cv2
import numpy as np

from napari_ltms.arrays import Floats, Labels
from napari_ltms.carry.contract import SoftMask
from napari_ltms.carry.view import Cells, Picture, Step, blur, count, look_up, squared
from napari_ltms.video.boxes import Box, box_of, grown, reframed, shifted, whole
from napari_ltms.video.warp import reverse_flow, warp

FLOW_WEIGHT = 2.5
NEARNESS_WEIGHT = 0.25
APPEARANCE_WEIGHT = 0.3
MOTION_WEIGHT = 1.0
SCENERY_WEIGHT = 0.62
"""For the background's usual colours at a place, against 1 for the object's."""
UNCHANGED_WEIGHT = 2.5
"""For a pixel that looks just as the background did there."""
AREA_WEIGHT = 2.0
"""Against a change of area that the flow does not account for: a flood, or wasting away."""
PRESENT_MASK_WEIGHT = 0.8
"""For masks that the frame has already, if they were exact in the anchor."""

MEMORY = 10
"""Frames over which the background's colours and an object's area are averaged."""
REACH = 10
"""Pixels: how far from its shape an object is looked for, and the scale of 'around'."""
RARE = 0.003
"""A colour that covers less of a square than this counts as not seen there."""
PLACE_SIDE = 0.4
"""The side of the squares on an object, as a share of the root of its area."""
FLOW_NOISE = 0.3
"""Pixels squared."""


class Background:
    def __init__(self, picture: Picture, covered: Floats) -> None:
        self._covered, self._image = covered, picture.colours.copy()
        self._known = 1 - _dilate(covered, 1)
        self._origin = np.zeros(2)
        self._cells = picture.by_place(whole(covered.shape), self._origin, REACH)
        self._colours = count(self._cells, 1 - covered) / REACH**2

    def reframe(self, old: Box, new: Box) -> None:
        self._covered, self._image, self._known = (
            reframed(values, old, new) for values in (self._covered, self._image, self._known)
        )
        self._origin += [old[1].start - new[1].start, old[0].start - new[0].start]

    def advance(self, step: Step) -> None:
        """Move with the camera, and with the scenery near it that moves almost alike."""
        residual, picture = step.push - step.camera, step.picture
        weights = (1 - _dilate(self._covered, REACH // 2)) / (1 + squared(residual)) ** 2
        push = step.camera + _spread(residual, weights, REACH, np.zeros(2, np.float32))
        self.pull = reverse_flow(push)
        self._image, self._known = warp(self._image, self.pull), warp(self._known, self.pull)
        self._origin += cv2.mean(push)[:2]
        self._cells = picture.by_place(whole(weights.shape), self._origin, REACH)
        unchanged = np.exp(-2 * cv2.blur(squared(picture.colours - self._image), (3, 3)).clip(0, 9))
        self.odds = SCENERY_WEIGHT * np.log1p(look_up(self._colours, self._cells) / RARE)
        self.odds += UNCHANGED_WEIGHT * unchanged * self._known

    def learn(self, picture: Picture, covered: Floats) -> None:
        self._covered = covered
        seen = (1 - _dilate(covered, 1)) ** 2
        rate = seen / (self._known * MEMORY / 2 + 1)
        self._image += (picture.colours - self._image) * rate[..., None]
        self._known += rate * (1 - self._known)
        self._colours += (
            count(self._cells, (1 - covered) ** 2) / REACH**2 - self._colours
        ) / MEMORY


class Layer:
    def __init__(self, mask: SoftMask, examples: Sequence[tuple[Picture, SoftMask]]) -> None:
        """`examples` are the object's anchors, whose appearance is never forgotten."""
        self._visible = self._shape = mask
        self._area = float(mask.chance.sum())
        self._velocity = np.zeros(2, np.float32)
        tables = []
        for picture, example in examples:
            box = grown(example.box, 2 * REACH, picture.colours.shape)
            inside = example.on(box)
            around = (1 - inside) * np.minimum(4 * blur(inside, REACH), 1)
            places, side = _places(picture, box, inside)
            own, others = (_shares(picture, box, weights) for weights in (inside, around))
            tables.append((count(places, inside) / side**2, own, others))
        self._places, self._own, self._others = (np.mean(t, 0) for t in zip(*tables, strict=True))
        self._present: tuple[Floats, float] | None = None

    @property
    def is_gone(self) -> bool:
        return not (self._shape.chance > 0.1).any()

    def rate(self, label: int, before: Labels, anchor: SoftMask) -> None:
        """Learn what the existing masks are worth from those that an anchor had `before`."""
        box = grown(anchor.box, REACH, before.shape)
        inside, had = anchor.on(box), before == label
        shared = inside[had[box]].sum()
        agreement = shared / (inside.sum() + had.sum() - shared)
        self._present = _label_shares(before[box], inside), float(agreement) ** 2

    def reframe(self, old: Box, new: Box) -> None:
        shift = (old[0].start - new[0].start, old[1].start - new[1].start)
        self._visible, self._shape = self._visible.moved(*shift), self._shape.moved(*shift)

    def search_box(self, size: tuple[int, ...], view: Box = np.s_[0:, 0:]) -> Box:
        """Where the object may be next, in a frame of which its coordinates show the `view`."""
        box, chance = self._shape.box, self._shape.chance
        corner = (box[0].start + view[0].start, box[1].start + view[1].start)
        margin = REACH + np.abs(self._velocity).max() + PLACE_SIDE * self._area**0.5 / 2
        return grown(shifted(box_of(chance > 0.3 * chance.max()), *corner), margin, size)

    def claim(self, step: Step, background: Background, present: Labels) -> tuple[Box, Floats]:
        """Move to the next frame: where the object may be, and its log-odds there."""
        shape, picture = self._shape, step.picture
        box = self.search_box(present.shape)
        visible, push, pull = self._visible.on(box), step.push[box], step.pull[box]
        weights = visible**2 * (step.trust_before[box] + 0.05)
        if weights.sum() > 0.5:
            self._velocity = np.tensordot(weights, push, 2) / weights.sum()
        own_pull = reverse_flow(_spread(push, weights, REACH / 2, self._velocity))
        moved = warp(shape.on(box), own_pull)
        self._shape, area = SoftMask(box, moved), float(moved.sum())
        self._area *= (area + 1) / (float(shape.chance.sum()) + 1)
        self._area += (area - self._area) / MEMORY

        near = blur(moved, 2 + area**0.5 / 10)
        noise = FLOW_NOISE + squared(own_pull - background.pull[box]) / 10
        unlike_scenery = (noise + squared(pull - background.pull[box])) / (
            noise + squared(pull - own_pull)
        )
        odds = np.log1p(look_up(self._places, _places(picture, box, moved)[0]) / RARE)
        odds += FLOW_WEIGHT * step.trust[box] * (2 * warp(visible, pull) - 1)
        odds += NEARNESS_WEIGHT * np.log((near + 0.01) / (1.01 - near))
        odds += MOTION_WEIGHT * np.log(unlike_scenery)
        odds += AREA_WEIGHT * np.log((self._area + 1) / (area + 1))
        for cells, own, others in zip(_looks(picture, box), self._own, self._others, strict=True):
            ratio = (look_up(own, cells) + RARE / 10) / (look_up(others, cells) + RARE / 10)
            odds += APPEARANCE_WEIGHT * np.log(ratio)
        if self._present is not None and self._present[1]:
            odds += PRESENT_MASK_WEIGHT * self._present_odds(present[box], moved, *self._present)
        return box, odds - background.odds[box]

    def learn(self, picture: Picture, visible: SoftMask, covered: Floats) -> None:
        """The shape keeps the parts that other objects hide."""
        box, hidden = visible.box, (covered[visible.box] - visible.chance).clip(0)
        self._visible = visible
        self._shape = SoftMask(box, visible.chance + self._shape.chance * hidden)
        self._others += (_shares(picture, box, (1 - covered[box]) ** 2) - self._others) / MEMORY

    @staticmethod
    def _present_odds(labels: Labels, shape: Floats, anchored: Floats, worth: float) -> Floats:
        shares = _label_shares(labels, shape)
        shared = min(shares.shape[1], anchored.shape[1])
        shares[:, :shared] += anchored[:, :shared]
        inside, outside = shares + 0.1
        return (worth * np.log(inside / outside)).astype(np.float32).take(labels)


def _places(picture: Picture, box: Box, mask: Floats) -> tuple[Cells, float]:
    """Cells by colour and by place on the object, and the side of their squares."""
    moments = cv2.moments(mask)
    centre = np.array([moments["m10"], moments["m01"]]) / max(moments["m00"], 1e-6)
    side = PLACE_SIDE * moments["m00"] ** 0.5 + 2
    return picture.by_place(box, centre + np.array([box[1].start, box[0].start]), side), side


def _looks(picture: Picture, box: Box) -> tuple[Cells, Cells]:
    return picture.by_colour[:, *box], picture.by_texture[:, *box]


def _shares(picture: Picture, box: Box, weights: Floats) -> Floats:
    """The share of the weights in each cell, by colour and by texture."""
    return np.array([count(cells, weights / (weights.sum() + 1)) for cells in _looks(picture, box)])


def _label_shares(labels: Labels, mask: Floats) -> Floats:
    """Each label's share of the mask, and of the rest."""
    sums = np.array([np.bincount(labels.ravel(), part.ravel()) for part in (mask, 1 - mask)])
    return sums / (sums.sum(1, keepdims=True) + 1)


def _spread(flow: Floats, weights: Floats, sigma: float, default: Floats) -> Floats:
    """The weighted mean of the flow around each pixel, or `default` where there is no weight."""
    total = blur(flow * weights[..., None], sigma) + 0.02 * default
    return total / (blur(weights, sigma) + 0.02)[..., None]


def _dilate(values: Floats, pixels: int) -> Floats:
    return cv2.dilate(values, np.ones((2 * pixels + 1,) * 2, np.uint8))
