"""The committed frames and their one history.

Edits of one frame take effect in memory and reach the file a moment later, so that a brush
never waits for the disk and a full disk loses nothing. Edits of many frames are transactions.
"""

import json
import threading
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from cachetools import LRUCache

from napari_ltms.errors import FileError, LtmsError
from napari_ltms.io.limits import check_size
from napari_ltms.project import history
from napari_ltms.project.autosave import Autosave
from napari_ltms.project.checksum import sealed
from napari_ltms.project.database import DamagedFramesError, Database, explained
from napari_ltms.project.frame import Frame, Strength, Summary
from napari_ltms.project.history import Step, frame_row
from napari_ltms.project.ids import IdSet
from napari_ltms.project.objects import Attributes
from napari_ltms.project.runs import Runs
from napari_ltms.project.values import ABSENT, decode_value, encode_value

CACHED_FRAMES = 32


class Change(NamedTuple):
    """What an edit, an undo or a redo was, and the frames that it changed, in order."""

    name: str
    frames: tuple[int, ...]


class Store:
    """Its three locks are taken in this order.

    `writing` is held to write to the file, and `editing` to change what is committed. `lock`
    guards what is in memory. It is never held while the file is used, and readers need no other.
    """

    def __init__(self, database: Database, on_problem: Callable[[str | None], None]) -> None:
        self.database = database
        self.writing, self.editing, self.lock = (threading.RLock() for _ in range(3))
        self.problem: str | None = None
        self._on_problem = on_problem
        self._autosave = Autosave(self.save)
        self.is_closed = False
        self._cache: LRUCache[int, Frame] = LRUCache(CACHED_FRAMES)
        self._generation = 0
        """Rises with each edit, so that a frame that was read meanwhile is not cached."""
        self._unsaved_frames: dict[int, Frame] = {}
        self._unsaved_steps: dict[int, Step] = {}
        self.unsaved_derived: dict[tuple[str, int], tuple[int, bytes]] = {}
        self._latest: Step | None = None
        self._strengths: dict[int, Strength] = {}
        self._keyframes: Mapping[int, Strength] | None = None
        with explained(database.path):
            length, height, width = (int(side) for side in database.meta("shape"))
            check_size(height, width, length)
            self.shape = (length, height, width)
            self.blank = Frame(Runs.empty((height, width)))
            self.position = int(database.meta("position"))
            self.attributes = {int(i): Attributes(*a) for i, a in database.meta("names").items()}
            self.values: dict[str, bytes] = dict(database.query("SELECT * FROM project_values"))
            self.used_ids = IdSet(database.meta("used_ids"))
            self.draft_ids = IdSet(database.meta("draft_ids"))
            """Kept free for the draft, whether it is open or interrupted."""
            self.has_raw_segments = self._finds_raw_segments()
            self.step_names = [name for (name,) in database.query("SELECT name FROM steps")]
            if not 0 <= self.position <= len(self.step_names):
                raise ValueError("the history is incomplete")
            self.summaries = [self.blank.summary] * length
            self.adopt(self._mended(history.read_summaries(database, "frames")))

    def decode(self, data: bytes, index: int) -> Frame:
        try:
            return Frame.from_bytes(data, self.shape[1:])
        except (ValueError, zlib.error) as error:
            raise DamagedFramesError(self.database.path, [index]) from error

    def checked(self, frame: int) -> int:
        if not 0 <= frame < self.shape[0]:
            raise LtmsError(f"There is no frame {frame} among {self.shape[0]}.")
        return int(frame)

    def frame(self, index: int) -> Frame:
        with self.lock:
            frame = self._unsaved_frames.get(index) or self._cache.get(index)
            generation = self._generation
        if frame is None:
            frame = self._read(index)
            with self.lock:
                if generation == self._generation:
                    self._cache[index] = frame
        return frame

    def _read(self, index: int) -> Frame:
        rows = self.database.query("SELECT state FROM frames WHERE frame = ?", index)
        return self.decode(rows[0][0], index) if rows else self.blank

    def _mended(self, summaries: Mapping[int, Summary | None]) -> dict[int, Summary]:
        """A summary that is damaged is counted again from its frame."""

        def counted(index: int) -> Summary:
            try:
                return self._read(index).summary
            except DamagedFramesError:
                return self.blank.summary

        return {index: summary or counted(index) for index, summary in summaries.items()}

    def keyframes(self) -> Mapping[int, Strength]:
        with self.lock:
            if self._keyframes is None:
                self._keyframes = frozendict(sorted(self._strengths.items()))
            return self._keyframes

    def value(self, key: str) -> Any:
        with explained(self.database.path):
            return decode_value(self.values.get(key, ABSENT))

    def new_id(self) -> int:
        with self.lock:
            self.used_ids.add(label := (self.used_ids | self.draft_ids).lowest_free())
            return label

    def step_for(
        self, name: str, attributes: Mapping[int, Attributes], values: Mapping[str, object]
    ) -> Step:
        """A step that sets those of these attributes and values that are new."""
        renamed = {i: (self.attributes.get(i, Attributes()), new) for i, new in attributes.items()}
        encoded = {k: (self.values.get(k, ABSENT), encode_value(v)) for k, v in values.items()}
        return Step(name, renamed=_differing(renamed), values=_differing(encoded))

    def record(self, step: Step, frames: Mapping[int, Frame]) -> None:
        """Make a small edit, as a new step or as more of the last step's gesture."""
        self.database.require_writable()
        if self._latest and step.gesture is not None and self._latest.gesture == step.gesture:
            step = self._latest
        differences = dict(step.differences)
        for index, frame in frames.items():
            differences[index] = differences.get(index, self.blank) ^ self.frame(index) ^ frame
        with self.lock:
            if step is not self._latest:
                self._advance(step)
            self._generation += 1
            for index, frame in frames.items():
                self._unsaved_frames[index] = self._cache[index] = frame
                self._summarise(index, frame.summary)
                self.used_ids.add(frame.summary.areas[:, 0])
            step = replace(step, differences=differences)
            self._latest = self._unsaved_steps[self.position] = step
        self.save_soon()

    def _advance(self, step: Step) -> None:
        self.step_names[self.position :] = [step.name]
        self.position += 1
        self.attributes = self.attributes | _side(step.renamed, after=True)
        self.values |= _side(step.values, after=True)

    def commit_draft(
        self, step: Step, summaries: Mapping[int, Summary], staged: Iterable[int], resumable: bool
    ) -> None:
        """Make the staged frames, of which `summaries` are those that changed, one step."""
        database, number = self.database, self.position + 1
        is_step = bool(summaries or step.renamed or step.values)
        with self.lock:
            self.used_ids.add(np.concatenate([[0], *(s.areas[:, 0] for s in summaries.values())]))
            self.used_ids.add(list(step.renamed))
        with self._changing_frames():
            if is_step:
                history.write_step(database, number, step)
                history.take_staged(database, number, summaries, self.blank)
                attributes = self.attributes | _side(step.renamed, after=True)
                database.insert("meta", self._meta(number, attributes))
                database.query("UPDATE draft SET step = ?", number)
            for span in history.frame_spans(staged):
                database.query(
                    "REPLACE INTO raw_segments SELECT frame, segments FROM draft_frames "
                    "WHERE frame BETWEEN ? AND ? AND segments IS NOT NULL",
                    *span,
                )
            has_raw_segments = self._finds_raw_segments()
            if not resumable:
                self._delete_draft()
        with self.lock:
            self.has_raw_segments = has_raw_segments
            self.draft_ids = self.draft_ids if resumable else IdSet()
            if is_step:
                self._advance(step)
                self.adopt(summaries)

    def _finds_raw_segments(self) -> bool:
        return bool(self.database.query("SELECT 1 FROM raw_segments LIMIT 1"))

    def clear_draft(self) -> None:
        with self.transaction():
            self._delete_draft()
        self.draft_ids = IdSet()

    def _delete_draft(self) -> None:
        for table in ("draft", "draft_frames", "draft_rollback", "draft_notes"):
            self.database.delete(table)
        self.database.insert("meta", [("draft_ids", "[]")])

    def move(self, forward: bool) -> Change | None:
        """Redo or undo one step."""
        step = self.position + forward
        if not 1 <= step <= len(self.step_names):
            return None
        position, database = step - (not forward), self.database
        with self._changing_frames(), explained(database.path):
            summaries = self._mended(history.swap_versions(database, step))
            for index, difference in history.read_differences(database, step):
                frame = self._read(index) ^ self.decode(difference, index)
                database.insert("frames", [frame_row(index, frame)])
                summaries[index] = frame.summary
            attributes = self.attributes | _side(history.read_renamed(database, step), forward)
            values = _side(history.read_values(database, step), forward)
            database.insert("project_values", list(values.items()))
            database.insert("meta", self._meta(position, attributes))
        with self.lock:
            self.position, self.attributes = position, attributes
            self.values |= values
            self.adopt(summaries)
        return Change(self.step_names[step - 1], tuple(sorted(summaries)))

    def adopt(self, summaries: Mapping[int, Summary]) -> None:
        """Take note that these frames were changed in the file."""
        with self.lock:
            self._forget_cache()
            self._latest = None
            for index, summary in summaries.items():
                self._summarise(index, summary)

    def _forget_cache(self) -> None:
        with self.lock:
            self._cache.clear()
            self._generation += 1

    def _summarise(self, index: int, summary: Summary) -> None:
        if summary.strength != self.summaries[index].strength:
            self._keyframes = None
            if summary.strength:
                self._strengths[index] = summary.strength
            else:
                del self._strengths[index]
        self.summaries[index] = summary

    @contextmanager
    def _changing_frames(self) -> Iterator[None]:
        try:
            with self.transaction():
                yield
        finally:
            # Readers have seen the transaction under way, and it may have been rolled back.
            self._forget_cache()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Write to the file, after everything that was waiting."""
        with self.writing:
            self.save()
            with self.database.transaction():
                yield

    def save_soon(self) -> None:
        if not self.database.read_only:
            self._autosave.request()

    def save(self) -> None:
        with self.writing:
            with self.lock:
                frames, steps = dict(self._unsaved_frames), dict(self._unsaved_steps)
                derived = dict(self.unsaved_derived)
                if self.is_closed or self.database.read_only or not (steps or derived):
                    return
                meta = self._meta(self.position, self.attributes)
            derived_rows = [
                (kind, index, stamp, sealed(data, index, stamp))
                for (kind, index), (stamp, data) in derived.items()
            ]
            try:
                with self.database.transaction():
                    for number, step in steps.items():
                        history.write_step(self.database, number, step)
                    self.database.insert("frames", [frame_row(*item) for item in frames.items()])
                    self.database.insert("derived", derived_rows)
                    self.database.insert("meta", meta)
            except FileError as error:
                self._report(str(error))
                raise
            with self.lock:
                _forget_saved(self._unsaved_frames, frames)
                _forget_saved(self._unsaved_steps, steps)
                _forget_saved(self.unsaved_derived, derived)
            self._report(None)

    @property
    def has_unsaved_edits(self) -> bool:
        return bool(self._unsaved_steps)

    def _report(self, problem: str | None) -> None:
        if problem != self.problem:
            self.problem = problem
            self._on_problem(problem)

    def _meta(self, position: int, attributes: Mapping[int, Attributes]) -> list[tuple[str, str]]:
        return [
            ("position", str(position)),
            ("names", json.dumps(attributes)),
            ("used_ids", self.used_ids.to_json()),
        ]

    def close(self) -> None:
        self._autosave.stop()
        self.is_closed = True
        self.database.close()


def initial_meta(shape: tuple[int, int, int]) -> dict[str, str]:
    values = {"shape": shape, "position": 0, "names": {}, "used_ids": [[0, 1]]}
    return {key: json.dumps(value) for key, value in values.items()}


def _side[Key, Value](pairs: Mapping[Key, tuple[Value, Value]], after: bool) -> dict[Key, Value]:
    return {key: pair[after] for key, pair in pairs.items()}


def _differing[Key, Value](
    pairs: Mapping[Key, tuple[Value, Value]],
) -> dict[Key, tuple[Value, Value]]:
    return {key: (before, after) for key, (before, after) in pairs.items() if before != after}


def _forget_saved(unsaved: dict[Any, Any], saved: Mapping[Any, Any]) -> None:
    for key, value in saved.items():
        if unsaved.get(key) is value:
            del unsaved[key]
