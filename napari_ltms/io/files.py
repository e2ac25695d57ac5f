"""Finding input files, recognising them again, and naming them when they are at fault."""

import hashlib
import os
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from natsort import natsorted, ns

from napari_ltms.errors import FileError, LtmsError
from napari_ltms.io.limits import Unusable

type PathLike = str | os.PathLike[str]

FINGERPRINT_BLOCK = 2**16
"""Bytes hashed at each place sampled."""
FINGERPRINT_PLACES = 8
STRAY_SHARE = 0.1
"""Of a folder's numbered files. When no more than this begin differently, they are no frames."""
COPY_MARK = re.compile(r"( - Copy| copy( [0-9]+)?)?( ?\([0-9]+\))?$")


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


def frame_files(folder: Path, suffixes: Collection[str], names: Collection[str] = ()) -> list[Path]:
    """The files of a folder that form one sequence, without covers, copies and the like.

    If it has a file for each of `names`, which lack extensions, those are the sequence.
    """
    files = files_with_suffix(folder, suffixes)
    numbered = [file for file in files if numbers_in(file.stem)]
    if not numbered:
        return files
    if names and (known := set(names)) <= {file.stem for file in numbered}:
        numbered = [file for file in numbered if file.stem in known]
    else:
        numbered = without_strays(numbered)
    if len({numbers_in(file.stem) for file in numbered}) == len(numbered):
        return numbered
    # Numbers repeat, so the folder mixes sequences, such as frames and their masks.
    patterns = [re.sub("[0-9]+", "#", file.stem) + file.suffix.lower() for file in numbered]
    (main, count), *others = Counter(patterns).most_common(2)
    if others and others[0][1] * 2 > count:
        raise FileError(
            folder, f"holds two sequences, {main} and {others[0][0]}. Give each its own folder."
        )
    return [file for file, pattern in zip(numbered, patterns, strict=True) if pattern == main]


def without_strays(files: list[Path]) -> list[Path]:
    stems = {file.stem for file in files}
    files = [file for file in files if not is_copy(file.stem, stems)]
    prefixes = [re.split("[0-9]", file.stem)[0].casefold() for file in files]
    ((usual, count),) = Counter(prefixes).most_common(1)
    if len(files) - count > STRAY_SHARE * len(files):
        return files
    return [file for file, own in zip(files, prefixes, strict=True) if own == usual]


def is_copy(stem: str, stems: Collection[str]) -> bool:
    """Whether a file manager or a browser gave this name to a second copy of another file."""
    original = COPY_MARK.sub("", stem)
    return original != stem and original in stems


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
