"""Finding input files, recognising them again, and naming them when they are at fault."""

import hashlib
import os
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from natsort import natsorted, ns

from napari_ltms.errors import FileError, LtmsError
from napari_ltms.io.limits import Unusable
lazy from napari_ltms.io.sequences.arrangement import one_sequence

type PathLike = str | os.PathLike[str]

FINGERPRINT_BLOCK = 2**16
"""Bytes hashed at each place sampled."""
FINGERPRINT_PLACES = 8


@contextmanager
def blaming(path: PathLike) -> Iterator[None]:
    try:
        yield
    except Unusable as error:
        raise FileError(path, str(error)) from None


@contextmanager
def reading(path: Path, kind: str) -> Iterator[None]:
    """Turn whatever a decoder raises on a damaged file into one line that names the file."""
    try:
        with blaming(path):
            yield
    except LtmsError, MemoryError:
        raise
    except Exception as error:
        detail = getattr(error, "strerror", None) or str(error) or type(error).__name__
        raise FileError(path, f"cannot be read as {kind} ({detail}).") from error


def absolute(path: PathLike) -> Path:
    return Path(os.path.abspath(Path(path).expanduser()))  # noqa: PTH100 (links keep their name)


def resolved(path: PathLike) -> Path:
    return Path(path).expanduser().resolve()


def existing(path: PathLike) -> Path:
    """The absolute path of an input that is there and holds something."""
    found = absolute(path)
    if not found.exists():
        raise FileError(path, "no such file or folder.")
    if not found.is_dir() and found.stat().st_size == 0:
        raise FileError(path, "the file is empty.")
    return found


def visible_entries(folder: Path) -> list[Path]:
    """What a folder holds, in natural order: 2.png comes before 10.png."""
    entries = (entry for entry in folder.iterdir() if not entry.name.startswith((".", "__MACOSX")))
    return natsorted(entries, key=lambda entry: (entry.stem, entry.name), alg=ns.IGNORECASE)


def files_with_suffix(folder: Path, suffixes: Collection[str]) -> list[Path]:
    return [
        entry
        for entry in visible_entries(folder)
        if entry.suffix.lower() in suffixes and not entry.is_dir()
    ]


def numbers_in(name: str) -> tuple[int, ...]:
    return tuple(int(digits) for digits in re.findall("[0-9]+", name))


def frame_files(folder: Path, suffixes: Collection[str], names: Iterable[str] = ()) -> list[Path]:
    """The files of a folder that form one sequence, in order, without covers, copies and the like.

    If it has a file for each of `names`, which lack extensions, those are the sequence.
    """
    files = files_with_suffix(folder, suffixes)
    with blaming(folder):
        return files_named(files, names) or one_sequence(files)


def files_named(files: Sequence[Path], names: Iterable[str]) -> list[Path]:
    """A file for each name, in the order of the names; none if any is missing."""
    names = list(names)
    known = set(names)
    files = [file for file in files if file.stem in known]
    uses = Counter(file.suffix.lower() for file in files)
    # Of two files of one name, that of the usual kind wins.
    by_name = {file.stem: file for file in sorted(files, key=lambda one: uses[one.suffix.lower()])}
    return [by_name[name] for name in names] if len(by_name) == len(known) else []


def spread(length: int, count: int) -> list[int]:
    """Up to `count` evenly spaced indices, the first and the last among them."""
    return sorted({step * (length - 1) // (count - 1) for step in range(count)})


def fingerprint_files(files: Sequence[Path]) -> str:
    """A digest of sampled content, which neither names nor dates affect."""
    digest = hashlib.blake2b(str(len(files)).encode(), digest_size=16)
    for index in spread(len(files), FINGERPRINT_PLACES):
        with reading(files[index], "a file"), files[index].open("rb") as stream:
            size = stream.seek(0, os.SEEK_END)
            digest.update(str(size).encode())
            for offset in spread(max(size - FINGERPRINT_BLOCK, 0) + 1, FINGERPRINT_PLACES):
                stream.seek(offset)
                digest.update(stream.read(FINGERPRINT_BLOCK))
    return digest.hexdigest()


def read_lines(path: Path) -> list[tuple[int, str]]:
    """The lines of a text file that hold something, with their numbers."""
    lines = enumerate(path.read_text(encoding="utf-8-sig").splitlines(), 1)
    return [(number, line.strip()) for number, line in lines if line.strip()]
