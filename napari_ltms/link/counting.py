"""How many individuals each tracklet holds: none, one, or several that touch.

Individuals flow through the graph of tracklets. They are rewarded for being seen, and pay to
appear, to vanish and to hide in an instance too small for them. The cheapest flow is found for
the whole shot at once, as in conservation tracking (Schiegg et al., 2013). Costs are in units of
one frame's clear sight.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.optimize import linprog
from scipy.spatial import KDTree

from napari_ltms.arrays import Floats, Mask
from napari_ltms.link.detections import Indices, Table, lengths
from napari_ltms.link.shot import EDGE, Shot

AT_RIM, IN_THE_OPEN, OUT_OF_ANOTHER = 2.0, 5.0, 15.0
"""The cost of appearing or vanishing there. The shot's first and last frames count as its rim."""

WITH_ROOM, WITHOUT_ROOM = 0.01, 0.2
"""The cost a frame of one more individual in an instance."""

ABSENT = (WITH_ROOM + WITHOUT_ROOM) / 2
"""The cost a frame of a counted individual that is nowhere to be seen."""

LONGEST_BLINK = 6
"""Frames. Longer gaps are bridged later, with appearance."""


@dataclass(frozen=True)
class Flow:
    individuals: Indices
    """In each tracklet."""
    edges: Table
    """Those of the shot, and those across short gaps."""
    along: Indices
    """The individuals that take each edge."""


def count_individuals(
    shot: Shot, evidence: Floats, counts: Indices | None, divisions: bool
) -> Flow:
    """`counts` holds the known number of individuals, by region."""
    edges = np.concatenate([shot.edges, _blinks(shot)])
    table, size = shot.detections, len(shot.durations)
    sight = np.where(evidence > 0, evidence * table["apart"], evidence)
    relative_area = table["area"] / _usual_area(shot, sight, counts)
    # Of the fragments of one thing, the largest should hold it.
    reward = shot.totals(np.minimum(sight, sight * (0.5 + relative_area)))
    room = shot.totals(relative_area) / shot.durations
    # Things that touch overlap: one more fits where the area has grown by 0.6 of a usual one.
    spare = np.zeros(size) if divisions else (room - 0.8) / 0.8
    fitting = np.floor(spare).clip(0)
    tight = ((1 - (spare - fitting)) / 0.6).clip(0, 1)
    hiding = [WITH_ROOM, WITH_ROOM + tight * (WITHOUT_ROOM - WITH_ROOM), WITHOUT_ROOM]
    births, deaths = _end_costs(shot, relative_area, divisions)
    costs = [-reward, *(cost * shot.durations - reward.clip(max=0) for cost in hiding)]
    costs += [births, deaths, edges["cost"]]
    most = [1, fitting, 1, np.inf, np.inf, np.inf, np.inf]
    limits = [np.broadcast_to(limit, len(cost)) for limit, cost in zip(most, costs, strict=True)]

    # One row says that all who enter a tracklet are in it, and one that they all leave it.
    one = sparse.eye_array(size)
    into, out_of = (_incidence(edges[end], size) for end in ("target", "source"))
    blocks = [[-one] * 4 + [one, None, into], [-one] * 4 + [None, one, out_of]]
    supply = np.zeros(2 * size)
    if counts is not None:
        pool = _Pool(shot, counts)
        # That they are there from the first frame to the last needs no proof.
        births[table["frame"][shot.first_rows] == shot.frames[0]] = 0
        deaths[table["frame"][shot.last_rows] == shot.frames[-1]] = 0
        blocks = [[*row, None] for row in blocks]
        blocks.append([*[None] * 4, pool.births, -pool.deaths, None, pool.waits])
        costs.append(ABSENT * pool.spans)
        limits.append(np.full(len(pool.spans), np.inf))
        supply = np.concatenate([supply, pool.supply])
    highest = np.concatenate(limits)
    solution = linprog(
        np.concatenate(costs),
        A_eq=sparse.block_array(blocks),
        b_eq=supply,
        bounds=np.column_stack([np.zeros_like(highest), highest]),
        method="highs-ds",
    )
    # A network's corners are whole numbers, and the simplex method ends in a corner.
    amounts = np.rint(solution.x).astype(np.intp)
    along = amounts[6 * size : 6 * size + len(edges)]
    return Flow(amounts[: 4 * size].reshape(4, size).sum(0), edges, along)


class _Pool:
    """The counted individuals that are out of sight, in each region from moment to moment."""

    def __init__(self, shot: Shot, counts: Indices) -> None:
        first, last = shot.detections[shot.first_rows], shot.detections[shot.last_rows]
        span = shot.frames.stop + 1
        offsets = first["region"].astype(np.int64) * span
        moments = np.concatenate([offsets + first["frame"], offsets + last["frame"] + 1])
        moments, index = np.unique(moments, return_inverse=True)
        self.births, self.deaths = (_incidence(half, len(moments)) for half in np.split(index, 2))
        regions = moments // span
        goes_on = np.append(np.diff(regions) == 0, False)
        self.spans = np.append(np.diff(moments), 0) * goes_on
        self.waits = sparse.diags_array(
            [np.ones(len(moments)), -1.0 * goes_on[:-1]], offsets=[0, -1]
        )
        self.supply = np.where(np.append(True, ~goes_on[:-1]), counts[regions], 0)


def _incidence(rows: Indices, size: int) -> sparse.coo_array:
    return sparse.coo_array((np.ones(len(rows)), (rows, np.arange(len(rows)))), (size, len(rows)))


def _usual_area(shot: Shot, sight: Floats, counts: Indices | None) -> Floats:
    """One individual's area at each detection's place. In perspective it varies with height."""
    table = shot.detections
    area, height = np.log(table["area"]), table["centre"][:, 1] / shot.grid[0]
    weights = sight.clip(1e-6) * np.sqrt(table["area"])
    (variance, covariance), _ = np.cov(height, area, aweights=weights, ddof=0)
    trend = height * covariance / (variance + 0.003)
    # Below the median, since instances of several individuals are among them.
    usual = np.exp(trend + np.quantile(area - trend, 0.35, weights=weights, method="inverted_cdf"))
    if counts is None:
        return usual
    totals = np.bincount(table["frame"] - shot.frames.start, table["area"] * (sight >= 0))
    return np.minimum(usual, max(np.quantile(totals, 0.9) / counts.sum(), 1))


def _end_costs(shot: Shot, relative_area: Floats, divisions: bool) -> tuple[Floats, Floats]:
    table, size = shot.detections, len(shot.durations)
    overlapping = shot.edges[shot.edges["cost"] < 1]
    # Others may join a tracklet from outside the view at any time that it is at the rim.
    inside: Mask = shot.totals(table["at_rim"]) == 0

    def costs(rows: Indices, frame: int, connected: Indices) -> Floats:
        bulk: Floats = np.sqrt(relative_area[rows]).clip(max=1)
        hidden: Floats = IN_THE_OPEN + (OUT_OF_ANOTHER - IN_THE_OPEN) * bulk * (1 + inside) / 2
        where = [table["frame"][rows] == frame, np.bincount(connected, minlength=size) > 0]
        return np.select([*where, table["at_rim"][rows]], [AT_RIM, hidden, AT_RIM], IN_THE_OPEN)

    births = costs(shot.first_rows, shot.frames[0], overlapping["target"])
    deaths = costs(shot.last_rows, shot.frames[-1], overlapping["source"])
    if divisions:
        births[shot.forks["target"]] = AT_RIM
    # In a very short shot nothing can be seen for long.
    brevity = min(len(shot.frames) / (4 * IN_THE_OPEN), 1)
    return births * brevity, deaths * brevity


def _blinks(shot: Shot) -> Table:
    """Edges from where a tracklet vanishes to where one appears nearby a little later."""
    tracklets = np.arange(len(shot.durations))
    ends = np.setdiff1d(tracklets, shot.edges["source"])
    starts = np.setdiff1d(tracklets, shot.edges["target"])
    if not len(ends) or not len(starts):
        return np.zeros(0, EDGE)
    last, first = shot.last_rows[ends], shot.first_rows[starts]
    table = shot.detections
    pace = np.median(lengths(table[last])) / LONGEST_BLINK
    tree = KDTree(np.column_stack([shot.places[first], pace * table["frame"][first]]))
    soon = np.column_stack([shot.places[last], pace * (table["frame"][last] + LONGEST_BLINK / 2)])
    _, near = tree.query(soon, np.arange(min(4, len(starts))) + 1)
    last, first = np.repeat(last, near.shape[1]), first[near.ravel()]
    old, new = table[last], table[first]
    gap = new["frame"] - old["frame"]
    distance = np.hypot(*(shot.places[first] - shot.places[last]).T)
    distance /= np.maximum(lengths(old), lengths(new))
    edges = np.zeros(len(gap), EDGE)
    edges["source"], edges["target"] = old["tracklet"], new["tracklet"]
    edges["cost"] = 1 + gap / 2 + 2 * distance
    within = (gap > 0) & (gap <= LONGEST_BLINK) & (distance < 2) & (old["region"] == new["region"])
    return edges[within & ~(old["at_rim"] & new["at_rim"])]
