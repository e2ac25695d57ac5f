"""Which of the differences between carried and existing masks continue a person's correction.

The keyframe shows how wrong the existing masks are. If the two kinds of mask differ by more than
twice that, the carried one must be the more wrong, unless its carrier vouches for it. So a
correction changes about as much in each frame as it did in the keyframe, and no more.
"""

from collections.abc import Collection

import cv2
import numpy as np

from napari_ltms.arrays import Floats, Labels, Mask, ids_in
from napari_ltms.carry.contract import Anchor, Carried, SoftMask, flatten
from napari_ltms.carry.plan import Annotation
from napari_ltms.video.boxes import Box, boxes_of, union, whole

PATIENCE = 30
"""Frames in a row that an object is carried without any effect, before its correction ends."""

DRIFT = 0.2
"""Of the root of its object's area: how far a correction may move on it in one frame."""


class Correction:
    """One keyframe's changes, on their way through the frames in one direction."""

    def __init__(
        self, anchor: Anchor, key: Annotation, objects: Collection[int], start: Anchor
    ) -> None:
        """`start` is the last frame that was corrected: the keyframe, unless a run is resumed."""
        self._met = set(key.present | ids_in(anchor.before))
        self.spared = set(key.present).difference(objects)
        before, boxes = _relabelled(anchor.before, anchor.labels), boxes_of(anchor.labels)
        areas = np.bincount(anchor.before.ravel())
        ceded = anchor.before[(anchor.labels > 0) & (anchor.labels != anchor.before)]
        self._ceded = dict(enumerate(np.bincount(ceded, minlength=len(areas)) / areas.clip(1)))
        # After a change of outlines alone, an id that turns up later may be one of the others.
        self._takes_over = not self.spared or ceded.any() or not ids_in(before) >= {*objects}
        self._changes, old = {}, _relabelled(start.before, start.labels)
        for label, box in boxes_of(before).items():
            boxes[label] = union([box, boxes.get(label, box)])
        for label in objects:
            true, had = anchor.labels[boxes[label]] == label, before[boxes[label]] == label
            change = self._changes[label] = _Change(true, had, key.confirms(label))
            box = whole(before.shape) if start is not anchor else boxes[label]
            new = start.labels[box] == label
            change.follow(box, new, new != (old[box] == label))

    @property
    def objects(self) -> set[int]:
        """Those whose correction goes on."""
        return {label for label, change in self._changes.items() if change.idle < PATIENCE}

    def end(self, label: int) -> None:
        self._changes[label].idle = PATIENCE

    def give_way_to(self, drawn: Mask) -> None:
        """End each stroke that meets another one, which takes over from here."""
        for label, change in self._changes.items():
            if change.meets(drawn):
                self.end(label)

    def propose(self, current: Labels, carried: Carried) -> tuple[Labels, Floats]:
        """A frame's new labels, and the confidence in each pixel that differs."""
        labels, chances = flatten(carried, current.shape)
        proposed, confidence = current.copy(), np.zeros(current.shape, np.float32)
        boxes, extents = boxes_of(current), {label: [mask.box] for label, mask in carried.items()}
        for label, box in boxes.items():
            own = current[box] == label
            if label not in self._met and not (self._takes_over and labels[box][own].any()):
                self.spared.add(label)
            if label not in self.spared:
                owners = self._owners(label, labels[box][own], carried, boxes)
                proposed[box][own], confidence[box][own] = owners, 1
                for owner in ids_in(owners).intersection(extents):
                    extents[owner].append(box)
        self._met.update(boxes)
        for label, change in self._changes.items():
            change.idle += 1
            if label in carried:
                box = union(extents[label])
                part, sure, theirs = proposed[box], confidence[box], labels[box]
                new, old = theirs == label, part == label
                if _size(new & ~old & (part > 0)) > _size(new) / 2:
                    continue  # It was carried onto another object.
                added, erased = new & (part == 0), old & (theirs == 0)
                accepted = change.accept(box, new, old, added, erased, carried[label].quality)
                if accepted.any() or (old != (current[box] == label)).any():
                    change.idle = 0
                # What is not erased may still have to take its new id.
                erased &= accepted
                part[added], sure[added] = label, chances[box][added] * accepted[added]
                part[erased], sure[erased] = 0, 1 - chances[box][erased]
        return proposed, confidence

    def _owners(
        self, label: int, over: Labels, carried: Carried, present: Collection[int]
    ) -> Labels:
        """The new id of each pixel of an existing mask, from the carried labels `over` it."""
        shares = np.bincount(over) / len(over)
        owners = np.arange(len(shares), dtype=np.uint16)
        owners[0] = shares[1:].argmax() + 1 if shares[0] < 0.5 else label
        if label in self._changes:
            for other in ids_in(over).intersection(present):
                if _rejected(shares[other], self._ceded.get(label, 1), carried[other].quality):
                    owners[owners == other] = label
        return owners[over]


class _Change:
    """What was added to one object and erased from it, and where that is now."""

    def __init__(self, true: Mask, had: Mask, confirmed: bool) -> None:
        self.idle, self._confirmed = 0, confirmed or not had.any()
        self._added, self._true_area = _size(true & ~had), _size(true)
        self._erased, self._had_area = _size(had & ~true), _size(had)
        self._agreement = _size(true & had) / _size(true | had)

    def accept(
        self,
        box: Box,
        new: Mask,
        old: Mask,
        added: Mask,
        erased: Mask,
        quality: float,
    ) -> Mask:
        """As much of what the carried mask would add and erase as the keyframe accounts for."""
        if not new.any():
            return new
        if self._confirmed and quality > self._agreement:
            self.follow(box, new, added | erased)
            return added | erased
        down, right = np.rint(_centre(box, new) - self._centre).astype(int).tolist()
        trace, accepted = self._trace.moved(down, right).on(box), np.zeros_like(new)
        reach = np.ones((2 * round(DRIFT * _size(new) ** 0.5) + 1,) * 2, np.uint8)
        # A keyframe that shows little of the object says little against a larger mask of it.
        addable = self._added / max(self._true_area, _size(new) if old.any() else 0)
        erasable = self._erased / max(self._had_area, _size(old), 1)
        for change, of, share in ((added, new, addable), (erased, old, erasable)):
            area = max(_size(of), 1)
            if not self._confirmed or _rejected(_size(change) / area, share, quality):
                change = _touching(change, cv2.dilate(trace.view(np.uint8), reach) > 0)
                if _rejected(_size(change) / area, share, 0):
                    continue
            accepted |= change
        self.follow(box, new, accepted if accepted.any() else trace)
        return accepted

    def meets(self, drawn: Mask) -> bool:
        return not self._confirmed and bool((drawn[self._trace.box] & self._trace.chance).any())

    def follow(self, box: Box, mask: Mask, changed: Mask) -> None:
        self._trace, self._centre = SoftMask(box, changed), _centre(box, mask)


def _rejected(difference: float, known_error: float, quality: float) -> bool:
    return 2 * known_error < difference <= 2 * (1 - quality)


def _relabelled(before: Labels, labels: Labels) -> Labels:
    """The old masks under their new ids."""
    return np.where((before > 0) & (labels > 0), labels, before)


def _touching(change: Mask, near: Mask) -> Mask:
    """The components of a change that reach a place, without the slivers along the outline."""
    square = np.ones((3, 3), np.uint8)
    solid = cv2.dilate(cv2.erode(change.view(np.uint8), square), square, iterations=2) & change
    components: Labels = cv2.connectedComponents(solid)[1]
    return np.isin(components, list(ids_in(components[near])))


def _size(mask: Mask) -> int:
    return int(np.count_nonzero(mask))


def _centre(box: Box, mask: Mask) -> Floats:
    """Row and column in the frame."""
    moments = cv2.moments(mask.view(np.uint8))
    centre = np.array([moments["m01"], moments["m10"]]) / max(moments["m00"], 1)
    return centre + np.array([box[0].start, box[1].start])
