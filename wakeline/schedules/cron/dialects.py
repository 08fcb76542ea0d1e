"""Translates the cron dialects of Hermes (croniter), OpenClaw (Croner) and Ofelia (robfig/cron) into Debian's."""

import re
from typing import Literal

from wakeline.common.errors import BadInput, quoted
from wakeline.schedules.spelling import tidy

# The lowest and the highest value of minute, hour, day of the month, month and day of the week.
_RANGES = ((0, 59), (0, 23), (1, 31), (1, 12), (0, 6))
_DAY_OF_MONTH = 2
_DAY_OF_WEEK = 4


def to_debian_cron(expr: str, seconds: Literal["first", "last"], warnings: list[str]) -> str:
    """The text of a schedule that fires when `expr` did. Text that is no cron expression is returned as it is.

    `seconds` says where this dialect has the seconds, if there are six fields.
    """
    fields = tidy(expr).split()
    if len(fields) not in (5, 6) or not all(re.fullmatch(r"[0-9*?,/-]+", field) for field in fields[:2]):
        return expr
    fields = ["*" if field == "?" else field for field in fields]
    if len(fields) == 6:
        second = fields.pop(0 if seconds == "first" else 5)
        interval = _as_interval(second, fields)
        if interval:
            return interval
        _check_dropped_second(second, expr, warnings)
    return _translate_fields(fields)


def _as_interval(second: str, other_fields: list[str]) -> str | None:
    """`*/15 * * * * *` is "every 15s". None if the expression is not such an even interval."""
    found = re.fullmatch(r"(?:\*|0(?=/))(?:/([1-9][0-9]?))?", second)
    if not found or set(other_fields) != {"*"}:
        return None
    step = int(found[1] or 1)
    if 60 % step != 0:
        return None
    return f"every {step}s"


def _check_dropped_second(second: str, expr: str, warnings: list[str]) -> None:
    if not re.fullmatch("[0-5]?[0-9]", second):
        raise BadInput(
            f"{quoted(expr)} fires several times within a minute",
            "Give five fields, or an interval such as 'every 15s'.",
            field="schedule",
        )
    if int(second) != 0:
        warnings.append(f"schedule: it fires at the start of the minute, not at second {second}.")


def _translate_fields(fields: list[str]) -> str:
    # When both day fields are restricted, these dialects fire if either matches. Debian does so only if neither
    # starts with a star, so `*/2` is then written as a range.
    both_days = "*" not in (fields[_DAY_OF_MONTH], fields[_DAY_OF_WEEK])
    translated = []
    for index, field in enumerate(fields):
        low, high = _RANGES[index]
        starless = both_days and index in (_DAY_OF_MONTH, _DAY_OF_WEEK)
        translated.append(",".join(_translate_term(term, low, high, starless) for term in field.split(",")))
    return " ".join(translated)


def _translate_term(term: str, low: int, high: int, starless: bool) -> str:
    """For hours, `5/2` becomes `5-23/2`, and `22-2` becomes `22-23,0-2`."""
    if starless and term.startswith("*"):
        return f"{low}-{high}{term[1:]}"
    start = re.fullmatch(r"([0-9]{1,2})(/[0-9]+)", term)
    if start:
        return f"{start[1]}-{high}{start[2]}"
    wrapped = re.fullmatch(r"([0-9]{1,2})-([0-9]{1,2})", term)
    if wrapped and low <= int(wrapped[2]) < int(wrapped[1]) <= high:
        return f"{wrapped[1]}-{high},{low}-{wrapped[2]}"
    return term
