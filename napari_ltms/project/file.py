"""A project as a file: making, opening, naming, saving and closing it."""

from contextlib import suppress
from pathlib import Path
from typing import Self

from psygnal import Signal

from napari_ltms.errors import FileError
from napari_ltms.io.files import PathLike, blaming, resolved
from napari_ltms.io.limits import check_size
from napari_ltms.project.checksum import unsealed
from napari_ltms.project.database import IN_USE, Database, explained
from napari_ltms.project.inputs import Inputs
from napari_ltms.project.store import Store, initial_meta
from napari_ltms.project.unnamed import new_unnamed_path, unnamed_folder


class ProjectFile:
    save_problem_changed = Signal(object)
    """Saving failed (a message) or works again (None). Edits wait in memory meanwhile."""

    def __init__(self, database: Database) -> None:
        try:
            self._store = Store(database, self.save_problem_changed.emit)
            with explained(database.path):
                self.inputs = Inputs.model_validate(database.meta("inputs"))
        except BaseException:
            database.close()
            raise
        self.shape = self._store.shape
        """The number of frames, their height and their width."""

    @classmethod
    def create(
        cls,
        path: PathLike | None,
        shape: tuple[int, int, int],
        inputs: Inputs | None = None,
        overwrite: bool = False,
    ) -> Self:
        """Start an empty project of (T, H, W). With no path it is unnamed, and saved as well."""
        inputs = inputs or Inputs()
        source = inputs.video or inputs.flow
        file = resolved(path or new_unnamed_path(source.path if source else None))
        shape = (int(shape[0]), int(shape[1]), int(shape[2]))
        with blaming(file):
            check_size(shape[1], shape[2], shape[0])
        meta = initial_meta(shape) | {"inputs": inputs.seen_from(file.parent).to_json()}
        return cls(Database.create(file, meta, overwrite))

    @classmethod
    def open(cls, path: PathLike) -> Self:
        """Open a project for editing. It is locked until it is closed, so use it in `with`."""
        return cls(Database(resolved(path)))

    @classmethod
    def open_to_read(cls, path: PathLike) -> Self:
        """Like `open`, but a project that is open elsewhere comes as a read-only copy.

        So does one of an earlier format, which stays fit for the version that saved it.
        """
        try:
            return cls(Database(resolved(path), to_read=True))
        except FileError as error:
            if error.cause != IN_USE:
                raise
        return cls(Database(resolved(path), snapshot=True))

    @property
    def file(self) -> Path:
        """Where the project is saved, named or not."""
        return self._store.database.path

    @property
    def path(self) -> Path | None:
        """The file that the person chose; None while the project is unnamed."""
        return None if self.file.parent == unnamed_folder() else self.file

    @property
    def is_closed(self) -> bool:
        return self._store.is_closed

    @property
    def read_only(self) -> bool:
        return self._store.database.read_only

    @property
    def has_work(self) -> bool:
        """Whether it has a history or an interrupted job."""
        return bool(self._store.step_names or self._store.database.query("SELECT 1 FROM draft"))

    @property
    def save_problem(self) -> str | None:
        return self._store.problem

    def save(self) -> None:
        """Write now what would be written in a moment."""
        self._store.save()

    def save_as(self, path: PathLike, overwrite: bool = False) -> None:
        """Go on in another file. A named project's old file stays; an unnamed one's does not."""
        store, target = self._store, resolved(path)
        with store.writing, store.editing:
            if target == self.file and target.exists():
                self.save()
                return
            with suppress(FileError):
                self.save()
            old, was_unnamed = self.file, self.path is None
            store.database.move_to(target, overwrite)
            self.set_inputs(self.inputs)
            if was_unnamed and old != target:
                old.unlink(missing_ok=True)

    def set_inputs(self, inputs: Inputs) -> None:
        inputs = inputs.seen_from(self.file.parent)
        if not self.read_only:
            with self._store.transaction():
                self._store.database.insert("meta", [("inputs", inputs.to_json())])
        self.inputs = inputs

    def close(self, discard: bool = False) -> None:
        """An unnamed project is kept for recovery, unless it is empty or `discard` is set.

        If the last edits cannot be saved, they go into an unnamed copy, which the error names.
        """
        store, rescue = self._store, None
        with store.writing, store.editing:
            if self.is_closed:
                return
            delete = self.path is None and (discard or not (self.has_work or self.read_only))
            try:
                self.save()
            except FileError as error:
                if store.has_unsaved_edits and not delete:
                    self.save_as(new_unnamed_path(self.file))
                    rescue = FileError(error.path, f"cannot be saved. Your work is in {self.file}")
            store.close()
            if delete:
                self.file.unlink(missing_ok=True)
        if rescue:
            raise rescue

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def derived(self, kind: str) -> dict[int, tuple[int, bytes]]:
        """Results kept for frames: (stamp, data), the stamp saying what they were made from.

        One that is damaged is left out, to be made again.
        """
        sql = "SELECT frame, stamp, data FROM derived WHERE kind = ?"
        with self._store.lock:
            unsaved = {f: v for (k, f), v in self._store.unsaved_derived.items() if k == kind}
        return {
            frame: (stamp, data)
            for frame, stamp, stored in self._store.database.query(sql, kind)
            if (data := unsealed(stored, frame, stamp)) is not None
        } | unsaved

    def keep_derived(self, kind: str, frame: int, stamp: int, data: bytes) -> None:
        with self._store.lock:
            if not self.is_closed:
                self._store.unsaved_derived[kind, int(frame)] = (int(stamp), data)
                self._store.save_soon()
