"""What is remembered of one thing while it is followed, and after it is lost."""

from dataclasses import dataclass, field

import numpy as np
from pydantic import BaseModel

from napari_ltms.arrays import Floats, Image, Labels

COLOUR_LEVELS = 6
"""Per channel, in the histogram that stands for a thing's look."""

COLOUR_BINS = COLOUR_LEVELS**3
TRAIL_FRAMES = 200
MEMORY = 0.8
"""The weight of the past in the running means of velocity, area and look."""


def colour_bins(pixels: Image) -> Labels:
    """RGB values (..., 3) as bins of the histogram."""
    levels = pixels.astype(np.int32) * COLOUR_LEVELS >> 8
    return (levels[..., 0] * COLOUR_LEVELS + levels[..., 1]) * COLOUR_LEVELS + levels[..., 2]


def centre_of(points: Labels) -> Floats:
    """Column by column, since numpy reduces slowly along rows of two."""
    return np.array([column.mean() for column in points.T])


@dataclass(frozen=True)
class Sighting:
    """A thing in one frame, on the working grid."""

    frame: int
    centre: Floats  # (x, y)
    area: float
    look: Floats
    at_border: bool

    @classmethod
    def of(cls, frame: int, points: Labels, image: Image | None, size: tuple[int, ...]) -> Sighting:
        """From its pixels (N, 2) as (x, y)."""
        look: Floats = np.ones(COLOUR_BINS)
        if image is not None:
            sparse = points[:: len(points) // 1000 + 1]
            look = np.bincount(colour_bins(image[sparse[:, 1], sparse[:, 0]]), None, COLOUR_BINS)
        x, y = points.T
        at_border = points.min() <= 1 or x.max() >= size[1] - 2 or y.max() >= size[0] - 2
        return cls(frame, centre_of(points), len(points), look / look.sum(), bool(at_border))

    @property
    def size(self) -> float:
        return float(np.sqrt(self.area))


@dataclass(eq=False)
class Track:
    first: Sighting
    last: Sighting
    area: float
    look: Floats
    velocity: Floats = field(default_factory=lambda: np.zeros(2))
    """Pixels a frame, in the image."""
    seen: int = 1
    label: int | None = None
    """The object's id, once the track has proved to be one."""
    host: Track | None = None
    """A track that this one broke away from or appeared beside, and may be a mere part of."""
    trail: dict[int, Floats] = field(default_factory=dict)
    """Its centre in the latest frames."""
    merged: int = 0
    """Frames in a row for which it has shared one piece with a larger track."""
    rivals: set[int] = field(default_factory=set)
    """The ids of objects that it is known to move independently of."""

    @classmethod
    def begin(cls, sighting: Sighting) -> Track:
        return cls(
            sighting,
            sighting,
            sighting.area,
            sighting.look,
            trail={sighting.frame: sighting.centre},
        )

    @property
    def size(self) -> float:
        return float(np.sqrt(self.area))

    @property
    def whole(self) -> Track:
        """Itself or, while it counts as a part, what it is a part of."""
        return self if self.host is None else self.host.whole

    def extend(self, sighting: Sighting, velocity: Floats) -> None:
        past = min(MEMORY, 1 - 1 / self.seen)
        self.velocity = past * self.velocity + (1 - past) * velocity
        self.area = past * self.area + (1 - past) * sighting.area
        self.look = MEMORY * self.look + (1 - MEMORY) * sighting.look
        self.last = sighting
        self.seen += 1
        self.trail[sighting.frame] = sighting.centre
        self.trail.pop(sighting.frame - TRAIL_FRAMES, None)

    def parting(self, other: Track) -> float:
        """How much the distance between two tracks has varied while both were in sight."""
        frames = self.trail.keys() & other.trail.keys()
        offsets = np.array([self.trail[frame] - other.trail[frame] for frame in frames])
        return float(np.ptp(np.linalg.norm(offsets, axis=1))) if frames else 0.0

    def likeness(self, look: Floats) -> float:
        """The Bhattacharyya coefficient of two looks: 1 when equal, 0 with no colour in common."""
        return float(np.sqrt(self.look * look).sum())

    def distance_to(self, sighting: Sighting) -> float:
        """From where it would be by then, had it stopped or gone on as it was."""
        travel = self.velocity * (sighting.frame - self.last.frame)
        offset = sighting.centre - self.last.centre
        along = np.clip(offset @ travel / (travel @ travel + 1e-9), 0, 1)
        return float(np.linalg.norm(offset - along * travel))


class TrackRecord(BaseModel):
    """As much of an object's track as lets it return after an interrupted run resumes."""

    label: int | None
    frame: int
    centre: list[float]
    velocity: list[float]
    area: float
    colours: dict[int, float]
    at_border: bool

    @classmethod
    def of(cls, track: Track) -> TrackRecord:
        present = np.flatnonzero(track.look > 1e-3)
        return cls(
            label=track.label,
            frame=track.last.frame,
            centre=track.last.centre.tolist(),
            velocity=track.velocity.tolist(),
            area=track.area,
            colours=dict(zip(present.tolist(), track.look[present].round(3).tolist(), strict=True)),
            at_border=track.last.at_border,
        )

    def track(self) -> Track:
        look = np.zeros(COLOUR_BINS)
        look[list(self.colours)] = list(self.colours.values())
        last = Sighting(self.frame, np.array(self.centre), self.area, look, self.at_border)
        return Track(last, last, self.area, look, np.array(self.velocity), label=self.label)
