"""Giving the pieces of one frame to the tracks of the frame before."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment

from napari_ltms.arrays import Image, Labels
from napari_ltms.link.identity import are_independent
from napari_ltms.link.pieces import pixels_by_label, share_out
from napari_ltms.link.track import Sighting, Track

LEAST_OVERLAP = 0.15
"""Of a track's expected pixels, for a piece to continue it."""

STEADY_AFTER = 3
"""Frames. A younger track gets no share of a piece that an older one also claims."""

LONGEST_OVERLAP = 8
"""Frames. In a crowd, tracks that have the shape of one subject for longer are one."""

JUMP = 3.0
"""Times its size: how far a small, quick thing may land from where it was expected."""


@dataclass(frozen=True)
class Assignment:
    claimed: dict[int, Labels]
    """The pixels (N, 2) of each continued track, by its key."""
    unclaimed: list[tuple[Labels, int | None]]
    """Each other piece, and the key of the track that it broke away from."""


def assign_pieces(
    frame: int,
    pieces: Labels,
    image: Image | None,
    tracks: Mapping[int, Track],
    expected: Mapping[int, Labels],
    crowd: bool,
) -> Assignment:
    """`expected` holds the pixels (N, 2) at which each track of the frame before should be now."""
    points = pixels_by_label(pieces)
    claims: dict[int, list[int]] = {}
    sources: dict[int, tuple[int, int]] = {}
    for key, where in expected.items():
        hit, counts = np.unique(pieces[where[:, 1], where[:, 0]], return_counts=True)
        overlaps = {int(p): int(count) for p, count in zip(hit, counts, strict=True) if p}
        for piece, count in overlaps.items():
            sources[piece] = max(sources.get(piece, (0, key)), (count, key))
        if overlaps:
            best = max(overlaps, key=overlaps.__getitem__)
            if overlaps[best] >= LEAST_OVERLAP * min(len(where), len(points[best])):
                claims.setdefault(best, []).append(key)

    claimed: dict[int, Labels] = {}
    for piece, keys in claims.items():
        owners = _owners(keys, tracks, crowd)
        own = points.pop(piece)
        if len(owners) == 1:
            claimed[owners[0]] = own
            continue
        looks = [tracks[key].look for key in owners]
        shares = share_out(own, [expected[key] for key in owners], looks, image)
        claimed |= {key: own[shares == i] for i, key in enumerate(owners) if (shares == i).any()}

    missing = [key for key in expected if not any(key in keys for keys in claims.values())]
    if missing and points:
        free = {
            piece: Sighting.of(frame, own, image, pieces.shape) for piece, own in points.items()
        }
        for key, piece in _nearest({key: tracks[key] for key in missing}, free):
            claimed[key] = points.pop(piece)
    return Assignment(claimed, [(own, sources.get(p, (0, None))[1]) for p, own in points.items()])


def _owners(keys: list[int], tracks: Mapping[int, Track], crowd: bool) -> list[int]:
    """The claimants of a piece that are things of their own, the largest first."""
    owners: list[int] = []
    for key in sorted(keys, key=lambda key: (tracks[key].label is None, -tracks[key].area)):
        track = tracks[key]
        established = track.label is not None or (track.host is None and track.seen >= STEADY_AFTER)
        others = [tracks[owner] for owner in owners]
        track.merged = track.merged + 1 if owners else 0
        if crowd:
            distinct = track.merged <= LONGEST_OVERLAP
        else:
            distinct = all(are_independent(track, other) for other in others)
        if not owners or (established and distinct):
            owners.append(key)
            track.rivals |= {other.label for other in others if other.label is not None}
    return owners


def _nearest(tracks: Mapping[int, Track], free: Mapping[int, Sighting]) -> list[tuple[int, int]]:
    """Pairs of a track and a piece of about its size, close to where it was heading."""
    keys, pieces = list(tracks), list(free)
    centres = np.array([sighting.centre for sighting in free.values()])
    areas = np.array([sighting.area for sighting in free.values()])
    costs = np.ones((len(keys), len(pieces)))
    for row, track in enumerate(tracks.values()):
        reach = JUMP * min(track.size, 10) + np.linalg.norm(track.velocity)
        distance = np.linalg.norm(centres - track.last.centre - track.velocity, axis=1) / reach
        alike = np.abs(np.log(areas / track.last.area)) < np.log(3)
        costs[row, alike] = distance[alike].clip(max=1)
    pairs = zip(*linear_sum_assignment(costs), strict=True)
    return [(keys[row], pieces[column]) for row, column in pairs if costs[row, column] < 1]
