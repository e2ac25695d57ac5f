"""Planning a propagation: what spreads from each keyframe, which way, and how far."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from napari_ltms.arrays import ids_in
from napari_ltms.carry.contract import Anchor

MOST_GROWTH = 8
"""Times its erased area. To erase a speck says nothing about what the speck grows into."""

LONGEST_FLICKER = 3
"""Frames. An id that returns after longer may be on another thing, so an erasure stops there."""

type Area = Callable[[int, int], int]
"""The pixels that a frame had of an object before the propagation."""


@dataclass(frozen=True)
class Annotation:
    """What a person did to a keyframe, object by object."""

    frame: int
    present: frozenset[int]
    changed: frozenset[int]
    """Of those present. The others have nothing new to tell."""
    erased: dict[int, int]
    """The areas of the objects that became background."""
    confirmed: frozenset[int] | None
    """Objects that are right as a whole, present or not. None stands for all."""

    @classmethod
    def of(cls, anchor: Anchor, confirmed: frozenset[int] | None) -> Annotation:
        labels, before = anchor.labels, anchor.before
        present, differs = ids_in(labels), labels != before
        changed = (ids_in(labels[differs]) | ids_in(before[differs])) & present
        areas = np.bincount(before.ravel())
        cleared = np.bincount(before[labels == 0], minlength=len(areas))
        erased = {i: int(areas[i]) for i in ids_in(before) - present if cleared[i] > areas[i] / 2}
        return cls(anchor.frame, present, changed, erased, confirmed)

    def confirms(self, label: int) -> bool:
        return self.confirmed is None or label in self.confirmed


@dataclass(frozen=True)
class Sweep:
    """One keyframe spreading one way. Each object goes as far as the frame given with it."""

    key: Annotation
    step: int
    carry: dict[int, int]
    erase: dict[int, int]
    anchors: tuple[int, ...]
    """The keyframe, and the next confirmed frame, which also shows what the objects look like."""

    @property
    def frames(self) -> range:
        start = self.key.frame
        ends = (*self.carry.values(), *self.erase.values(), start)
        last = max(ends, key=lambda end: abs(end - start))
        return range(start + self.step, last + self.step, self.step)

    def reaching(self, ends: dict[int, int], frame: int) -> list[int]:
        return [label for label, last in ends.items() if (last - frame) * self.step >= 0]


def plan_sweeps(
    keys: Sequence[Annotation], frames: range, wanted: Callable[[int], bool], area: Area
) -> list[Sweep]:
    sweeps = []
    for index, key in enumerate(keys):
        for step, onward in ((1, keys[index + 1 :]), (-1, keys[:index][::-1])):
            end = frames[::step][-1]
            carry, erase = (
                {i: _reach(key, i, onward, step, end) for i in sorted(filter(wanted, ids))}
                for ids in (key.changed, key.erased)
            )
            erase = {i: _erasure_end(key, i, step, last, area) for i, last in erase.items()}
            ahead = next(((other.frame,) for other in onward if other.confirmed is None), ())
            sweeps.append(Sweep(key, step, carry, erase, (key.frame, *ahead)))
    return [sweep for sweep in sweeps if sweep.frames]


def _erasure_end(key: Annotation, label: int, step: int, last: int, area: Area) -> int:
    """The last frame in which an object is still the thing that the person erased."""
    end = key.frame
    for frame in range(key.frame + step, last + step, step):
        pixels = area(frame, label)
        if pixels > MOST_GROWTH * key.erased[label] or abs(frame - end) > LONGEST_FLICKER + 1:
            break
        end = frame if pixels else end
    return end


def _reach(key: Annotation, label: int, onward: Sequence[Annotation], step: int, end: int) -> int:
    """Up to the next keyframe that confirms the object; halfway, if that has a claim of its own."""
    for other in onward:
        if other.confirms(label):
            claims = other.present if label in key.erased else other.changed
            if key.confirms(label) and (label in claims or label in other.erased):
                return (key.frame + other.frame) // 2 + (step < 0)
            return other.frame - step
    return end
