"""Judging a new track with hindsight: a known thing back in view, a part, noise, or new."""

from collections.abc import Iterable

import numpy as np

from napari_ltms.link.track import Track

SAME_LOOK = 0.6
UNMISTAKABLE_LOOK = 0.85
"""With this likeness and a similar size, a thing lost in mid-frame may return anywhere in it."""

BRIEF_ABSENCE = 8
"""Frames. A thing lost at the border for longer has left; in a crowd, any lost thing has."""

PARTING = 0.8
"""Of the larger one's size: things whose distance varies by this much move independently."""

FAR = 1.6
"""Times their sizes together: things whose centres are this far apart are not one."""

BESIDE = 0.5
"""Of a thing's size: a piece that appears within this gap may be a part of it."""


def find_return(track: Track, lost: Iterable[Track], crowd: bool) -> Track | None:
    """The lost object that a new track most likely is."""
    best, best_cost = None, np.inf
    for old in lost:
        absence = track.first.frame - old.last.frame
        gone = absence > BRIEF_ABSENCE and (crowd or old.last.at_border or track.first.at_border)
        if absence <= 0 or gone:
            continue
        likeness = old.likeness(track.look)
        size = max(old.size, track.size)
        travel = np.linalg.norm(old.velocity) * min(absence, BRIEF_ABSENCE)
        distance = old.distance_to(track.first) / (size * (1 if crowd else 2) + 0.5 * travel)
        same_size = min(old.size, track.size) > 0.6 * size
        unmistakable = not crowd and same_size and likeness > UNMISTAKABLE_LOOK
        cost = distance + 2 * (1 - likeness)
        near = distance < 1 and likeness > SAME_LOOK
        if (near or (unmistakable and not track.first.at_border)) and cost < best_cost:
            best, best_cost = old, cost
    return best


def travels(track: Track) -> bool:
    """Whether it goes somewhere steadily, where a flickering patch's centre only jumps about."""
    steps = np.diff(list(track.trail.values()), axis=0)
    lengths, distance = np.linalg.norm(steps, axis=1), np.linalg.norm(steps.sum(0))
    steady = distance > 0.7 * lengths.sum() and distance > 2.5 * lengths.max(initial=0)
    return bool(steady and distance > max(0.5 * track.size, 2))


def is_part(track: Track, watched: int) -> bool:
    """Whether a track that began at or beside its host stayed with it for `watched` frames."""
    host = track.host
    if host is None:
        return False
    return track.seen < 0.7 * watched or not are_independent(track, host)


def are_independent(track: Track, other: Track) -> bool:
    """Parts of one thing stay close, and at about the same distance from each other."""
    larger = max(track.size, other.size)
    if other.label in track.rivals or track.label in other.rivals:
        return True
    return not are_close(track, other) or track.parting(other) > PARTING * larger


def are_close(track: Track, other: Track) -> bool:
    distance = np.linalg.norm(track.last.centre - other.last.centre)
    return bool(distance < FAR * (track.size + other.size))
