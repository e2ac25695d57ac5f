"""Planning a propagation: what spreads from each keyframe, which way, and how far."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from napari_ltms.arrays import Labels, ids_in
from napari_ltms.project.frame import Guidance

MOST_UNCHANGED = 5
"""Objects of a confirmed frame. With more, only those that the person changed are followed."""

REPLACED_SHARE = 0.5
"""An object with this much of it now under another label was that one all along."""

MOST_GROWTH = 8
"""Times its erased area. To erase a speck says nothing about what the speck grows into."""

LONGEST_FLICKER = 3
"""Frames. An id that returns after longer may be on another thing, so an erasure stops there."""

type Area = Callable[[int, int], int]
"""The pixels that a frame had of an object before the propagation."""


@dataclass(frozen=True)
class Keyframe:
    frame: int
    present: frozenset[int]
    follow: frozenset[int]
    """Objects whose masks here are to be spread."""
    removed: dict[int, int]
    """The areas of objects that the person took out of this frame, or relabelled as a whole."""
    settled: frozenset[int] | None
    """Objects that are right as a whole, present or not. None stands for all."""

    @classmethod
    def read(cls, frame: int, said: Guidance, labels: Labels) -> Keyframe:
        """`labels` are the frame's own with its scribbles grown."""
        changed = labels != said.before
        present, earlier = (ids_in(volume) for volume in (labels, said.before))
        touched = ids_in(labels[changed]) | ids_in(said.before[changed]) | said.confirmed_objects
        if said.confirmed and len(present) <= MOST_UNCHANGED:
            touched |= present
        removed = {i: int(np.count_nonzero(said.before == i)) for i in earlier - present}
        settled = None if said.confirmed else said.confirmed_objects
        return cls(frame, present, touched & present, removed, settled)

    def settles(self, label: int) -> bool:
        return self.settled is None or label in self.settled


@dataclass(frozen=True)
class Front:
    """One keyframe spreading one way. Each object goes as far as the frame given with it."""

    keyframe: Keyframe
    step: int
    follow: dict[int, int]
    remove: dict[int, int]
    partners: tuple[int, ...]
    """The confirmed frames on either side, which also show what the objects look like."""

    @property
    def frames(self) -> range:
        start = self.keyframe.frame
        ends = (*self.follow.values(), *self.remove.values(), start)
        last = max(ends, key=lambda end: abs(end - start))
        return range(start + self.step, last + self.step, self.step)

    def reaching(self, limits: dict[int, int], frame: int) -> list[int]:
        return [label for label, last in limits.items() if (last - frame) * self.step >= 0]


def plan_fronts(
    keyframes: Sequence[Keyframe], frames: range, wanted: Callable[[int], bool], area: Area
) -> list[Front]:
    fronts = []
    for index, key in enumerate(keyframes):
        sides = {1: keyframes[index + 1 :], -1: keyframes[:index][::-1]}
        for step, onward in sides.items():
            end = frames[-1] if step > 0 else frames[0]
            follow, remove = (
                {
                    label: _reach(key, label, onward, step, end)
                    for label in sorted(ids)
                    if wanted(label)
                }
                for ids in (key.follow, key.removed)
            )
            remove = {i: _erasure_end(key, i, step, last, area) for i, last in remove.items()}
            confirmed = [
                [k.frame for k in sides[s] if k.settled is None][:1] for s in (step, -step)
            ]
            front = Front(key, step, follow, remove, (*confirmed[0], *confirmed[1]))
            if front.frames:
                fronts.append(front)
    return fronts


def stands_for(before: Labels, mask: np.ndarray, label: int) -> set[int]:
    """The ids under which an object was known before the person corrected it."""
    under = np.bincount(before[mask], minlength=int(before.max()) + 1)
    share = under / np.bincount(before.ravel()).clip(1)
    largest = {int(under.argmax())} if mask.any() else set()
    return (set(np.flatnonzero(share > REPLACED_SHARE).tolist()) | largest | {label}) - {0}


def _erasure_end(key: Keyframe, label: int, step: int, last: int, area: Area) -> int:
    """The last frame in which an object is still the thing that the person erased."""
    end = key.frame
    for frame in range(key.frame + step, last + step, step):
        pixels = area(frame, label)
        if pixels > MOST_GROWTH * key.removed[label] or abs(frame - end) > LONGEST_FLICKER + 1:
            break
        end = frame if pixels else end
    return end


def _reach(key: Keyframe, label: int, onward: Sequence[Keyframe], step: int, end: int) -> int:
    """Halfway to the next keyframe that takes the object over, or up to one that has no say."""
    for other in onward:
        if other.settles(label):
            takes_over = label in other.follow.union(other.removed) and key.settles(label)
            if takes_over:
                return (key.frame + other.frame) // 2 + (step < 0)
            return other.frame - step
    return end
