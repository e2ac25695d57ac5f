"""Noticing that an input's files were replaced after it was opened."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from napari_ltms.errors import FileError

_ZARR_METADATA = ("zarr.json", ".zarray")


class FileWatch:
    """Remembers the size and date of a file, or of the files that make up a folder's frames."""

    def __init__(self, path: Path, frame_names: Sequence[str] | None) -> None:
        self._by_frame = bool(frame_names) and path.is_dir()
        if frame_names and self._by_frame:
            files = _files_of_frames(path, frame_names)
        elif path.is_dir():
            files = [file for name in _ZARR_METADATA for file in path.glob(f"*/{name}")]
            files += [path / name for name in _ZARR_METADATA]
        else:
            files = [path]
        self._files = [(file, _size_and_date(file)) for file in files]

    def require_unchanged(self, frame: int | None = None) -> None:
        """Check the files of one frame, or all. One that is gone cannot be misread."""
        files = self._files
        if self._by_frame and frame is not None:
            files = files[frame : frame + 1]
        for file, known in files:
            if _size_and_date(file) not in (known, None):
                raise FileError(file, "has changed since it was opened. Open it again.")


def _files_of_frames(folder: Path, names: Sequence[str]) -> list[Path]:
    wanted = set(names)
    files = [file for file in folder.iterdir() if file.stem in wanted]
    # A frame may have a file of notes beside it, with the same name.
    uses = Counter(file.suffix for file in files if file.suffix not in (".json", ".txt", ".xml"))
    by_name = {file.stem: file for file in sorted(files, key=lambda file: uses[file.suffix])}
    return [by_name.get(name, folder / name) for name in names]


def _size_and_date(file: Path) -> tuple[int, int] | None:
    try:
        status = file.stat()
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns
