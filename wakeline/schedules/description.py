"""A schedule in plain words, for tables."""

from collections.abc import Callable, Sequence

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
    times, days = _times(pattern), _days(pattern.days)
    if times is None or days is None:
        return None
    if not days and times.startswith("at ") and ":" in times:
        days = "every day"
    return f"{times} {days}".strip()


def _times(pattern: CronPattern) -> str | None:
    minutes, hours = pattern.minutes, pattern.hours
    clocks = [f"{seconds // 3600:02}:{seconds // 60 % 60:02}" for seconds in pattern.times]
    if len(clocks) <= _MAX_ITEMS:
        return f"at {_joined(clocks)}"
    # A step that does not divide the hour or the day, such as */7, leaves one short gap.
    steps = {later - earlier for earlier, later in zip(pattern.times, pattern.times[1:], strict=False)}
    if len(steps) == 1:
        step = steps.pop() // 60
        count, unit = (step // 60, "hour") if step % 60 == 0 else (step, "minute")
        every = f"every {unit}" if count == 1 else f"every {count} {unit}s"
        if step * len(clocks) == 24 * 60 and pattern.times[0] == 0:
            return every
        if len(hours) < 24:
            return f"{every} from {clocks[0]} to {clocks[-1]}"
    if len(minutes) == 60 and len(hours) <= _MAX_ITEMS:
        return f"every minute of hours {_joined([str(hour) for hour in hours])}"
    if len(hours) == 24 and len(minutes) <= _MAX_ITEMS:
        return f"at minute{'s' * (len(minutes) > 1)} {_joined([str(m) for m in minutes])} of every hour"
    return None


def _days(days: Days) -> str | None:
    """The words for the day fields: empty for every day."""
    weekdays = _listed(sorted(day or 7 for day in days.weekdays), lambda day: WEEKDAYS[day % 7].title())
    weekdays += [f"the {_ORDINALS[n - 1]} {WEEKDAYS[day].title()}" for day, n in days.nth_weekdays]
    dates = [f"day {span}" for span in _listed(days.dates, str)] + ["the last day"] * days.last_date
    months = _listed(days.months, lambda month: MONTHS[month - 1].title()) if len(days.months) < 12 else []
    any_date, any_weekday = len(days.dates) == 31, len(days.weekdays) == 7
    within = f" in {_joined(months)}" if months else ""
    of = f" of {_joined(months) if months else 'the month'}"
    if len(months) > _MAX_ITEMS:
        return None
    if (any_date or any_weekday) if days.either else (any_date and any_weekday):
        return within.strip()
    if any_date and not (days.weekdays and days.nth_weekdays):
        return f"on {_joined(weekdays)}{of if days.nth_weekdays else within}"
    if any_weekday and len(dates) <= _MAX_ITEMS:
        return f"on {_joined(dates)}{of}"
    return None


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
        names += [f"{name(row[0])} to {name(row[-1])}"] if len(row) > 2 else map(name, row)
    return names


def _joined(items: Sequence[str]) -> str:
    return " and ".join(filter(None, (", ".join(items[:-1]), items[-1])))
