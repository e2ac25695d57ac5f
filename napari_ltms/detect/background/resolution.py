"""Choosing a finer working grid when a still view's subjects are too small for the usual one."""

from collections.abc import Sequence

import numpy as np

from napari_ltms.arrays import Image
from napari_ltms.detect.background.building import rough_model
from napari_ltms.detect.background.components import Components
from napari_ltms.detect.background.sampling import PROBES, Probe, spread_over
from napari_ltms.detect.background.subjects import Subjects
from napari_ltms.progress import Job, Progress
from napari_ltms.video.clip import Clip
from napari_ltms.video.windows import LONGEST_CORE

ENOUGH_PIXELS = 30
"""The area on the working grid from which a subject has a shape and is found in every frame."""

FINEST = 2048


def suited_resolution(clip: Clip, frames: range | None = None) -> Job[int]:
    """The longer side of a grid on which the subjects in these frames can be found.

    It is the clip's own unless the view is still and its subjects are too small for that.
    """
    video, usual = clip.video, clip.settings.resolution
    finest = min(max(clip.shape[1:]), FINEST)
    frames = frames or range(clip.shape[0])
    if video is None or clip.flow_source is not None or finest <= usual or len(frames) < PROBES:
        return usual

    def read(source: Clip, among: range) -> Job[list[Image]]:
        images = []
        for _, image in source.sound_images(spread_over(among, PROBES)):
            yield Progress("Measuring the subjects", 0, len(frames))
            images.append(image)
        return images

    # Read in order, they are decoded once, for the first window too.
    opening = [image for _, image in clip.sound_images(frames[:LONGEST_CORE])]
    if len(opening) < PROBES:
        return usual
    probe = Probe.among([opening[index] for index in spread_over(range(len(opening)), PROBES)])
    if probe is None or (area := _usual_area(probe, (yield from read(clip, frames)))) is None:
        return usual
    if area >= ENOUGH_PIXELS:
        return usual
    fine = clip.at_resolution(finest)
    images = yield from read(fine, frames)
    area = _usual_area(Probe(images[0], probe.plain), images)
    return int(np.clip(finest * np.sqrt(ENOUGH_PIXELS / area), usual, finest)) if area else usual


def _usual_area(probe: Probe, images: Sequence[Image]) -> float | None:
    """0 unless most of the frames hold a subject, and None if they show no one scene."""
    if (samples := probe.matching(images)) is None:
        return None
    model, subjects, seen = rough_model(samples), Subjects(), 0
    for image in samples.images:
        found = Components(image, model.expect(image))
        subjects.learn(found, np.zeros(len(found.area), bool))
        seen += bool((subjects.scores(found) > 0.5).any())
    return subjects.area if 2 * seen > len(samples.images) or subjects.area >= ENOUGH_PIXELS else 0
