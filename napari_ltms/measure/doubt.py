"""How doubtful each frame's masks are, and which frame is most worth correcting."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import median_filter, uniform_filter1d

from napari_ltms.arrays import Mask
from napari_ltms.measure.analysis import Analysis
from napari_ltms.measure.frame_motion import CAMERA
from napari_ltms.motion.frame_fit import Doubles
from napari_ltms.motion.kinematics import velocity_at
from napari_ltms.project.frame import Strength
from napari_ltms.project.objects import ObjectInfo

SLOW_FLOW_PX = 0.5
"""Added to the objects' speed before the residual is compared with it: slow flow is noise."""
RESIDUAL_FRAMES = 7
"""The residual is averaged over these, since one bad flow spoils no mask."""
USUAL_AREA_FRAMES = 61
"""Long enough that a part which is lost for a second does not become the usual."""
FLOW_WEIGHT = 0.5
"""Of the two signs that rest on flow, which has faults of its own."""

SHORTEST_STEP, LONGEST_STEP = 0.05, 0.35
"""A correction gets less far where the masks disagree with their neighbours, so distance is
counted in that disagreement. Each frame adds at least the one and at most the other."""
REACH = 8.0
"""Over this distance, the help of a correction falls by a factor of e."""
STRETCH_FRAMES = 151
"""Doubt is also averaged over these, as it tells bad stretches more surely than bad frames."""
UNSEEN_DOUBT = 0.1
"""Added wherever there are objects: a mask can be steadily wrong and show no sign of it."""
EMPTY_DOUBT = 0.01
UNVETTED_DOUBT = 0.1
"""Of an object that no keyframe holds: it may be false, or another one under a new id."""
SPECK_RATIO = 8
"""An object is only a speck in frames where it is this many times smaller than at its largest."""
MOST_CANDIDATES = 400
"""Frames weighed as the next keyframe, which keeps the cost linear in the length."""


@dataclass(frozen=True)
class Signs:
    """For each frame. The last two are 0 in frames that the analysis has not fitted."""

    area: Doubles
    usual_area: Doubles
    disagreement: Doubles
    """1 - IoU of the masks with their neighbours', carried by the flow."""
    unexplained: Doubles
    """The share of motion that the camera leaves unexplained in the background."""

    @property
    def doubt(self) -> Doubles:
        steady = np.minimum(self.area, self.usual_area) + 1
        trust = steady / (np.maximum(self.area, self.usual_area) + 1)
        trust *= (1 - FLOW_WEIGHT * self.disagreement) * (1 - FLOW_WEIGHT * self.unexplained)
        return (1 - trust).clip(0)


def doubt_scores(analysis: Analysis) -> Doubles:
    """From 0 to 1 for each frame, and 0 where it is confirmed."""
    is_open = [summary.strength != Strength.CONFIRMED for summary in analysis.project.summaries]
    return _read_signs(analysis).doubt * is_open


def most_worth_fixing(analysis: Analysis, passed: Iterable[int] = ()) -> int | None:
    """The frame whose correction Propagate would carry to the most doubt that no keyframe reaches.

    Frames in `passed` count as keyframes. None when every frame is one.
    """
    signs = _read_signs(analysis)
    is_key = np.zeros(len(signs.area), np.bool_)
    is_key[[*analysis.project.keyframes(), *passed]] = True
    if is_key.all():
        return None
    # Motion in a frame with no masks may be a missed object, which no correction would reach.
    missed = signs.unexplained * (signs.area == 0)
    steps = (signs.disagreement + missed + SHORTEST_STEP).clip(max=LONGEST_STEP)
    places = steps.cumsum() - steps / 2
    behind = np.maximum.accumulate(np.where(is_key, places, -np.inf))
    ahead = np.minimum.accumulate(np.where(is_key, places, np.inf)[::-1])[::-1]
    reached = np.exp(-np.minimum(places - behind, ahead - places) / REACH)

    doubt, unseen = signs.doubt, np.where(signs.area > 0, UNSEEN_DOUBT, EMPTY_DOUBT)
    stretch = uniform_filter1d(doubt, STRETCH_FRAMES)
    need = (stretch + unseen) * ((stretch + doubt) / 2 + unseen)
    frames = np.flatnonzero(~is_key)
    frames = frames[:: len(frames) // MOST_CANDIDATES + 1]
    gains = [need @ (np.exp(-abs(places - places[f]) / REACH) - reached).clip(0) for f in frames]
    # A frame that shows less of the objects than usual teaches less about them.
    usual = signs.usual_area.clip(0.5 * signs.area.sum() / (np.count_nonzero(signs.area) or 1))
    shown = ((signs.area + 1) / (usual + 1) + missed).clip(0.01, 1.1) ** 0.3
    unvetted = _unvetted(analysis.project.objects.values(), is_key, signs.area)
    return int(frames[np.argmax(gains * shown[frames] + UNVETTED_DOUBT * unvetted[frames])])


def _unvetted(objects: Iterable[ObjectInfo], is_key: Mask, area: Doubles) -> Doubles:
    """For each frame, the frames' worth of masks of those of its objects that are in no keyframe.

    Propagate can remove or rename only what a keyframe holds more than a speck of. The largest
    object is taken to be real.
    """
    worth = np.zeros(len(area))
    for found in sorted(objects, key=lambda found: found.areas.sum())[:-1]:
        shown_in = found.frames[found.areas >= found.areas.max() / SPECK_RATIO]
        if not is_key[shown_in].any():
            worth[shown_in] += (found.areas / area[found.frames].clip(1)).sum()
    return worth


def model_fits(analysis: Analysis) -> dict[int, float]:
    """For each fitted label, the mean L1 error of its per-frame models, in pixels a frame."""
    records = analysis.motion().records
    known = np.isfinite(records["residual"])
    ids, areas = records["id"][known], records["area"][known]
    errors, totals = np.bincount(ids, areas * records["residual"][known]), np.bincount(ids, areas)
    return {label: errors[label] / totals[label] for label in np.flatnonzero(totals).tolist()}


def _read_signs(analysis: Analysis) -> Signs:
    summaries, records = analysis.project.summaries, analysis.motion().records
    length = len(summaries)
    area = np.array([sum(summary.areas[:, 1].tolist()) for summary in summaries], np.float64)

    fitted = np.bincount(records["frame"], minlength=length)[:-1] > 0
    background, records = records[records["id"] == CAMERA], records[records["id"] != CAMERA]
    camera, residual = np.zeros((length, 2, 6)), np.zeros(length)
    camera[background["frame"]] = background["parameters"]
    residual[background["frame"]] = np.nan_to_num(background["residual"])

    def over_objects(values: Doubles) -> Doubles:
        weighted = np.nan_to_num(values) * records["area"]
        return np.bincount(records["frame"], weighted, length).astype(np.float64)

    relative = records["parameters"] - camera[records["frame"]]
    velocity = velocity_at(relative, records["centre"], analysis.project.shape[1:])
    speed = over_objects(np.abs(velocity).sum(1)) / area.clip(1)
    unexplained = uniform_filter1d(residual / (residual + speed + SLOW_FLOW_PX), RESIDUAL_FRAMES)

    shared = np.minimum(over_objects(records["kept"])[:-1], area[1:])
    either = area[:-1] + area[1:] - shared
    steps = np.pad(
        fitted * (either - shared) / either.clip(1), 1, "edge" if length > 1 else "constant"
    )

    usual = median_filter(area, USUAL_AREA_FRAMES, mode="reflect")
    return Signs(area, usual, (steps[:-1] + steps[1:]) / 2, unexplained)
