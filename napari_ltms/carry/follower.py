"""Carrying one corrected object from frame to frame through the graph.

Each step is one propagation along the flow and one projection on features, with the regressions
fitted where the person said what is right. The present masks are among the features, so what is
learnt is how to correct them: "this colour under that label is not the object". As the links back
to the keyframe weaken, masks that were about right there get their say again.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from napari_ltms.video.cells import hash_bins
from napari_ltms.video.chains import length, sample
from napari_ltms.video.filters import log_odds
from napari_ltms.video.resampling import blur

TABLE_SIZE = 2**15
NEAR, AROUND = 2.5, 10.0
"""Pixels: the blurs that allow for small and large errors of the flow."""

LOCAL_CELL = 12
"""Pixels."""

MOTION_CELL = 0.3
"""Of the object's mean speed against the camera."""

# Log-odds per unit of each source.
BIAS = 0.7
TRUSTED_FLOW, ANY_FLOW = 4.8, -1.5
LOCAL_WEIGHT, PLACE_WEIGHT, UNDER_MASK_WEIGHT = 0.5, 0.7, 1.1
AROUND_WEIGHT = -0.8
"""Taking off a plain blur leaves what the features say, not nearness."""

MOTION_WEIGHT = 0.9
"""This stops a leak into scenery of the object's colours, which the flow would carry on."""

CORRECTION_WEIGHT = 8.0
"""The person's own additions and erasures, for as long as the flow can follow them."""

MASK_WEIGHT, MASK_WITHOUT_FLOW = 1.0, 2.0
EXACT_MASK = 2.5
"""A mask that needed no correcting is probably finer than the graph's."""

MASK_FAR_AWAY = 1.3
"""Times the mask's precision, or its recall, in the keyframe."""

WEAK_LINK_LOSS = 0.3
"""The share of a correction that is lost across a link with no trust."""

FADING_LINKS, FRAME_COST = 5.0, 0.05
"""The keyframe fades by 1 / e over this many untrusted links; any frame counts as part of one."""

LOST_SHARE = 0.2
"""A mask with less than this share of the other's area has lost the object."""

FILLING_SHARE = 0.5
"""Of the frame. A keyframe with a larger object shows too little scenery to teach what that is."""

FLOOD_RECALL = 0.9
"""Its mask has flooded the scenery once the present mask's part of it is down to this share of
what it was there. From then on the present masks stand."""

OTHER_EXAMPLES = 0.3
"""The weight of keyframes other than the one that is being spread."""


@dataclass(frozen=True)
class Example:
    """An object in a keyframe."""

    colours: Tensor  # (3, H, W)
    mask: Tensor  # (H, W): as it should be
    guess: Tensor  # (H, W): as it was before the person corrected it


@dataclass(frozen=True)
class NextFrame:
    """A frame with its links to the one that the objects come from."""

    colours: Tensor  # (3, H, W)
    motion: Tensor  # (2, H, W): against the camera
    ends: Tensor  # (H, W, 2)
    trust: Tensor  # (H, W)

    @cached_property
    def speed(self) -> Tensor:
        return length(self.motion[None])[0, 0]

    @cached_property
    def local_cells(self) -> list[Tensor]:
        """Each pixel's cell by colour and place, in two shifted grids."""
        axes = [*(self.colours / 0.12), *(axis / LOCAL_CELL for axis in _axes(self.trust))]
        return [hash_bins([axis + shift for axis in axes], TABLE_SIZE) for shift in (0, 0.5)]


class Follower:
    def __init__(self, examples: Sequence[Example], resumed: Tensor | None = None) -> None:
        """The first example is the keyframe being spread; `resumed` is a later frame's mask."""
        mask, guess = examples[0].mask, examples[0].guess
        self._belief = mask if resumed is None else resumed
        self._correction = mask - guess if resumed is None else torch.zeros_like(mask)
        self._guess_was_sound = (mask - guess).abs().sum() < mask.sum()
        shared = torch.minimum(mask, guess).sum()
        self._precision, self._recall = (shared + 1) / (guess.sum() + 1), shared / (mask.sum() + 1)
        self._distance = mask.new_zeros(())
        self._fills_frame = mask.mean() > FILLING_SHARE
        self._flooded = mask.new_zeros((), dtype=torch.bool)
        self._by_place, self._under_mask = mask.new_zeros(2, 2, TABLE_SIZE)
        for index, example in enumerate(examples):
            colours, mask, guess = example.colours, example.mask, example.guess
            near_mask, near_either = (
                (4 * _blur(where, AROUND)).clamp_(0.01, 1) * (OTHER_EXAMPLES if index else 1)
                for where in (mask, torch.maximum(mask, guess))
            )
            self._by_place += _regress(_place_cells(colours, mask), mask, near_mask)
            self._under_mask += _regress(_mask_cells(colours, guess), mask, near_either)

    def step(self, frame: NextFrame, guess: Tensor) -> Tensor:
        """The belief (H, W) in the next frame, whose present mask is `guess`."""
        trust = frame.trust
        carried, correction = sample(
            torch.stack([self._belief, self._correction])[None], frame.ends[None]
        )[0]
        # The flow loses an object that is hidden for a while; masks that were sound find it again.
        lost = carried.sum() < LOST_SHARE * guess.sum()
        carried = torch.maximum(carried, guess * (lost & self._guess_was_sound))
        expected = FLOOD_RECALL * self._recall * carried.sum()
        self._flooded |= self._fills_frame & guess.any() & (guess.sum() < expected)
        self._correction = correction * (1 - WEAK_LINK_LOSS * (1 - trust))
        self._distance += FRAME_COST + _mean(1 - trust, carried)

        near = _blur(carried, NEAR)
        # Pixels that come into view take the label of their like nearby.
        first, second = (
            _project(_regress(cells, carried, trust + 0.1), cells, near, 0.5)
            for cells in frame.local_cells
        )
        by_place = _project(self._by_place, _place_cells(frame.colours, carried), near, 1.0)
        under_mask = _project(self._under_mask, _mask_cells(frame.colours, guess), guess / 2, 1.0)
        odds = (
            BIAS
            + (TRUSTED_FLOW * trust + ANY_FLOW) * (2 * carried - 1)
            + CORRECTION_WEIGHT * self._correction
            + AROUND_WEIGHT * log_odds(_blur(carried, AROUND))
            + LOCAL_WEIGHT * log_odds((first + second) / 2)
            + PLACE_WEIGHT * log_odds(by_place)
            + UNDER_MASK_WEIGHT * log_odds(under_mask)
            + MOTION_WEIGHT * _moves_alike(frame, carried, near)
            + self._say_of(guess, carried, trust)
        )
        self._belief = torch.where(self._flooded, guess, odds.sigmoid_())
        return self._belief

    def _say_of(self, guess: Tensor, carried: Tensor, trust: Tensor) -> Tensor:
        """The log-odds that the present mask contributes."""
        exact = (self._precision * self._recall) ** 8
        weight = MASK_WEIGHT + EXACT_MASK * exact + MASK_WITHOUT_FLOW * (1 - trust)
        far = MASK_FAR_AWAY * (1 - torch.exp(-self._distance / FADING_LINKS))
        found = guess.sum() > LOST_SHARE * carried.sum()
        inside, outside = weight + far * self._precision, weight + far * self._recall * found
        return inside * guess - outside * (1 - guess)


def _moves_alike(frame: NextFrame, mask: Tensor, near: Tensor) -> Tensor:
    """How typical each pixel's motion is of the object, as a log ratio. About 0 if it is still."""
    motion = (frame.motion / (MOTION_CELL * _mean(frame.speed, mask) + 0.1)).clamp_(-60, 60)
    grids = (hash_bins([*(motion + shift)], TABLE_SIZE) for shift in (0.25, 0.75))
    ones = torch.ones_like(mask)
    first, second = (_project(_regress(cells, mask, ones), cells, near, 2.0) for cells in grids)
    share = (first + second) / 2 + 0.02
    return (share / _mean(share, mask).clamp_min(0.02)).log_()


def _place_cells(colours: Tensor, mask: Tensor) -> Tensor:
    """Cells by colour and by place on the object."""
    unit = (mask.sum().sqrt() + 4) / 2.5
    place = [(axis - _mean(axis, mask)) / unit for axis in _axes(mask)]
    return hash_bins([*(colours / 0.12 + 0.5), *place], TABLE_SIZE)


def _mask_cells(colours: Tensor, guess: Tensor) -> Tensor:
    """Cells by colour, apart for the inside and the outside of the present mask."""
    return hash_bins([*(colours / 0.1 + 0.3), (guess > 0.5).float()], TABLE_SIZE)


def _axes(like: Tensor) -> tuple[Tensor, Tensor]:
    rows, columns = (torch.arange(n, device=like.device).float() for n in like.shape)
    return columns, rows[:, None]


def _mean(values: Tensor, mask: Tensor) -> Tensor:
    return (values * mask).sum() / (mask.sum() + 1e-3)


def _blur(values: Tensor, sigma: float) -> Tensor:
    return blur(values[None, None], sigma)[0, 0]


def _regress(cells: Tensor, values: Tensor, weights: Tensor) -> Tensor:
    """F'x and the diagonal of F'F for one-hot features, (2, cells)."""
    sums = [
        torch.bincount(cells.flatten(), w.flatten(), TABLE_SIZE)
        for w in (values * weights, weights)
    ]
    return torch.stack(sums)


def _project(table: Tensor, cells: Tensor, default: Tensor, ridge: float) -> Tensor:
    """F w, with the ridge drawing cells that were seldom seen towards a default."""
    total, weight = (row.index_select(0, cells.flatten()).view_as(cells) for row in table)
    return (total + ridge * default) / (weight + ridge)
