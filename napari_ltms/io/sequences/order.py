"""The order in which the files of one sequence were taken, and their times if they tell."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from napari_ltms.io.limits import Unusable
from napari_ltms.io.sequences import clocks
from napari_ltms.settings import Order

type Taken = Callable[[Sequence[Path]], tuple[list[float], float] | None]
"""The seconds at which photographs were taken and the tick of that clock, if they all say."""

UPLOAD_PREFIX = re.compile(r"^[0-9a-f]{8}(?:(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})?[-_](?=.*\d)")
RANDOM_NAME = re.compile(r"(?=.*[a-f])[0-9a-f-]{16,}", re.IGNORECASE)
IMPLAUSIBLE_SPAN = 100
"""A reading of the dates that spreads them this many times wider than another is no rival."""
TICKS_A_STEP = 30
"""Uneven times are used only if the clock is this much finer than the steps: 3% of a speed."""
WRAP_STEPS = 20
"""Frames that may have been deleted just where a counter starts again."""
WRAP_CONTRAST = 4
"""How many times wider than any other gap the one must be that a counter's restart leaves."""


@dataclass(frozen=True)
class Ordered:
    files: list[Path]
    times: NDArray[np.float64] | None = None
    """Seconds since the first."""
    notes: tuple[str, ...] = ()


def telling_names(files: Sequence[Path]) -> list[str]:
    """The names without the random prefix that an upload puts before each."""
    names = [file.stem for file in files]
    prefixes = [match[0] for name in names if (match := UPLOAD_PREFIX.match(name))]
    if len(set(prefixes)) == len(names) and re.search("[a-f]", "".join(p[0] for p in prefixes)):
        return [UPLOAD_PREFIX.sub("", name) for name in names]
    return names


def in_order(files: list[Path], order: Order | None = None, taken: Taken | None = None) -> Ordered:
    """`files` come in natural order, which `order="name"` keeps."""
    if order == "name" or len(files) < 2:
        return Ordered(files)
    if order == "modified":
        return Ordered(sorted(files, key=lambda file: file.stat().st_mtime_ns))
    names = dict(zip(files, telling_names(files), strict=True))
    files = sorted(files, key=number_keys(names).__getitem__)
    try:
        named = by_names(files, [names[file] for file in files], order)
    except Unusable:
        if stated := taken and taken(files):
            return by_clock(files, *stated)
        raise
    if not (stated := taken and taken(named.files)):
        if order == "taken":
            raise Unusable("not all of its images say when they were taken.")
        return named
    clocked = by_clock(named.files, *stated)
    if order == "taken" or clocked.files == named.files:
        return clocked if clocked.times is not None else replace(clocked, times=named.times)
    # A camera's clock can be reset, so it overrules only a count that is broken.
    counter = counter_of([names[file] for file in named.files])
    if named.notes or named.times is not None or (counter and counts_on(counter)):
        note = "is ordered by its names; by the camera's clock (--order taken) the order differs."
        return Ordered(named.files, notes=(*named.notes, note))
    note = "is ordered by the camera's clock, since its names (--order name) give another order."
    return replace(clocked, notes=(note,))


def counts_on(counter: Sequence[str]) -> bool:
    """Whether numbers go up one by one, short of where they would start again."""
    steps = np.diff([int(digits) for digits in counter])
    return bool((steps == 1).all() and counter[-1].strip("9"))


def number_keys(names: dict[Path, str]) -> dict[Path, list[Any]]:
    """Keys for natural order in which 0.85 comes before 0.9, though 1.9 does before 1.10."""
    fractions = [
        digits
        for name in names.values()
        for digits in re.findall(r"(?<![\d.,])\d+[.,](\d+)(?![.,]?\d)", name)
    ]
    # A decimal of varying length never ends in a spare zero, and a count never begins with one.
    counts = any(re.fullmatch(r"[1-9]\d*0", digits) for digits in fractions) and not any(
        re.fullmatch(r"0\d+", digits) for digits in fractions
    )
    number = re.compile(r"(\d+)" if counts else r"((?<![\d.,])\d+[.,]\d+(?![.,]?\d)|\d+)", re.ASCII)
    return {
        file: [
            Decimal(part.replace(",", ".")) if place % 2 else part.casefold()
            for place, part in enumerate(number.split(name))
        ]
        for file, name in names.items()
    }


def by_names(files: list[Path], names: list[str], order: Order | None) -> Ordered:
    if all(RANDOM_NAME.fullmatch(name) for name in names):
        raise Unusable(
            "its names are random, and do not give the order of the frames. "
            "Number the files, or choose --order modified or --order name."
        )
    if readings := clocks.date_readings(names):
        return by_dates(files, readings, order)
    stamps = [match[0] for name in names if (match := clocks.UNIX_TIME.search(name))]
    if len(stamps) == len(names):
        seconds = [float(Decimal(stamp) - Decimal(stamps[0])) for stamp in stamps]
        tick = 10.0 ** (11 - max(map(len, stamps)))
        return Ordered(files, usable_times(seconds, tick))
    if counter := counter_of(names):
        values = [int(digits) for digits in counter]
        for period in (10 ** len(counter[-1]), 10 ** len(str(values[-1])), 2**16):
            if start := restart(values, period):
                return restarted(files, start, "its counter")
    if clock := clocks.times_of_day(names):
        ranked = by_clock(files, clock[0], None).files
        has_half_days = all(re.search(rf"\d{clocks.HALF_DAY}", name.lower()) for name in names)
        if has_half_days or ranked == files:
            start = restart(sorted(clock[0]), clocks.DAY)
            return restarted(ranked, start, "the time of day") if start else Ordered(ranked)
    return Ordered(files)


def by_dates(files: list[Path], readings: list[clocks.Reading], order: Order | None) -> Ordered:
    if order in clocks.FIELDS:
        readings = [one for one in readings if one.fields == clocks.FIELDS[order]]
        if not readings:
            raise Unusable(f"the dates in its names cannot be read as {order}.")
    spans = [np.ptp(reading.seconds) for reading in readings]
    widest = min(spans) * IMPLAUSIBLE_SPAN
    readings = [one for one, span in zip(readings, spans, strict=True) if span <= widest]
    first, *others = (by_clock(files, reading.seconds, reading.tick) for reading in readings)
    if any(other.files != first.files for other in others):
        meant = [name for name, f in clocks.FIELDS.items() if f in {r.fields for r in readings}]
        raise Unusable(
            f"its names do not settle the order of the frames: dates such as {files[0].stem} can "
            f"be read in more than one way. Choose --order {' or --order '.join(meant)}, "
            "or rename the files with the year first."
        )
    agree = all(np.array_equal(other.times, first.times) for other in others)  # type: ignore[arg-type]
    return first if agree else Ordered(first.files)


def by_clock(files: list[Path], seconds: Sequence[float], tick: float | None) -> Ordered:
    """Files of the same second keep their order."""
    ranks = np.argsort(seconds, kind="stable").tolist()
    times = usable_times([seconds[rank] for rank in ranks], tick) if tick else None
    return Ordered([files[rank] for rank in ranks], times)


def usable_times(seconds: Sequence[float], tick: float) -> NDArray[np.float64] | None:
    """None if the clock is too coarse to tell the time from one frame to the next."""
    steps = np.diff(seconds)
    if steps.min() <= 0:
        return None
    # A timer's steps are all alike, or multiples of one where photographs are missing.
    multiples = steps / steps.min()
    has_timer = steps.min() > 2.5 * tick and np.allclose(multiples, multiples.round())
    if np.ptp(steps) < tick / 2 or has_timer or np.median(steps) >= TICKS_A_STEP * tick:
        return np.subtract(seconds, seconds[0], dtype=np.float64)
    return None


def counter_of(names: Sequence[str]) -> list[str] | None:
    """The digits of the one number in which the names differ, if they differ in nothing else."""
    parts = [re.split("([0-9]{1,18})", name.casefold()) for name in names]
    if len({len(one) for one in parts}) > 1:
        return None
    columns = list(enumerate(zip(*parts, strict=True)))
    varying = [(place, column) for place, column in columns if len(set(column)) > 1]
    return list(varying[0][1]) if len(varying) == 1 and varying[0][0] % 2 else None


def restart(values: Sequence[float], period: float) -> int:
    """Where rising values begin if they ran up to `period` and started again; otherwise 0."""
    gaps = [after - before for before, after in pairwise(values)]
    start = int(np.argmax(gaps)) + 1
    widest, others = gaps[start - 1], gaps[: start - 1] + gaps[start:] or [1]
    across = values[0] + period - values[-1]
    runs_on = 0 < across <= WRAP_STEPS * np.median(others)
    return start if runs_on and widest > WRAP_CONTRAST * max(across, *others) else 0


def restarted(files: list[Path], start: int, what: str) -> Ordered:
    note = (
        f"begins with {files[start].name}, since {what} starts again after {files[-1].name}. "
        "If that is wrong, choose --order name."
    )
    return Ordered(files[start:] + files[:start], notes=(note,))
