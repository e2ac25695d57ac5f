"""The file's tables. A new project is made in format 1 and upgraded, just as an old one is."""

import json
import sqlite3
import zlib
from typing import Any

from napari_ltms.io.limits import check_size
from napari_ltms.project.checksum import sealed
from napari_ltms.project.frame import Frame

APPLICATION_ID = int.from_bytes(b"LTMS", "big")

FORMAT_1 = f"""
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = 1;
CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE frames (
    frame INTEGER PRIMARY KEY, digest INTEGER, strength INTEGER, areas BLOB, state BLOB);
CREATE TABLE steps (step INTEGER PRIMARY KEY, name TEXT, renamed TEXT);
CREATE TABLE changes (step INTEGER, frame INTEGER, difference BLOB, PRIMARY KEY (step, frame));
CREATE TABLE versions (
    step INTEGER, frame INTEGER, digest INTEGER, strength INTEGER, areas BLOB, state BLOB,
    PRIMARY KEY (step, frame));
CREATE TABLE raw_segments (frame INTEGER PRIMARY KEY, segments BLOB);
CREATE TABLE derived (
    kind TEXT, frame INTEGER, stamp INTEGER, data BLOB, PRIMARY KEY (kind, frame));
CREATE TABLE draft (key TEXT, checkpoint BLOB);
CREATE TABLE draft_frames (
    frame INTEGER PRIMARY KEY, digest INTEGER, strength INTEGER, areas BLOB, state BLOB,
    difference BLOB, proposal BLOB, segments BLOB);
"""

_SEAL_FRAME = "areas = sealed(areas, frame, digest, strength), state = sealed_frame(state)"
_TO_FORMAT_2 = f"""
CREATE TABLE project_values (key TEXT PRIMARY KEY, data BLOB);
CREATE TABLE value_changes (
    step INTEGER, key TEXT, before BLOB, after BLOB, PRIMARY KEY (step, key));
CREATE TABLE draft_notes (note TEXT);
CREATE TABLE draft_rollback (
    frame INTEGER PRIMARY KEY, digest INTEGER, strength INTEGER, areas BLOB, state BLOB,
    difference BLOB, proposal BLOB, segments BLOB);
ALTER TABLE draft ADD COLUMN step INTEGER;
REPLACE INTO meta VALUES ('draft_ids', '[]');
UPDATE frames SET {_SEAL_FRAME};
UPDATE versions SET {_SEAL_FRAME};
UPDATE draft_frames SET {_SEAL_FRAME}, difference = sealed(difference);
UPDATE changes SET difference = sealed(difference);
UPDATE derived SET data = sealed(data, frame, stamp);
"""

_UPGRADES = (_TO_FORMAT_2,)
FORMAT_VERSION = 1 + len(_UPGRADES)


def upgrade(connection: sqlite3.Connection, version: int) -> None:
    """Bring a file of an earlier format up to date, in one transaction."""
    [(shape,)] = connection.execute("SELECT value FROM meta WHERE key = 'shape'").fetchall()
    length, height, width = json.loads(shape)
    check_size(height, width, length)

    def seal(data: Any, *context: int) -> Any:
        return sealed(data, *context) if isinstance(data, bytes) else data

    def seal_frame(data: bytes) -> bytes:
        """A frame that is damaged already must not be vouched for."""
        try:
            Frame.from_bytes(stored := sealed(data), (height, width))
        except ValueError, TypeError, zlib.error:
            return data
        return stored

    connection.create_function("sealed", -1, seal)
    connection.create_function("sealed_frame", 1, seal_frame)
    script = "".join(_UPGRADES[version - 1 :])
    connection.executescript(
        f"BEGIN EXCLUSIVE; {script} PRAGMA user_version = {FORMAT_VERSION}; COMMIT;"
    )
