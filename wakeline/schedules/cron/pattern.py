"""Reads a cron expression into the sets of values that it matches."""

from dataclasses import dataclass
from functools import lru_cache

from wakeline.common.errors import BadInput, quoted, suggestion
from wakeline.schedules.cron.fields import DATE, HOUR, MINUTE, MONTH, WEEKDAY, CronField

NICKNAMES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}


@dataclass(frozen=True)
class Days:
    """The three fields that choose days."""

    dates: tuple[int, ...]
    last_date: bool
    months: tuple[int, ...]
    weekdays: tuple[int, ...]  # Sunday is 0
    nth_weekdays: tuple[tuple[int, int], ...]  # (weekday, which one of the month)
    either: bool  # a day need only match its date or its weekday


@dataclass(frozen=True)
class CronPattern:
    minutes: tuple[int, ...]
    hours: tuple[int, ...]
    times: tuple[int, ...]  # seconds after midnight on the wall clock, in order
    days: Days
    fixed_time: bool  # runs once when the clocks change, instead of following them


@lru_cache(maxsize=4096)
def read_pattern(expr: str) -> CronPattern:
    minute, hour, date, month, weekday = _five_fields(expr)
    minutes = _values(MINUTE, minute.split(","))
    hours = _values(HOUR, hour.split(","))
    times = tuple(h * 3600 + m * 60 for h in hours for m in minutes)
    fixed_time = not _is_star(minute) and not _is_star(hour)
    return CronPattern(minutes, hours, times, _days(date, month, weekday), fixed_time)


def _five_fields(expr: str) -> list[str]:
    text = expr.lower()
    if text.startswith("@") and text not in NICKNAMES:
        known = [*NICKNAMES, "@reboot"]
        raise BadInput(
            f"{quoted(expr)} is not a cron nickname",
            suggestion(text, known) or f"Use one of {', '.join(known)}.",
        )
    fields = NICKNAMES.get(text, text).split()
    if len(fields) != 5:
        raise BadInput(
            f"A cron expression has 5 fields, and {quoted(expr)} has {len(fields)}",
            "Give minute, hour, day of month, month and day of week, such as '5 9 * * 1-5'.",
        )
    return fields


def _days(date: str, month: str, weekday: str) -> Days:
    date_terms, weekday_terms = date.split(","), weekday.split(",")
    dates = _values(DATE, [term for term in date_terms if term != "l"])
    months = _values(MONTH, month.split(","))
    weekdays = _values(WEEKDAY, [term for term in weekday_terms if "#" not in term])
    nth_weekdays = {_nth_weekday(term) for term in weekday_terms if "#" in term}
    return Days(
        dates=dates,
        last_date="l" in date_terms,
        months=months,
        weekdays=tuple(sorted({number % 7 for number in weekdays})),
        nth_weekdays=tuple(sorted(nth_weekdays)),
        either=not _is_star(date) and not _is_star(weekday),
    )


def _is_star(field: str) -> bool:
    """Debian looks only at a field's first character, so */2 counts as a star too."""
    return field.startswith("*")


def _values(field: CronField, terms: list[str]) -> tuple[int, ...]:
    return tuple(sorted({value for term in terms for value in field.values(term)}))


def _nth_weekday(term: str) -> tuple[int, int]:
    weekday, _, nth = term.partition("#")
    if nth not in ("1", "2", "3", "4", "5"):
        raise WEEKDAY.refusal(term, "After # comes 1 to 5: 1#2 is the second Monday of the month.")
    return WEEKDAY.number(weekday) % 7, int(nth)
