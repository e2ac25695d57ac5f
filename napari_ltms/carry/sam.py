"""The SAM 2 carrier: objects are found by recalling their masks in other frames.

There is one memory policy. An object is recalled from its two best anchors, near ones preferred,
and from the nearest other frames in which SAM was sure of it. A frame is encoded once, and each
object is looked for only around its expected place. So a crowd of small things costs about as
much as one large thing, and look-alikes further off are not seen.
"""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field

import numpy as np
from scipy.special import expit

from napari_ltms.arrays import Image, Labels
from napari_ltms.carry.contract import Carried, SoftMask
from napari_ltms.models.crop import Crop, read_frames, with_margin
from napari_ltms.models.prompts import ask
from napari_ltms.models.sam import Memory, Sam
from napari_ltms.video.boxes import Box, boxes_of, clipped, scaled, shape_of, shifted, union, whole
from napari_ltms.video.clip import Clip

MEMORIES = 3
KEPT_ANCHORS = 8

SURE = 0.6
"""SAM's own score. A worse mask is not remembered, lest one slip lead to the next."""

LEAST_AGREEMENT = 0.3
"""An answer that overlaps the rough mask less is about something else."""

PERSONS_SCORE = 3.0
"""Above any answer's, which is SAM's own score plus its agreement with the rough mask."""

DISTANCE_COST = 0.004
"""Score a frame: a nearer anchor is preferred to a slightly better one."""


@dataclass
class _Object:
    anchors: dict[int, tuple[Memory, float]] = field(default_factory=dict)
    """By frame, each with its score."""
    recalled: dict[int, Memory] = field(default_factory=dict)
    boxes: dict[int, Box] = field(default_factory=dict)

    def memories(self, frame: int) -> tuple[list[Memory], list[Memory]]:
        """Those of anchors, and the others from the nearest on."""
        best = sorted(
            self.anchors, key=lambda t: DISTANCE_COST * abs(t - frame) - self.anchors[t][1]
        )
        best = best[: MEMORIES - 1]
        others = sorted(
            {*self.anchors, *self.recalled}.difference(best), key=lambda t: abs(t - frame)
        )
        chosen = best + others[: MEMORIES - len(best)]
        return (
            [self.anchors[t][0] for t in chosen if t in self.anchors],
            [self.recalled[t] for t in chosen if t not in self.anchors],
        )

    def forget(self, frame: int) -> None:
        """Keep no more than frames near this one can use."""
        self.anchors = _nearest(self.anchors, frame, KEPT_ANCHORS)
        self.recalled = _nearest(self.recalled, frame, MEMORIES)
        self.boxes = _nearest(self.boxes, frame, MEMORIES)


class SamCarrier:
    stride = 4

    def __init__(
        self, clip: Clip, sam: Sam, places: Callable[[int], Mapping[int, Box]] = lambda _: {}
    ) -> None:
        """`places` tells where objects are in a frame, as far as that is known beforehand."""
        self._clip, self._sam, self._places = clip, sam, places
        self._objects: dict[int, _Object] = {}
        self._images: dict[int, Image] = {}
        self._crops: dict[int, Crop] = {}
        """Of the anchors' frames, until their turn."""

    def anchor(
        self, frame: int, labels: Labels, exact: Collection[int], rough: Collection[int] = ()
    ) -> None:
        """Remember objects. A rough mask prompts SAM, whose answer is remembered in its place."""
        boxes = {**boxes_of(labels), **self._places(frame)}
        boxes = {i: with_margin(boxes[i], labels.shape) for i in (*exact, *rough)}
        crop = self._crop(frame, boxes.values())
        if rough:
            self._crops[frame] = crop
        for label, box in boxes.items():
            part, known = crop.part(box), self._objects.setdefault(label, _Object())
            mask = labels[part.box] == label
            if label in exact:
                known.anchors[frame] = part.remember(mask), PERSONS_SCORE
            elif (small := part.shrink(mask)).any():
                answer = ask(self._sam, part.encoding, small)
                if answer.agreement >= LEAST_AGREEMENT:
                    memory = self._sam.remember(part.encoding, answer.logits > 0)
                    known.anchors[frame] = memory, answer.quality + answer.agreement

    def begin(self, frame: int, labels: Labels) -> None:
        """Note where the objects are in the frame from which they are carried."""
        for label, box in boxes_of(labels).items():
            if label in self._objects:
                self._objects[label].boxes[frame] = box

    def keep(self, objects: Collection[int]) -> None:
        """Forget all other objects."""
        self._objects = {i: known for i, known in self._objects.items() if i in objects}
        self._crops = {}

    def prepare(self, frames: range) -> None:
        # Read in order, as each step back through a video would cost a seek.
        images = read_frames(self._clip, min(frames), max(frames) + 1)
        self._images = dict(zip(sorted(frames), images, strict=True))

    def carry(self, frame: int, objects: Collection[int]) -> Carried:
        places, crop = self._places(frame), self._crops.pop(frame, None)
        boxes = {
            label: self._expect(self._objects[label], frame, places.get(label))
            for label in objects
            if label in self._objects and self._objects[label].anchors
        }
        if not boxes:
            return {}
        crop, carried = crop or self._crop(frame, boxes.values()), {}
        for label, box in boxes.items():
            if not all(shape_of(clipped(box, crop.box))):
                continue
            part, known = crop.part(box), self._objects[label]
            found = self._sam.recall(part.encoding, *known.memories(frame))
            logits, quality = found.best()[0], float(found.quality.max())
            mask = SoftMask(part.box, expit(part.enlarge(logits)), quality)
            if found.presence[0] > 0 and all(shape_of(mask.tight_box)):
                carried[label], known.boxes[frame] = mask, mask.tight_box
                is_new = all(abs(t - frame) > 1 for t in (*known.anchors, *known.recalled))
                if quality > SURE and is_new:
                    known.recalled[frame] = self._sam.remember(part.encoding, logits > 0)
            known.forget(frame)
        return carried

    def _crop(self, frame: int, boxes: Collection[Box]) -> Crop:
        return Crop.of(self._sam, self._clip, frame, union(boxes), self._images.get(frame))

    def _expect(self, known: _Object, frame: int, place: Box | None) -> Box:
        """Where to look: further afield, the longer ago the object was seen."""
        shape = self._clip.shape[1:]
        if place is not None:
            return with_margin(place, shape)
        if not known.boxes:
            return whole(shape)
        seen = min(known.boxes, key=lambda t: abs(t - frame))
        box = known.boxes[seen]
        if abs(seen - frame) <= self.stride:
            box = union([box, self._moved(box, seen, frame)])
        return with_margin(box, shape, max(abs(seen - frame) / self.stride, 1))

    def _moved(self, box: Box, start: int, stop: int) -> Box:
        clip, sign = self._clip, 1 if stop > start else -1
        shape = clip.shape[1:]
        for frame in range(start, stop, sign):
            flow = clip.filled_flow(min(frame, frame + sign))[scaled(box, shape, clip.grid)]
            right, down = sign * np.median(flow, (0, 1)) * shape[1] / clip.grid[1]
            moved = clipped(shifted(box, round(down), round(right)), whole(shape))
            box = moved if all(shape_of(moved)) else box
        return box


def _nearest[Value](by_frame: dict[int, Value], frame: int, count: int) -> dict[int, Value]:
    return {t: by_frame[t] for t in sorted(by_frame, key=lambda t: abs(t - frame))[:count]}
