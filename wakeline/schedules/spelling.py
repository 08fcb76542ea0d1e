"""Helpers for the parsers of schedules: tidying typed text, the names of days and months, and times of day."""

import re
import unicodedata
from datetime import time

from wakeline.common.errors import BadInput, quoted

# Room for a cron expression that lists every value of every field.
MAX_LENGTH = 1000

WEEKDAYS = ("sunday", "monday", "tuesday", "wednesday", "thursday", "friday", "saturday")
WEEKDAY_NUMBERS = {form: n for n, name in enumerate(WEEKDAYS) for form in (name[:3], name)} | {
    "tues": 2,
    "weds": 3,
    "thur": 4,
    "thurs": 4,
}
MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
MONTH_NUMBERS = {form: n for n, name in enumerate(MONTHS, 1) for form in (name[:3], name)}

CLOCK = r"(?:noon|midday|midnight|[0-9]{1,2}(?:[:.][0-9]{2}(?::[0-9]{2})?)?(?: ?[ap]\.?m\.?)?)"

# Dashes, stars, commas and invisible characters that word processors put in, and that NFKC does not replace.
_LOOKALIKES = str.maketrans("‐‑‒–—−∗、", "------*,", "\u200b\u200c\u200d\u200e\u200f\u2060\ufeff")


def tidy(text: str) -> str:
    """The text with plain characters and single spaces, in its own letter case."""
    plain = " ".join(unicodedata.normalize("NFKC", text[: MAX_LENGTH + 1]).translate(_LOOKALIKES).split())
    if max(len(text), len(plain)) > MAX_LENGTH:
        raise BadInput(f"The text is over {MAX_LENGTH:,} characters long", "Shorten it.")
    if not plain.isprintable():
        raise BadInput(f"{quoted(text)} has a character that cannot be printed", "Type it again.")
    return plain


def shown(value: object) -> str:
    """A value of any type for an error. Only text is echoed: other values may be too big to print."""
    if isinstance(value, str | bool | float | None):
        return quoted(value)
    names = {int: "a number", dict: "a mapping", list: "a list"}
    return names.get(type(value), f"a value of type {type(value).__name__}")


def read_clock(text: str) -> time:
    """The time of day in text that matches CLOCK. Without am or pm it is on the 24-hour clock."""
    if text == "midnight":
        return time(0)
    if text in ("noon", "midday"):
        return time(12)
    numbers = [int(digits) for digits in re.findall("[0-9]+", text)]
    while len(numbers) < 3:
        numbers.append(0)
    hour, minute, second = numbers
    twelve_hour = "m" in text
    valid_hours = range(1, 13) if twelve_hour else range(24)
    if hour not in valid_hours or minute > 59 or second > 59:
        raise BadInput(f"{quoted(text)} is not a time of day", "Write it like 08:30, 17:00 or 9:30pm.")
    if twelve_hour:
        hour %= 12
        if "p" in text:
            hour += 12
    return time(hour, minute, second)
