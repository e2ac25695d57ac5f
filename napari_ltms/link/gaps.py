"""Showing an individual where the detector missed it: in a short gap, or while it rests.

Its body is carried on from the frames on either side, for as long as the image still shows it.
"""

from collections import defaultdict
from collections.abc import Iterator
from copy import copy
from itertools import pairwise

import numpy as np

from napari_ltms.arrays import Floats
from napari_ltms.link.body import Body, colour_match
from napari_ltms.link.detections import Indices, Pixels
from napari_ltms.link.footage import Footage
from napari_ltms.link.motion import STEPS, recent_velocity
from napari_ltms.link.tracks import Tracks

STILL_THERE = 0.55
"""The least match of a body's colours with the image."""

FADING_FRAMES = 12
"""A thing found by its motion loses its mask over about this many frames as it stops."""

WHOLE = 0.8
"""Of its largest area in those frames, for a sighting to show all of it."""

RESTING_SPEED = 0.4
"""Pixels a frame against the scenery."""


class GapFiller:
    def __init__(self, tracks: Tracks, footage: Footage) -> None:
        self._tracks, self._paths, self._footage = tracks, tracks.paths, footage
        self.bodies: defaultdict[int, dict[int, Body]] = defaultdict(dict)
        """For each frame, the carried bodies by track."""

    def fill(self) -> Iterator[int]:
        """Yields each frame that it works on."""
        frames, shot = self._paths.frames, self._paths.shot
        for track, parts in enumerate(self._tracks.sightings[1:], 1):
            largest_first = parts[np.argsort(-self._paths.areas[parts])]
            sightings = largest_first[np.unique(frames[largest_first], return_index=True)[1]]
            stretches = np.split(sightings, np.flatnonzero(np.diff(frames[sightings]) > 1) + 1)
            for before, after in pairwise(stretches):
                yield from self._carry(track, before, 1, frames[after[0]])
                yield from self._carry(track, after[::-1], -1, frames[before[-1]])
            if self._may_rest(sightings):
                yield from self._carry(track, stretches[-1], 1, shot.frames.stop, resting=True)
                start = shot.frames.start - 1
                yield from self._carry(track, stretches[0][::-1], -1, start, resting=True)

    def _may_rest(self, sightings: Indices) -> bool:
        """Only what has really gone somewhere, so that no fault of the flow sticks."""
        paths = self._paths
        travel = np.ptp(paths.places[sightings], axis=0).max()
        by_motion = paths.detections(sightings[[0, -1]])["seen_moving"].any()
        return bool(by_motion and travel > np.sqrt(paths.areas[sightings].max()))

    def _carry(
        self, track: int, approach: Indices, step: int, stop: int, resting: bool = False
    ) -> Iterator[int]:
        """`approach` holds the sightings that lead up to the gap."""
        paths, shot = self._paths, self._paths.shot
        last, recent = paths.frames[approach[-1]], paths.areas[approach[-FADING_FRAMES:]]
        whole = np.flatnonzero(recent >= WHOLE * recent.max())[-1]
        approach = approach[: len(approach) - len(recent) + whole + 1][-STEPS - 1 :]
        has_left = resting and paths.detections(approach)["at_rim"][-1]
        if last + step == stop or has_left or not paths.clear[approach[-1]]:
            return
        start, row = int(paths.frames[approach[-1]]), paths.rows[approach[-1]]
        images = self._footage.read(range(start, stop, step))
        points = Pixels.of(shot.labels(start)).points(row - shot.rows_in(start).start)
        velocity = recent_velocity(paths.places[approach], paths.frames[approach])
        body = Body(points, next(images)[1], velocity)
        for frame, image in images:

            def fit(x: Indices, y: Indices, colours: Floats, image: Floats = image) -> Floats:
                in_view = (x >= 0) & (y >= 0) & (x < image.shape[1]) & (y < image.shape[0])
                return in_view * colour_match(image[y * in_view, x * in_view], colours)

            body.advance(step, shot.drift_at(frame) - shot.drift_at(frame - step))
            expected = body.centre
            match = body.search(fit)
            body.velocity = body.velocity + (body.centre - expected) / (2 * step)
            strays = (frame - last) * step > STEPS and np.hypot(*body.velocity) > RESTING_SPEED
            if match < STILL_THERE or (resting and strays):
                return
            self.bodies[frame].setdefault(track, copy(body))
            yield frame
