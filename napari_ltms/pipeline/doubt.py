"""How doubtful each frame's masks are, and which frame is most worth correcting."""

from collections.abc import Iterable

import numpy as np
from scipy.ndimage import distance_transform_edt, median_filter, uniform_filter1d

from napari_ltms.motion.frame_fit import Doubles, terms_at
from napari_ltms.pipeline.analysis import CAMERA, Analysis
from napari_ltms.project.frame import Strength

SLOW_FLOW_PX = 0.5
"""Added to the objects' speed before the residual is compared with it: slow flow is noise."""
RESIDUAL_FRAMES = 7
"""The residual is averaged over these, since one bad flow spoils no mask."""
USUAL_AREA_FRAMES = 61
"""Long enough that a part which is lost for a second does not become the usual."""
FLOW_WEIGHT = 0.5
"""Of the two signs that rest on flow, which has faults of its own."""

REACH_FRAMES = 50
"""Over this many frames, the help of a correction falls by a factor of e. Propagate follows
appearance far; a much shorter reach makes the suggestions crowd round the worst stretch."""
UNSEEN_DOUBT = 0.1
"""Added wherever there are objects: a mask can be steadily wrong and show no sign of it."""
EMPTY_DOUBT = 0.01


def doubt_scores(analysis: Analysis) -> Doubles:
    """From 0 to 1 for each frame, and 0 where it is confirmed.

    The signs are masks that the flow does not carry onto their neighbours, background motion
    that the camera does not explain, and an area unlike that of the frames around. The first two
    count only in the frames that `analysis` has fitted.
    """
    summaries, records = analysis.project.summaries, analysis.records()
    length = len(summaries)
    area = np.array([sum(summary.areas[:, 1].tolist()) for summary in summaries], np.float64)
    usual = median_filter(area, USUAL_AREA_FRAMES, mode="reflect")
    sudden = np.abs(area - usual) / np.maximum(area, usual).clip(1)

    fitted = np.bincount(records["frame"], minlength=length)[:-1] > 0
    background, records = records[records["id"] == CAMERA], records[records["id"] != CAMERA]
    camera, residual = np.zeros((length, 2, 6)), np.zeros(length)
    camera[background["frame"]] = background["parameters"]
    residual[background["frame"]] = np.nan_to_num(background["residual"])

    def over_objects(values: Doubles) -> Doubles:
        weighted = np.nan_to_num(values) * records["area"]
        return np.bincount(records["frame"], weighted, length).astype(np.float64)

    terms = terms_at((2 * records["centre"] + 1) / analysis.project.shape[:0:-1] - 1)
    velocity = (records["parameters"] - camera[records["frame"]]) @ terms[..., None]
    speed = over_objects(np.abs(velocity).sum((1, 2))) / area.clip(1)
    unexplained = uniform_filter1d(residual / (residual + speed + SLOW_FLOW_PX), RESIDUAL_FRAMES)

    shared = np.minimum(over_objects(records["kept"])[:-1], area[1:])
    either = area[:-1] + area[1:] - shared
    steps = np.pad(
        fitted * (either - shared) / either.clip(1), 1, "edge" if length > 1 else "constant"
    )
    disagreement = (steps[:-1] + steps[1:]) / 2

    trust = (1 - sudden) * (1 - FLOW_WEIGHT * disagreement) * (1 - FLOW_WEIGHT * unexplained)
    return (1 - trust).clip(0) * [summary.strength != Strength.CONFIRMED for summary in summaries]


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
