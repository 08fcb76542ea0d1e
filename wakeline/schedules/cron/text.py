"""Checks a cron expression that a user gives, before it is stored, and explains the usual mistakes."""

import re
from datetime import date

from wakeline.common.errors import BadInput, quoted
from wakeline.schedules.cron.days import matching_days
from wakeline.schedules.cron.pattern import NICKNAMES, read_pattern
from wakeline.schedules.description import cron_in_words
from wakeline.schedules.spelling import WEEKDAY_NUMBERS

# Where the search for a matching day starts. Any date will do, because the search covers the longest possible wait.
_START = date(2028, 1, 1)
_FIELD = re.compile(rf"(?:[0-9*?,/#l-]|{'|'.join(name for name in WEEKDAY_NUMBERS if len(name) == 3)})+")


def checked_expr(text: str) -> str:
    """Checks a cron expression that `tidy` has cleaned up, and returns it as five fields."""
    expr = NICKNAMES.get(text.lower(), text)
    fields = expr.split()
    if len(fields) > 5 and not _FIELD.fullmatch(fields[5].lower()):
        five = " ".join(fields[:5])
        read_pattern(five)  # a mistake in the five fields is reported first
        raise BadInput(
            "There is more text after the five cron fields",
            f"Give only {quoted(five)} as the schedule; a command has a field of its own.",
        )
    if len(fields) == 6:
        raise BadInput(
            f"{quoted(text)} has six fields, which is ambiguous: with seconds first it is "
            f"{_reading(fields[1:])}, and with seconds last it is {_reading(fields[:5])}",
            "Give the five fields that you mean, or an interval such as 'every 15s'.",
        )
    if next(matching_days(read_pattern(expr).days, _START), None) is None:
        raise BadInput(
            f"{quoted(text)} names a date that never comes",
            "Check the day-of-month field against the month and the day of week; L is a month's last day.",
        )
    return expr


def _reading(fields: list[str]) -> str:
    """Five fields for an error message, followed by what they mean."""
    expr = " ".join(fields).replace("?", "*")
    try:
        words = cron_in_words(read_pattern(expr))
    except BadInput:
        words = "not valid"
    if words:
        return f"{quoted(expr)} ({words})"
    return quoted(expr)
