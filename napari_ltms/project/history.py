"""Frames and the steps of their history, as rows of the file. The caller holds a transaction.

A step holds, for each frame it changed, the exclusive or of before and after. That is as
small as the change, and undo and redo are the same operation. Where an edit of many frames
changed much of one, it holds the frame's other version instead, which is swapped in undecoded.
"""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np

from napari_ltms.io.limits import MAX_ID
from napari_ltms.project.database import Database, explained
from napari_ltms.project.frame import Frame, Strength, Summary
from napari_ltms.project.objects import Naming

VERSION_COST = 4
"""A frame's old version is kept whole if it is at most this many times the size of the change."""
_ROW = "digest, strength, areas, state"

type Renamed = Mapping[int, tuple[Naming, Naming]]
"""The naming of some objects before and after a step."""


@dataclass(frozen=True)
class Step:
    name: str
    differences: Mapping[int, Frame] = field(default_factory=dict)
    renamed: Renamed = field(default_factory=dict)
    gesture: object = None


def frame_row(index: int, frame: Frame) -> tuple[int, int, int, bytes, bytes]:
    digest, strength, areas = frame.summary
    return index, digest, int(strength), areas.astype("<u4").tobytes(), frame.to_bytes()


def read_summaries(database: Database, source: str, *parameters: object) -> dict[int, Summary]:
    rows = database.query(f"SELECT frame, digest, strength, areas FROM {source}", *parameters)
    with explained(database.path):
        summaries = {
            index: Summary(int(digest), Strength(n), np.frombuffer(areas, "<u4").reshape(-1, 2))
            for index, digest, n, areas in rows
        }
        ids = np.concatenate([[0], *(s.areas[:, 0] for s in summaries.values())])
        if ids.max() > MAX_ID:
            raise ValueError("an id is out of range")
    return summaries


def write_step(database: Database, number: int, step: Step) -> None:
    """What could have been redone from here on is dropped."""
    for table in ("steps", "changes", "versions"):
        database.query(f"DELETE FROM {table} WHERE step >= ?", number)
    database.insert("steps", [(number, step.name, json.dumps(step.renamed))])
    rows = [(number, index, change.to_bytes()) for index, change in step.differences.items()]
    database.insert("changes", rows)


def take_staged(database: Database, step: int, blank: Frame) -> None:
    """Move the frames that a draft changed into place, as the content of a step."""
    query, changed = database.query, "WHERE difference IS NOT NULL"
    query(
        f"INSERT OR IGNORE INTO frames SELECT frame, ?, ?, ?, ? FROM draft_frames {changed}",
        *frame_row(0, blank)[1:],
    )
    both = "FROM draft_frames JOIN frames AS old USING (frame) WHERE length(old.state)"
    limit = f"{VERSION_COST} * length(difference)"
    query(f"INSERT INTO versions SELECT ?, old.* {both} <= {limit}", step)
    query(f"INSERT INTO changes SELECT ?, frame, difference {both} > {limit}", step)
    query(f"REPLACE INTO frames SELECT frame, {_ROW} FROM draft_frames {changed}")


def swap_versions(database: Database, step: int) -> dict[int, Summary]:
    """Exchange the frames with the versions that a step holds. Step 0 holds them meanwhile."""
    query, held = database.query, "versions WHERE step = ?"
    summaries = read_summaries(database, held, step)
    current = f"frames WHERE frame IN (SELECT frame FROM {held})"
    query(f"INSERT INTO versions SELECT 0, * FROM {current}", step)
    query(f"REPLACE INTO frames SELECT frame, {_ROW} FROM {held}", step)
    query(f"DELETE FROM {held}", step)
    query("UPDATE versions SET step = ? WHERE step = 0", step)
    return summaries


def read_differences(database: Database, step: int) -> Iterator[tuple[int, bytes]]:
    """One frame at a time, as a step may hold many."""
    for (index,) in database.query("SELECT frame FROM changes WHERE step = ?", step):
        sql = "SELECT difference FROM changes WHERE step = ? AND frame = ?"
        yield index, database.query(sql, step, index)[0][0]


def read_renamed(database: Database, step: int) -> Renamed:
    [(text,)] = database.query("SELECT renamed FROM steps WHERE step = ?", step)
    return {int(i): (Naming(*old), Naming(*new)) for i, (old, new) in json.loads(text).items()}
