"""An edit of many frames while it is being made: visible, but not yet in the history."""

import json
from collections.abc import Callable, Iterable, Mapping
from types import TracebackType
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from napari_ltms.errors import LtmsError
from napari_ltms.io.limits import MAX_ID
from napari_ltms.project.database import explained
from napari_ltms.project.frame import Frame
from napari_ltms.project.history import Step
from napari_ltms.project.ids import IdSet
from napari_ltms.project.objects import Attributes
from napari_ltms.project.reassignment import follow_reassignments
from napari_ltms.project.runs import Runs
from napari_ltms.project.staging import DraftFrames, Pending, encode_segments
from napari_ltms.project.store import Change, Store
from napari_ltms.project.values import LINKS, Link, replace_links

type Role = Literal["guess", "refine", "renumber", "person"]
"""Whose word a draft is. A guess leaves asserted and confirmed pixels alone. To refine is to
guess and also keep merges, splits and deletions. To renumber is to refine, and to take a
confirmed frame as right in its outlines but not in its ids. A person's draft overrides all."""

BUFFERED_FRAMES = 128
"""Frames held in memory before they go to the file even without a checkpoint."""


class Draft:
    """Get one from `Project.draft`. As a context manager it is abandoned unless committed."""

    def __init__(
        self, store: Store, name: str, key: str | None, role: Role, notify: Callable[[Change], None]
    ) -> None:
        self.name, self.role = name, role
        self.is_open = True
        self.frames = DraftFrames(store)
        self._store, self._key, self._notify = store, key, notify
        self._notes: list[str] = []
        """All that is to be set beside the frames, in order, each as JSON: [kind, key, value]."""
        found = store.database.query("SELECT checkpoint, step FROM draft WHERE key = ?", key)
        self.state: bytes | None = found[0][0] if found else None
        """The last checkpoint, also of an interrupted draft with the same key."""
        if self.state is None:
            store.clear_draft()
        else:
            if found[0][1] == store.position > 0 and self._is_unfinished_step(store.position):
                store.move(forward=False)
            self.frames.resume()
            self._notes = [note for (note,) in store.database.query("SELECT * FROM draft_notes")]
        self._saved_notes = len(self._notes)
        self._taken_ids = IdSet() | store.draft_ids
        self.began_at = store.position
        """The number of steps that were in effect."""

    def new_id(self) -> int:
        """The lowest id that is free. It is free again if it is not in what is committed."""
        with self._store.lock:
            label = (self._store.used_ids | self._taken_ids).lowest_free()
            self._take_ids([label])
            return label

    def release_ids(self) -> None:
        """Let `new_id` give again the ids that this draft took but that are in no frame now."""
        self._flush()
        with self._store.lock:
            self._taken_ids = IdSet()
            for summary in self.frames.summaries.values():
                self._take_ids(summary.areas[:, 0])

    def previous(self, frame: int) -> NDArray[np.uint16]:
        """The labels under the draft."""
        return self._base(frame).labels.decode()

    def previous_area(self, frame: int, label: int) -> int:
        """An object's pixels under the draft, without decoding the frame."""
        ids, areas = self._store.summaries[frame].areas.T
        return int(areas[ids == label].sum())

    @property
    def changes_frames(self) -> bool:
        self._flush()
        return bool(self.frames.summaries)

    def write(self, frame: int, labels: NDArray[Any], raw: NDArray[Any] | None = None) -> None:
        """Propose (H, W) labels. In a person's draft they replace and confirm the frame.

        `raw` holds the frame's motion segments, 1 to K, at any size.
        """
        proposal, base = _encode_labels(labels, self._store.shape[1:]), self._base(frame)
        segments = None if raw is None else encode_segments(raw)
        if self.role == "person":
            self._put(frame, Pending(base, base.replaced_by(proposal), None, segments))
            return
        if self.role != "guess":
            proposal = follow_reassignments(proposal, base.reassigned_labels())
        new = base.renumbered(proposal) if self.role == "renumber" else base.guessed(proposal)
        self._put(frame, Pending(base, new, proposal, segments))

    def relabel(self, frame: int, mapping: Mapping[int, int]) -> None:
        """Give other ids to what this job wrote in a frame; 0 removes an object.

        Ids that are not in `mapping` stay, and so does all that a person fixed. A resumed job
        finds the frame as it was at the last checkpoint, so that no mapping is applied twice.
        """
        frame = self._store.checked(frame)
        if self.role == "person" or (written := self.frames.proposal(frame)) is None:
            raise LtmsError(f"{self.name} has not proposed masks for frame {frame}.")
        proposal = _checked_ids(written.mapped(mapping))
        if proposal != written:
            base, pending = self._base(frame), self.frames.pending.get(frame)
            segments = pending.segments if pending else None
            self._put(frame, Pending(base, base.guessed(proposal), proposal, segments))

    def edit(self, frame: int, change: Callable[[Frame], Frame]) -> None:
        """In a person's draft, replace a frame by a function of the committed one."""
        base = self._base(frame)
        self._put(frame, Pending(base, change(base)))

    def rename(self, label: int, name: str, category: str = "") -> None:
        self._note("attributes", int(label), {"name": name, "category": category})

    def set_category(self, label: int, category: str) -> None:
        self._note("attributes", int(label), {"category": category})

    def set_parent(self, label: int, parent: int) -> None:
        """Say which object this one came from; 0 for none."""
        if label == parent or not (0 < label <= MAX_ID and 0 <= parent <= MAX_ID):
            raise LtmsError(f"Object {parent} cannot be the parent of object {label}.")
        self._note("attributes", int(label), {"parent": int(parent)})

    def record_links(self, frames: range, links: Iterable[Link]) -> None:
        """Replace the project's links in these frames."""
        plain = [Link(int(k.frame), float(k.x), float(k.y), float(k.margin)) for k in links]
        if stray := [link.frame for link in plain if link.frame not in frames]:
            raise LtmsError(f"A link in frame {stray[0]} is not among the frames given.")
        self._note("links", [frames.start, frames.stop, frames.step], plain)

    def set_value(self, key: str, value: object) -> None:
        """As `Project.set_value`, within this draft's step."""
        self._note("value", key, value)

    def checkpoint(self, state: bytes) -> None:
        """Make all that was written durable and visible, with what is needed to resume."""
        self._flush(state)

    def commit(self, resumable: bool = False) -> Change:
        """Make the draft one step of the history, all at once.

        `resumable` is for a job that failed: a run with the same key takes up its checkpoint,
        and takes back this step if it is still the last.
        """
        store, frames = self._store, self.frames
        self._flush()
        with store.writing, store.editing:
            frames.bring_up_to_date()
            step = self._step(unfinished(self.name) if resumable else self.name)
            store.commit_draft(step, frames.summaries, frames, resumable)
            self.is_open = False
        self._notify(change := Change(step.name, tuple(sorted(frames.summaries))))
        return change

    def discard(self) -> None:
        """Drop the draft and its checkpoint."""
        if self.is_open:
            self.abandon()
            self._store.clear_draft()

    def abandon(self) -> None:
        """Hide the draft, but keep its last checkpoint for a run with the same key."""
        if self.is_open:
            self.is_open = False
            self._notify(Change(self.name, tuple(sorted(self.frames))))

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self.abandon()

    def _is_unfinished_step(self, number: int) -> bool:
        return self._store.step_names[number - 1] == unfinished(self.name)

    def _base(self, index: int) -> Frame:
        # Not in the middle of another thread's undo, which may yet be rolled back.
        with self._store.editing:
            return self._store.frame(self._store.checked(index))

    def _take_ids(self, ids: list[int] | NDArray[np.uint32]) -> None:
        self._taken_ids.add(ids)
        self._store.draft_ids.add(ids)

    def _put(self, index: int, pending: Pending) -> None:
        self._take_ids(pending.new.summary.areas[:, 0])
        self.frames.pending[int(index)] = pending
        if len(self.frames.pending) >= BUFFERED_FRAMES:
            self._flush()

    def _note(self, kind: str, key: object, value: object) -> None:
        self._notes.append(json.dumps([kind, key, value]))

    def _step(self, name: str) -> Step:
        """The notes, applied to what the project holds by now."""
        store = self._store
        attributes: dict[int, Attributes] = {}
        values, links = {}, []
        with explained(store.database.path):
            for kind, key, value in map(json.loads, self._notes):
                if kind == "attributes":
                    old = attributes.get(key) or store.attributes.get(key, Attributes())
                    attributes[key] = old._replace(**value)
                elif kind == "links":
                    links.append((range(*key), value))
                else:
                    values[key] = value
        if links:
            values[LINKS] = replace_links(store.value(LINKS) or (), links) or None
        return store.step_for(name, attributes, values)

    def _flush(self, checkpoint: bytes | None = None) -> None:
        if not self.is_open:
            raise LtmsError(f"{self.name} has already ended.")
        store, frames = self._store, tuple(sorted(self.frames.pending))
        database = store.database
        if not frames and checkpoint is None:
            return
        with self.frames.staging(keep_old=checkpoint is None and self.state is not None):
            ids = {"used_ids": store.used_ids, "draft_ids": store.draft_ids}
            database.insert("meta", [(key, some.to_json()) for key, some in ids.items()])
            database.query("DELETE FROM draft")
            state = self.state if checkpoint is None else checkpoint
            database.insert("draft", [(self._key, state, None)])
            if checkpoint is not None:
                database.delete("draft_rollback")
                database.insert("draft_notes", [(n,) for n in self._notes[self._saved_notes :]])
        if checkpoint is not None:
            self.state, self._saved_notes = checkpoint, len(self._notes)
        if frames:
            self._notify(Change(self.name, frames))


def unfinished(name: str) -> str:
    return f"{name} (unfinished)"


def _encode_labels(labels: NDArray[Any], shape: tuple[int, int]) -> Runs:
    if labels.shape != shape or labels.dtype.kind not in "biu":
        raise LtmsError(f"Masks must be whole numbers of shape {shape}, not {labels.shape}.")
    return _checked_ids(Runs.encode(labels))


def _checked_ids(runs: Runs) -> Runs:
    if runs.values.max() > MAX_ID:
        raise LtmsError(f"Object ids must lie between 0 and {MAX_ID}.")
    return runs
