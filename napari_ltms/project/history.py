"""Frames and the steps of their history, as rows of the file. The caller holds a transaction.

A step holds, for each frame it changed, the exclusive or of before and after. That is as
small as the change, and undo and redo are the same operation. Where an edit of many frames
changed much of one, it holds the frame's other version instead, which is swapped in undecoded.
"""

import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import batched

import numpy as np

from napari_ltms.io.limits import MAX_ID
from napari_ltms.project.checksum import sealed, unsealed
from napari_ltms.project.database import Database, explained
from napari_ltms.project.frame import Frame, Strength, Summary
from napari_ltms.project.objects import Attributes

VERSION_COST = 4
"""A frame's old version is kept whole if it is at most this many times the size of the change."""
FRAMES_AT_ONCE = 256
"""Moved by one statement, before a reader gets its turn."""
_ROW = "digest, strength, areas, state"

type Renamed = Mapping[int, tuple[Attributes, Attributes]]
"""The attributes of some objects before and after a step."""


@dataclass(frozen=True)
class Step:
    name: str
    differences: Mapping[int, Frame] = field(default_factory=dict)
    renamed: Renamed = field(default_factory=dict)
    values: Mapping[str, tuple[bytes, bytes]] = field(default_factory=dict)
    """Some of the project's values before and after."""
    gesture: object = None


def frame_row(index: int, frame: Frame) -> tuple[int, int, int, bytes, bytes]:
    digest, strength, areas = frame.summary
    header = int(index), digest, int(strength)
    return *header, sealed(areas.astype("<u4").tobytes(), *header), frame.to_bytes()


def read_summaries(
    database: Database, source: str, *parameters: object
) -> dict[int, Summary | None]:
    """None stands for a summary that is damaged."""
    rows = database.query(f"SELECT frame, digest, strength, areas FROM {source}", *parameters)
    with explained(database.path):
        summaries = {
            index: None
            if (areas := unsealed(stored, index, digest, n)) is None
            else Summary(int(digest), Strength(n), np.frombuffer(areas, "<u4").reshape(-1, 2))
            for index, digest, n, stored in rows
        }
        ids = np.concatenate([[0], *(s.areas[:, 0] for s in summaries.values() if s)])
        if ids.max() > MAX_ID:
            raise ValueError("an id is out of range")
    return summaries


def frame_spans(frames: Iterable[int]) -> list[tuple[int, int]]:
    """The first and the last frame of each batch that one statement is to move."""
    return [(b[0], b[-1]) for b in batched(sorted(frames), FRAMES_AT_ONCE, strict=False)]


def write_step(database: Database, number: int, step: Step) -> None:
    """What could have been redone from here on is dropped."""
    for table in ("steps", "changes", "versions", "value_changes"):
        database.delete(table, "step >= ?", number)
    database.insert("steps", [(number, step.name, json.dumps(step.renamed))])
    rows = [(number, index, change.to_bytes()) for index, change in step.differences.items()]
    database.insert("changes", rows)
    database.insert("value_changes", [(number, key, *pair) for key, pair in step.values.items()])
    database.insert("project_values", [(key, after) for key, (_, after) in step.values.items()])


def take_staged(database: Database, step: int, frames: Iterable[int], blank: Frame) -> None:
    """Move the frames that a draft changed into place, as the content of a step."""
    query, changed = database.query, "frame BETWEEN ? AND ? AND difference IS NOT NULL"
    staged = f"FROM draft_frames WHERE {changed}"
    both = f"FROM draft_frames JOIN frames AS old USING (frame) WHERE {changed}"
    cost, limit = "length(old.state)", f"{VERSION_COST} * length(difference)"
    _, digest, strength, _, state = frame_row(0, blank)
    for span in frame_spans(frames):
        new = query(f"SELECT frame {staged} AND frame NOT IN (SELECT frame FROM frames)", *span)
        rows = [(i, digest, strength, sealed(b"", i, digest, strength), state) for (i,) in new]
        database.insert("frames", rows)
        query(f"INSERT INTO versions SELECT ?, old.* {both} AND {cost} <= {limit}", step, *span)
        query(
            f"INSERT INTO changes SELECT ?, frame, difference {both} AND {cost} > {limit}",
            step,
            *span,
        )
        query(f"REPLACE INTO frames SELECT frame, {_ROW} {staged}", *span)


def swap_versions(database: Database, step: int) -> dict[int, Summary | None]:
    """Exchange the frames with the versions that a step holds. Step 0 holds them meanwhile."""
    query, held = database.query, "versions WHERE step = ? AND frame BETWEEN ? AND ?"
    summaries: dict[int, Summary | None] = {}
    for span in frame_spans(i for (i,) in query("SELECT frame FROM versions WHERE step = ?", step)):
        summaries |= read_summaries(database, held, step, *span)
        current = f"frames WHERE frame IN (SELECT frame FROM {held})"
        query(f"INSERT INTO versions SELECT 0, * FROM {current}", step, *span)
        query(f"REPLACE INTO frames SELECT frame, {_ROW} FROM {held}", step, *span)
        query(f"DELETE FROM {held}", step, *span)
        query("UPDATE versions SET step = ? WHERE step = 0", step)
    return summaries


def read_values(database: Database, step: int) -> dict[str, tuple[bytes, bytes]]:
    sql = "SELECT key, before, after FROM value_changes WHERE step = ?"
    return {key: (before, after) for key, before, after in database.query(sql, step)}


def read_differences(database: Database, step: int) -> Iterator[tuple[int, bytes]]:
    """One frame at a time, as a step may hold many."""
    for (index,) in database.query("SELECT frame FROM changes WHERE step = ?", step):
        sql = "SELECT difference FROM changes WHERE step = ? AND frame = ?"
        yield index, database.query(sql, step, index)[0][0]


def read_renamed(database: Database, step: int) -> Renamed:
    [(text,)] = database.query("SELECT renamed FROM steps WHERE step = ?", step)
    return {
        int(i): (Attributes(*old), Attributes(*new)) for i, (old, new) in json.loads(text).items()
    }
