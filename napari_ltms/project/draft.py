"""An edit of many frames while it is being made: visible, but not yet in the history."""

import struct
from collections.abc import Callable, Collection
from types import TracebackType
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from napari_ltms.errors import LtmsError
from napari_ltms.io.limits import MAX_ID
from napari_ltms.project.database import explained
from napari_ltms.project.frame import Frame, Summary
from napari_ltms.project.history import frame_row
from napari_ltms.project.objects import Naming
from napari_ltms.project.reassignment import follow_reassignments
from napari_ltms.project.runs import Runs
from napari_ltms.project.store import Change, Store

type Role = Literal["guess", "refine", "person"]
"""Whose word a draft is. A guess leaves asserted and confirmed pixels alone. To refine is to
guess and also keep merges, splits and deletions. A person's draft overrides everything."""

BUFFERED_FRAMES = 128
"""Frames held in memory before they go to the file even without a checkpoint."""
_SIZE = struct.Struct("<II")


class Draft:
    """Get one from `Project.draft`. As a context manager it is abandoned unless committed."""

    def __init__(
        self, store: Store, name: str, key: str | None, role: Role, notify: Callable[[Change], None]
    ) -> None:
        self.name, self.role = name, role
        self.is_open = True
        self.summaries: dict[int, Summary] = {}
        """Of the visible frames that differ from the committed ones."""
        self._store, self._key, self._notify = store, key, notify
        self._buffer: dict[int, tuple[Frame, Frame, Runs | None, bytes | None]] = {}
        self._staged: set[int] = set()
        self._outdated: set[int] = set()
        self._edited: set[int] = set()
        """Frames whose committed version has changed since the draft began."""
        self._names: dict[int, Naming] = {}
        found = store.database.query("SELECT checkpoint FROM draft WHERE key = ?", key)
        self.state: bytes | None = found[0][0] if found else None
        """The last checkpoint, also of an interrupted draft with the same key."""
        if self.state is None:
            with store.transaction():
                store.clear_draft()
        else:
            self._staged = {
                row[0] for row in store.database.query("SELECT frame FROM draft_frames")
            }
            self.rebase(self._staged)

    def new_id(self) -> int:
        with self._store.lock:
            return self._store.new_id()

    def previous(self, frame: int) -> NDArray[np.uint16]:
        """The labels under the draft."""
        return self._base(frame).labels.decode()

    def previous_area(self, frame: int, label: int) -> int:
        """An object's pixels under the draft, without decoding the frame."""
        ids, areas = self._store.summaries[frame].areas.T
        return int(areas[ids == label].sum())

    def write(self, frame: int, labels: NDArray[Any], raw: NDArray[Any] | None = None) -> None:
        """Propose (H, W) labels. In a person's draft they replace and confirm the frame.

        `raw` holds the frame's motion segments, 1 to K, at any size.
        """
        proposal, base = _encode_labels(labels, self._store.shape[1:]), self._base(frame)
        segments = None if raw is None else _SIZE.pack(*raw.shape) + Runs.encode(raw).to_bytes()
        if self.role == "person":
            self._put(frame, base, base.replaced_by(proposal), None, segments)
            return
        if self.role == "refine":
            proposal = follow_reassignments(proposal, base.reassigned_labels())
        self._put(frame, base, base.guessed(proposal), proposal, segments)

    def edit(self, frame: int, change: Callable[[Frame], Frame]) -> None:
        """In a person's draft, replace a frame by a function of the committed one."""
        base = self._base(frame)
        self._put(frame, base, change(base), None, None)

    def rename(self, label: int, name: str, category: str = "") -> None:
        self._names[int(label)] = Naming(name, category)

    def checkpoint(self, state: bytes) -> None:
        """Make all that was written durable and visible, with what is needed to resume."""
        self._flush(state)

    def commit(self) -> Change:
        """Make the draft one step of the history, all at once."""
        store = self._store
        self._flush(self.state)
        with store.writing, store.lock:
            for index in self._outdated:
                base, proposal = store.frame(index), self._proposal(index)
                self._buffer[index] = (base, base.guessed(proposal), proposal, None)
            self._stage(self.state)
            renamed = {i: (store.names.get(i, Naming()), new) for i, new in self._names.items()}
            store.commit_draft(self.name, self.summaries, renamed)
            change = Change(self.name, tuple(sorted(self.summaries)))
            self.is_open = False
        self._notify(change)
        return change

    def discard(self) -> None:
        """Drop the draft and its checkpoint."""
        if self.is_open:
            self.abandon()
            with self._store.transaction():
                self._store.clear_draft()

    def abandon(self) -> None:
        """Hide the draft, but keep its last checkpoint for a run with the same key."""
        if self.is_open:
            self.is_open = False
            self._notify(Change(self.name, tuple(sorted(self._staged))))

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self.abandon()

    def visible(self, index: int) -> Frame:
        """The frame as the person sees it. The caller holds the store's lock."""
        if index not in self._staged:
            return self._store.frame(index)
        if index in self._outdated:
            return self._store.frame(index).guessed(self._proposal(index))
        return self._store.decode(self._column("state", index))

    def raw_segments(self, index: int) -> bytes | None:
        return self._column("segments", index) if index in self._staged else None

    def rebase(self, frames: Collection[int]) -> None:
        """Note that these committed frames changed. The caller holds the store's lock."""
        self._edited.update(frames)
        for index in self._staged.intersection(frames):
            self._outdated.add(index)
            self._summarise(index, self._store.frame(index), self.visible(index))

    def _base(self, index: int) -> Frame:
        with self._store.lock:
            return self._store.frame(self._store.checked(index))

    def _put(
        self, index: int, base: Frame, new: Frame, proposal: Runs | None, segments: bytes | None
    ) -> None:
        with self._store.lock:
            self._store.mark_used(new)
        self._buffer[int(index)] = (base, new, proposal, segments)
        if len(self._buffer) >= BUFFERED_FRAMES:
            self._flush(self.state)

    def _flush(self, state: bytes | None) -> None:
        frames = tuple(sorted(self._buffer))
        self._stage(state)
        if frames:
            self._notify(Change(self.name, frames))

    def _stage(self, state: bytes | None) -> None:
        if not self.is_open:
            raise LtmsError(f"{self.name} has already ended.")
        store, buffer = self._store, self._buffer
        if not buffer and state is self.state:
            return
        rows = [self._row(index, *entry) for index, entry in buffer.items()]
        with store.writing:
            with store.transaction():
                store.database.insert("draft_frames", rows)
                store.database.query("DELETE FROM draft")
                store.database.insert("draft", [(self._key, state)])
                store.database.insert("meta", [store.used_ids_row()])
            with store.lock:
                self.state, self._buffer = state, {}
                self._staged.update(buffer)
                self._outdated.difference_update(buffer)
                for index, (base, new, _, _) in buffer.items():
                    self._summarise(index, base, new)
                edited = self._edited.intersection(buffer)
                self.rebase([i for i in edited if buffer[i][0] != store.frame(i)])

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
        if base == new:
            self.summaries.pop(index, None)
        else:
            self.summaries[index] = new.summary

    def _proposal(self, index: int) -> Runs:
        store, hidden = self._store, self._column("proposal", index)
        if hidden is None:
            return store.decode(self._column("state", index)).labels
        with explained(store.database.path):
            return Runs.from_bytes(hidden, store.shape[1:])

    def _column(self, name: str, index: int) -> Any:
        sql = f"SELECT {name} FROM draft_frames WHERE frame = ?"
        return self._store.database.query(sql, index)[0][0]


def decode_segments(data: bytes) -> Runs:
    return Runs.from_bytes(data[_SIZE.size :], _SIZE.unpack(data[: _SIZE.size].ljust(_SIZE.size)))


def _encode_labels(labels: NDArray[Any], shape: tuple[int, int]) -> Runs:
    if labels.shape != shape or labels.dtype.kind not in "biu":
        raise LtmsError(f"Masks must be whole numbers of shape {shape}, not {labels.shape}.")
    runs = Runs.encode(labels)
    if runs.values.max() > MAX_ID:
        raise LtmsError(f"Object ids must lie between 0 and {MAX_ID}.")
    return runs
