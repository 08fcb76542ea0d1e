"""Reads and writes lengths of time, such as `90s`, `1h30m` or `2 hours`."""

import math
import re
import unicodedata
from datetime import timedelta
from decimal import Decimal

from wakeline.common.errors import BadInput, quoted

# Longer than any real wait, and short enough that adding it to a date cannot overflow.
MAX_SECONDS = 36_525 * 86_400

_FIX = "Write a number and a unit (ms, s, m, h, d or w), such as 90s, 1h30m or 2d."
_UNITS = {
    name: Decimal(seconds)
    for seconds, names in (
        ("0.001", "ms msec msecs millisecond milliseconds"),
        ("1", "s sec secs second seconds"),
        ("60", "m min mins minute minutes"),
        ("3600", "h hr hrs hour hours"),
        ("86400", "d day days"),
        ("604800", "w wk wks week weeks"),
    )
    for name in names.split()
}
_NUMBER = r"(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)"
_PART = re.compile(rf"({_NUMBER}|an? ) ?([a-z]+)(?:,? and |, ?| )?")
_MAX_LENGTH = 100


def parse_duration(value: object) -> float:
    """Seconds, from a number of seconds or from text such as `1h30m` or `2 hours`."""
    seconds: float
    if isinstance(value, str):
        seconds = _read(value)
    elif isinstance(value, timedelta):
        seconds = value.total_seconds()
    elif isinstance(value, bool | None) or (isinstance(value, float) and math.isnan(value)):
        raise BadInput(f"{value!r} is not a duration", _FIX)
    elif isinstance(value, int | float):
        seconds = value
    else:
        raise BadInput(f"A {type(value).__name__} is not a duration", _FIX)
    if seconds < 0:
        raise BadInput("A duration cannot be negative", _FIX)
    if seconds > MAX_SECONDS:
        raise BadInput("The duration is over 100 years", "Give a shorter one.")
    return abs(float(seconds))  # abs turns -0.0 into 0.0


def format_duration(seconds: float) -> str:
    """The short form, such as `1h30m`, to the millisecond."""
    rest = round(abs(seconds) * 1000)
    sign = "-" if seconds < 0 and rest else ""
    if 0 < rest < 1000:
        return f"{sign}{rest}ms"
    text = ""
    for unit, size in (("d", 86_400_000), ("h", 3_600_000), ("m", 60_000)):
        count, rest = divmod(rest, size)
        if count:
            text += f"{count}{unit}"
    if rest or not text:
        text += f"{rest / 1000:g}s"
    return sign + text


def _read(value: str) -> float:
    unreadable = BadInput(f"{quoted(value)} is not a duration", _FIX)
    text = " ".join(unicodedata.normalize("NFKC", value).lower().split())
    if len(text) > _MAX_LENGTH:
        raise unreadable
    sign = -1 if text.startswith("-") else 1
    if text.startswith(("+", "-")):
        text = text[1:]
    if re.fullmatch(rf"{_NUMBER}(?:e[+-]?[0-9]+)?", text):
        return sign * float(text)
    # Decimal keeps 1.1h a whole number of seconds.
    parts: dict[Decimal, Decimal] = {}
    position = 0
    while position < len(text) or not parts:
        part = _PART.match(text, position)
        if not part:
            raise unreadable
        amount, unit = part.groups()
        if re.fullmatch(r"mos?|months?|y|yrs?|years?", unit):
            raise BadInput(
                f"{quoted(value)} has no fixed length, because months and years vary",
                "Count in days, such as 30d or 365d.",
            )
        # A unit given twice, as in 1m30m, is a slip for another unit.
        if unit not in _UNITS or _UNITS[unit] in parts:
            raise unreadable
        if amount.startswith("a"):  # as in "an hour"
            amount = "1"
        parts[_UNITS[unit]] = Decimal(amount)
        position = part.end()
    return sign * float(sum(seconds * count for seconds, count in parts.items()))
