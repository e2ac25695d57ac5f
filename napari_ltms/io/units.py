"""The units of time and length that files name."""

from typing import Any

SECONDS = frozendict(
    {
        **dict.fromkeys(("s", "sec", "second", "seconds"), 1.0),
        **dict.fromkeys(("ms", "msec", "millisecond"), 1e-3),
        **dict.fromkeys(("us", "\N{MICRO SIGN}s", "microsecond"), 1e-6),
        **dict.fromkeys(("min", "minute", "minutes"), 60.0),
        **dict.fromkeys(("h", "hr", "hour", "hours"), 3600.0),
        **dict.fromkeys(("d", "day"), 86400.0),
    }
)
MICROMETRE = "\N{MICRO SIGN}m"
LENGTH_SYMBOLS = frozendict(
    {
        **dict.fromkeys(("um", "micron", "microns", "micrometer", "\\u00B5m"), MICROMETRE),
        "\N{GREEK SMALL LETTER MU}m": MICROMETRE,
        **{"nanometer": "nm", "millimeter": "mm", "centimeter": "cm", "meter": "m"},
    }
)


def in_seconds(value: Any, unit: Any) -> float | None:
    return float(value) * SECONDS[unit] if value and unit in SECONDS else None
