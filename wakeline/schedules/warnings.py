"""Warns of schedules and zones that are legal, but probably not what their author meant."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from zoneinfo import ZoneInfo

from wakeline.common.errors import BadInput, quoted
from wakeline.schedules.calendars.as_cron import calendar_of_cron
from wakeline.schedules.calendars.as_rules import calendar_of_rules
from wakeline.schedules.calendars.calendar import Calendar
from wakeline.schedules.cron.pattern import read_pattern
from wakeline.schedules.models import After, Cron, Manual, Recurrence, Schedule
from wakeline.schedules.readings import Reading, pasteable
from wakeline.schedules.spelling import clock_text
from wakeline.schedules.text import read_text
from wakeline.schedules.watch.model import Watch
from wakeline.schedules.workdays import calendar_warnings

# Zones that never change their clocks, though the places that people mean by them do.
_FIXED_ZONES = {"EST": "America/New_York", "MST": "America/Denver"}
_SHORTEST_MONTHS = {2: 28, 4: 30, 6: 30, 9: 30, 11: 30}


def schedule_warnings(schedule: Schedule, zone: ZoneInfo, now: datetime) -> list[str]:
    """Each warning says how the schedule is read, and how to write what may have been meant."""
    if isinstance(schedule, Watch | After | Manual):
        return []
    reading = Reading(schedule)
    with suppress(BadInput):  # a label may be any text
        reading = read_text(schedule.display, zone, now)
    warnings = [*reading.warnings, *_zone_warnings(zone, is_named_in_text=reading.zone is not None)]
    if isinstance(schedule, Cron):
        warnings += _short_months(calendar_of_cron(read_pattern(schedule.expr)))
        if schedule.expr in schedule.display:
            warnings += _cron_warnings(schedule.expr)
    if isinstance(schedule, Recurrence):
        warnings += [*_short_months(calendar_of_rules(schedule)), *calendar_warnings(schedule, zone, now)]
    return warnings


def _zone_warnings(zone: ZoneInfo, *, is_named_in_text: bool) -> Iterator[str]:
    if place := _FIXED_ZONES.get(zone.key):
        yield f"The zone {zone.key} has no daylight saving time. For the time on the clocks there, use {place}."
    offset = zone.key.removeprefix("Etc/GMT")
    if offset.startswith(("+", "-")) and int(offset) and not is_named_in_text:
        yield f"The zone {zone.key} is UTC{-int(offset):+}. For UTC{offset}, use Etc/GMT{-int(offset):+}."


def _short_months(calendar: Calendar | None) -> Iterator[str]:
    """A date such as the 31st is passed over in a month that lacks it."""
    if calendar is None or not calendar.dates or -1 in calendar.dates or len(calendar.months) == 1:
        return
    date = max(calendar.dates)
    shortest = min(_SHORTEST_MONTHS.get(month, 31) for month in calendar.months or [2])
    if date > shortest and date - 1 not in calendar.dates and len(calendar.dates) <= 4:
        last_day = f"the last day of the month at {clock_text(calendar.times[0])}"
        yield f"It does not run in a month that has no day {date}. For every month's end, write {pasteable(last_day)}."


def _cron_warnings(expr: str) -> Iterator[str]:
    minute, hour, date, *others = expr.split()
    for field, size, unit, period in ((minute, 60, "m", "hour"), (hour, 24, "h", "day")):
        step = field.removeprefix("*/")
        if step != field and step.isdigit() and size % int(step):
            yield (
                f"{quoted(field)} starts again each {period}, so the gaps are not all {step}{unit}. "
                f"For even gaps, write 'every {step}{unit}'."
            )
    if minute == "*" and (hour.isdigit() or hour.startswith("*/")) and hour != "*/1":
        once = " ".join(["0", hour, date, *others])
        yield f"It runs in every minute of those hours. For once in each, write {pasteable(once)}."
