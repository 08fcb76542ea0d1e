"""Finds the longest time that a schedule leaves between two slots."""

from datetime import UTC, date, datetime, time, timedelta
from functools import lru_cache
from itertools import pairwise
from zoneinfo import ZoneInfo

from wakeline.schedules.models import Cron, Interval, Recurrence, Schedule
from wakeline.schedules.slots import next_slot, slots_due

# A year has every month's end and both clock changes.
_HORIZON = timedelta(days=400)
_MINUTES_A_DAY = 1440


def longest_gap(schedule: Schedule, zone: ZoneInfo, today: date) -> float | None:
    """The longest gap over the coming year, in seconds. None for a trigger that does not repeat by the clock."""
    if isinstance(schedule, Interval):
        return schedule.seconds
    if isinstance(schedule, Cron | Recurrence):
        return _longest_calendar_gap(schedule, zone, today)
    return None


@lru_cache(maxsize=256)
def _longest_calendar_gap(schedule: Cron | Recurrence, zone: ZoneInfo, today: date) -> float | None:
    """Walks a day at a time, since a schedule may have half a million slots a year."""
    first = next_slot(schedule, zone, datetime.combine(today, time(), UTC) - timedelta(days=1))
    if first is None:
        return None
    end = first + _HORIZON
    gaps: list[float] = []
    days = 0
    while first is not None and first < end:
        # A cron has the same times on every matching day, so after the first few days only the last slot matters.
        # The times of a recurrence may differ from day to day, and a week shows nearly all of that.
        keep = _MINUTES_A_DAY if days < 8 else 1
        midnight = datetime.combine(first.date() + timedelta(days=1), time(), zone)
        slots = list(slots_due(schedule, zone, first, midnight - timedelta(seconds=1), keep).latest)
        first = next_slot(schedule, zone, slots[-1])
        if first is not None:
            slots.append(first)
        gaps += [later.timestamp() - earlier.timestamp() for earlier, later in pairwise(slots)]
        days += 1
    return max(gaps, default=None)
