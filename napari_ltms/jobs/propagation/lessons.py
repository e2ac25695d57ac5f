"""What each keyframe has to teach the frames around it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from cachetools import LRUCache

from napari_ltms.arrays import Labels, ids_in
from napari_ltms.jobs.propagation.scribbles import grow_scribbles
from napari_ltms.models.crop import CloseUp, box_around
from napari_ltms.models.sam import Memory, Sam
from napari_ltms.project.project import Project
from napari_ltms.video.clip import Clip

KEPT = 6
"""Keyframes. A front needs its own and one on either side."""


@dataclass(frozen=True)
class Lesson:
    """A keyframe at the video's size: as it should be, and as it was before the person's work."""

    frame: int
    labels: Labels
    before: Labels


class Lessons:
    def __init__(self, project: Project, clip: Clip, objects: Sequence[int] | None) -> None:
        """With `objects`, only the scribbles that concern those are grown."""
        self._project, self._clip, self._objects = project, clip, objects
        self._concerned = set(objects or ())
        self._lessons: LRUCache[int, Lesson] = LRUCache(KEPT)
        self._close_ups: LRUCache[int, CloseUp] = LRUCache(KEPT)

    def of(self, frame: int) -> Lesson:
        if frame not in self._lessons:
            self._lessons[frame] = self._read(frame)
        return self._lessons[frame]

    def memory(self, sam: Sam, frame: int, label: int) -> Memory:
        labels = self.of(frame).labels
        if frame not in self._close_ups:
            box = box_around([labels > 0], labels.shape)
            self._close_ups[frame] = CloseUp.of(sam, self._clip, frame, box)
        return self._close_ups[frame].remember(labels == label)

    def concern(self, label: int) -> bool:
        """Whether an object is to be spread, by the lessons read so far."""
        return self._objects is None or label in self._concerned

    def _read(self, frame: int) -> Lesson:
        said, images = self._project.guidance(frame), self._clip.images(frame, frame + 1)
        labels = grow_scribbles(said, None if images is None else images[0])
        if (objects := self._objects) is not None:
            concerned = np.isin(labels, objects) | np.isin(said.labels, objects)
            labels = np.where(concerned, labels, said.labels)
            # What took over a chosen object's pixels must follow too, or they would be left empty.
            self._concerned |= ids_in(labels[np.isin(said.before, objects)])
        return Lesson(frame, labels, said.before)
