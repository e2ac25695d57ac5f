"""Scoring stored masks against true ones: one sequence, or a folder of sequences."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import get_args

import numpy as np

from napari_ltms.errors import FileError, LtmsError
from napari_ltms.io.files import PathLike, existing, visible_entries
from napari_ltms.io.masks.model import Labels, StoredMasks
from napari_ltms.io.masks.registry import is_masks, open_masks
from napari_ltms.io.masks.request import Request
from napari_ltms.io.masks.yolo import label_files
from napari_ltms.jobs.exchange.choices import Protocol
from napari_ltms.measure.scores import (
    Score,
    best_subset,
    bootstrap_iou,
    score_foreground,
    score_objects,
    score_subset,
)
from napari_ltms.progress import Job, Progress
from napari_ltms.project.project import Project
from napari_ltms.project.unnamed import SUFFIX


@dataclass(frozen=True)
class Evaluation:
    """Scores from 0 to 1, by sequence."""

    objects: dict[str, list[Score]]
    """One score for each true object; the foreground protocols see a single object."""
    bootstrap_iou: dict[str, float]

    @property
    def sequences(self) -> dict[str, Score]:
        return {name: Score.average(scores) for name, scores in self.objects.items() if scores}

    @property
    def mean(self) -> Score:
        """Over all objects, as DAVIS averages."""
        return Score.average([score for scores in self.objects.values() for score in scores])


class Comparison:
    """The frames that are scored, as (predicted, true) pairs. It can be read many times."""

    def __init__(self, predicted: StoredMasks, truth: StoredMasks, skip_ends: bool) -> None:
        self._predicted, self._truth = predicted, truth
        fuller = max(predicted, truth, key=lambda stored: (not stored.omits_empty, len(stored)))
        names = [key for key in fuller.keys if isinstance(key, str)] or None
        length = len(fuller) if names else int(fuller.keys[-1]) + 1
        if fuller.omits_empty:
            length = max(int(stored.keys[-1]) for stored in (predicted, truth)) + 1
        # N flows give N masks, one fewer than the truth has, so a stack may fall short.
        own = replace(predicted, whole=False).frames_in(length, names)
        self._own = {frame: place for place, frame in enumerate(own)}
        self._true = {frame: place for place, frame in enumerate(truth.frames_in(length, names))}
        ends = {0, length - 1} if skip_ends and length > 2 else set()
        self._frames = sorted(set(range(length) if truth.omits_empty else self._true) - ends)
        if not self._frames:
            raise FileError(truth.path, "has only the first or last frame, which are not scored.")
        for frame in self._frames:
            if frame not in self._own and not predicted.omits_empty:
                name = names[frame] if names else frame
                raise FileError(predicted.path, f"has no mask for the true frame {name}.")

    def __iter__(self) -> Iterator[tuple[Labels, Labels]]:
        empty = np.zeros_like(self._truth.read(0))
        for frame in self._frames:
            own, true = self._own.get(frame), self._true.get(frame)
            predicted = empty if own is None else self._predicted.read(own)
            truth = empty if true is None else self._truth.read(true)
            if predicted.shape != truth.shape:
                ours, theirs = ("{1}x{0}".format(*mask.shape) for mask in (predicted, truth))
                raise FileError(self._predicted.path, f"has {ours} masks; the truth, {theirs}.")
            if self._truth.void and true is not None and (void := self._truth.void(true)).any():
                predicted = predicted * ~void
            yield predicted, truth


@contextmanager
def opened(path: Path, raw: bool = False, request: Request | None = None) -> Iterator[StoredMasks]:
    """Masks in any format, or a project's; `raw` prefers a project's motion segments."""
    if path.suffix.lower() != SUFFIX:
        yield open_masks(path, request)
        return
    with Project.open_to_read(path) as project:
        labels = project.raw_segments if raw and project.has_raw_segments else project.labels
        names = project.inputs.frame_names
        yield StoredMasks(path, names or range(len(labels)), labels.__getitem__, whole=True)


@contextmanager
def opened_pair(
    predicted: Path, truth: Path, raw: bool
) -> Iterator[tuple[StoredMasks, StoredMasks]]:
    """Text says neither how long a video is nor, if YOLO's, how large. The other masks may."""
    if is_text(truth) and not is_text(predicted):
        with opened(predicted, raw) as ours, opened(truth, request=video_of(ours)) as true:
            yield ours, true
    else:
        with opened(truth) as true:
            request = video_of(true) if is_text(predicted) and not is_text(truth) else None
            with opened(predicted, raw, request) as ours:
                yield ours, true


def is_text(path: Path) -> bool:
    return bool(label_files(path)) if path.is_dir() else path.suffix.lower() == ".txt"


def video_of(stored: StoredMasks) -> Request:
    height, width = stored.read(0).shape
    names = [key for key in stored.keys if isinstance(key, str)] or None
    return Request(len(stored), (height, width), names)


def find_sequences(path: Path) -> dict[str, Path]:
    def is_sequence(entry: Path) -> bool:
        return entry.suffix.lower() == SUFFIX or is_masks(entry)

    def name(entry: Path) -> str:
        return entry.name if entry.is_dir() and entry.suffix != ".zarr" else entry.stem

    if not path.is_dir() or is_masks(path):
        return {name(path): path}
    found = {name(entry): entry for entry in visible_entries(path) if is_sequence(entry)}
    if folders := {key: entry for key, entry in found.items() if entry.suffix != ".txt"}:
        return folders
    return found or {name(path): path}


def pair_sequences(predicted: Path, truth: Path) -> dict[str, tuple[Path, Path]]:
    ours, true = find_sequences(predicted), find_sequences(truth)
    if len(ours) == len(true) == 1 and (predicted in ours.values() or truth in true.values()):
        return {next(iter(true)): (*ours.values(), *true.values())}  # type: ignore[dict-item]
    # One sequence may be picked out of a folder; two folders must cover all of the truth.
    names = ours if predicted in ours.values() else true
    for name in names:
        if name not in ours or name not in true:
            raise FileError(truth if name in ours else predicted, f"has no sequence '{name}'.")
    return {name: (ours[name], true[name]) for name in names}


def evaluate(
    predicted: PathLike, truth: PathLike, protocol: Protocol = "automatic"
) -> Job[Evaluation]:
    """Score masks by a protocol.

    `automatic` and `paper` follow DAVIS 2016 and leave out the first and last frame; `paper`
    lets the truth choose the best subset of the segments. `multi` follows DAVIS 2017: every
    frame, with one Hungarian matching. `bootstrap` adds bootstrap IoU to `multi`.
    """
    if protocol not in get_args(Protocol):
        raise LtmsError(f"Unknown protocol '{protocol}'. Choose from {get_args(Protocol)}.")
    sequences = pair_sequences(existing(predicted), existing(truth))
    result = Evaluation({}, {})
    for done, (name, paths) in enumerate(sequences.items()):
        yield Progress("Scoring", done, len(sequences))
        with opened_pair(*paths, raw=protocol == "paper") as (ours, true):
            pairs = Comparison(ours, true, skip_ends=protocol in ("automatic", "paper"))
            if protocol == "automatic":
                result.objects[name] = [score_foreground(pairs)]
            elif protocol == "paper":
                result.objects[name] = [score_subset(pairs, best_subset(pairs))]
            else:
                result.objects[name] = list(score_objects(pairs).values())
            if protocol == "bootstrap":
                result.bootstrap_iou[name] = bootstrap_iou(pairs)
    if not result.sequences:
        raise FileError(truth, "holds no objects to match.")
    return result
