"""Output that is complete or absent, and that never replaces what it was not asked to."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import compress, takewhile
from pathlib import Path

from napari_ltms.errors import FileError
from napari_ltms.io.files import PathLike, resolved
from napari_ltms.io.receipts import foreign_file, write_receipt
from napari_ltms.io.scratch import scratch_folder


def holds(place: Path, path: Path) -> bool:
    """Whether `place` is `path` or a folder above it, however either is spelled."""
    path = path.resolve()
    for above in (path, *path.parents):
        # Only the file system knows whether it ignores case.
        with suppress(OSError):
            if above == place or above.samefile(place):
                return True
    return False


def check_output(path: PathLike, overwrite: bool, keep: Iterable[Path | None] = ()) -> Path:
    """The absolute path of an output that may be written. It may not touch those in `keep`."""
    target = resolved(path)
    if any(holds(target, kept) for kept in keep if kept):
        raise FileError(path, "is an input, or holds one. Choose another place.")
    if holds(target, Path.cwd()):
        raise FileError(path, "holds the current folder. Name a file or a folder inside it.")
    if not overwrite and target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise FileError(path, "already exists. Choose another name, or overwrite it (--overwrite).")
    if target.is_dir() and (name := foreign_file(target)):
        cause = f"holds {name}, which was not exported to this folder or has changed since."
        raise FileError(path, f"{cause} Choose another folder, or delete this one yourself.")
    return target


@contextmanager
def staged(
    path: PathLike, overwrite: bool = False, keep: Iterable[Path | None] = ()
) -> Iterator[Path]:
    """Give a place to write a file or a folder, which becomes `path` only if all goes well."""
    target = check_output(path, overwrite, keep)
    try:
        with scratch_folder(target.parent) as scratch:
            fresh = scratch / f"new{target.suffix}"
            yield fresh
            check_output(path, overwrite)
            swap_in(fresh, target, scratch / "old")
            if target.is_dir():
                write_receipt(target)
    except OSError as error:
        raise FileError(path, f"cannot be written ({error.strerror or error}).") from error


def swap_in(fresh: Path, target: Path, aside: Path) -> None:
    if target.exists() and target.is_dir() != fresh.is_dir():
        kinds = ("folder", "file") if target.is_dir() else ("file", "folder")
        raise FileError(target, "is a {}, but this output is a {}.".format(*kinds))
    try:
        # A rename replaces a file in one step, but not a folder.
        if target.is_dir():
            target.rename(aside)
        fresh.replace(target)
    finally:
        if aside.exists() and not target.exists():
            aside.rename(target)


def distinct_names(sources: Sequence[Path]) -> list[str]:
    """Each file's own name, with its folders and extension where names would clash."""
    stems = [source.name if source.is_dir() else source.stem for source in sources]
    uses = Counter(stem.casefold() for stem in stems)
    clashes = [uses[stem.casefold()] > 1 for stem in stems]
    folders = [_name_parts(source)[:-1] for source in compress(sources, clashes)]
    shared = sum(
        1 for _ in takewhile(lambda level: len(set(level)) == 1, zip(*folders, strict=False))
    )
    return [
        "_".join(_name_parts(source)[shared:]) if clash else stem
        for source, stem, clash in zip(sources, stems, clashes, strict=True)
    ]


def _name_parts(path: Path) -> list[str]:
    """The drive or network share in plain words, then the folders and the name."""
    return [*re.findall(r"[\w.-]+", path.drive), *path.relative_to(path.anchor).parts]
