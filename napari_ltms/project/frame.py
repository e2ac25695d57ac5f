"""One frame's labels with what the person said about them, and the edits of a frame."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from napari_ltms.io.limits import MAX_ID
from napari_ltms.project.checksum import sealed, unsealed
from napari_ltms.project.runs import Runs, Values, distinct_ids, map_ids

WHOLE_FRAME = 0
"""Stands among a frame's confirmed ids for all of the frame."""

# A pixel is 64 bits: its label; the label that the person replaced, xor the label; two flags.
_LABEL = np.uint64(MAX_ID)
_REPLACED_SHIFT = np.uint64(16)
_ASSERTED = np.uint64(1 << 32)
_REASSIGNED = np.uint64(1 << 33)
"""The label comes from a merge, split, swap or deletion."""


class Strength(IntEnum):
    """The most that the person said about a frame."""

    GUESS = 0
    ASSERTED = 1
    OBJECTS_CONFIRMED = 2
    CONFIRMED = 3


class Summary(NamedTuple):
    """What is kept in memory about every frame."""

    digest: int
    """Changes when the labels do."""
    strength: Strength
    areas: NDArray[np.uint32]
    """(objects, 2): id and area in pixels, by rising id."""


@dataclass(frozen=True)
class Guidance:
    """What the person said about a frame. Arrays are (H, W)."""

    labels: NDArray[np.uint16]
    before: NDArray[np.uint16]
    """The labels without the person's changes: what was added, moved or erased differs."""
    asserted: NDArray[np.bool_]
    fixed: NDArray[np.bool_]
    """Asserted or confirmed."""
    reassigned: NDArray[np.bool_]
    """Labelled by a merge, split, swap or deletion."""
    confirmed: bool
    confirmed_objects: frozenset[int]
    """Each is exactly where `labels` has it, which may be nowhere."""


@dataclass(frozen=True)
class Frame:
    pixels: Runs
    confirmed: frozenset[int] = frozenset()

    @cached_property
    def labels(self) -> Runs:
        return self.pixels.with_values(self.pixels.values & _LABEL)

    @cached_property
    def summary(self) -> Summary:
        ids, places = distinct_ids(self.labels.values)
        areas = np.column_stack([ids, np.bincount(places, self.labels.lengths)])[ids > 0]
        if self.confirmed:
            whole = WHOLE_FRAME in self.confirmed
            strength = Strength.CONFIRMED if whole else Strength.OBJECTS_CONFIRMED
        else:
            strength = Strength(int((self.pixels.values & _ASSERTED).any()))
        return Summary(self.labels.digest(), strength, areas.astype(np.uint32))

    def reassigned_labels(self) -> Runs:
        """Label + 1 where an object edit gave it, and 0 elsewhere."""
        values = self.pixels.values
        return self.pixels.with_values(np.where(values & _REASSIGNED, (values & _LABEL) + 1, 0))

    def guidance(self) -> Guidance:
        values = self.pixels.values
        return Guidance(
            labels=self.labels.decode(),
            before=self.pixels.with_values(_replaced(values)).decode(),
            asserted=self.pixels.with_values(values & _ASSERTED > 0).decode() > 0,
            fixed=self.pixels.with_values(self._fixed(values)).decode() > 0,
            reassigned=self.reassigned_labels().decode() > 0,
            confirmed=WHOLE_FRAME in self.confirmed,
            confirmed_objects=self.confirmed - {WHOLE_FRAME},
        )

    def __xor__(self, other: Frame) -> Frame:
        """The difference of two frames, which turns either into the other."""
        mine, theirs = self.pixels.split_by(other.pixels)
        return Frame(mine.with_values(mine.values ^ theirs), self.confirmed ^ other.confirmed)

    def painted(self, paint: Runs, seen: Frame) -> Frame:
        """Assert label `paint - 1` where `paint` is not 0. `seen` is what was on screen."""
        under, labels = seen.pixels.split_by(paint)
        values = _pack(labels - 1 & _LABEL, _replaced(under.values)) | _ASSERTED
        pieces, stroke = self.pixels.split_by(under.with_values(np.where(labels, values, 0)))
        return replace(self, pixels=pieces.with_values(np.where(stroke, stroke, pieces.values)))

    def guessed(self, labels: Runs) -> Frame:
        """Take an automatic step's labels wherever the person left the frame open."""
        if not self.confirmed and not (self.pixels.values > _LABEL).any():
            return Frame(labels)
        pieces, new = self.pixels.split_by(labels)
        old = pieces.values
        keep = self._fixed(old) | self._is_confirmed(new) | (old & _LABEL == new)
        return replace(self, pixels=pieces.with_values(np.where(keep, old, new)))

    def renumbered(self, labels: Runs) -> Frame:
        """As `guessed`, but also in a confirmed frame, which stays confirmed."""
        opened = Frame(self.pixels, self.confirmed - {WHOLE_FRAME})
        return Frame(opened.guessed(labels).pixels, self.confirmed)

    def replaced_by(self, labels: Runs) -> Frame:
        """Take `labels` as the person's word on the whole frame."""
        pieces, new = self.pixels.split_by(labels)
        values = _pack(new, _replaced(pieces.values))
        return Frame(pieces.with_values(values), frozenset({WHOLE_FRAME}))

    def released(self) -> Frame:
        """The same labels, as a guess again."""
        return Frame(self.pixels.with_values(self.pixels.values & (_LABEL | _REASSIGNED)))

    def relabelled(self, mapping: Mapping[int, int]) -> Frame:
        """Give whole objects other ids: a merge, a swap or, with id 0, a deletion."""
        values = self.pixels.values
        old = values & _LABEL
        new = map_ids(old, mapping)
        present, places = distinct_ids(old)
        involved = np.array([i in mapping for i in present.tolist()])[places]
        affected = {i for i in self.confirmed if i in mapping}
        moved = {mapping[i] for i in affected} - {0}
        if moved:
            # A merged object is right as a whole only if all its parts were.
            moved -= {mapping[i] for i in set(old[involved].tolist()) - self.confirmed}
        result = Frame(self.pixels, (self.confirmed - affected) | moved)
        freed = self._is_confirmed(old) & ~result._is_confirmed(new)
        flags = values & (_ASSERTED | _REASSIGNED) | involved * _REASSIGNED | freed * _ASSERTED
        values = _pack(new, map_ids(_replaced(values), mapping)) | flags
        # Strokes go with their deleted object; left behind they would count as erasures.
        values[involved & (new == 0)] = _REASSIGNED
        return replace(result, pixels=self.pixels.with_values(values))

    def divided(self, whole: int, part: int, where: Runs) -> Frame:
        """Give the pixels of object `whole` that lie in `where` the id `part`."""
        pieces, inside = self.pixels.split_by(where)
        values = pieces.values
        mine = values & _LABEL == whole
        replaced = _replaced(values)
        parted = _pack(np.full_like(values, part), np.where(replaced == whole, part, replaced))
        values = np.where(mine & (inside > 0), parted | values & _ASSERTED, values)
        confirmed = self.confirmed | {part} if whole in self.confirmed else self.confirmed
        return Frame(pieces.with_values(values | mine * _REASSIGNED), confirmed)

    def _is_confirmed(self, labels: Values) -> NDArray[np.bool_]:
        objects = self.confirmed - {WHOLE_FRAME}
        return np.isin(labels, list(objects)) if objects else np.zeros(len(labels), np.bool_)

    def _fixed(self, values: Values) -> NDArray[np.bool_]:
        asserted = values & _ASSERTED > 0
        return asserted | self._is_confirmed(values & _LABEL) | (WHOLE_FRAME in self.confirmed)

    def to_bytes(self) -> bytes:
        header = np.array([len(self.confirmed), *sorted(self.confirmed)], "<u4")
        return sealed(header.tobytes() + self.pixels.to_bytes())

    @classmethod
    def from_bytes(cls, stored: bytes, shape: tuple[int, int]) -> Frame:
        """Raises ValueError or zlib.error if the bytes are damaged."""
        if (data := unsealed(stored)) is None:
            raise ValueError("the checksum is wrong")
        count = int.from_bytes(data[:4], "little")
        confirmed = frozenset(np.frombuffer(data, "<u4", count, offset=4).tolist())
        return cls(Runs.from_bytes(data[4 + 4 * count :], shape), confirmed)


def _pack(labels: Values, replaced: Values) -> Values:
    return labels | (labels ^ replaced) << _REPLACED_SHIFT


def _replaced(values: Values) -> Values:
    return (values ^ values >> _REPLACED_SHIFT) & _LABEL
