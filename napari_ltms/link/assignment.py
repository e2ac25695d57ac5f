"""Joining the runs of a whole shot with one assignment, from motion, size and appearance.

Gains are log-odds. Runs are numbered as in `Paths`.
"""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from napari_ltms.arrays import Floats, Mask
from napari_ltms.link.appearance import AppearanceModel
from napari_ltms.link.detections import Indices
from napari_ltms.link.matching import best_matching, margins
from napari_ltms.link.motion import STEPS, MotionModel, State, recent_velocity
from napari_ltms.link.paths import Paths

CERTAIN = 100.0
"""For joining the end or the start of a run that is known to go on."""

IN_THE_OPEN, OUT_OF_VIEW = 1.0, -5.0
"""For joining one where it vanishes or appears. What leaves the view seldom returns."""

SWAP = 1.0
"""Against a link that the carried bodies did not make, where they lay on one another. It grows
with the square of the least distance between them."""

NEAREST = 10
"""Starts that an end is compared with, both the nearest and the soonest."""


@dataclass(frozen=True)
class Joins:
    earlier: Indices
    later: Indices
    margins: Floats
    """Log-odds by which each won against the next best choice."""
    sightings: Indices
    """Where each was most in doubt, on the path of the later run."""


def join_runs(paths: Paths, counts: Indices | None, newborn: Mask) -> Joins:
    """`counts` holds the individuals of each region, if known. `newborn` runs have no past."""
    ends, starts = _states(paths, paths.last, -1), _states(paths, paths.first, 1)
    goes_on, goes_back = (np.isin(np.arange(len(paths.last)), paths.passages + i) for i in (0, 1))
    options = _in_contacts(paths) | _across_edges(paths)
    gaps = _across_gaps(paths, ends, starts, ~goes_on, ~goes_back & ~newborn, counts)
    options |= {pair: (0.0, paths.first[pair[1]]) for pair in gaps}
    if not options:
        return Joins(*np.zeros((4, 0), np.intp))
    earlier, later = np.array(list(options)).T
    costs, sightings = np.array(list(options.values())).T

    left = np.maximum(_out_of_view(paths, paths.last), paths.leaves[paths.last])
    entered = np.maximum(_out_of_view(paths, paths.first), paths.leaves[paths.first - 1])
    priors = [IN_THE_OPEN + (OUT_OF_VIEW - IN_THE_OPEN) * share for share in (left, entered)]
    ending, starting = (
        np.where(bound | (counts is not None), CERTAIN * (1 + bound), prior)
        for bound, prior in zip((goes_on, goes_back), priors, strict=True)
    )
    runs = np.where(paths.clear, paths.run_before, -1 - np.arange(len(paths.clear)))
    motion = MotionModel.fit(paths.places, runs, float(np.prod(paths.shot.grid)))
    looks = paths.shot.detections["appearance"]
    spans = (slice(first, last + 1) for first, last in zip(paths.first, paths.last, strict=True))
    seen = [looks[paths.rows[span][paths.clear[span]]] for span in spans]
    gains = (
        motion.log_odds(ends[earlier], starts[later], (left[earlier] == 0) & (entered[later] == 0))
        + AppearanceModel(seen, starts.frame, ends.frame).log_odds(earlier, later)
        + ending[earlier]
        + starting[later]
        - costs
    )
    chosen = best_matching(earlier, later, gains)
    won_by = margins(earlier, later, gains, chosen)
    if counts is not None:
        kept = _leaving_enough(paths, counts, earlier[chosen], gains[chosen])
        chosen, won_by = chosen[kept], won_by[kept]
    return Joins(earlier[chosen], later[chosen], won_by, sightings[chosen].astype(np.intp))


type Options = dict[tuple[int, int], tuple[float, int]]
"""For an earlier and a later run: the cost of joining them, and at which sighting."""


def _states(paths: Paths, sightings: Indices, inward: int) -> State:
    """At the given end of each run. The velocity comes from further along its path."""
    velocities, steps = [], []
    for sighting in sightings:
        along = (sighting + inward * np.arange(STEPS + 1))[::-1]
        along = along[(along >= 0) & (along < len(paths.path))]
        along = along[paths.path[along] == paths.path[sighting]]
        velocities.append(recent_velocity(paths.places[along], paths.frames[along]))
        steps.append(len(along) - 1)
    sure, size = 1 - 0.2 ** np.array(steps), np.sqrt(paths.areas[sightings])
    return State(paths.frames[sightings], paths.places[sightings], np.array(velocities), size, sure)


def _out_of_view(paths: Paths, sightings: Indices) -> Floats:
    """From 0 to 1: how surely each run, at this end of it, is crossing the edge of the view."""
    largest = np.maximum.reduceat(paths.areas, paths.first)
    missing = 1 - paths.areas[sightings] / largest
    return paths.detections(sightings)["at_rim"] * (0.3 + 2 * missing).clip(0, 1)


def _in_contacts(paths: Paths) -> Options:
    """Each passage as it is, and each change from one passage to another that it touched."""
    options = {(run, run + 1): (0.0, int(paths.last[run]) + 1) for run in paths.passages.tolist()}
    runs = paths.run_before
    within = np.flatnonzero(np.arange(len(runs)) > paths.last[runs])
    within = within[np.argsort(paths.rows[within], kind="stable")]
    closest: dict[tuple[int, int], tuple[float, int]] = {}
    for offset in range(1, len(within)):
        first, second = within[:-offset], within[offset:]
        together = paths.rows[first] == paths.rows[second]
        if not together.any():
            break
        first, second = first[together], second[together]
        first, second = np.append(first, second), np.append(second, first)
        apart = ((paths.places[first] - paths.places[second]) ** 2).sum(1) / paths.areas[first]
        columns = (runs[first], runs[second] + 1, SWAP * (1 + 2 * apart), second)
        for earlier, later, cost, sighting in zip(*(c.tolist() for c in columns), strict=True):
            closest[earlier, later] = min(
                closest.get((earlier, later), (np.inf, 0)), (cost, sighting)
            )
    for (_, later), (_, sighting) in sorted(closest.items(), key=lambda item: -item[1][0]):
        options[later - 1, later] = (0.0, sighting)
    return options | closest


def _across_edges(paths: Paths) -> Options:
    """Between runs that pass so close to one another that their tracklets were cut."""
    direct = paths.passages[paths.last[paths.passages] + 1 == paths.first[paths.passages + 1]]
    direct = direct[paths.clear[paths.last[direct]] & paths.clear[paths.first[direct + 1]]]
    ending = dict(
        zip(paths.detections(paths.last[direct])["tracklet"].tolist(), direct.tolist(), strict=True)
    )
    direct = direct + 1
    starting = dict(
        zip(
            paths.detections(paths.first[direct])["tracklet"].tolist(),
            direct.tolist(),
            strict=True,
        )
    )
    return {
        (ending[source], starting[target]): (cost, int(paths.first[starting[target]]))
        for source, target, cost in paths.shot.edges.tolist()
        if source in ending and target in starting
    }


def _across_gaps(
    paths: Paths,
    ends: State,
    starts: State,
    open_end: Mask,
    open_start: Mask,
    counts: Indices | None,
) -> set[tuple[int, int]]:
    pairs: set[tuple[int, int]] = set()
    regions = paths.detections(paths.first)["region"]
    for region in np.unique(regions):
        earlier = np.flatnonzero(open_end & (regions == region))
        later = np.flatnonzero(open_start & (regions == region))
        if not len(earlier) or not len(later):
            continue
        later = later[np.argsort(starts.frame[later])]
        many = NEAREST if counts is None else NEAREST + 3 * int(counts[region])
        soonest = np.searchsorted(starts.frame[later], ends.frame[earlier], "right")
        soonest = (soonest[:, None] + np.arange(min(many, len(later)))).clip(max=len(later) - 1)
        tree = KDTree(np.column_stack([starts.place[later], starts.frame[later]]))
        ahead = np.column_stack([ends.place[earlier], ends.frame[earlier] + NEAREST])
        _, nearest = tree.query(ahead, np.arange(min(NEAREST, len(later))) + 1)
        targets = later[np.hstack([soonest, nearest])]
        sources = np.broadcast_to(earlier[:, None], targets.shape)
        in_order = starts.frame[targets] > ends.frame[sources]
        pairs.update(zip(sources[in_order].tolist(), targets[in_order].tolist(), strict=True))
    return pairs


def _leaving_enough(paths: Paths, counts: Indices, earlier: Indices, gains: Floats) -> Mask:
    """Which joins stay, once the weakest are undone to leave as many tracks as were counted."""
    regions = paths.detections(paths.first)["region"]
    kept = np.ones(len(earlier), bool)
    for region in np.unique(regions):
        own = np.flatnonzero(regions[earlier] == region)
        missing = counts[region] - (np.count_nonzero(regions == region) - len(own))
        weakest = own[np.argsort(gains[own])[: max(missing, 0)]]
        # Runs that a passage connects are one individual, whatever was counted.
        kept[weakest[gains[weakest] < 3 * CERTAIN]] = False
    return kept
