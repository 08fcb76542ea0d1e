"""Says a schedule in plain words, such as `at 09:00 on Monday to Friday`. The words read back as that schedule."""

from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime, time, timedelta
from functools import lru_cache
from zoneinfo import ZoneInfo

from wakeline.common.durations import format_duration
from wakeline.common.errors import BadInput
from wakeline.schedules.after import after_in_words
from wakeline.schedules.calendars.as_cron import calendar_of_cron, cron_of
from wakeline.schedules.calendars.as_rules import calendar_of_rules, recurrence_of
from wakeline.schedules.calendars.calendar import Calendar
from wakeline.schedules.calendars.in_words import calendar_in_words
from wakeline.schedules.cron.pattern import CronPattern, read_pattern
from wakeline.schedules.inbound.models import Inbound
from wakeline.schedules.models import After, Cron, Interval, Manual, Once, Recurrence, Schedule
from wakeline.schedules.recurrence.text import recurrence_as_text
from wakeline.schedules.slots import next_slot
from wakeline.schedules.watch.description import watch_in_words
from wakeline.schedules.watch.model import Watch

# The hours in which the clocks of some zone change.
_NIGHT_HOURS = {22, 23, 0, 1, 2, 3}
# Up to so many times a day are easier to read as a list than as steps.
_FEW_TIMES = 4


def describe(schedule: Schedule) -> str:
    """The schedule in words, or its cron expression or rule where words would be inexact or long."""
    if isinstance(schedule, Cron):
        return cron_in_words(read_pattern(schedule.expr)) or schedule.expr
    if isinstance(schedule, Recurrence):
        return _recurrence_in_words(schedule)
    if isinstance(schedule, Interval):
        return f"every {format_duration(schedule.seconds)}"
    if isinstance(schedule, Once):
        precision = "seconds" if schedule.run_at.second else "minutes"
        return f"once at {schedule.run_at.isoformat(' ', precision)}"
    if isinstance(schedule, Inbound):
        return schedule.in_words
    if isinstance(schedule, Watch):
        return watch_in_words(schedule)
    if isinstance(schedule, After):
        return after_in_words(schedule.jobs)
    if isinstance(schedule, Manual):
        return "manual"
    return "at boot"


@lru_cache(maxsize=1024)
def cron_in_words(pattern: CronPattern) -> str | None:
    """The pattern in words, or None if words would be inexact or long."""
    for calendar in _ways_to_say(calendar_of_cron(pattern)):
        # The wording decides what happens when the clocks change, so it must fit the pattern.
        same_in_a_change = read_pattern(cron_of(calendar) or "").fixed_time == pattern.fixed_time
        words = calendar_in_words(calendar)
        if words and (same_in_a_change or _NIGHT_HOURS.isdisjoint(pattern.hours)):
            return words
    return None


def _recurrence_in_words(recurrence: Recurrence) -> str:
    for calendar in _ways_to_say(calendar_of_rules(recurrence)):
        words = calendar_in_words(calendar)
        # Times in steps could read back as a cron expression, which follows a clock change differently.
        if words and not (calendar.in_steps and cron_of(calendar)) and _counts_from_its_start(calendar):
            return words
    return recurrence_as_text(recurrence)


def _counts_from_its_start(calendar: Calendar) -> bool:
    """In words, every Nth day or week counts from the first day on which it runs. A rule's start may be another day."""
    if calendar.every == 1 or calendar.first_day is None:
        return True
    eve = datetime.combine(calendar.first_day, time(), UTC) - timedelta(seconds=1)
    with suppress(BadInput):  # the auditor reports a rule that is damaged
        first = next_slot(recurrence_of(calendar), ZoneInfo("UTC"), eve)
        return first is not None and first.date() == calendar.first_day
    return False


def _ways_to_say(calendar: Calendar | None) -> list[Calendar]:
    """The calendar with its times as a list and in steps. The one that is easier to read comes first."""
    if calendar is None:
        return []
    as_list, in_steps = replace(calendar, in_steps=False), replace(calendar, in_steps=True)
    if len(calendar.times) <= _FEW_TIMES:
        return [as_list, in_steps]
    return [in_steps, as_list]
