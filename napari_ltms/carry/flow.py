"""The flow carrier: objects follow the flow from frame to frame, and compete for each pixel."""

from collections.abc import Callable, Collection, Sequence

import cv2
import numpy as np
import torch

from napari_ltms.arrays import Floats, Labels
from napari_ltms.carry.contract import Anchor, Carried, SoftMask
from napari_ltms.carry.layers import REACH, Background, Layer
from napari_ltms.carry.view import COLOUR_STEP, Picture, Step
from napari_ltms.motion.camera import camera_flow
from napari_ltms.motion.grids import graph_grid, resize_labels
from napari_ltms.video.boxes import Box, boxes_of, grown, scaled, shape_of, shifted, union, whole
from napari_ltms.video.clip import Clip
from napari_ltms.video.warp import fill_unknown, resize_flow, reverse_flow

LEAST_AREA = 400
"""Pixels. The grid is made finer, as far as the flow's, to give the usual object this many."""


class FlowCarrier:
    stride = 1

    def __init__(
        self,
        clip: Clip,
        objects: Collection[int],
        anchors: Sequence[Anchor],
        start: Anchor,
        present: Callable[[int], Labels],
    ) -> None:
        """`start` is the frame to carry from. `present` gives the masks that a frame has now."""
        self._clip, self._present = clip, present
        key = anchors[0]
        areas = np.bincount(key.labels.ravel())
        least = LEAST_AREA * key.labels.size / np.median(areas[list(objects)])
        scale = np.clip((least / np.prod(clip.grid)) ** 0.5, graph_grid(clip)[1] / clip.grid[1], 1)
        self._size = (max(round(clip.grid[0] * scale), 1), max(round(clip.grid[1] * scale), 1))
        self._others = [i for i in np.flatnonzero(areas) if i and i not in objects]
        self._view, self._picture = whole(self._size), self._read_picture(start.frame)
        shown = [(self._read_picture(a.frame), self._shrink(a.labels, objects)) for a in anchors]
        masks, before = self._shrink(start.labels, objects), resize_labels(key.before, self._size)
        self._layers = {}
        for label, mask in masks.items():
            examples = [(picture, found[label]) for picture, found in shown if label in found]
            self._layers[label] = Layer(mask, examples)
            self._layers[label].rate(label, before, examples[0][1])
        covered = self._resize((start.labels > 0).astype(np.float32))
        self._background = Background(self._picture, covered)

    def prepare(self, frames: range) -> None:
        self._forward, first = frames.step > 0, min(frames)
        motions = self._read_flows(first - self._forward, max(frames) + 1 - self._forward)
        self._motions = dict(enumerate(zip(*motions, strict=True), first))

    def carry(self, frame: int, objects: Collection[int]) -> Carried:
        layers = {i: one for i, one in self._layers.items() if i in objects and not one.is_gone}
        self._layers = layers
        if not layers:
            return {}
        # Only the objects' surroundings are looked at, so that small ones stay cheap.
        around = union(layer.search_box(self._size, self._view) for layer in layers.values())
        view = grown(around, 4 * REACH, self._size)
        for layer in layers.values():
            layer.reframe(self._view, view)
        self._background.reframe(self._view, view)
        self._view, step = view, self._step(frame, view)
        present = resize_labels(self._present(frame), self._size)[view]
        self._background.advance(step)
        # An object that is not being carried hides those that are.
        taken = np.isin(present, self._others)
        claims, total = {}, np.ones(present.shape, np.float32)
        for label, layer in layers.items():
            box, odds = layer.claim(step, self._background, present)
            claims[label] = box, np.exp(odds.clip(-20, 20))
            total[box] += claims[label][1]
        masks, covered = {}, taken.astype(np.float32)
        for label, (box, claim) in claims.items():
            masks[label] = SoftMask(box, step.picture.smooth(claim / total[box], box) * ~taken[box])
            covered[box] += masks[label].chance
        covered = covered.clip(max=1)
        self._background.learn(step.picture, covered)
        carried = {}
        for label, mask in masks.items():
            layers[label].learn(step.picture, mask, covered)
            # Against the background alone, so that no seam opens where two objects meet.
            chance = mask.chance / (mask.chance + 1 - covered[mask.box] + 0.01)
            if (chance > 0.5).any():
                box = shifted(mask.box, view[0].start, view[1].start)
                box = scaled(box, self._size, self._clip.shape[1:])
                carried[label] = SoftMask(box, cv2.resize(chance, shape_of(box)[::-1]))
        return carried

    def _step(self, frame: int, view: Box) -> Step:
        last, self._picture = self._picture, self._read_picture(frame)
        motions = (np.ascontiguousarray(motion[view]) for motion in self._motions[frame])
        push, camera = motions if self._forward else map(reverse_flow, motions)
        return Step(Picture(last.colours[view]), Picture(self._picture.colours[view]), push, camera)

    def _shrink(self, labels: Labels, objects: Collection[int]) -> Carried:
        masks = {}
        for label, box in boxes_of(labels).items():
            if label in objects:
                small = scaled(box, labels.shape, self._size)
                mask = labels[scaled(small, self._size, labels.shape)] == label
                share = cv2.resize(
                    mask.astype(np.float32), shape_of(small)[::-1], interpolation=cv2.INTER_AREA
                )
                masks[label] = SoftMask(small, share)
        return masks

    def _read_picture(self, frame: int) -> Picture:
        if (images := self._clip.images(frame, frame + 1)) is not None:
            return Picture.of(self._resize(images[0]))
        # With no images, motion against the camera tells things apart.
        motion = np.subtract(*self._read_flows(frame, frame + 1))[0]
        scale = COLOUR_STEP * max(float(np.abs(motion).max()), 1)
        return Picture(np.pad(motion / scale, ((0, 0), (0, 0), (0, 1))))

    def _read_flows(self, start: int, stop: int) -> tuple[Floats, Floats]:
        """Forward flows (n, h, w, 2), and the camera's share of them."""
        fields = self._clip.flow(start, stop)
        flows = np.stack([resize_flow(fill_unknown(field), self._size) for field in fields])
        cameras = camera_flow(torch.from_numpy(flows).movedim(3, 1).contiguous())
        return flows, cameras.movedim(1, 3).contiguous().numpy()

    def _resize(self, image: Floats) -> Floats:
        return cv2.resize(image, self._size[::-1], interpolation=cv2.INTER_AREA)
