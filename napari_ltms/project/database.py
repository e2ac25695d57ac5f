"""The SQLite file: its lock, and what to say when it cannot be used."""

import json
import os
import sqlite3
import threading
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from os import PathLike
from pathlib import Path
from time import monotonic, sleep
from typing import Any

from napari_ltms.errors import FileError, LtmsError
from napari_ltms.io.scratch import scratch_folder
from napari_ltms.project.schema import APPLICATION_ID, FORMAT_1, FORMAT_VERSION, upgrade

WAIT_S = 30
"""How long a commit waits for a copy that is being taken, and a copy for a commit."""
RETRY_S = 0.02
NAMED_FRAMES = 20
ROWS_AT_ONCE = PAGES_AT_ONCE = 1024
"""Deleted or copied before a reader gets its turn."""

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


class DamagedFramesError(FileError):
    """The stored masks of some frames cannot be read."""

    def __init__(self, path: str | PathLike[str], frames: Sequence[int], outcome: str = "") -> None:
        cause = (
            f"the masks of {name_frames(frames)} are damaged. {outcome}Mend it with `ltms repair`."
        )
        super().__init__(path, cause)
        self.args, self.frames = (path, frames, outcome), list(frames)


def name_frames(frames: Sequence[int]) -> str:
    more = f" and {len(frames) - NAMED_FRAMES} more" if len(frames) > NAMED_FRAMES else ""
    return f"frame{'s' * (len(frames) > 1)} {', '.join(map(str, frames[:NAMED_FRAMES]))}{more}"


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
    A file of an earlier format is upgraded: in a private copy, if it is only `to_read`.

    Threads take turns by the statement, so a read never waits for a whole transaction. It
    sees that transaction as far as it has come. The caller keeps writers apart.
    """

    def __init__(self, path: Path, snapshot: bool = False, to_read: bool = False) -> None:
        if not path.is_file():
            raise FileError(path, "there is no such project file.")
        if not os.access(path, os.R_OK):
            raise FileError(path, "you may not read this file.")
        self.path = path
        self._lock = threading.RLock()
        self._claim: sqlite3.Cursor | None = None
        self._is_copy = False
        with explained(path):
            self._connection = _connect(path, WAIT_S if snapshot else 0)
        try:
            version = self._check_format()
            is_old = version < FORMAT_VERSION
            self.read_only = snapshot or not self._lock_for_writing() or (is_old and to_read)
            with explained(path):
                if snapshot or (is_old and self.read_only):
                    self._go_on_in_copy()
                if is_old:
                    # The version is read again, as another program may have come first.
                    self._upgrade(self._check_format())
        except BaseException:
            self.close()
            raise

    def _upgrade(self, version: int) -> None:
        self.query(f"PRAGMA busy_timeout = {1000 * WAIT_S}")
        upgrade(self._connection, version)
        self.query("PRAGMA busy_timeout = 0")

    def _go_on_in_copy(self) -> None:
        self._connection.backup(copy := _connect(""))
        self.close()
        self._connection, self._is_copy = copy, True

    def _check_format(self) -> int:
        if self.query("PRAGMA application_id") != [(APPLICATION_ID,)]:
            raise FileError(self.path, DAMAGED)
        [(version,)] = self.query("PRAGMA user_version")
        if version < 1:
            raise FileError(self.path, DAMAGED)
        if version > FORMAT_VERSION:
            cause = f"the project has format {version}, from a newer napari-ltms. Please upgrade."
            raise FileError(self.path, cause)
        return int(version)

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
        return os.access(self.path, os.W_OK) and os.access(self.path.parent, os.W_OK)

    @classmethod
    def create(cls, path: Path, meta: dict[str, str], overwrite: bool) -> Database:
        def fill(connection: sqlite3.Connection) -> None:
            connection.executescript(f"BEGIN; {FORMAT_1}")
            connection.executemany("INSERT INTO meta VALUES (?, ?)", meta.items())
            connection.commit()
            upgrade(connection, 1)

        return cls._write_whole(path, overwrite, fill)

    def move_to(self, path: Path, overwrite: bool) -> None:
        """Go on in a copy at `path`, and let go of the old file."""
        new = self._write_whole(
            path, overwrite, lambda copy: self._connection.backup(copy, pages=PAGES_AT_ONCE)
        )
        with self._lock:
            self.close()
            self._connection, self._claim, self._is_copy = new._connection, new._claim, False
            self.path, self.read_only = new.path, new.read_only

    @classmethod
    def _write_whole(
        cls, path: Path, overwrite: bool, fill: Callable[[sqlite3.Connection], None]
    ) -> Database:
        if path.is_dir():
            raise FileError(path, "this is a folder; a project is one file.")
        if path.exists():
            if not overwrite:
                raise FileError(path, "the file exists already.")
            refuse_if_open(path)
        try:
            with scratch_folder(path.parent) as scratch:
                with explained(path), closing(sqlite3.connect(scratch / "new")) as connection:
                    fill(connection)
                # A journal left by a crash would be played back into the new file.
                Path(f"{path}-journal").unlink(missing_ok=True)
                (scratch / "new").replace(path)
        except OSError as error:
            raise FileError(path, f"cannot be written ({error.strerror}).") from error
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

    def delete(self, table: str, condition: str = "1", *parameters: object) -> None:
        """Remove rows, some at a time so that a reader gets its turn."""
        some = f"SELECT rowid FROM {table} WHERE {condition} LIMIT {ROWS_AT_ONCE}"
        while self.query(f"DELETE FROM {table} WHERE rowid IN ({some}) RETURNING 1", *parameters):
            pass

    def meta(self, key: str) -> Any:
        with explained(self.path):
            return json.loads(self.query("SELECT value FROM meta WHERE key = ?", key)[0][0])

    def require_writable(self) -> None:
        if self.read_only:
            raise FileError(self.path, READ_ONLY)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """A private copy can be written too, though it is read-only to a person."""
        if not self._is_copy:
            self.require_writable()
            if not self.path.exists():
                raise FileError(self.path, "the file was moved or deleted. Save the project again.")
        self._when_free("BEGIN IMMEDIATE")
        try:
            yield
            self._when_free("COMMIT")
        finally:
            with self._lock, explained(self.path):
                self._connection.rollback()

    def _when_free(self, sql: str) -> None:
        """Wait for another program here, since SQLite's own waiting would hold up our readers."""
        deadline = monotonic() + WAIT_S
        while True:
            try:
                self.query(sql)
            except FileError as error:
                if error.cause != IN_USE or monotonic() > deadline:
                    raise
                sleep(RETRY_S)
            else:
                return

    def close(self) -> None:
        with self._lock:
            if self._claim is not None:
                self._claim.close()
                self._claim = None
            self._connection.close()


def _connect(path: Path | str, wait: float = 0) -> sqlite3.Connection:
    connection = sqlite3.connect(path, timeout=wait, isolation_level=None, check_same_thread=False)
    connection.setconfig(sqlite3.SQLITE_DBCONFIG_TRUSTED_SCHEMA, False)
    return connection


def refuse_if_open(path: Path) -> None:
    try:
        Database(path, to_read=True).close()
    except FileError as error:
        if error.cause == IN_USE:
            raise
