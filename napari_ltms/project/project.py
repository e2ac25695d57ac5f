"""A project: one label volume, its objects, and the edits that make its history."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from psygnal import Signal

from napari_ltms.errors import FileError, LtmsError
from napari_ltms.io.limits import MAX_ID
from napari_ltms.project.database import Database, explained
from napari_ltms.project.draft import Draft, Role
from napari_ltms.project.file import ProjectFile
from napari_ltms.project.frame import WHOLE_FRAME, Frame, Guidance, Strength, Summary
from napari_ltms.project.history import Step
from napari_ltms.project.objects import Attributes, ObjectInfo, list_objects
from napari_ltms.project.repair import Repair, damaged_frames, repair
from napari_ltms.project.runs import Runs
from napari_ltms.project.staging import decode_segments
from napari_ltms.project.store import Change
from napari_ltms.project.values import LINKS, Link
from napari_ltms.project.volume import LabelVolume


class Project(ProjectFile):
    """A video's masks and their history, in one file that saves itself.

    It is safe to share between threads. Signals are emitted on the thread that caused them.
    """

    changed = Signal(Change)
    """Labels, keyframes, names, values or the history changed."""

    def __init__(self, database: Database) -> None:
        super().__init__(database)
        self.labels = LabelVolume(self.shape, lambda frame: self._visible(frame).labels)
        """The masks: a lazy, read-only array (T, H, W) of ids, with 0 for the background."""
        self.raw_segments = LabelVolume(self.shape, self._raw_segments)
        self._draft: Draft | None = None
        self._objects: dict[int, ObjectInfo] | None = None

    @property
    def summaries(self) -> list[Summary]:
        """For each frame: a digest of its labels, its strength, and its objects' areas."""
        with self._store.lock:
            summaries = list(self._store.summaries)
            if draft := self.open_draft:
                for index, summary in draft.frames.summaries.items():
                    summaries[index] = summary
            return summaries

    @property
    def objects(self) -> Mapping[int, ObjectInfo]:
        """The objects that are in any frame, by rising id."""
        with self._store.lock:
            if self._objects is None:
                self._objects = list_objects(self.summaries, self._store.attributes)
            return self._objects

    def keyframes(self) -> Mapping[int, Strength]:
        """The frames that the person edited or confirmed, in order."""
        return self._store.keyframes()

    def guidance(self, frame: int) -> Guidance:
        return self._store.frame(self._store.checked(frame)).guidance()

    @property
    def has_raw_segments(self) -> bool:
        return self._store.has_raw_segments

    @property
    def history(self) -> list[str]:
        """The names of the steps that are in effect, oldest first."""
        with self._store.lock:
            return self._store.step_names[: self._store.position]

    def links(self) -> list[Link]:
        """The places where a job joined stretches of a track, by frame."""
        return [Link(*fields) for fields in self.value(LINKS) or ()]

    def value(self, key: str) -> Any:
        """A value of the whole project, as JSON gives it back; None if there is none."""
        return self._store.value(key)

    def set_value(self, key: str, value: object, name: str) -> None:
        """Store what JSON can hold, or remove it with None, as a step called `name`."""
        with self._store.editing:
            change = self._set(name, {}, {key: value})
        self._announce(change)

    def new_id(self) -> int:
        """An id that no object of this project ever had."""
        return self._store.new_id()

    def paint(
        self,
        frame: int,
        where: NDArray[np.bool_],
        label: int | NDArray[Any],
        origin: tuple[int, int] = (0, 0),
        name: str = "Paint",
        gesture: object = None,
    ) -> None:
        """Assert a label (0 erases) on a patch whose corner is at (row, column) `origin`.

        Pixels that had the label already are asserted too. Calls in a row that pass the same
        `gesture`, any value but None, are one step of the history.
        """
        end = np.add(origin, where.shape)
        if min(origin) < 0 or (end > self.shape[1:]).any():
            raise LtmsError("The stroke lies outside the frame.")
        if np.min(label) < 0 or np.max(label) > MAX_ID:
            raise LtmsError(f"Object ids must lie between 0 and {MAX_ID}.")
        patch = (np.asarray(label, np.uint32) + 1) * where.astype(np.bool_, copy=False)
        paint = Runs.encode_patch(patch, origin, self.shape[1:])
        with self._store.editing:
            seen = self._visible(frame)
            change = self._edit(name, frame, self._store.frame(frame).painted(paint, seen), gesture)
        self._announce(change)

    @contextmanager
    def waiting_at_most(self, seconds: float) -> Iterator[None]:
        """For edits of single frames: refuse them if a long write would hold them up."""
        if not self._store.editing.acquire(timeout=seconds):
            raise LtmsError("The project is being written. Try that again in a moment.")
        try:
            yield
        finally:
            self._store.editing.release()

    def confirm(self, frame: int, objects: Iterable[int] | None = None) -> None:
        """Say that the frame, or each of these objects in it, is right as a whole."""
        ids = {WHOLE_FRAME} if objects is None else {int(i) for i in objects if 0 < i <= MAX_ID}
        with self._store.editing:
            seen = self._visible(frame)
            change = self._edit("Confirm", frame, Frame(seen.pixels, seen.confirmed | ids))
        self._announce(change)

    def release(self, frame: int) -> None:
        """Make a keyframe a guess again, leaving its labels as they are."""
        with self._store.editing:
            released = self._store.frame(self._store.checked(frame)).released()
            change = self._edit("Release keyframe", frame, released)
        self._announce(change)

    def rename(self, label: int, name: str | None = None, category: str | None = None) -> None:
        """Set an object's name or class; None leaves it as it is."""
        with self._store.editing:
            old = self._store.attributes.get(label, Attributes())
            new = old._replace(
                name=old.name if name is None else name,
                category=old.category if category is None else category,
            )
            change = self._set("Rename", {int(label): new}, {})
        self._announce(change)

    def undo(self) -> Change | None:
        """Take back the last step. A running job keeps you from undoing what came before it."""
        return self._move(forward=False)

    def redo(self) -> Change | None:
        """Do again the step that was last undone."""
        return self._move(forward=True)

    def wait_for_edit(self) -> None:
        """Frames can be read while another thread commits or undoes. This waits for its end."""
        with self._store.editing:
            pass

    def damaged_frames(self) -> list[int]:
        """The frames whose stored masks fail their checksum."""
        return damaged_frames(self._store)

    def repair(self) -> Repair:
        """Rebuild damaged frames from the history, or else empty them. It is not an undo step."""
        with self._store.writing, self._store.editing:
            if running := self.open_draft:
                raise _busy(running)
            result = repair(self._store)
        self._announce(Change("Repair", tuple(sorted(result.restored + result.emptied))))
        return result

    def private_copy(self) -> Self:
        """The project as it is now, which can be read and repaired without touching the file."""
        with self._store.writing:
            self.save()
            return type(self)(Database(self.file, snapshot=True))

    @property
    def open_draft(self) -> Draft | None:
        return self._draft if self._draft and self._draft.is_open else None

    def draft(self, name: str, key: str | None = None, role: Role = "guess") -> Draft:
        """Begin an edit of many frames. An interrupted one with the same `key` is resumed."""
        with self._store.writing, self._store.editing:
            if running := self.open_draft:
                raise _busy(running)
            self._store.database.require_writable()
            key = None if role == "person" else key
            draft = self._draft = Draft(self._store, name, key, role, self._announce)
        if draft.state is not None:
            self._announce(Change(name, tuple(sorted(draft.frames))))
        return draft

    def _visible(self, frame: int) -> Frame:
        draft = self.open_draft
        return (draft.frames.visible if draft else self._store.frame)(self._store.checked(frame))

    def _raw_segments(self, frame: int) -> Runs:
        sql = "SELECT segments FROM raw_segments WHERE frame = ?"
        with explained(self.file):
            if (draft := self.open_draft) and (staged := draft.frames.raw_segments(int(frame))):
                return decode_segments(staged)
            rows = self._store.database.query(sql, int(frame))
            return decode_segments(rows[0][0]) if rows else self._store.blank.labels

    def _require_editable(self) -> None:
        if self.is_closed:
            raise FileError(self.file, "the project has been closed.")
        if (draft := self.open_draft) and draft.role == "person":
            raise _busy(draft)

    def _edit(self, name: str, index: int, frame: Frame, gesture: object = None) -> Change | None:
        self._require_editable()
        index = int(index)
        if frame == self._store.frame(index):
            return None
        self._store.record(Step(name, gesture=gesture), {index: frame})
        if draft := self.open_draft:
            draft.frames.rebase([index])
        return Change(name, (index,))

    def _set(
        self, name: str, attributes: Mapping[int, Attributes], values: Mapping[str, object]
    ) -> Change | None:
        self._require_editable()
        step = self._store.step_for(name, attributes, values)
        if not (step.renamed or step.values):
            return None
        self._store.record(step, {})
        return Change(name, ())

    def _move(self, forward: bool) -> Change | None:
        with self._store.writing, self._store.editing:
            self._require_editable()
            draft = self.open_draft
            # The job's own step would take the place of one that was undone from before it.
            if draft and not forward and 0 < self._store.position <= draft.began_at:
                raise _busy(draft)
            change = self._store.move(forward)
            if change and draft:
                draft.frames.rebase(change.frames)
        self._announce(change)
        return change

    def _announce(self, change: Change | None) -> None:
        if change is not None:
            with self._store.lock:
                self._objects = None
            self.changed.emit(change)


def _busy(draft: Draft) -> LtmsError:
    return LtmsError(f"{draft.name} is still running. Wait for it to finish, or cancel it.")
