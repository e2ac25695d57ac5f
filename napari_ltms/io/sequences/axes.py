"""Channels, planes and stage positions that a microscope spreads over files by their names."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from decimal import Decimal
from pathlib import Path

import numpy as np
from natsort import natsorted, ns

from napari_ltms.io.limits import Unusable
from napari_ltms.io.sequences.clocks import without_clock_words
from napari_ltms.io.sequences.order import telling_names

type Groups = dict[str, list[Path]]
"""Files by what their names call them, such as ch00 and ch01."""


def labelled(words: str, gap: str = "[-_ =]?") -> re.Pattern[str]:
    """A word and a number. The word follows no letter, unless its capital sets it apart."""
    return re.compile(rf"(?:(?<![A-Za-z])|(?<=[a-z])(?=[A-Z]))((?i:{words}){gap}[0-9]+)")


DYES = (
    "dapi|hoechst|e?[gycbr]fp|fitc|tritc|m?cherry|tdtomato|dsred|txred|cy[357]|(?:alexa|af)\\d{3}|"
    "\\d{3} ?nm|bf|bright ?field|phase|dic|trans|red|green|blue"
)
SURE_CHANNELS = (
    labelled("ch|chan|channel|wavelength"),
    re.compile(r"(?<![A-Za-z])(Ch(?:an)?[A-D])(?![A-Za-z])"),  # ThorImage
    re.compile(r"(?<=_)(w[0-9])[A-Za-z0-9][^_]{2,}"),  # MetaMorph adds the channel's name
    re.compile(r"(?<=^img_[0-9]{9}_)(.+)(?=_[0-9]{3}$)"),  # Micro-Manager 1.4
)
CHANNELS = (
    *SURE_CHANNELS,
    labelled("c|w", gap="[-_]?"),
    re.compile(rf"(?<![a-z])({DYES})(?![a-z])", re.IGNORECASE),
)
PLANES = (
    labelled("z|zs|slice|plane"),
    re.compile(r"(?<=f[0-9]{2})(p[0-9]{2})(?=-ch)"),  # Opera and Operetta
    re.compile(r"(?<=^img_[0-9]{9}_).+_([0-9]{3})$"),
)
CAMERAS = labelled("cam|camera")
SERIES = (
    CAMERAS,
    labelled("series|scene|pos|position|xy|site|field|fov|tile|well|s"),
    re.compile(r"^(r[0-9]{2}c[0-9]{2}f[0-9]{2})"),
    re.compile(r"(?<![A-Za-z0-9])([A-H][0-9]{1,2})(?![A-Za-z0-9])"),  # wells of a plate
)
MOST_CHANNELS = 6
"""That are usual in a time-lapse."""
NUMBER = r"[0-9]+(?:\.[0-9]+)?"
TIME = labelled("t|tp|time|timepoint|frame|sk")
MAY_ALTERNATE = (*SURE_CHANNELS, CAMERAS)
"""These split a folder even if each file has a number or a time of its own."""


def group[K: Hashable](files: Iterable[Path], keys: Iterable[K]) -> dict[K, list[Path]]:
    groups = defaultdict(list)
    for file, key in zip(files, keys, strict=True):
        groups[key].append(file)
    return groups


def labels(files: Sequence[Path], pattern: re.Pattern[str]) -> list[str]:
    return ["_".join(pattern.findall(file.stem)) for file in files]


def named_groups(files: Sequence[Path], names: Iterable[str]) -> Groups:
    """Files with no label, such as an overlay of the channels, come last."""
    groups = group(files, names)
    ordered = natsorted(groups, key=lambda name: (not name, name), alg=ns.IGNORECASE)
    return {name or "the rest": groups[name] for name in ordered}


def is_axis(files: Sequence[Path], pattern: re.Pattern[str]) -> bool:
    """Whether a label tells apart files of the same time, rather than counting the frames."""
    values = set(labels(files, pattern)) - {""}
    if len(values) < 2:
        return False
    if pattern in MAY_ALTERNATE:
        return len(values) < len(files)
    times = len({pattern.sub("", file.stem) for file in files})
    if times == len(files):
        # Another number may change with the label, as in 1_DAPI_007 and 2_GFP_007.
        first, second, *_ = named_groups(files, labels(files, pattern)).values()
        times = len(first) if count_alike(first, second) else 0
    # One letter can stand for anything: in day1_s01 to day2_s59 it is no stage position.
    is_letter = all(re.fullmatch("[A-Ya-y][-_ =]?[0-9]+", value) for value in values)
    is_few = len(values) <= max(times, MOST_CHANNELS)
    return times > 1 and (not is_letter or is_few or all(labels(files, TIME)))


def split_by(files: Sequence[Path], patterns: Sequence[re.Pattern[str]]) -> Groups:
    for pattern in patterns:
        if is_axis(files, pattern):
            return named_groups(files, labels(files, pattern))
    return {"": list(files)}


def split_series(files: Sequence[Path]) -> Groups:
    """By all the labels of a place together, such as a well and a site in it."""
    patterns = [pattern for pattern in SERIES if is_axis(files, pattern)]
    columns = [labels(files, pattern) for pattern in patterns]
    if not patterns:
        return {"": list(files)}
    # C1 and C2 are ImageJ's names for split channels, unless there are wells of other rows.
    if all(re.fullmatch("C[0-9]+", name) for column in columns for name in column):
        return {"": list(files)}
    groups = named_groups(files, map("_".join, zip(*columns, strict=True)))
    # Snapshots that are each called a series are the frames.
    has_time = any(
        len(channel) > 1 for one in groups.values() for channel in split_by(one, CHANNELS).values()
    )
    return groups if has_time else {"": list(files)}


def check_is_time(files: Sequence[Path]) -> None:
    for what, patterns in (("channels", SURE_CHANNELS), ("planes", PLANES)):
        for pattern in patterns:
            if len(files) > 1 and len({pattern.sub("", file.stem) for file in files}) == 1:
                raise Unusable(
                    f"is no time series: by their names, its {len(files)} images are the {what} "
                    "of one time. If they are frames, choose --order name."
                )


def numbers_of(files: Sequence[Path]) -> list[list[Decimal]]:
    plain = map(without_clock_words, telling_names(files))
    return [[Decimal(digits) for digits in re.findall(NUMBER, name)] for name in plain]


def counts_of(files: Sequence[Path]) -> set[tuple[Decimal, ...]]:
    """The numbers of each name, but for those that all the names share."""
    numbers = numbers_of(files)
    shared = [len(set(column)) == 1 for column in zip(*numbers, strict=False)]
    return {
        tuple(n for place, n in enumerate(one) if place >= len(shared) or not shared[place])
        for one in numbers
    }


def count_alike(first: Sequence[Path], second: Sequence[Path]) -> bool:
    """Whether two sets of names count through mostly the same numbers."""
    return len(second) > 1 and len(counts_of(first) & counts_of(second)) * 2 >= len(second)


def side_by_side(files: Sequence[Path]) -> Groups:
    """Sequences that count the same frames under other words, such as frames and their masks.

    Those that have no more than half the files of the longest are left out.
    """
    plain = [without_clock_words(name).casefold() for name in telling_names(files)]
    numbers = [tuple(one) for one in numbers_of(files)]
    repeats = len(set(numbers)) < len(numbers) and all(numbers)
    # Punctuation is ignored unless numbers repeat: X and X (1) can be frames of one sequence.
    patterns = [re.sub(NUMBER if repeats else r"[\W\d_]+", "#", name) for name in plain]
    patterns = [name if repeats else name.strip("#") + "#" for name in patterns]
    patterns = [name + file.suffix.lower() for name, file in zip(patterns, files, strict=True)]
    groups = named_groups(files, patterns)
    (main, most), *others = Counter(patterns).most_common(2)
    if not repeats and not (others and count_alike(groups[main], groups[others[0][0]])):
        return {"": list(files)}
    return {name: one for name, one in groups.items() if len(one) * 2 > most}


def two_counters(files: Sequence[Path]) -> tuple[Groups, int] | None:
    """If the names count two things and all pairs occur: the files by the one with fewer values,
    and how many values the second has."""
    numbers = numbers_of(files)
    if len({len(one) for one in numbers}) > 1:
        return None
    # Numbers that always change together count one thing.
    columns = [column for column in zip(*numbers, strict=True) if len(set(column)) > 1]
    *slow, inner = {
        tuple(np.unique(np.array(one), return_inverse=True)[1]): one for one in columns
    }.values() or [()]
    outer = list(zip(*slow, strict=True))
    rounds, inners = list(Counter(outer).values()), len(set(inner))
    outers = len(rounds)
    # The last round may have been cut short.
    if min(outers, inners) < 2 or set(rounds[:-1]) != {inners}:
        return None
    by_outer = (outers < inners and not all(labels(files, TIME))) or is_time_last(files)
    names = ["_".join(map(str, one)) for one in outer] if by_outer else map(str, inner)
    return named_groups(files, names), inners


def is_time_last(files: Sequence[Path]) -> bool:
    return all(
        (found := TIME.search(file.stem)) and not re.search("[0-9]", file.stem[found.end() :])
        for file in files
    )
