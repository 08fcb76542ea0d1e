"""Works out the days of a phrase that repeats."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import date

from wakeline.common.errors import BadInput, quoted
from wakeline.schedules.calendars.calendar import Calendar
from wakeline.schedules.phrases.phrase import Phrase
from wakeline.schedules.phrases.single_day import named_day, weekday_of, with_short_date_read
from wakeline.schedules.readings import Unclear

_MAX_EVERY = 1000
_SOME_DAY = {"week": "on Monday", "month": "on the 1st", "year": "on January 1"}


def chosen_days(phrase: Phrase, today: date) -> Calendar:
    """A calendar with the phrase's days, and no times yet."""
    calendar = Calendar(
        times=(),
        weekdays=tuple(sorted(set(phrase.weekdays))),
        nth_weekdays=tuple(sorted(set(phrase.nth_weekdays))),
        nth_workday=phrase.nth_workday,
        dates=tuple(sorted(set(phrase.dates))),
        months=tuple(sorted(set(phrase.months))),
        workdays=_region(phrase.workdays),
    )
    if phrase.starting:
        calendar = replace(calendar, first_day=named_day(phrase.starting, today, today))
    if phrase.until:
        calendar = replace(calendar, last_day=named_day(phrase.until, today, calendar.first_day or today))
    if phrase.every:
        if not phrase.every.is_whole_days or not 1 <= phrase.every.count <= _MAX_EVERY:
            raise BadInput(
                f"{quoted(phrase.text)} cannot be counted", f"Give a whole number, from 1 to {_MAX_EVERY:,}."
            )
        calendar = replace(calendar, every=int(phrase.every.count), unit=phrase.every.unit)
    if phrase.quarterly:
        calendar = replace(calendar, months=_months_of_quarters(phrase))
    calendar = _with_day_in_unit(phrase, calendar)
    for exception in phrase.exceptions:
        calendar = _without(phrase, calendar, with_short_date_read(exception))
    _check_days(phrase, calendar)
    return calendar


def _region(typed: str) -> str | None:
    if not typed:
        return None
    from wakeline.schedules.workdays import parse_region

    return parse_region(typed)


def _months_of_quarters(phrase: Phrase) -> tuple[int, ...]:
    """A day that counts from the end lies in a quarter's last month, and any other in its first."""
    positions = [*phrase.dates, *(nth for _, nth in phrase.nth_weekdays), phrase.nth_workday]
    from_the_end = {position < 0 for position in positions if position}
    if len(from_the_end) != 1 or phrase.has("months", "every"):
        raise BadInput(
            f"{quoted(phrase.text)} does not name one day of the quarter",
            "Write it like 'the first day of every quarter at 9am'.",
        )
    return (3, 6, 9, 12) if True in from_the_end else (1, 4, 7, 10)


def _with_day_in_unit(phrase: Phrase, calendar: Calendar) -> Calendar:
    """Every week, month or year needs a day in it. If the phrase names none, its first day gives one."""
    unit, first_day = calendar.unit, calendar.first_day
    has_day_in_month = phrase.has("dates", "nth_weekdays", "nth_workday")
    if unit == "day" and phrase.months and not phrase.has("every", "step", "weekdays", "workdays"):
        unit = "month"  # as in "every July at 9am"
    if phrase.has("of_the_month") and not phrase.has("every"):
        unit = "month"
    has_day = {
        "day": True,
        "week": phrase.has("weekdays", "workdays"),
        "month": has_day_in_month,
        "year": bool(phrase.months) and (has_day_in_month or phrase.has("weekdays")),
    }
    if has_day[unit]:
        return calendar
    if unit == "week" and calendar.every > 1 and not has_day_in_month:
        return replace(
            calendar, every=7 * calendar.every, unit="day"
        )  # it counts from its first time, on any day
    if first_day is None or has_day_in_month or phrase.has("weekdays", "months"):
        cause = f"{quoted(phrase.text)} does not say on which day"
        if has_day_in_month or phrase.has("weekdays", "months"):
            raise BadInput(cause, "Write it like 'the first Monday of the month' or 'every year on March 3'.")
        some_time = "" if phrase.has("clocks", "step") else " at 09:00"
        raise Unclear(cause, f"{phrase.text} {_SOME_DAY[unit]}{some_time}")
    if unit == "week":
        return replace(calendar, weekdays=(weekday_of(first_day),))
    return replace(calendar, dates=(first_day.day,), months=(first_day.month,) if unit == "year" else ())


def _without(phrase: Phrase, calendar: Calendar, exception: Phrase) -> Calendar:
    """The calendar without the days of one exception."""
    if exception.has("holidays"):
        return _without_holidays(phrase, calendar, exception)
    if exception.months and exception.dates:
        year = f"{exception.year}-" if exception.year else ""
        days = [f"{year}{month:02}-{day:02}" for month in exception.months for day in exception.dates]
        return replace(calendar, except_days=(*calendar.except_days, *days))
    by_weekday_in_month = calendar.nth_weekdays or calendar.nth_workday
    if (
        exception.year
        or min(exception.dates, default=0) < 0
        or (by_weekday_in_month and not exception.months)
    ):
        raise BadInput(
            f"The exception in {quoted(phrase.text)} cannot be kept", "Name the days on which it is to run."
        )
    if exception.weekdays:
        return replace(calendar, weekdays=_rest(phrase, calendar.weekdays or range(7), exception.weekdays))
    if exception.months:
        return replace(calendar, months=_rest(phrase, calendar.months or range(1, 13), exception.months))
    if exception.dates:
        return replace(calendar, dates=_rest(phrase, calendar.dates or range(1, 32), exception.dates))
    return calendar  # it leaves out times of day


def _without_holidays(phrase: Phrase, calendar: Calendar, exception: Phrase) -> Calendar:
    region = _region(exception.holidays) or calendar.workdays
    if region is None or calendar.except_holidays not in (None, region):
        raise BadInput(
            f"{quoted(phrase.text)} does not name the one region whose holidays are meant",
            "Write it like 'workdays in DE-BY at 9am' or 'every day at 9am except holidays in US'.",
        )
    if region == calendar.workdays:
        return calendar
    return replace(calendar, except_holidays=region)


def _rest(phrase: Phrase, values: Iterable[int], left_out: Sequence[int]) -> tuple[int, ...]:
    rest = tuple(value for value in values if value not in left_out)
    if not rest:
        raise BadInput(f"{quoted(phrase.text)} leaves no day", "Remove an exception.")
    return rest


def _check_days(phrase: Phrase, calendar: Calendar) -> None:
    nths = [nth for _, nth in calendar.nth_weekdays]
    if max(calendar.dates, default=0) > 31 or any(not 1 <= abs(nth) <= 5 for nth in nths):
        raise BadInput(
            f"{quoted(phrase.text)} names a date that never comes", "Check the day against the month."
        )
    if _chooses_in_two_ways(calendar):
        raise BadInput(
            f"{quoted(phrase.text)} chooses its days in two ways", "Keep one of them, or make a job for each."
        )
    if calendar.first_day and calendar.last_day and calendar.last_day < calendar.first_day:
        raise BadInput(f"{quoted(phrase.text)} ends before it starts", "Check its two dates.")


def _chooses_in_two_ways(calendar: Calendar) -> bool:
    """Whether it has two choices of days that one rule cannot hold, such as "every week" and "on the 1st"."""
    plain_days = calendar.weekdays or calendar.dates or calendar.workdays
    if len([way for way in (plain_days, calendar.nth_weekdays, calendar.nth_workday) if way]) > 1:
        return True
    counts_in_the_month = bool(calendar.nth_weekdays or calendar.nth_workday or calendar.dates)
    if calendar.unit == "week":
        return counts_in_the_month
    if calendar.every == 1:
        return False
    if calendar.unit == "day":
        return bool(calendar.nth_weekdays or calendar.nth_workday)
    return calendar.unit == "year" and bool(calendar.nth_workday) and len(calendar.months) > 1
