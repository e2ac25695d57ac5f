"""Tables as CSV files."""

import csv
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")
"""A spreadsheet runs a cell that starts with one of these."""


def cell(value: Any) -> Any:
    if isinstance(value, str):
        return f"'{value}" if value.lstrip(" ").startswith(FORMULA_STARTS) else value
    if isinstance(value, float):
        return f"{value:.10g}" if math.isfinite(value) else ""
    return value


def write_table(path: Path, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> Iterator[None]:
    """Yields once a row. Unknown numbers are left empty, and text stays text."""
    with path.open("w", encoding="utf-8", newline="") as stream:
        writer = csv.writer(stream)
        for row in chain([header], rows):
            writer.writerow(map(cell, row))
            yield


def combine_tables(parts: Mapping[str, Path], key: str, path: Path) -> Iterator[None]:
    """One table of all the rows, with each part's name in the column `key`. Yields once a part.

    Columns are matched by name, unit included, so millimetres never land under pixels.
    """
    columns = dict.fromkeys([key])
    for part in parts.values():
        with part.open(encoding="utf-8", newline="") as stream:
            columns |= dict.fromkeys(next(csv.reader(stream)))
    with path.open("w", encoding="utf-8", newline="") as combined:
        writer = csv.DictWriter(combined, list(columns))
        writer.writeheader()
        for name, part in parts.items():
            origin = {key: cell(name)}
            with part.open(encoding="utf-8", newline="") as stream:
                writer.writerows(row | origin for row in csv.DictReader(stream))
            yield
