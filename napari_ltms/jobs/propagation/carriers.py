"""The two ways to carry a keyframe's objects through the following frames: the graph, or SAM 2."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Protocol

import cv2
import numpy as np
import torch
from torch import Tensor

from napari_ltms.arrays import Labels, Mask
from napari_ltms.carry.follower import Example, Follower, NextFrame
from napari_ltms.jobs.propagation.fronts import stands_for
from napari_ltms.jobs.propagation.lessons import Lesson
from napari_ltms.models.crop import CloseUp, box_around, read_frames
from napari_ltms.models.sam import Memory, Sam
from napari_ltms.motion.grids import (
    build_volume,
    enlarge_labels,
    graph_grid,
    image_tensor,
    outline,
    resize_labels,
)
from napari_ltms.video.clip import Clip
from napari_ltms.video.filters import opponent_colours
from napari_ltms.video.warp import fill_unknown

SURE_OF_MASK = 0.6
"""SAM's own score. A worse mask is not remembered, lest one slip lead to the next."""


class Carrier(Protocol):
    is_coarse: bool
    """Whether the outlines in a project may be finer than those that it carries."""

    def carry(self, frames: range, current: Callable[[int], Labels]) -> Iterator[Labels]:
        """The objects' labels in each of these frames, which adjoin those carried so far."""


class GraphCarrier:
    is_coarse = True

    def __init__(
        self,
        clip: Clip,
        device: torch.device,
        objects: Sequence[int],
        lessons: Sequence[Lesson],
        resumed: Labels | None,
    ) -> None:
        """`resumed` holds the latest labels, unless those are the first lesson's."""
        self._clip, self._device, self._size = clip, device, graph_grid(clip)
        self._followers: dict[int, Follower] = {}
        self._aliases: dict[int, set[int]] = {label: set() for label in objects}
        examples: dict[int, list[Example]] = {label: [] for label in objects}
        for lesson in lessons:
            colours = self._colours(lesson.frame)
            labels, before = (resize_labels(a, clip.grid) for a in (lesson.labels, lesson.before))
            for label in objects:
                aliases = stands_for(before, labels == label, label)
                self._aliases[label] |= aliases
                guess = self._share(np.isin(before, list(aliases)))
                examples[label].append(Example(colours, self._share(labels == label), guess))
        for label in objects:
            mask = None if resumed is None else self._share(resumed == label)
            self._followers[label] = Follower(examples[label], mask)

    def carry(self, frames: range, current: Callable[[int], Labels]) -> Iterator[Labels]:
        clip, first = self._clip, min(frames[0] - frames.step, frames[-1])
        stop = first + len(frames) + 1
        images = clip.images(first, stop)
        fields = [fill_unknown(field) for field in clip.flow(first, stop)]
        volume = build_volume(fields, images, self._size, self._device)
        flow = volume.backward if frames.step > 0 else volume.forward
        links = volume.backward_links if frames.step > 0 else volume.forward_links
        parts = (volume.colours, flow - links.camera, links.ends, links.trust[:, 0])
        beliefs = []
        for frame in frames:
            present = resize_labels(current(frame), clip.grid)
            seen, beliefs_here = NextFrame(*(part[frame - first] for part in parts)), []
            for label, follower in self._followers.items():
                guess = self._share(np.isin(present, list(self._aliases[label])))
                beliefs_here.append(follower.step(seen, guess))
            beliefs.append(torch.stack(beliefs_here))
        strongest, which = torch.stack(beliefs).max(1, keepdim=True)
        shown = None if images is None else images[np.subtract(frames, first)]
        masks = outline(strongest, shown, clip.grid)
        ids = np.array(list(self._followers), np.uint16)
        for owner, inside in zip(which[:, 0].cpu().numpy(), masks, strict=True):
            yield enlarge_labels(resize_labels(ids[owner], clip.grid) * inside, clip.shape[1:])

    def _colours(self, frame: int) -> Tensor:
        images = self._clip.images(frame, frame + 1)
        if images is not None:
            return opponent_colours(image_tensor(images, self._device, self._size))[0]
        field = self._clip.filled_flow(frame)
        return build_volume([field], None, self._size, self._device).colours[0]

    def _share(self, mask: Mask) -> Tensor:
        share = cv2.resize(mask.astype(np.float32), self._size[::-1], interpolation=cv2.INTER_AREA)
        return torch.from_numpy(share).to(self._device)


class SamCarrier:
    is_coarse = False

    def __init__(
        self, clip: Clip, sam: Sam, anchors: Mapping[int, Sequence[Memory]], start: Labels
    ) -> None:
        """`anchors` holds each object's memories of the keyframes."""
        self._clip, self._sam, self._anchors = clip, sam, anchors
        self._recent: dict[int, list[Memory]] = {label: [] for label in anchors}
        self._latest = start * np.isin(start, list(anchors))
        self._all_in_view = True

    def carry(self, frames: range, current: Callable[[int], Labels]) -> Iterator[Labels]:
        # Read in order, as each step back through a video would cost a seek.
        images = read_frames(self._clip, min(frames), max(frames) + 1)[:: frames.step]
        for frame, image in zip(frames, images, strict=True):
            box = box_around([self._latest > 0] if self._all_in_view else [], self._latest.shape)
            close_up = CloseUp.of(self._sam, self._clip, frame, box, image)
            logits = {}
            for label, anchors in self._anchors.items():
                found = self._sam.recall(close_up.encoding, anchors, self._recent[label])
                if found.presence[0] > 0:
                    logits[label] = found.best()[0]
                    if found.quality.max() > SURE_OF_MASK:
                        memory = self._sam.remember(close_up.encoding, logits[label] > 0)
                        self._recent[label] = [memory]
            self._all_in_view = len(logits) == len(self._anchors)
            self._latest = close_up.compose(logits, self._latest)
            if not self._all_in_view:
                # That SAM lost an object is no reason to erase the mask that it has.
                present = current(frame)
                lost = np.isin(present, list(self._anchors.keys() - logits)) & (self._latest == 0)
                self._latest = np.where(lost, present, self._latest)
            yield self._latest
