"""Scoring stored masks against true ones: one sequence, or a folder of sequences."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import get_args

import numpy as np

from napari_ltms.errors import FileError, LtmsError
from napari_ltms.io.files import PathLike, existing, visible_entries
from napari_ltms.io.masks.model import Labels, StoredMasks
from napari_ltms.io.masks.placed import placed
from napari_ltms.io.masks.registry import is_masks, open_masks
from napari_ltms.io.masks.request import ImportOptions, Request, names_an_option
from napari_ltms.io.masks.yolo import label_files
from napari_ltms.jobs.exchange.choices import Compared, Protocol
from napari_ltms.jobs.exchange.import_masks import request_for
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

ADVICE = frozendict(
    truth="For the predicted masks, add --options-for predicted.",
    predicted="For the true masks, give --options-for truth.",
)


@dataclass(frozen=True)
class Evaluation:
    """Scores from 0 to 1, by sequence."""

    objects: dict[str, list[Score]]
    """One score for each true object; the foreground protocols see a single object."""
    bootstrap_iou: dict[str, float]
    """By sequence, under the `bootstrap` protocol."""

    @property
    def sequences(self) -> dict[str, Score]:
        """The mean over each sequence's objects."""
        return {name: Score.average(scores) for name, scores in self.objects.items() if scores}

    @property
    def mean(self) -> Score:
        """The mean over all objects, as DAVIS takes it."""
        return Score.average([score for scores in self.objects.values() for score in scores])


@dataclass(frozen=True)
class Side:
    """The predicted masks or the true ones, and how they are to be read."""

    stored: StoredMasks
    request: Request

    @property
    def shows_length(self) -> tuple[bool, bool]:
        """Sorts by how well the masks' list of frames stands for the video's."""
        options = self.request.options
        is_as_named = not (options.names or options.renumbers)
        return not self.stored.omits_empty, is_as_named

    def in_video(self, length: int, names: Sequence[str] | None) -> StoredMasks:
        return placed(self.stored, replace(self.request, length=length, frame_names=names))


def extent_of(sides: Sequence[Side]) -> tuple[int, list[str] | None]:
    """The video's length, and the names of its frames if they have any."""
    best = max(sides, key=lambda side: (side.shows_length, len(side.stored))).stored
    if best.omits_empty:
        return max(int(side.stored.keys[-1]) for side in sides) + 1, None
    names = [key for key in best.keys if isinstance(key, str)] or None
    return len(best) if names else int(best.keys[-1]) + 1, names


def places_of(stored: StoredMasks) -> dict[int, int]:
    """For each frame, the index of its mask."""
    frames = [int(key) for key in stored.keys]
    return {frame: place for place, frame in enumerate(frames)}


class Comparison:
    """The frames that are scored, as (predicted, true) pairs. It can be read many times."""

    def __init__(self, ours: Side, true: Side, skip_ends: bool) -> None:
        length, names = extent_of((ours, true))
        # N flows give N masks, one fewer than the truth has, so a stack may fall short.
        predicted = replace(ours, stored=replace(ours.stored, whole=False)).in_video(length, names)
        truth = true.in_video(length, names)
        self._predicted, self._truth = predicted, truth
        self._own, self._true = places_of(predicted), places_of(truth)
        if truth.skips_empty(true.request.options):
            labelled = {frame for frame, place in self._true.items() if truth.read(place).any()}
        else:
            labelled = set(range(length) if truth.omits_empty else self._true)
        ends = {0, length - 1} if skip_ends and length > 2 else set()
        self._frames = sorted(labelled - ends)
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
def opened(path: Path, request: Request, raw: bool = False) -> Iterator[Side]:
    """Masks in any format, or a project's; `raw` prefers a project's motion segments."""
    if not is_project(path):
        yield Side(open_masks(path, request), request)
        return
    with Project.open_to_read(path) as project:
        labels = project.raw_segments if raw and project.has_raw_segments else project.labels
        keys = project.inputs.frame_names or range(len(labels))
        stored = StoredMasks(path, keys, labels.__getitem__, whole=True)
        yield Side(stored, request_for(project))


@contextmanager
def opened_pair(
    predicted: Path, truth: Path, raw: bool, options: tuple[ImportOptions, ImportOptions]
) -> Iterator[tuple[Side, Side]]:
    """The one that says more about the video is opened first, and tells the other."""
    (first, second), step = (predicted, truth), 1
    if (is_project(truth), not is_text(truth)) > (is_project(predicted), not is_text(predicted)):
        (first, second), step = (truth, predicted), -1
    first_options, second_options = options[::step]
    with opened(first, Request(options=first_options), raw and step > 0) as one:
        request = one.request if is_project(first) else Request()
        # Text says neither how long a video is nor, if YOLO's, how large.
        if is_text(second) and not is_text(first) and not is_project(first):
            request = video_of(one.stored)
        request = replace(request, options=second_options)
        with opened(second, request, raw and step < 0) as other:
            yield (one, other) if step > 0 else (other, one)


def is_project(path: Path) -> bool:
    return path.suffix.lower() == SUFFIX


def is_text(path: Path) -> bool:
    if path.is_dir():
        return (path / "data.yaml").is_file() or bool(label_files(path))
    return path.suffix.lower() == ".txt"


def is_training_set(folder: Path) -> bool:
    return (folder / "data.yaml").is_file() or any(folder.glob("annotations/instances_*.json"))


def video_of(stored: StoredMasks) -> Request:
    height, width = stored.read(0).shape
    names = [key for key in stored.keys if isinstance(key, str)] or None
    return Request(len(stored), (height, width), names)


def find_sequences(path: Path) -> dict[str, Path]:
    def is_sequence(entry: Path) -> bool:
        return is_project(entry) or is_masks(entry)

    def name(entry: Path) -> str:
        return entry.name if entry.is_dir() and entry.suffix != ".zarr" else entry.stem

    if not path.is_dir() or is_masks(path) or is_training_set(path):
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


@contextmanager
def advising(other: Path, options_for: Compared) -> Iterator[None]:
    """An error may ask for an option on the masks to which the options do not apply."""
    try:
        yield
    except FileError as error:
        if names_an_option(error) and Path(error.path).is_relative_to(other):
            raise FileError(error.path, f"{error.cause} {ADVICE[options_for]}") from error
        raise


def evaluate(
    predicted: PathLike,
    truth: PathLike,
    protocol: Protocol = "automatic",
    options: ImportOptions | None = None,
    options_for: Compared = "truth",
) -> Job[Evaluation]:
    """Score masks by a protocol.

    `automatic` and `paper` follow DAVIS 2016 and leave out the first and last frame; `paper`
    lets the truth choose the best subset of the segments. `multi` follows DAVIS 2017: every
    frame, with one Hungarian matching. `bootstrap` adds bootstrap IoU to `multi`.
    `options` say how to read the masks that `options_for` names.
    """
    if protocol not in get_args(Protocol):
        raise LtmsError(f"Unknown protocol '{protocol}'. Choose from {get_args(Protocol)}.")
    if options_for not in get_args(Compared):
        raise LtmsError(f"The options are for 'truth' or 'predicted', not '{options_for}'.")
    given = options or ImportOptions()
    both = (ImportOptions(), given) if options_for == "truth" else (given, ImportOptions())
    sequences = pair_sequences(existing(predicted), existing(truth))
    result = Evaluation({}, {})
    for done, (name, paths) in enumerate(sequences.items()):
        yield Progress("Scoring", done, len(sequences))
        meant, other = paths[::-1] if options_for == "truth" else paths
        if is_project(meant) and given != ImportOptions():
            raise FileError(meant, f"is a project, which takes no options. {ADVICE[options_for]}")
        with (
            advising(other, options_for),
            opened_pair(*paths, protocol == "paper", both) as (ours, true),
        ):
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
