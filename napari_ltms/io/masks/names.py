"""Reading a mask's file name: what tools add to it, and which of its numbers counts frames."""

import re
from collections.abc import Sequence
from typing import NamedTuple
from urllib.parse import unquote

from napari_ltms.io.limits import Unusable

ROBOFLOW_HASH = re.compile(r"(_[a-z]{3,4})?\.rf\.[0-9a-z]+", re.IGNORECASE)
UPLOAD_PREFIX = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}[-_]|[0-9a-f]{8}(-|__)")
"""Label Studio puts one, at random, before the name of each file that is uploaded."""
NUMBER = re.compile(
    r"(?P<extension>(?<![a-z])(?:mp4|m4v|m2ts|3gp|h26[45]|nd2|jp2))"
    r"|(?:(?P<word>[^\W\d_]+)(?P<gap>[ _.=#-]?))?(?P<digits>[0-9]+)",
    re.IGNORECASE,
)
FRAME_WORDS = ("frame", "frames", "frm")
TIME_WORDS = (*FRAME_WORDS, "t", "tp", "time", "f", "fr", "img", "image", "slice")
OBJECT_WORDS = ("obj", "object", "id", "objid", "inst", "instance")


class Number(NamedTuple):
    digits: str
    word: str
    """The word before it, in lower case."""
    is_joined: bool
    """To that word, as in cam2."""
    span: tuple[int, int]

    @property
    def value(self) -> int:
        return int(self.digits)


type Column = Sequence[Number]
"""The number at one place in each name."""


class AmbiguousNames(Unusable):
    def __init__(self, name: str) -> None:
        super().__init__(
            f"the name '{name}' does not say which of its numbers is the frame. Give a pattern "
            "with --names, such as '{frame}_{object}' or 'trial_1_{frame}'."
        )


def original_names(names: Sequence[str]) -> list[str]:
    """The names as they were before an annotation tool made them unique."""
    names = [ROBOFLOW_HASH.sub("", unquote(name)) for name in names]
    prefixes = [found for name in names if (found := UPLOAD_PREFIX.match(name))]
    # Dates have eight digits too, but no letters.
    if len(prefixes) == len(names) and any(re.search("[a-f]", found[0]) for found in prefixes):
        return [name[found.end() :] for name, found in zip(names, prefixes, strict=True)]
    return names


def sample_name(title: str, frame: int, frame_names: Sequence[str] | None) -> str:
    """An image's name in a training set. A bare number would be taken for Ultralytics' own."""
    return f"{title}_{frame_names[frame]}" if frame_names else f"{title}_frame{frame:06d}"


def words_in(name: str) -> tuple[str, ...]:
    """Runs of letters and of digits. Tools change the case and the punctuation between them."""
    return tuple(re.findall(r"[^\W\d_]+|[0-9]+", name.casefold()))


def without_title(names: Sequence[str], title: str) -> list[str]:
    """The numbers in the video's own name do not count frames."""
    start = re.compile(r"[\W_]*".join(words_in(title)) + r"(?=[\W_].*[0-9])", re.IGNORECASE)
    found = [start.match(name) for name in names]
    if not title or not all(found):
        return list(names)
    return [name[match.end() :] for name, match in zip(names, found, strict=True) if match]


def numbers_of(name: str) -> list[Number]:
    return [
        Number(
            found["digits"],
            (found["word"] or "").casefold(),
            found["gap"] == "",
            found.span("digits"),
        )
        for found in NUMBER.finditer(name)
        if not found["extension"]
    ]


def varies(column: Column) -> bool:
    return len({number.value for number in column}) > 1


def is_run(values: Sequence[int], length: int | None) -> bool:
    """Whether these count through a whole video, from any start."""
    return len(values) == len(set(values)) == max(values) - min(values) + 1 == length


def padding(column: Column) -> int:
    """The width to which the numbers are filled with zeros, as counters of frames are."""
    width = max((len(one.digits) for one in column if re.match("0.", one.digits)), default=0)
    return width if all(len(one.digits) >= width for one in column) else 0


def likeness(column: Column) -> tuple[bool, int, bool]:
    """Sorts columns by how much they look like a counter of frames."""
    word = column[0].word
    is_time = word in TIME_WORDS and (len(word) > 2 or padding(column) > 0)
    return is_time, padding(column), not column[0].is_joined


def frame_numbers(names: Sequence[str], length: int | None = None) -> Column | None:
    """The number in each name that counts frames; None if a name has no number."""
    found = [numbers_of(name) for name in names]
    if not found or not all(found):
        return None
    columns: list[Column] = list(zip(*map(reversed, found), strict=False))
    varying = [column for column in columns if varies(column)]
    named = [[one for one in numbers if one.word in FRAME_WORDS] for numbers in found]
    if all(len(numbers) == 1 for numbers in named):
        column: Column = [numbers[0] for numbers in named]
        if varies(column) or padding(column) >= max(map(padding, varying), default=0):
            return column
    if len({len(numbers) for numbers in found}) > 1:
        columns += [column for column in zip(*found, strict=False) if column not in columns]
        columns = [column for column in columns if padding(column)] or columns
    widest = max(map(padding, columns))
    columns = [
        column
        for column in columns
        if column[0].word not in OBJECT_WORDS or padding(column) == widest > 0
    ] or columns
    for column in columns:
        if is_run([number.value for number in column], length):
            return column
    return likeliest(columns, names[0], length)


def likeliest(columns: Sequence[Column], name: str, length: int | None) -> Column:
    varying = [column for column in columns if varies(column)]
    best, *others = sorted(varying or columns, key=likeness, reverse=True)
    if others and likeness(others[0]) == likeness(best):
        fitting = [
            column
            for column in (best, *others)
            if max(number.value for number in column) <= (length or 0)
        ]
        if len(fitting) != 1:
            raise AmbiguousNames(name)
        return fitting[0]
    # Several objects in one frame: its number is the same in all the names.
    rival = max(columns, key=likeness)
    if padding(rival) <= max(padding(best), 2) or best[0].word in TIME_WORDS:
        return best
    if rival[0].word in TIME_WORDS or (best[0].word and not rival[0].word):
        return rival
    raise AmbiguousNames(name)
