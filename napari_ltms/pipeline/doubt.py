"""How doubtful each frame's masks are, and which frame is most worth correcting."""

from collections.abc import Iterable

import numpy as np
from scipy.ndimage import distance_transform_edt, median_filter

from napari_ltms.motion.frame_fit import Doubles
from napari_ltms.pipeline.analysis import CAMERA, Analysis
from napari_ltms.project.frame import Strength

SLOW_FLOW_PX = 1.0
"""Added to an object's flow before its residual is compared with it: slow flow is mostly noise."""
USUAL_AREA_FRAMES = 15
RESIDUAL_WEIGHT = 0.5
"""Limbs leave a residual under a perfect mask, so it counts for less than the other signs."""

REACH_FRAMES = 50
"""Over this many frames, the help of a correction falls by a factor of e. Propagate follows
appearance far; a much shorter reach makes the suggestions crowd round the worst stretch."""
UNSEEN_DOUBT = 0.1
"""Added wherever there are objects: a mask can be steadily wrong and show no sign of it."""
EMPTY_DOUBT = 0.01


def doubt_scores(analysis: Analysis) -> Doubles:
    """From 0 to 1 for each frame, and 0 where it is confirmed.

    The signs are masks that the flow does not carry onto their neighbours, motion that the
    objects' models do not explain, and an area unlike that of the frames around. The first two
    count only in the frames that `analysis` has fitted.
    """
    summaries, records = analysis.project.summaries, analysis.records()
    length = len(summaries)
    area = np.array([sum(summary.areas[:, 1].tolist()) for summary in summaries], np.float64)
    usual = median_filter(area, USUAL_AREA_FRAMES, mode="nearest")
    sudden = np.abs(area - usual) / np.maximum(area, usual).clip(1)

    fitted = np.bincount(records["frame"], minlength=length)[:-1] > 0
    records = records[records["id"] != CAMERA]

    def over_objects(values: Doubles) -> Doubles:
        weighted = np.nan_to_num(values) * records["area"]
        return np.bincount(records["frame"], weighted, length).astype(np.float64)

    misfit = over_objects((records["residual"] / (records["size"] + SLOW_FLOW_PX)).clip(0, 1))
    shared = np.minimum(over_objects(records["kept"])[:-1], area[1:])
    either = area[:-1] + area[1:] - shared
    steps = np.pad(
        fitted * (either - shared) / either.clip(1), 1, "edge" if length > 1 else "constant"
    )
    disagreement = (steps[:-1] + steps[1:]) / 2

    trust = (1 - disagreement) * (1 - sudden) * (1 - RESIDUAL_WEIGHT * misfit / area.clip(1))
    return (1 - trust) * [summary.strength != Strength.CONFIRMED for summary in summaries]


def most_worth_fixing(analysis: Analysis, passed: Iterable[int] = ()) -> int | None:
    """The frame whose correction Propagate would carry to the most doubt that no keyframe reaches.

    Frames in `passed` count as keyframes. None when every frame is one.
    """
    project = analysis.project
    doubt = doubt_scores(analysis)
    is_open = np.ones(len(doubt), np.bool_)
    is_open[[*project.keyframes(), *passed]] = False
    if not is_open.any():
        return None
    need = doubt + [UNSEEN_DOUBT if len(one.areas) else EMPTY_DOUBT for one in project.summaries]
    reached = 0.0 if is_open.all() else np.exp(-distance_transform_edt(is_open) / REACH_FRAMES)
    span = min(3 * REACH_FRAMES, len(doubt))
    gain = np.zeros(len(doubt) + 2 * span)
    for offset in range(-span, span + 1):
        more = np.maximum(np.exp(-abs(offset) / REACH_FRAMES) - reached, 0)
        gain[span + offset :][: len(doubt)] += need * more
    return int(np.argmax(np.where(is_open, gain[span:-span], -1)))


def model_fits(analysis: Analysis) -> dict[int, float]:
    """For each fitted label, the mean L1 error of its per-frame models, in pixels a frame."""
    records = analysis.records()
    known = np.isfinite(records["residual"])
    ids, areas = records["id"][known], records["area"][known]
    errors, totals = np.bincount(ids, areas * records["residual"][known]), np.bincount(ids, areas)
    return {label: errors[label] / totals[label] for label in np.flatnonzero(totals).tolist()}
