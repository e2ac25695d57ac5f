"""The places where an id may be wrong: crossings, gaps, births and deaths.

They are derived from the masks, the links and the decisions, so the list follows every edit.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import batched, chain, combinations
from typing import Literal

import numpy as np
from scipy.spatial import KDTree

from napari_ltms.link.matching import best_matching
from napari_ltms.measure.positions import POSITION, Rows, Snapshot
from napari_ltms.progress import Job, Progress
from napari_ltms.project.project import Project
from napari_ltms.project.values import Link

type Kind = Literal["crossing", "gap", "birth", "death"]

DECISIONS = "decisions"
"""The project's value that lists, for each decision, the (frame, x, y) of the masks it fixed."""

SURE = 10.0
"""The margin, in log-odds, from which a link is not worth a look."""
REACH = 3.0
"""Body lengths, times the root of the frames between, within which two masks may be one animal."""
LONGEST_CONTACT = 25
"""Frames searched, each way from a crossing, for one in which the two are apart."""
SAME_EVENT = 3
"""Frames. Doubts this close in time, about the same objects, are one."""
CANDIDATES = 8
"""Beginnings that the end of a track is compared with."""


@dataclass(frozen=True)
class IdentityDoubt:
    """A place where an id may be wrong. Printing it gives the question to answer."""

    kind: Kind
    """`crossing`, `gap`, `birth` (a track begins) or `death` (a track ends)."""
    frame: int
    """The frame to look at."""
    objects: tuple[int, ...]
    """The two that cross, or the one in question. After a death, also what may continue it."""
    x: float
    """Pixels from the left of the video."""
    y: float
    """Pixels from its top."""
    margin: float
    """Log-odds in favour of the ids as they are. Small is doubtful."""

    def __str__(self) -> str:
        first, *others = self.objects
        match self.kind, others:
            case "crossing", [other]:
                return f"{first} and {other} cross. Did they keep their ids?"
            case "death", [other]:
                return f"{first} ends, and {other} begins nearby. Are they really two?"
            case "death", _:
                return f"{first} ends inside the view. Is it really gone?"
            case "birth", _:
                return f"{first} begins inside the view. Is it really new?"
        return f"{first} was lost and found. Is it the same one?"


def find_doubts(positions: Snapshot) -> Job[list[IdentityDoubt]]:
    """Those that nobody has decided yet, worst first."""
    project, found = positions.project, list[IdentityDoubt]()
    for some in batched(chain(_breaks(positions), _weak_links(positions)), 64, strict=False):
        found += filter(None, some)
        yield Progress("Finding doubts", 0, 1)
    lengths = {label: len(one.frames) for label, one in project.objects.items()}
    found.sort(key=lambda d: (d.margin, -sum(lengths.get(i, 0) for i in d.objects), d.frame))

    covered = defaultdict[int, list[set[int]]](list)

    def cover(masks: Rows) -> None:
        ids, frames = set(masks["id"].tolist()), masks["frame"]
        for frame in range(frames.min() - SAME_EVENT, frames.max() + SAME_EVENT + 1):
            covered[frame].append(ids)

    for places in project.value(DECISIONS) or ():
        if len(masks := np.concatenate([positions.nearest(*place)[:1] for place in places])):
            cover(masks)
    doubts = []
    for doubt in found:
        if not any(ids.issuperset(doubt.objects) for ids in covered[doubt.frame]):
            doubts.append(doubt)
            cover(masks_around(positions, doubt.objects, doubt.frame))
            yield Progress("Finding doubts", 0, 1)
    return doubts


def decided_frames(project: Project) -> set[int]:
    """Those in which a decision has confirmed objects."""
    return {frame for places in project.value(DECISIONS) or () for frame, _, _ in places}


def masks_around(positions: Snapshot, objects: Sequence[int], frame: int) -> Rows:
    """Each object's last mask before `frame` and its first from there on, clear of the others."""
    seen = [positions.project.objects[label].frames for label in objects]
    places = [int(frames.searchsorted(frame)) for frames in seen]
    before = [frames[:place][::-1] for frames, place in zip(seen, places, strict=True)]
    after = [frames[place:] for frames, place in zip(seen, places, strict=True)]
    masks = []
    for side in (before, after):
        near = [frames[:LONGEST_CONTACT].tolist() for frames in side]
        shared = (f for f in near[0] if all(f in frames for frames in near))
        groups = ([positions.of(label, f) for label in objects] for f in shared)
        nearest = [positions.of(i, f[0]) for i, f in zip(objects, near, strict=True) if f]
        masks += next((group for group in groups if _are_apart(group)), nearest)
    return np.array(masks, POSITION)


def _are_apart(masks: Sequence[np.void]) -> bool:
    return all(
        ((a[:2] > b[:2] + b[2:]) | (b[:2] > a[:2] + a[2:])).any()
        for a, b in combinations((mask["box"] for mask in masks), 2)
    )


def _separation(first: np.void, second: np.void) -> float:
    """In the unit of `REACH`."""
    length = max(first["box"][2:].max(), second["box"][2:].max())
    frames = max(abs(int(second["frame"] - first["frame"])), 1)
    return float(np.hypot(*(second["centre"] - first["centre"])) / length / frames**0.5)


def _weak_links(positions: Snapshot) -> Iterator[IdentityDoubt | None]:
    """Also the gaps that no link spans, as in masks from elsewhere. None is a step of no result."""
    objects, by_frame = positions.project.objects, defaultdict[int, list[Link]](list)
    for link in positions.project.links():
        by_frame[link.frame].append(link)
    gaps = defaultdict[int, dict[int, int]](dict)
    for label, found in objects.items():
        for index in np.flatnonzero(np.diff(found.frames) > 1):
            gaps[int(found.frames[index + 1])][label] = int(found.frames[index])
    doubtful = {f for f, links in by_frame.items() if any(link.margin < SURE for link in links)}
    for frame in sorted(doubtful | gaps.keys()):
        links = by_frame[frame] if len(positions.in_frame(frame)) else []
        nearby = [positions.nearest(*link[:3])[:2] for link in links]
        for link, (own, *others) in zip(links, nearby, strict=True):
            label = int(own["id"])
            if link.margin >= SURE or objects[label].frames[0] == frame:
                continue
            # Two links that lose as much in changing are each other's alternative.
            twins = [
                rows[0]
                for other, rows in zip(links, nearby, strict=True)
                if np.isclose(other.margin, link.margin) and rows[0]["id"] != label
            ]
            rivals = [
                int(rival["id"])
                for rival in twins + others * (label not in gaps[frame])
                if _separation(own, rival) < REACH
            ]
            ids = tuple(sorted([label, *rivals[:1]]))
            yield IdentityDoubt("crossing" if rivals else "gap", frame, ids, *link[1:])
        for label in gaps[frame].keys() - {int(rows[0]["id"]) for rows in nearby}:
            last, back = positions.of(label, gaps[frame][label]), positions.of(label, frame)
            margin = SURE * max(1 - _separation(last, back) / REACH, 0)
            yield _doubt_at(back, "gap", margin)
        yield None


def _breaks(positions: Snapshot) -> Iterator[IdentityDoubt | None]:
    """Tracks that begin or end with no cause: not at the border, nor in a division."""
    project = positions.project
    objects, size = project.objects.values(), project.shape[:0:-1]
    start = min((one.span.start for one in objects), default=0)
    stop = max((one.span.stop for one in objects), default=0)
    mothers = {one.parent for one in objects}
    births, deaths = list[np.void](), list[np.void]()
    for one in objects:
        for masks, frame, is_explained in (
            (births, one.span[0], one.span.start == start or one.parent),
            (deaths, one.span[-1], one.span.stop == stop or one.id in mothers),
        ):
            if not is_explained:
                box = (mask := positions.of(one.id, frame))["box"]
                if box[:2].all() and (box[:2] + box[2:] < size).all():
                    masks.append(mask)
        yield None
    heirs = _heirs(np.array(deaths, POSITION), np.array(births, POSITION))
    yield from (_doubt_at(mask, "death", heir=heirs.get(int(mask["id"]), 0)) for mask in deaths)
    explained = set(heirs.values())
    yield from (_doubt_at(mask, "birth") for mask in births if mask["id"] not in explained)


def _doubt_at(mask: np.void, kind: Kind, margin: float = 0.0, heir: int = 0) -> IdentityDoubt:
    (x, y), objects = mask["centre"].tolist(), tuple(filter(None, (int(mask["id"]), heir)))
    return IdentityDoubt(kind, int(mask["frame"]), objects, x, y, margin)


def _heirs(deaths: Rows, births: Rows) -> dict[int, int]:
    """For each track that ends, the one that most likely continues it, if any could."""
    if not len(deaths) or not len(births):
        return {}
    ends, starts = (np.column_stack([m["centre"], m["frame"]]) for m in (deaths, births))
    _, nearest = KDTree(starts).query(ends, np.arange(min(CANDIDATES, len(births))) + 1)
    rows, columns = np.indices(nearest.shape)[0].ravel(), nearest.ravel()
    separations = np.array(list(map(_separation, deaths[rows], births[columns], strict=True)))
    gains = (REACH - separations) * (births["frame"][columns] > deaths["frame"][rows])
    chosen = best_matching(rows, columns, gains)
    ids = deaths["id"][rows[chosen]].tolist(), births["id"][columns[chosen]].tolist()
    return dict(zip(*ids, strict=True))
