"""Turns a calendar into a cron expression, and back."""

from collections.abc import Sequence

from wakeline.schedules.calendars.calendar import Calendar
from wakeline.schedules.cron.pattern import CronPattern


def cron_of(calendar: Calendar) -> str | None:
    """The cron expression with the same slots, or None if there is none."""
    minutes = sorted({time % 60 for time in calendar.times})
    hours = sorted({time // 60 for time in calendar.times})
    if len(minutes) * len(hours) != len(calendar.times) or not _has_days_of_cron(calendar):
        return None
    if calendar.in_steps:
        clock = f"{_steps(minutes, 60)} {_steps(hours, 24)}"
    else:
        clock = f"{_list(minutes)} {_list(hours)}"
    dates = ",".join("L" if date == -1 else str(date) for date in calendar.dates) or "*"
    weekdays = ",".join(f"{weekday}#{nth}" for weekday, nth in calendar.nth_weekdays) or _list(
        calendar.weekdays
    )
    if calendar.weekdays == (1, 2, 3, 4, 5):
        weekdays = "1-5"
    return f"{clock} {dates} {_list(calendar.months)} {weekdays}"


def calendar_of_cron(pattern: CronPattern) -> Calendar | None:
    """The calendar with the same slots. None if the pattern chooses days in two ways, as by date or by weekday."""
    days = pattern.days
    any_date, any_weekday = len(days.dates) == 31, len(days.weekdays) == 7
    if days.either and (any_date or any_weekday):
        any_date = any_weekday = True
    if not (any_date or any_weekday) or (not any_weekday and days.weekdays and days.nth_weekdays):
        return None
    dates = (-1, *days.dates) if days.last_date else days.dates
    return Calendar(
        times=tuple(seconds // 60 for seconds in pattern.times),
        in_steps=not pattern.fixed_time,
        weekdays=() if any_weekday else days.weekdays,
        nth_weekdays=() if any_weekday else days.nth_weekdays,
        dates=() if any_date else dates,
        months=() if len(days.months) == 12 else days.months,
    )


def _has_days_of_cron(calendar: Calendar) -> bool:
    has_bounds = calendar.first_day or calendar.last_day
    leaves_days_out = calendar.except_days or calendar.workdays or calendar.except_holidays
    if calendar.every > 1 or has_bounds or leaves_days_out or calendar.nth_workday:
        return False
    if any(nth < 0 for _, nth in calendar.nth_weekdays) or min(calendar.dates, default=0) < -1:
        return False
    # Cron takes a day that has the date or the weekday, and a calendar needs both.
    return not (calendar.dates and (calendar.weekdays or calendar.nth_weekdays))


def _list(numbers: Sequence[int]) -> str:
    return ",".join(map(str, numbers)) or "*"


def _steps(numbers: list[int], size: int) -> str:
    """A field with a star, a step or a range, where the numbers allow it."""
    if len(numbers) == size:
        return "*"
    if len(numbers) > 1 and numbers == list(range(0, size, numbers[1])):
        return f"*/{numbers[1]}"
    if len(numbers) > 1 and numbers == list(range(numbers[0], numbers[-1] + 1)):
        return f"{numbers[0]}-{numbers[-1]}"
    return _list(numbers)
