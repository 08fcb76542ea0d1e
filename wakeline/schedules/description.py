"""Says a schedule in plain words, such as `at 09:00 on Monday to Friday`."""

from collections.abc import Callable, Sequence
from itertools import pairwise

from wakeline.common.durations import format_duration
from wakeline.schedules.cron.pattern import CronPattern, Days, read_pattern
from wakeline.schedules.models import Cron, Interval, Once, Schedule
from wakeline.schedules.spelling import MONTHS, WEEKDAYS
from wakeline.schedules.watch.description import watch_in_words
from wakeline.schedules.watch.model import Watch

# A longer list is harder to read than the expression.
_MAX_ITEMS = 4
_ORDINALS = ("first", "second", "third", "fourth", "fifth")


def describe(schedule: Schedule) -> str:
    """The schedule in words, or its cron expression where words would be inexact or long."""
    if isinstance(schedule, Cron):
        return cron_in_words(read_pattern(schedule.expr)) or schedule.expr
    if isinstance(schedule, Interval):
        return f"every {format_duration(schedule.seconds)}"
    if isinstance(schedule, Once):
        precision = "seconds" if schedule.run_at.second else "minutes"
        return f"once at {schedule.run_at.isoformat(' ', precision)}"
    if isinstance(schedule, Watch):
        return watch_in_words(schedule)
    return "at boot"


def cron_in_words(pattern: CronPattern) -> str | None:
    """The pattern in words, or None if words would be inexact or long."""
    times, days = _times(pattern), _days(pattern.days)
    if times is None or days is None:
        return None
    if not days and times.startswith("at ") and ":" in times:
        days = "every day"
    return f"{times} {days}".strip()


def _times(pattern: CronPattern) -> str | None:
    """The words for the minute and hour fields."""
    minutes, hours = pattern.minutes, pattern.hours
    if len(pattern.times) <= _MAX_ITEMS:
        return f"at {_joined([_clock(seconds) for seconds in pattern.times])}"
    if words := _even_steps(pattern):
        return words
    if len(minutes) == 60 and len(hours) <= _MAX_ITEMS:
        return f"every minute of hours {_joined([str(hour) for hour in hours])}"
    if len(hours) == 24 and len(minutes) <= _MAX_ITEMS:
        noun = "minute" if len(minutes) == 1 else "minutes"
        return f"at {noun} {_joined([str(minute) for minute in minutes])} of every hour"
    return None


def _even_steps(pattern: CronPattern) -> str | None:
    """Words such as `every 5 minutes`, if all gaps are equal. With */7 they are not, since an hour's last is short."""
    times = pattern.times
    steps = {later - earlier for earlier, later in pairwise(times)}
    if len(steps) != 1:
        return None
    minutes = steps.pop() // 60
    if minutes * len(times) == 24 * 60 and times[0] == 0:
        return _every(minutes)
    if len(pattern.hours) < 24:
        return f"{_every(minutes)} from {_clock(times[0])} to {_clock(times[-1])}"
    return None


def _every(minutes: int) -> str:
    count, unit = minutes, "minute"
    if minutes % 60 == 0:
        count, unit = minutes // 60, "hour"
    if count == 1:
        return f"every {unit}"
    return f"every {count} {unit}s"


def _clock(seconds: int) -> str:
    hour, minute = divmod(seconds // 60, 60)
    return f"{hour:02}:{minute:02}"


def _days(days: Days) -> str | None:
    """The words for the day fields: empty for every day."""
    in_months, of_months = "", "of the month"
    if len(days.months) < 12:
        months = _listed(days.months, lambda month: MONTHS[month - 1].title())
        if len(months) > _MAX_ITEMS:
            return None
        in_months, of_months = f"in {_joined(months)}", f"of {_joined(months)}"

    any_date, any_weekday = len(days.dates) == 31, len(days.weekdays) == 7
    if any_date and any_weekday:
        return in_months
    if days.either and (any_date or any_weekday):
        return in_months
    if any_date and not days.nth_weekdays:
        return f"on {_joined(_weekday_names(days))} {in_months}".strip()
    if any_date and not days.weekdays:
        return f"on {_joined(_weekday_names(days))} {of_months}"
    dates = _date_names(days)
    if any_weekday and len(dates) <= _MAX_ITEMS:
        return f"on {_joined(dates)} {of_months}"
    return None


def _weekday_names(days: Days) -> list[str]:
    sunday_last = sorted(day or 7 for day in days.weekdays)
    names = _listed(sunday_last, lambda day: WEEKDAYS[day % 7].title())
    return names + [f"the {_ORDINALS[nth - 1]} {WEEKDAYS[day].title()}" for day, nth in days.nth_weekdays]


def _date_names(days: Days) -> list[str]:
    names = [f"day {span}" for span in _listed(days.dates, str)]
    if days.last_date:
        names.append("the last day")
    return names


def _listed(numbers: Sequence[int], name: Callable[[int], str]) -> list[str]:
    """Names for sorted numbers, with three or more in a row as one span."""
    rows: list[list[int]] = []
    for number in numbers:
        if rows and rows[-1][-1] == number - 1:
            rows[-1].append(number)
        else:
            rows.append([number])
    names: list[str] = []
    for row in rows:
        if len(row) > 2:
            names.append(f"{name(row[0])} to {name(row[-1])}")
        else:
            names.extend(name(number) for number in row)
    return names


def _joined(items: Sequence[str]) -> str:
    """As in `a, b and c`."""
    *others, last = items
    if not others:
        return last
    return f"{', '.join(others)} and {last}"
