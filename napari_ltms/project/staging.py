"""The frames of a draft: held in memory at first, then staged in the file, where they show."""

import struct
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from itertools import batched
from typing import Any, NamedTuple

from numpy.typing import NDArray

from napari_ltms.project.database import explained
from napari_ltms.project.frame import Frame, Summary
from napari_ltms.project.history import FRAMES_AT_ONCE, frame_row
from napari_ltms.project.runs import Runs
from napari_ltms.project.store import Store

_SIZE = struct.Struct("<II")


class Pending(NamedTuple):
    base: Frame
    """The committed frame that `new` was made from."""
    new: Frame
    proposal: Runs | None = None
    """What a job asked for, some of which the person's marks may hide."""
    segments: bytes | None = None


class DraftFrames:
    """One thread writes. Others may read, and call `rebase` with the store's `editing` lock."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self.pending: dict[int, Pending] = {}
        self.summaries: dict[int, Summary] = {}
        """Of the visible frames that differ from the committed ones."""
        self._staged: set[int] = set()
        self._outdated: set[int] = set()
        self._edited: set[int] = set()
        """Frames whose committed version has changed since the draft began."""

    def __iter__(self) -> Iterator[int]:
        """The frames that are staged."""
        return iter(self._staged)

    def resume(self) -> None:
        """Take up the frames in the file, as they were at the last checkpoint."""
        database = self._store.database
        with self._store.transaction():
            database.query("REPLACE INTO draft_frames SELECT * FROM draft_rollback")
            database.delete("draft_rollback")
        self._staged = {index for (index,) in database.query("SELECT frame FROM draft_frames")}
        self.rebase(self._staged)

    def visible(self, index: int) -> Frame:
        """The frame as the person sees it."""
        if index in self._outdated and (proposal := self._staged_proposal(index)):
            return self._store.frame(index).guessed(proposal)
        # A commit that is under way in another thread may have taken the row already.
        if state := self._column("state", index):
            return self._store.decode(state, index)
        return self._store.frame(index)

    def proposal(self, index: int) -> Runs | None:
        """What a job wrote for the frame, if anything."""
        pending = self.pending.get(index)
        return pending.proposal if pending else self._staged_proposal(index)

    def raw_segments(self, index: int) -> bytes | None:
        return self._column("segments", index)

    def rebase(self, frames: Collection[int]) -> None:
        """Note that these committed frames changed."""
        self._edited.update(frames)
        for index in self._staged.intersection(frames):
            self._outdated.add(index)
            self._summarise(index, self._store.frame(index), self.visible(index))

    def bring_up_to_date(self) -> None:
        """Stage again the frames whose committed version has changed under them."""
        for batch in batched(sorted(self._outdated), FRAMES_AT_ONCE, strict=False):
            for index in batch:
                base, proposal = self._store.frame(index), self._staged_proposal(index)
                assert proposal is not None
                self.pending[index] = Pending(base, base.guessed(proposal), proposal)
            with self.staging():
                pass

    @contextmanager
    def staging(self, keep_old: bool = False) -> Iterator[None]:
        """The transaction that stages what is pending. `keep_old` lets `resume` take it back."""
        store, pending = self._store, self.pending
        rows = [self._row(index, *entry) for index, entry in pending.items()]
        keep = "INSERT OR IGNORE INTO draft_rollback SELECT * FROM draft_frames WHERE frame = ?"
        with store.writing:
            with store.transaction():
                for index in self._staged.intersection(pending) if keep_old else ():
                    store.database.query(keep, index)
                store.database.insert("draft_frames", rows)
                yield
            with store.editing:
                self.pending = {}
                self._staged.update(pending)
                self._outdated.difference_update(pending)
                for index, entry in pending.items():
                    self._summarise(index, entry.base, entry.new)
                edited = self._edited.intersection(pending)
                self.rebase([i for i in edited if pending[i].base != store.frame(i)])

    def _row(
        self, index: int, base: Frame, new: Frame, proposal: Runs | None, segments: bytes | None
    ) -> tuple[object, ...]:
        row = frame_row(index, new)
        if base == new:
            difference = None
        else:
            difference = row[-1] if base == self._store.blank else (base ^ new).to_bytes()
        # The proposal is kept only where the person's marks hide some of it.
        hidden = proposal.to_bytes() if proposal is not None and proposal != new.labels else None
        return (*row, difference, hidden, segments or self.raw_segments(index))

    def _summarise(self, index: int, base: Frame, new: Frame) -> None:
        with self._store.lock:
            if base == new:
                self.summaries.pop(index, None)
            else:
                self.summaries[index] = new.summary

    def _staged_proposal(self, index: int) -> Runs | None:
        store = self._store
        if hidden := self._column("proposal", index):
            with explained(store.database.path):
                return Runs.from_bytes(hidden, store.shape[1:])
        state = self._column("state", index)
        return store.decode(state, index).labels if state else None

    def _column(self, name: str, index: int) -> bytes | None:
        sql = f"SELECT {name} FROM draft_frames WHERE frame = ?"
        rows = self._store.database.query(sql, index) if index in self._staged else None
        return rows[0][0] if rows else None


def encode_segments(segments: NDArray[Any]) -> bytes:
    return _SIZE.pack(*segments.shape) + Runs.encode(segments).to_bytes()


def decode_segments(data: bytes) -> Runs:
    return Runs.from_bytes(data[_SIZE.size :], _SIZE.unpack(data[: _SIZE.size].ljust(_SIZE.size)))
