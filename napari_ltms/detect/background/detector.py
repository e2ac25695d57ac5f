"""The detector for a still camera, or for subjects on a plain ground."""

from collections.abc import Iterable, Iterator

import cv2
import numpy as np

from napari_ltms.arrays import Floats, Image
from napari_ltms.detect.background.alignment import IDENTITY, View, chain, reach, undo
from napari_ltms.detect.background.building import build_model
from napari_ltms.detect.background.ground import is_plain
from napari_ltms.detect.background.sampling import PROBES, Probe, Samples, spread_over
from napari_ltms.detect.background.scene import Scene
from napari_ltms.detect.contract import Search
from napari_ltms.instances import Instances
from napari_ltms.progress import Job, Progress
from napari_ltms.video.windows import Window

SAMPLES = 21
SPANS = (20_000, 1_000, 150)
"""Frames sampled around a window, tried in turn. The longer, the longer a subject may rest."""

SETTLING = 8
"""Frames for which a thing must stay put before it can be taken for scenery."""

STRAY = 0.02
"""Of the frame's width. A view that has moved further shows too much that the model lacks."""


class BackgroundDetector:
    """Keeps a background model for as long as the windows show its view."""

    def __init__(self, search: Search) -> None:
        self._clip = search.clip
        region = np.ones(self._clip.grid, bool) if search.region is None else search.region
        x, y, width, height = cv2.boundingRect(region.astype(np.uint8))
        self._box = np.s_[y : y + height, x : x + width]
        self._region = region[self._box]
        self._to_grid = np.array([[1.0, 0, x], [0, 1, y]])
        self._scene: Scene | None = None
        self._surveyed = range(0)
        self._retry_at = self._failures = 0

    def detect(self, window: Window, progress: Progress) -> Job[Iterator[Instances] | None]:
        if self._clip.video is None or self._clip.flow_source is not None or not self._region.size:
            return None
        if window.opens_shot:
            self._scene, self._retry_at, self._failures = None, 0, 0
        if self._scene is None or not self._still_suits(self._scene, window):
            self._scene = None
            if window.core.start >= self._retry_at and len(window.frames) > 2:
                self._scene = yield from self._survey(window, progress)
        return None if self._scene is None else self._instances(self._scene, window)

    def _still_suits(self, scene: Scene, window: Window) -> bool:
        if window.core.start not in self._surveyed:
            return False
        model, last = scene.model, window.frames[-1]
        after = (
            last if window.closes_shot else min(last + len(window.core), self._clip.shape[0] - 1)
        )
        # A view that is lost and then comes back was only disturbed.
        ends = self._sound_images((last, after))
        if not model.steady:
            return any(map(is_plain, ends))
        first = self._image(window.core.start)
        if reach(model.expect(first).shift, first.shape) > STRAY * first.shape[1]:
            return False
        return any(model.view.locate(image) is not None for image in ends)

    def _survey(self, window: Window, progress: Progress) -> Job[Scene | None]:
        probe = Probe.among([self._image(frame) for frame in spread_over(window.frames, PROBES)])
        if probe is None:
            return None
        for frames in self._spans(window):
            images = []
            for image in self._sound_images(spread_over(frames, SAMPLES)):
                images.append(image)
                yield progress
            if (samples := probe.matching(images)) is not None:
                scene = yield from self._modelled(samples, progress)
                if (
                    samples.plain
                    and samples.steady
                    and (scene.holds_subjects or not scene.is_uncovered)
                ):
                    # Slow cells pass for scenery, and their drift for the camera's.
                    scene = yield from self._modelled(samples.as_ground(), progress)
                if scene.is_uncovered:
                    self._surveyed, self._failures = frames, 0
                    return scene
                break
        # Where surveys keep failing, they must not take more and more of the time.
        self._retry_at = window.core.start + SPANS[-1] * 2**self._failures
        self._failures += 1
        return None

    def _modelled(self, samples: Samples, progress: Progress) -> Job[Scene]:
        model = build_model(samples, self._region)
        yield progress
        return Scene(model, samples.images)

    def _spans(self, window: Window) -> list[range]:
        length, start, spans = self._clip.shape[0], window.core.start, []
        for span in SPANS:
            first = start if window.opens_shot else max(min(start - span // 4, length - span), 0)
            stop = window.frames.stop if window.closes_shot else min(first + span, length)
            spans.append(range(first, stop))
        return list(dict.fromkeys(spans))

    def _instances(self, scene: Scene, window: Window) -> Iterator[Instances]:
        model = scene.model
        before = self._image(max(window.core.start - 1, window.frames.start))
        found = scene.learn(before, self._later(window.core.start))
        hidden, last_shift = (
            found.mask(scene.subjects.scores(found) > 0.5),
            model.expect(before).shift,
        )
        for frame in window.core:
            image = self._image(frame)
            inside, scores = scene.instances(image, self._later(frame))
            shift = model.expect(image).shift
            camera: Floats | None = chain(undo(last_shift), shift)
            if not model.steady:
                camera = View(before, hidden).locate(image, far=False)
                hidden = np.r_[False, scores > 0.5].take(inside)
            before, last_shift = image, shift
            labels = np.zeros(self._clip.grid, np.int32)
            np.copyto(labels[self._box], inside, where=self._region)
            # Without the camera's motion, a subject that it follows would seem never to travel.
            seen_moving = camera is None or scene.subjects_linger
            camera = chain(
                chain(undo(self._to_grid), IDENTITY if camera is None else camera), self._to_grid
            )
            yield Instances(frame, labels, scores, seen_moving, camera)

    def _image(self, frame: int) -> Image:
        images = self._clip.images(frame, frame + 1)
        assert images is not None
        return np.ascontiguousarray(images[0][self._box])

    def _later(self, frame: int) -> Image:
        """Or, at the end of the video, earlier."""
        fits = frame + SETTLING < self._clip.shape[0]
        choices = [frame + SETTLING] * fits + [max(frame - SETTLING, 0), frame]
        return next(self._sound_images(choices))

    def _sound_images(self, frames: Iterable[int]) -> Iterator[Image]:
        """A damaged frame outside the window must not stop it."""
        for _, image in self._clip.sound_images(frames):
            yield np.ascontiguousarray(image[self._box])
