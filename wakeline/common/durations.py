"""Lengths of time, as people write them."""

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
    elif isinstance(value, int | float) and not isinstance(value, bool) and value == value:
        seconds = value
    else:
        shown = repr(value) if isinstance(value, bool | float | None) else f"A {type(value).__name__}"
        raise BadInput(f"{shown} is not a duration", _FIX)
    if seconds < 0:
        raise BadInput("A duration cannot be negative", _FIX)
    if seconds > MAX_SECONDS:
        raise BadInput("The duration is over 100 years", "Give a shorter one.")
    return abs(float(seconds))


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
    text = text[1:] if text.startswith(("+", "-")) else text
    if re.fullmatch(rf"{_NUMBER}(?:e[+-]?[0-9]+)?", text):
        return sign * float(text)
    # Decimal keeps 1.1h a whole number of seconds.
    parts: dict[Decimal, Decimal] = {}
    position = 0
    while position < len(text) or not parts:
        part = _PART.match(text, position)
        if not part:
            raise unreadable
        if re.fullmatch(r"mos?|months?|y|yrs?|years?", part[2]):
            raise BadInput(
                f"{quoted(value)} has no fixed length, because months and years vary",
                "Count in days, such as 30d or 365d.",
            )
        # A unit given twice, as in 1m30m, is a slip for another unit.
        if part[2] not in _UNITS or _UNITS[part[2]] in parts:
            raise unreadable
        parts[_UNITS[part[2]]] = Decimal(1 if part[1].startswith("a") else part[1])
        position = part.end()
    return sign * float(sum(unit * count for unit, count in parts.items()))
