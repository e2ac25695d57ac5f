"""Scores of masks against the truth, as the DAVIS benchmarks and the LT-MS paper define them.

The sequence scores take label images in pairs, (predicted, true), one pair for each frame that
counts. They read a frame at a time. All scores run from 0 to 1.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment

from napari_ltms.errors import LtmsError

type Image = NDArray[Any]
type Pairs = Iterable[tuple[Image, Image]]

BOUNDARY_TOLERANCE = 0.008
"""Share of the frame's diagonal within which two boundaries match."""
MAX_SEGMENTS = 12
"""The paper protocol tries every subset of the segments."""


@dataclass(frozen=True)
class Statistics:
    mean: float
    recall: float
    """Share of the frames that score over 0.5."""
    decay: float
    """Mean of the first quarter of the frames less that of the last."""

    @classmethod
    def of(cls, scores: Sequence[float]) -> Statistics:
        values = np.asarray(scores)
        # DAVIS's quarters share their end frames, and round halves up.
        ends = np.floor(np.linspace(0, len(values) - 1, 5) + 0.5).astype(int)
        decay = values[: ends[1] + 1].mean() - values[ends[3] :].mean()
        return cls(float(values.mean()), float((values > 0.5).mean()), float(decay))

    @classmethod
    def average(cls, many: Sequence[Statistics]) -> Statistics:
        return cls(*np.mean([(one.mean, one.recall, one.decay) for one in many], axis=0).tolist())


@dataclass(frozen=True)
class Score:
    """How well masks match the true ones. Each score has a `.mean`, `.recall` and `.decay`."""

    j: Statistics
    """J: the area that the two masks share, divided by the area that either covers."""
    f: Statistics
    """F: how well their outlines agree."""

    @classmethod
    def of(cls, frames: Iterable[tuple[float, float]]) -> Score:
        j, f = zip(*frames, strict=True)
        return cls(Statistics.of(j), Statistics.of(f))

    @classmethod
    def average(cls, many: Sequence[Score]) -> Score:
        j, f = [one.j for one in many], [one.f for one in many]
        return cls(Statistics.average(j), Statistics.average(f))


def region_similarity(predicted: Image, truth: Image) -> float:
    """J: intersection over union of the non-zero pixels; 1 when both masks are empty."""
    predicted, truth = predicted.astype(bool, copy=False), truth.astype(bool, copy=False)
    union = np.count_nonzero(predicted | truth)
    return float(np.count_nonzero(predicted & truth) / union) if union else 1.0


class Boundary:
    """The pixels of a mask that differ from their right, lower or lower-right neighbour."""

    def __init__(self, mask: Image) -> None:
        mask = np.ascontiguousarray(mask, bool)
        self.radius = math.ceil(BOUNDARY_TOLERANCE * math.hypot(*mask.shape))
        self._stride = mask.shape[1] + self.radius + 1
        x, y, width, height = cv2.boundingRect(mask.view(np.uint8))
        top, left = max(y - 1, 0), max(x - 1, 0)
        self.box = top, left, y + height, x + width
        part = mask[top : y + height + 1, left : x + width + 1]
        edge = np.zeros_like(part)
        edge[:, :-1] |= part[:, :-1] != part[:, 1:]
        edge[:-1] |= part[:-1] != part[1:]
        edge[:-1, :-1] |= part[:-1, :-1] != part[1:, 1:]
        rows, columns = np.divmod(np.flatnonzero(edge), part.shape[1])
        self._places = (rows + top) * self._stride + columns + left

    def share_near(self, other: Boundary) -> float:
        """How much of this boundary is within the tolerance of the other."""
        # A disc is one interval in each row, so binary searches replace a dilation.
        targets = np.append(other._places, np.iinfo(np.int64).max)
        unmatched = self._places
        for row in sorted(range(-self.radius, self.radius + 1), key=abs):
            reach = math.isqrt(self.radius**2 - row**2)
            centres = unmatched + row * self._stride
            unmatched = unmatched[targets[targets.searchsorted(centres - reach)] > centres + reach]
        return 1 - len(unmatched) / len(self._places)

    def accuracy(self, truth: Boundary) -> float:
        if not (len(self._places) and len(truth._places)):
            return float(len(self._places) == len(truth._places))
        precision, recall = self.share_near(truth), truth.share_near(self)
        return 2 * precision * recall / (precision + recall) if precision + recall else 0.0


def boundary_accuracy(predicted: Image, truth: Image) -> float:
    """F: the F-measure of the two masks' boundaries; 1 when both masks are empty."""
    return Boundary(predicted).accuracy(Boundary(truth))


def score_foreground(pairs: Pairs) -> Score:
    """Every non-zero label against every non-zero true label: the automatic score."""
    masks = ((predicted != 0, truth != 0) for predicted, truth in pairs)
    return Score.of((region_similarity(*pair), boundary_accuracy(*pair)) for pair in masks)


def overlaps(predicted: Image, truth: Image) -> tuple[Image, Image, Image]:
    """The predicted labels, the true labels, and the pixels that each pair of them shares."""
    first, second = predicted.ravel(), truth.ravel()
    changes = (first[1:] != first[:-1]) | (second[1:] != second[:-1])
    starts = np.append(0, np.flatnonzero(changes) + 1)
    labels, rows = np.unique(first[starts], return_inverse=True)
    true_labels, columns = np.unique(second[starts], return_inverse=True)
    shared = np.zeros((len(labels), len(true_labels)))
    np.add.at(shared, (rows, columns), np.diff(starts, append=first.size))
    return labels, true_labels, shared


def ious(shared: Image) -> Image:
    return shared / (shared.sum(0) + shared.sum(1, keepdims=True) - shared)


def best_subset(pairs: Pairs) -> list[int]:
    """The paper protocol: the segments whose union has the highest mean J, chosen once."""
    places: dict[int, int] = {}
    tables = []
    for predicted, truth in pairs:
        labels, is_object, shared = overlaps(predicted, truth != 0)
        rows = [places.setdefault(label, len(places)) for label in labels.tolist()]
        if len(places) > MAX_SEGMENTS:
            raise LtmsError(
                f"The paper protocol takes at most {MAX_SEGMENTS} segments. Segment with --raw."
            )
        table = np.zeros((MAX_SEGMENTS, 2))
        table[np.ix_(np.array(rows), is_object.astype(int))] = shared
        tables.append(table)
    subsets = (np.arange(2 ** len(places))[:, None] >> np.arange(MAX_SEGMENTS)) & 1
    total = np.zeros(len(subsets))
    for table in tables:
        outside, inside = (subsets @ table).T
        union = outside + table[:, 1].sum()
        total += np.divide(inside, union, out=np.ones_like(union), where=union > 0)
    return sorted(label for label, place in places.items() if subsets[total.argmax(), place])


def score_subset(pairs: Pairs, subset: Sequence[int]) -> Score:
    return score_foreground((np.isin(predicted, subset), truth) for predicted, truth in pairs)


def bootstrap_iou(pairs: Pairs) -> float:
    """In each frame, every true segment (the background too) takes its best prediction."""
    return float(np.mean([ious(overlaps(*pair)[2]).max(axis=0).mean() for pair in pairs]))


class FrameScores:
    """J and F of every predicted object in a frame against every true one."""

    def __init__(self, predicted: Image, truth: Image) -> None:
        labels, true_labels, shared = overlaps(predicted, truth)
        self.labels, self.true_labels = (set(x.tolist()) - {0} for x in (labels, true_labels))
        edges = {label: Boundary(predicted == label) for label in self.labels}
        self.near: dict[tuple[int, int], tuple[float, float]] = {}
        iou = ious(shared)
        for column, true_label in enumerate(true_labels.tolist()):
            if true_label:
                true_edge = Boundary(truth == true_label)
                for row, label in enumerate(labels.tolist()):
                    if label and within(edges[label].box, true_edge.box, true_edge.radius):
                        scores = float(iou[row, column]), edges[label].accuracy(true_edge)
                        self.near[label, true_label] = scores

    def of(self, label: int, true_label: int) -> tuple[float, float]:
        both_absent = float(label not in self.labels and true_label not in self.true_labels)
        return self.near.get((label, true_label), (both_absent, both_absent))


def within(box: Sequence[int], other: Sequence[int], distance: int) -> bool:
    gaps = box[0] - other[2], box[1] - other[3], other[0] - box[2], other[1] - box[3]
    return max(gaps) <= distance


def score_objects(pairs: Pairs) -> dict[int, Score]:
    """Each true object's score under one Hungarian matching: DAVIS 2017, unsupervised."""
    frames = [FrameScores(*pair) for pair in pairs]
    true_labels = sorted(set().union(*(frame.true_labels for frame in frames)))
    labels = sorted(set().union(*(frame.labels for frame in frames)))
    # Label 0 stands for an empty prediction, where there are too few.
    labels += [0] * (len(true_labels) - len(labels))
    if not true_labels:
        return {}
    absent = np.array([[label not in frame.labels for label in labels] for frame in frames], float)
    true_absent = [[label not in frame.true_labels for label in true_labels] for frame in frames]
    total = 2 * absent.T @ np.array(true_absent, float)
    row_of = {label: row for row, label in enumerate(labels)}
    column_of = {label: column for column, label in enumerate(true_labels)}
    for frame in frames:
        for (label, true_label), scores in frame.near.items():
            total[row_of[label], column_of[true_label]] += sum(scores)
    columns, rows = linear_sum_assignment(total.T, maximize=True)
    return {
        true_labels[column]: Score.of(f.of(labels[row], true_labels[column]) for f in frames)
        for column, row in zip(columns, rows, strict=True)
    }
