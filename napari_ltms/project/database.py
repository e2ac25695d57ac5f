"""The SQLite file: its schema, its lock, and what to say when it cannot be used."""

import json
import os
import sqlite3
import threading
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any
from uuid import uuid4

from napari_ltms.errors import FileError, LtmsError

FORMAT_VERSION = 1
APPLICATION_ID = int.from_bytes(b"LTMS", "big")
WAIT_S = 30
"""How long a commit waits for a copy that is being taken, and a copy for a commit."""

_SCHEMA = f"""
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {FORMAT_VERSION};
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

READ_ONLY = "the file or its folder is read-only. Save the project somewhere else to edit it."
IN_USE = "the project is open in another window or program. Close it there first."
DAMAGED = "the project file is damaged, or is not a project. It has been left as it is."
_CAUSES = frozendict(
    {
        sqlite3.SQLITE_BUSY: IN_USE,
        sqlite3.SQLITE_FULL: "the disk is full. Free some space, or save the project elsewhere.",
        sqlite3.SQLITE_IOERR: "the drive is full, disconnected or failing. Save to another one.",
        sqlite3.SQLITE_READONLY: READ_ONLY,
        sqlite3.SQLITE_CANTOPEN: READ_ONLY,
    }
)


@contextmanager
def explained(path: Path) -> Iterator[None]:
    """Turn what SQLite and the decoders of stored data raise into a message about the file."""
    try:
        yield
    except sqlite3.ProgrammingError as error:
        raise FileError(path, "the project has been closed.") from error
    except sqlite3.Error as error:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        raise FileError(path, _CAUSES.get(code, DAMAGED)) from error
    except FileError:
        raise
    except (zlib.error, ValueError, TypeError, LookupError, LtmsError) as error:
        raise FileError(path, DAMAGED) from error


class Database:
    """A project file, locked from opening to closing. The lock dies with the process.

    A `snapshot` is a private, read-only copy, which can be taken while another holds the lock.
    """

    def __init__(self, path: Path, snapshot: bool = False) -> None:
        if not path.is_file():
            raise FileError(path, "there is no such project file.")
        if not os.access(path, os.R_OK):
            raise FileError(path, "you may not read this file.")
        self.path = path
        self._lock = threading.RLock()
        self._claim: sqlite3.Cursor | None = None
        with explained(path):
            self._connection = _connect("" if snapshot else path)
        try:
            if snapshot:
                with explained(path), closing(_connect(path, WAIT_S)) as original:
                    original.backup(self._connection)
            self._check_format()
            self.read_only = snapshot or not self._lock_for_writing()
        except BaseException:
            self.close()
            raise

    def _check_format(self) -> None:
        self.query("PRAGMA trusted_schema = OFF")
        if self.query("PRAGMA application_id") != [(APPLICATION_ID,)]:
            raise FileError(self.path, DAMAGED)
        [(version,)] = self.query("PRAGMA user_version")
        if version > FORMAT_VERSION:
            cause = f"the project has format {version}, from a newer napari-ltms. Please upgrade."
            raise FileError(self.path, cause)

    def _lock_for_writing(self) -> bool:
        # The default rollback journal stays: write-ahead logging is unsafe on network drives.
        try:
            self.query("BEGIN EXCLUSIVE")
        except FileError as error:
            if error.cause != READ_ONLY:
                raise
        # An unfinished SELECT keeps a shared lock through every commit. Others can read, but
        # their BEGIN EXCLUSIVE fails.
        with explained(self.path):
            self._claim = self._connection.execute("SELECT name FROM sqlite_master")
        self._connection.rollback()
        self.query(f"PRAGMA busy_timeout = {1000 * WAIT_S}")
        return os.access(self.path, os.W_OK) and os.access(self.path.parent, os.W_OK)

    @classmethod
    def create(cls, path: Path, meta: dict[str, str], overwrite: bool) -> Database:
        def fill(connection: sqlite3.Connection) -> None:
            connection.executescript(f"BEGIN; {_SCHEMA}")
            connection.executemany("INSERT INTO meta VALUES (?, ?)", meta.items())
            connection.commit()

        return cls._write_whole(path, overwrite, fill)

    def copy_to(self, path: Path, overwrite: bool) -> Database:
        with self._lock:
            return self._write_whole(path, overwrite, self._connection.backup)

    @classmethod
    def _write_whole(
        cls, path: Path, overwrite: bool, fill: Callable[[sqlite3.Connection], None]
    ) -> Database:
        if path.is_dir():
            raise FileError(path, "this is a folder; a project is one file.")
        if path.exists():
            if not overwrite:
                raise FileError(path, "the file exists already.")
            _refuse_if_open(path)
        partial = path.with_name(f".{uuid4().hex}.partial")
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with explained(path), closing(sqlite3.connect(partial)) as connection:
                fill(connection)
            # A journal left by a crash would be played back into the new file.
            Path(f"{path}-journal").unlink(missing_ok=True)
            partial.replace(path)
        except OSError as error:
            raise FileError(path, f"cannot be written ({error.strerror}).") from error
        finally:
            with suppress(OSError):
                partial.unlink()
        return cls(path)

    def query(self, sql: str, *parameters: object) -> list[Any]:
        with self._lock, explained(self.path):
            return self._connection.execute(sql, parameters).fetchall()

    def insert(self, table: str, rows: Sequence[Sequence[object]]) -> None:
        """Add rows, replacing those with the same key."""
        if rows:
            marks = ", ".join("?" * len(rows[0]))
            with self._lock, explained(self.path):
                self._connection.executemany(f"REPLACE INTO {table} VALUES ({marks})", rows)

    def meta(self, key: str) -> Any:
        with explained(self.path):
            return json.loads(self.query("SELECT value FROM meta WHERE key = ?", key)[0][0])

    def require_writable(self) -> None:
        if self.read_only:
            raise FileError(self.path, READ_ONLY)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        self.require_writable()
        if not self.path.exists():
            raise FileError(self.path, "the file was moved or deleted. Save the project again.")
        with self._lock:
            self.query("BEGIN IMMEDIATE")
            try:
                yield
                self.query("COMMIT")
            finally:
                with explained(self.path):
                    self._connection.rollback()

    def close(self) -> None:
        with self._lock:
            if self._claim is not None:
                self._claim.close()
                self._claim = None
            self._connection.close()


def _connect(path: Path | str, wait: float = 0) -> sqlite3.Connection:
    return sqlite3.connect(path, timeout=wait, isolation_level=None, check_same_thread=False)


def _refuse_if_open(path: Path) -> None:
    try:
        Database(path).close()
    except FileError as error:
        if error.cause == IN_USE:
            raise
