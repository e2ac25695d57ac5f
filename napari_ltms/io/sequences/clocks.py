"""Dates and times of day in file names, as cameras, phones and scripts write them."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date

DAY = 86_400
"""Seconds."""
MONTHS = (
    *("january", "february", "march", "april", "may", "june", "july"),
    *("august", "september", "october", "november", "december"),
)
MONTH = "|".join([*MONTHS, "sept", *(name[:3] for name in MONTHS)])
YEAR = r"(?:19|20)\d\d"
FIELDS = frozendict({"year-first": "ymd", "day-first": "dmy", "month-first": "mdy"})
GAP = r"(?P<gap>[-_. ])"
AGAIN = "(?P=gap)"
DATES = (
    (rf"(?P<a>{YEAR}){GAP}(?P<b>\d\d?|{MONTH}){AGAIN}(?P<c>\d\d?)(?!\d)", "ymd"),
    (rf"(?P<a>{YEAR})(?P<b>\d\d|{MONTH})(?P<c>\d\d)(?=\D|$|\d{{4}})", "ymd"),
    (rf"(?P<a>\d\d?)[-_. ]?(?P<b>{MONTH})[-_. ]?(?P<c>{YEAR}|\d\d)(?!\d)", "dmy"),
    (rf"(?P<a>{MONTH})[-_. ]?(?P<b>\d\d?),?[-_. ]+(?P<c>{YEAR})(?!\d)", "mdy"),
    (rf"(?P<a>{MONTH})[-_. ]*(?P<b>\d\d?)(?=[-_ ][-_.:\d]{{8}}[-_ ](?P<c>{YEAR}))", "mdy"),
    (rf"(?P<a>\d\d?){GAP}(?P<b>\d\d?){AGAIN}(?P<c>{YEAR})(?!\d)", "dmy mdy"),
    (rf"(?P<a>\d\d)(?P<b>\d\d)(?P<c>{YEAR})(?=\D|$|\d{{4}})", "dmy mdy"),
)
"""Each pattern, and what its three fields can be."""
SHORT_DATES = (
    (rf"(?P<a>\d\d?)[-_. ]?(?P<b>{MONTH})(?![a-z])(?P<c>)", "dmy"),
    (rf"(?P<a>{MONTH})[-_. ]*(?P<b>\d\d?)(?!\d)(?P<c>)", "mdy"),
    (rf"(?P<a>\d\d?){GAP}(?P<b>\d\d?){AGAIN}(?P<c>\d\d)(?!\d)", "ymd dmy mdy"),
    (r"(?P<a>\d\d)(?P<b>\d\d)(?P<c>\d\d)(?=[-_. T]\d{4})", "ymd dmy mdy"),
    (r"(?<![-.])(?P<a>\d\d)[-.](?P<b>\d\d)(?P<c>)(?=[_ ]\d\d[-.h]?\d\d)", "dmy mdy"),
)
"""With two digits of the year or none. Such numbers may well be something else."""
HALF_DAY = r"[-_\s]?(?P<half>[ap])\.?m(?![a-z])"
TIMES = (
    r"(?P<h>\d\d?)[-_.:;h ](?P<m>\d\d?)(?:[-_.:;m ](?P<s>\d\d?(?:\.\d+)?))?(?!\d)",
    r"(?P<h>\d\d)(?P<m>\d\d)(?P<s>\d\d(?:\.\d+|\d{3}|\d{6})?)?(?!\d)",
    r"(?P<h>\d\d?)(?P<m>)(?P<s>)(?=[-_\s]?[ap]\.?m(?![a-z]))",
)
CLOCK_WORDS = re.compile(
    rf"(?<![a-z])(?:(?P<month>{MONTH})|(?P<half>[ap])\.?m|(?:mon|tue|wed|thu|fri|sat|sun)"
    r"(?:(?:s|nes|rs|ur)?day)?)(?![a-z])",
    re.IGNORECASE,
)
UNIX_TIME = re.compile(r"(?<![\d.])1\d{9}\.\d+")


@dataclass(frozen=True)
class Reading:
    """One way to understand the dates in some names."""

    fields: str
    seconds: list[float]
    tick: float | None
    """Seconds that the clock's last digit stands for. None if it may be no clock at all."""


def month_number(text: str) -> int:
    return int(text) if text.isdigit() else [m[:3] for m in MONTHS].index(text[:3].lower()) + 1


def without_clock_words(name: str) -> str:
    """Months, AM and PM become numbers and weekdays go, so that such names look alike."""

    def number(word: re.Match[str]) -> str:
        if word["month"]:
            return f"-{month_number(word['month'])}-"
        return f"-{'ap'.index(word['half'].lower())}-" if word["half"] else ""

    return CLOCK_WORDS.sub(number, name)


def date_readings(names: Sequence[str]) -> list[Reading]:
    """Every way in which each of the names holds a date of the calendar."""
    for patterns in (DATES, SHORT_DATES):
        found: list[tuple[int, Reading]] = []
        for pattern, orders in patterns:
            search = re.compile(rf"(?<!\d){pattern}", re.IGNORECASE).search
            if not search(names[0]):
                continue
            matches = [match for name in names if (match := search(name))]
            if len(matches) < len(names):
                continue
            for fields in orders.split():
                with suppress(ValueError):
                    reading = read_dates(matches, fields, certain=patterns is DATES)
                    found.append((matches[0].start(), reading))
        if found:
            # In 01-02-2024-10-05 the year belongs with what comes before it.
            first = min(start for start, _ in found)
            readings = [reading for start, reading in found if start == first]
            return readings if patterns is DATES else readings + rival_clock(names, readings)
    return []


def rival_clock(names: Sequence[str], readings: Sequence[Reading]) -> list[Reading]:
    """12-01-58 and 12-02-00 may be dates 58 years apart, or times of day 2 s apart."""
    has_time = any(second % DAY for reading in readings for second in reading.seconds)
    if has_time or any(reading.fields == "ymd" for reading in readings):
        return []
    clock = times_of_day(names)
    return [Reading("ymd", clock[0], None)] if clock and clock[1] <= 1 else []


def read_dates(matches: Sequence[re.Match[str]], fields: str, certain: bool) -> Reading:
    parts = [dict(zip(fields, match.group("a", "b", "c"), strict=True)) for match in matches]
    months = {month_number(part["m"]) for part in parts}
    is_winter = {12, 1} <= months and 7 not in months
    days = []
    for part in parts:
        month = month_number(part["m"])
        # With no year, spring is put in a leap year.
        year = int(part["y"] or 4 - (is_winter and month > 7)) + 2000 * (len(part["y"]) < 4)
        days.append(date(year, month, int(part["d"])).toordinal())
    after = [match.string[match.end() :] for match in matches]
    before = [match.string[: match.start()] for match in matches]
    clock = times_of_day(after, r"^(?:[-_.,\sT]|at)*{}") or times_of_day(before, r"{}[-_.,\s]*$")
    if clock is None:
        return Reading(fields, [day * DAY for day in days], None)
    times, tick = clock
    # After one date, 0001, 0002... and 000001, 000002... are more likely a counter.
    counts = len(set(days)) == 1 and (min(times) < 3600 or tick == 60)
    seconds = [(day - days[0]) * DAY + time for day, time in zip(days, times, strict=True)]
    return Reading(fields, seconds, tick if certain and not counts else None)


def times_of_day(texts: Sequence[str], place: str = "{}") -> tuple[list[float], float] | None:
    """Seconds since midnight, and the clock's tick, if each text has a time at that `place`."""
    for pattern in TIMES:
        search = re.compile(place.format(rf"(?<!\d){pattern}(?:{HALF_DAY})?"), re.IGNORECASE).search
        with suppress(ValueError):
            times, ticks = zip(*(read_time(search(text)) for text in texts), strict=True)
            return list(times), min(ticks)
    return None


def read_time(match: re.Match[str] | None) -> tuple[float, float]:
    if match is None:
        raise ValueError
    hour, minute, digits = int(match["h"]), int(match["m"] or 0), match["s"] or ""
    whole, _, fraction = digits.partition(".") if "." in digits else (digits[:2], "", digits[2:])
    second = float(f"0{whole}.{fraction}")
    if hour > (12 if match["half"] else 23) or minute > 59 or second >= 60:
        raise ValueError
    if match["half"]:
        hour = hour % 12 + 12 * (match["half"].lower() == "p")
    return hour * 3600 + minute * 60 + second, 10.0 ** -len(fraction) if digits else 60.0
