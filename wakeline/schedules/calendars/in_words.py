"""Says a calendar in English words that read back as the same calendar."""

from collections.abc import Callable, Sequence
from itertools import pairwise

from wakeline.schedules.calendars.calendar import Calendar
from wakeline.schedules.spelling import MINUTES_A_DAY, MONTHS, WEEKDAYS, clock_text, joined

# A longer list is harder to read than the expression.
_MAX_ITEMS = 4
_ORDINALS = {1: "first", 2: "second", 3: "third", 4: "fourth", 5: "fifth", -1: "last", -2: "second to last"}


def calendar_in_words(calendar: Calendar) -> str | None:
    """The words, or None if words would be inexact or long. They say the times in steps only if `in_steps` is set."""
    days = _days(calendar)
    times = _steps(calendar.times, is_daily=not days) if calendar.in_steps else _list_of_times(calendar.times)
    if times is None or days is None:
        return None
    if not calendar.in_steps and not days.startswith(("on ", "every ")):
        days = f"every day {days}"
    if not days and times.startswith("every") and " from " not in times:
        days = "on the clock"  # without these words it would be an interval, which counts from its creation
    return " ".join(f"{times} {days}".split())


def _list_of_times(times: tuple[int, ...]) -> str | None:
    if len(times) > 2 * _MAX_ITEMS:
        return None
    return f"at {joined([clock_text(time) for time in times])}"


def _steps(times: tuple[int, ...], *, is_daily: bool) -> str | None:
    """Words such as `every 5 minutes`, if the gaps are equal, but for a few breaks."""
    step = min((later - earlier for earlier, later in pairwise(times)), default=0)
    if not step:
        return None
    if times[0] == 0 and step * len(times) == MINUTES_A_DAY:
        return _every(step)
    minutes = sorted({time % 60 for time in times})
    if len(times) == 24 * len(minutes) and len(minutes) <= _MAX_ITEMS:
        noun = "minute" if len(minutes) == 1 else "minutes"
        return f"at {noun} {joined([str(minute) for minute in minutes])} of every hour"
    rows = _rows(times, step)
    if is_daily and len(rows) > 1 and rows[-1][-1] + step == times[0] + MINUTES_A_DAY:
        rows = [*rows[1:-1], rows[-1] + rows[0]]  # one window goes past midnight
    if len(rows) > _MAX_ITEMS or any(len(row) == 1 for row in rows):
        return None
    return f"{_every(step)} {joined([f'from {clock_text(row[0])} to {clock_text(row[-1])}' for row in rows])}"


def _every(minutes: int) -> str:
    count, unit = minutes, "minute"
    if minutes % 60 == 0:
        count, unit = minutes // 60, "hour"
    if count == 1:
        return f"every {unit}"
    return f"every {count} {unit}s"


def _days(calendar: Calendar) -> str | None:
    """The words for the days: empty for every day."""
    dates, months = _date_names(calendar), _names(calendar.months, lambda month: MONTHS[month - 1].title())
    nths = [nth for _, nth in calendar.nth_weekdays] + [calendar.nth_workday or 1]
    if max(len(dates), len(months)) > _MAX_ITEMS or min(calendar.dates, default=0) < -1:
        return None
    if any(nth not in _ORDINALS for nth in nths):
        return None
    words = []
    if calendar.every > 1:
        words.append(f"every {calendar.every} {calendar.unit}s")
    if calendar.workdays:
        words.append(f"on workdays in {calendar.workdays}")
    if calendar.weekdays:
        words.append(_weekdays(calendar))
    in_the_month = [
        f"the {_ORDINALS[nth]} {WEEKDAYS[day].title()}" for day, nth in calendar.nth_weekdays
    ] + dates
    if calendar.nth_workday:
        in_the_month.append(f"the {_ORDINALS[calendar.nth_workday]} weekday")
    if in_the_month:
        words.append(f"on {joined(in_the_month)} of {joined(months or ['the month'])}")
        if months and calendar.every == 1:
            words.append("every year")  # without these words it would be one date
    elif months:
        words.append(f"in {joined(months)}")
    return " ".join([*words, *_limits(calendar)])


def _weekdays(calendar: Calendar) -> str:
    sunday_last = sorted(day or 7 for day in calendar.weekdays)
    names = joined(_names(sunday_last, lambda day: WEEKDAYS[day % 7].title()))
    if len(sunday_last) == 1 and calendar.every == 1:
        return f"every {names}"  # "on Monday" would be one day
    return f"on {names}"


def _date_names(calendar: Calendar) -> list[str]:
    names = [f"day {span}" for span in _names([date for date in calendar.dates if date > 0], str)]
    if -1 in calendar.dates:
        names.append("the last day")
    return names


def _limits(calendar: Calendar) -> list[str]:
    words = []
    if calendar.first_day:
        words.append(f"starting {calendar.first_day}")
    if calendar.last_day:
        words.append(f"until {calendar.last_day}")
    left_out = [_excepted_day(day) for day in calendar.except_days]
    if calendar.except_holidays:
        left_out.append(f"holidays in {calendar.except_holidays}")
    if left_out:
        words.append(f"except {joined(left_out)}")
    return words


def _excepted_day(day: str) -> str:
    *year, month, date = day.split("-")
    if year:
        return day
    return f"{MONTHS[int(month) - 1].title()} {int(date)}"


def _rows(numbers: Sequence[int], step: int) -> list[list[int]]:
    """Cuts sorted numbers into rows, in which each is one step after the one before."""
    rows: list[list[int]] = []
    for number in numbers:
        if rows and rows[-1][-1] == number - step:
            rows[-1].append(number)
        else:
            rows.append([number])
    return rows


def _names(numbers: Sequence[int], name: Callable[[int], str]) -> list[str]:
    """Names for sorted numbers, with three or more in a row as one span."""
    names: list[str] = []
    for row in _rows(numbers, 1):
        if len(row) > 2:
            names.append(f"{name(row[0])} to {name(row[-1])}")
        else:
            names.extend(name(number) for number in row)
    return names
