"""Files that lie among the frames and are none: copies, thumbnails, screenshots."""

import filecmp
import re
from collections import Counter
from pathlib import Path

from napari_ltms.io.limits import Unusable
from napari_ltms.io.sequences import clocks
from napari_ltms.io.sequences.order import Taken, telling_names
from napari_ltms.settings import Order

STRAY_SHARE = 0.1
"""Of a folder's numbered files. When no more than this begin differently, they are no frames."""
COPY_MARK = re.compile(r"(?P<word> - Copy| copy( [0-9]+)?)?( ?\([0-9]+\))?$")
THUMBNAIL = re.compile(r"_thumb(?:nail)?(?![a-z]{3})", re.IGNORECASE)


def without_strays(
    files: list[Path], order: Order | None = None, taken: Taken | None = None
) -> list[Path]:
    """Of files that have a number, and of the one that `X (1)` and `X (2)` follow."""
    bases = {COPY_MARK.sub("", file.stem) for file in files}
    if len(bases) == 1:
        return files
    numbered = [file for file in files if re.search("[0-9]", file.stem)] or files
    files = [file for file in numbered if not THUMBNAIL.search(file.stem)] or numbered
    files = without_copies(files, order, taken)
    plain = map(clocks.without_clock_words, telling_names(files))
    prefixes = [re.split("[0-9]", name)[0].strip("-_. ").casefold() for name in plain]
    if not files or not re.search("[0-9]", files[0].stem):
        return files
    ((usual, count),) = Counter(prefixes).most_common(1)
    if len(files) - count > STRAY_SHARE * len(files):
        return files
    return [file for file, own in zip(files, prefixes, strict=True) if own == usual]


def without_copies(files: list[Path], order: Order | None, taken: Taken | None) -> list[Path]:
    """`X (1)` is what a second copy of `X` is called, and a second photograph of that second."""
    by_stem = {file.stem: file for file in files}
    copies, others = set(), []
    for file in files:
        mark = COPY_MARK.search(file.stem)
        if mark and mark[0] and (original := by_stem.get(file.stem[: mark.start()])):
            if mark["word"] or filecmp.cmp(file, original, shallow=False):
                copies.add(file)
            elif not (order or is_timed(original.stem)):
                others.append(file)
    if len(others) > max(STRAY_SHARE * len(files), 1):
        if taken and taken(files):
            return [file for file in files if file not in copies]
        raise Unusable(
            f"its names do not settle the order of the frames: {others[0].name} and "
            f"{len(others) - 1} more are named as copies, but are other pictures. Give each "
            "recording its own folder, or choose --order taken, modified or name."
        )
    copies.update(others)
    return [file for file in files if file not in copies]


def is_timed(name: str) -> bool:
    is_unix_time = re.search(r"(?<!\d)1\d{9}(?!\d)", name)
    has_clock = re.search(r"(?<!\d)\d\d?([-_.:])\d\d\1\d\d(?!\d)", name)
    return bool(is_unix_time or has_clock or clocks.date_readings([name]))
