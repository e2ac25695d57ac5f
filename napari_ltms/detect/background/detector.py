"""Finding the subjects of a still camera by how they differ from its background."""

from collections.abc import Iterator

import numpy as np

from napari_ltms.arrays import Floats, Image
from napari_ltms.detect.background.plate import Changes, Plate, to_floats
from napari_ltms.detect.background.shapes import connected_pieces, mend, round_pieces
from napari_ltms.detect.background.survey import blank_plate, is_blank, is_mostly_flat, steady_plate
from napari_ltms.detect.background.view import IDENTITY, View
from napari_ltms.detect.contract import Search
from napari_ltms.instances import Instances
from napari_ltms.progress import Job, Progress
from napari_ltms.video.windows import Window

SAMPLES = 21
SPANS = (20_000, 1_000, 150)
"""Frames sampled around a window, tried in turn. The longer, the longer a subject may rest."""

MATCHING_SHARE = 0.65
"""Of the samples, that must show one view."""

BRIEF_SHOT = 150
"""Frames. In a shorter view of a textured scene pauses are short, and flow is more exact."""

RETRY_AFTER = 200
"""Frames. A survey that found no plate is not repeated sooner within a shot."""

CROWD = 5
"""Subjects on a blank ground. From this many on, those that touch are parted by their shape."""


class BackgroundDetector:
    """Keeps a plate for as long as the windows show its view."""

    def __init__(self, search: Search) -> None:
        self._clip, self._region = search.clip, search.region
        self._plate: Plate | None = None
        self._blank = self._crowd = False
        self._valid = range(0)
        self._retry_at = 0

    def detect(self, window: Window, progress: Progress) -> Job[Iterator[Instances] | None]:
        if self._clip.flow_source is not None:
            return None
        images = self._clip.images(window.frames.start, window.frames.stop)
        if images is None or not (yield from self._covers(window, images, progress)):
            return None
        return self._instances(window, images)

    def _covers(self, window: Window, images: Image, progress: Progress) -> Job[bool]:
        """Whether this window can be segmented by a plate, which is made if need be."""
        probes = [to_floats(images[i]) for i in np.linspace(0, len(images) - 1, 3, dtype=int)]
        if window.opens_shot:
            self._plate, self._retry_at = None, 0
        if self._plate is not None and window.core.start in self._valid:
            view = self._plate.view
            if any(is_blank(probe) or view.locate(probe)[1] for probe in probes):
                return True
        self._plate = None
        if window.core.start >= self._retry_at and len(images) > 2:
            blank = sum(map(is_blank, probes)) > 1
            view = View(probes[1])
            if blank or (view.locate(probes[0])[1] and view.locate(probes[2])[1]):
                self._retry_at = window.core.start + RETRY_AFTER
                yield from self._survey(window, probes[1], blank, progress)
        return self._plate is not None

    def _instances(self, window: Window, images: Image) -> Iterator[Instances]:
        for frame, image in zip(window.core, images[window.inner], strict=True):
            subjects = self._compare(to_floats(image)).subjects
            if self._region is not None:
                subjects &= self._region
            if self._crowd:
                labels = round_pieces(mend(subjects, seam=0))
            else:
                labels = connected_pieces(mend(subjects))
            yield Instances(frame, labels, np.ones(labels.max(), np.float32), seen_moving=False)

    def _compare(self, frame: Floats) -> Changes:
        assert self._plate is not None
        drift = IDENTITY if self._blank else self._plate.view.locate(frame)[0]
        return self._plate.compare(frame, drift)

    def _survey(self, window: Window, probe: Floats, blank: bool, progress: Progress) -> Job[None]:
        length = self._clip.shape[0]
        for span in dict.fromkeys(min(span, length) for span in SPANS):
            start = min(max(window.core.start - span // 4, 0), length - span)
            if window.opens_shot:
                start = window.core.start
            stop = window.frames.stop if window.closes_shot else min(start + span, length)
            if stop - start < BRIEF_SHOT and not (blank or is_mostly_flat(probe)):
                break
            samples: list[Floats] = []
            for frame in np.unique(np.linspace(start, stop - 1, SAMPLES, dtype=int)).tolist():
                images = self._clip.images(frame, frame + 1)
                assert images is not None
                samples.append(to_floats(images[0]))
                yield progress
            steady = _steady_samples(samples, probe, blank)
            bare = [sample for sample in samples if blank and is_blank(sample)]
            enough = MATCHING_SHARE * len(samples)
            self._plate = steady_plate(steady) if steady else None
            self._blank = self._plate is None and len(bare) >= enough
            if self._blank:
                self._plate = blank_plate(bare)
            if steady or self._blank:
                self._valid = range(start, stop)
                break
        if self._plate is not None:
            self._retry_at = 0
            counts = [
                connected_pieces(self._compare(sample).subjects).max() for sample in samples[::4]
            ]
            self._crowd = blank and bool(np.median(counts) >= CROWD)


def _steady_samples(
    samples: list[Floats], probe: Floats, blank: bool
) -> list[tuple[Floats, Floats]]:
    """The samples that show one view, if enough do, each with its drift from that view."""
    # On blank ground a large subject can hide too much of the view to recognise it by.
    for view in map(View, [probe, *(samples[::7] if blank else [])]):
        located = [(sample, *view.locate(sample, blank)) for sample in samples]
        steady = [(sample, drift) for sample, drift, same in located if same]
        if len(steady) >= MATCHING_SHARE * len(samples):
            return steady
    return []
