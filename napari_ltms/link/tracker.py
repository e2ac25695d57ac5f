"""Following pieces of foreground through one shot, and giving each thing one id.

Every piece that continues no track begins one. Frames are held back until each such track has
been watched long enough to judge it, so that flicker gets no id and a part gets its owner's.
"""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import combinations, count

import numpy as np

from napari_ltms.arrays import Floats, Image, Labels, Mask
from napari_ltms.link import identity
from napari_ltms.link.matching import assign_pieces
from napari_ltms.link.pauses import Pauses
from napari_ltms.link.pieces import connected_pieces, pixels_by_label, round_pieces
from napari_ltms.link.track import Sighting, Track, centre_of

HINDSIGHT = 10
"""Frames for which a new track is watched."""

SHORTEST_LIFE = 4
"""Frames. What is seen for fewer is noise."""

LEAST_AREA = 5
SPECK = 300
"""Pixels. Anything smaller must last for all the time that it is watched."""

REMEMBERED = 200
"""Lost objects that can still return."""


@dataclass(frozen=True)
class Observation:
    """One frame on the working grid."""

    frame: int
    foreground: Mask
    image: Image | None
    flow: Callable[[], Floats]
    """To the next frame. Called only when needed, as estimating it takes most of the time."""
    camera: Floats | None = None
    """The camera's flow. Given when the foreground comes from motion, and is blind to pauses."""
    crowd: bool = False
    """Many similar subjects: each piece is one, however close its neighbours."""
    plain: Mask | None = None
    """If given, foreground outside it must be seen to travel before it counts as a thing."""


class Tracker:
    def __init__(self, name: Callable[[int, Labels], int], lost: list[Track] | None = None) -> None:
        """`name` gives the id for a new object, from a frame and its pixels (N, 2) there."""
        self._name = name
        self.lost = deque(lost or [], maxlen=REMEMBERED)
        self._live: dict[int, Track] = {}
        self._unjudged: deque[Track] = deque()
        self._points: dict[int, Labels] = {}
        self._pauses = Pauses()
        self._waiting: deque[tuple[Observation, list[tuple[Track, Labels]]]] = deque()
        self._previous: Observation | None = None
        self._keys = count(1)
        self._frames = 0

    @property
    def known(self) -> list[Track]:
        """The tracks that have an id."""
        return [track for track in (*self.lost, *self._live.values()) if track.label is not None]

    def adopt(self, seen: Observation, labels: Labels) -> None:
        """Start from the finished labels of the frame before the first."""
        self._previous, self._frames = seen, HINDSIGHT
        for label, points in pixels_by_label(labels).items():
            key, track = next(self._keys), Track.begin(_sight(seen, points))
            track.label, track.seen = label, HINDSIGHT
            self._live[key], self._points[key] = track, points
        adopted = {track.label for track in self._live.values()}
        self.lost = deque((t for t in self.lost if t.label not in adopted), maxlen=REMEMBERED)

    def push(self, seen: Observation) -> Iterator[tuple[int, Labels]]:
        """Take the next frame; yield the frames, with their labels, that are now settled."""
        flow = self._flow_if_needed()
        expected = self._expect(flow, seen.foreground.shape)
        if flow is not None and self._previous and self._previous.camera is not None:
            self._pauses.advance(flow, self._previous.camera)
        pausing = None if seen.camera is None else seen.image
        foreground = self._pauses.add_to(seen.foreground, pausing)
        pieces = round_pieces(foreground) if seen.crowd else connected_pieces(foreground)
        found = assign_pieces(seen.frame, pieces, seen.image, self._live, expected, seen.crowd)
        for key, points in found.claimed.items():
            track, sighting = self._live[key], _sight(seen, points)
            moved = sighting.centre - track.last.centre
            if flow is not None:
                moved = centre_of(expected[key] - self._points[key])
            track.extend(sighting, moved)
        for key in self._live.keys() - found.claimed.keys():
            self._retire(key)
        self._points = found.claimed
        for points, source in sorted(found.unclaimed, key=lambda piece: -len(piece[0])):
            self._begin(seen, points, source)
        self._pauses.watch(self._points, pausing)
        self._previous = seen
        self._frames += 1
        self._waiting.append((seen, [(self._live[k], own) for k, own in self._points.items()]))
        if len(self._waiting) > HINDSIGHT:
            yield self._settle()

    def flush(self) -> Iterator[tuple[int, Labels]]:
        while self._waiting:
            yield self._settle()

    def _flow_if_needed(self) -> Floats | None:
        """Velocity is enough for a still camera's subjects, until two come close."""
        previous = self._previous
        if previous is None or not self._points:
            return None
        if previous.camera is None and not previous.crowd:
            pairs = combinations([track for track in self._live.values() if track.label], 2)
            if not any(identity.are_close(*pair) for pair in pairs):
                return None
        return previous.flow()

    def _expect(self, flow: Floats | None, size: tuple[int, ...]) -> dict[int, Labels]:
        """Where each track's pixels should be in the next frame."""
        expected = {}
        for key, points in self._points.items():
            step = self._live[key].velocity if flow is None else flow[points[:, 1], points[:, 0]]
            expected[key] = (
                np.rint(points + step).astype(np.int32).clip(0, np.subtract(size, 1)[::-1])
            )
        return expected

    def _begin(self, seen: Observation, points: Labels, source: int | None) -> None:
        key, track = next(self._keys), Track.begin(_sight(seen, points))
        if not seen.crowd:
            host = self._live.get(source or 0) or self._neighbour(points)
            track.host = host and host.whole
        self._live[key], self._points[key] = track, points
        self._unjudged.append(track)

    def _neighbour(self, points: Labels) -> Track | None:
        own = points[:: len(points) // 100 + 1]
        gaps = {}
        for key, others in self._points.items():
            offsets = own[:, None] - others[:: len(others) // 300 + 1]
            gaps[key] = np.sqrt((offsets**2).sum(-1).min() / len(others))
        nearest = min(gaps, key=gaps.__getitem__, default=0)
        return self._live[nearest] if gaps and gaps[nearest] < identity.BESIDE else None

    def _retire(self, key: int) -> None:
        track = self._live.pop(key)
        if track.label is not None:
            self.lost.append(track)

    def _settle(self) -> tuple[int, Labels]:
        seen, present = self._waiting[0]
        while self._unjudged and self._unjudged[0].first.frame <= seen.frame:
            self._judge(self._unjudged.popleft(), seen.crowd)
        self._waiting.popleft()
        labels = np.zeros(seen.foreground.shape, np.uint16)
        for track, points in present:
            labels[points[:, 1], points[:, 0]] = track.whole.label or 0
        return seen.frame, labels

    def _judge(self, track: Track, crowd: bool) -> None:
        key = next((key for key, live in self._live.items() if live is track), None)
        life = SHORTEST_LIFE if track.area > SPECK else HINDSIGHT
        lasting = track.seen >= (2 if crowd else min(life, self._frames))
        lasting = lasting and track.area >= LEAST_AREA
        sights = [(s, own) for s, present in self._waiting for t, own in present if t is track]
        plain = [s.plain is None or bool(s.plain[own[:, 1], own[:, 0]].any()) for s, own in sights]
        lasting = lasting and (2 * sum(plain) > len(plain) or identity.travels(track))
        part = identity.is_part(track, len(self._waiting))
        old = identity.find_return(track, self.lost, crowd) if lasting else None
        if old is not None and not (part and track.area < 0.3 * old.area):
            self.lost.remove(old)
            track.label = old.label
        elif lasting and not part:
            seen, points = max(sights, key=lambda sight: len(sight[1]))
            track.label = self._name(seen.frame, points)
        if track.label is not None:
            track.host = None
            if key is None:
                self.lost.append(track)
        elif key is not None:
            self._fold(key)

    def _fold(self, key: int) -> None:
        """Hand a part's pixels to its host. If it stays apart, it is judged again."""
        track, points = self._live[key], self._points.pop(key)
        self._retire(key)
        host = next((k for k, live in self._live.items() if live is track.host), None)
        if host is not None:
            self._points[host] = np.concatenate([self._points[host], points])


def _sight(seen: Observation, points: Labels) -> Sighting:
    return Sighting.of(seen.frame, points, seen.image, seen.foreground.shape)
