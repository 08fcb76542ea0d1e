"""Helpers for reading and writing schedules: tidying typed text, and the names of days, months and times."""

import unicodedata
from collections.abc import Sequence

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

MINUTES_A_DAY = 1440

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


def clock_text(minutes: int) -> str:
    """The time of day that is so many minutes after midnight, such as 09:30."""
    hour, minute = divmod(minutes % MINUTES_A_DAY, 60)
    return f"{hour:02}:{minute:02}"


def joined(items: Sequence[str], word: str = "and") -> str:
    """As in `a, b and c`."""
    *others, last = items
    if not others:
        return last
    return f"{', '.join(others)} {word} {last}"
