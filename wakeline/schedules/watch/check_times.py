"""Reads a watcher's `checked`, the schedule on which it is checked, and finds the time of its next check."""

from datetime import UTC, datetime
from functools import lru_cache
from zoneinfo import ZoneInfo

from wakeline.common.errors import BadInput, quoted
from wakeline.schedules.description import describe
from wakeline.schedules.models import Interval
from wakeline.schedules.readings import Reading
from wakeline.schedules.slots import next_slot
from wakeline.schedules.text import read_text


def read_checked(text: str) -> str | int:
    """The schedule in the words in which it is stored, or the seconds of a plain interval."""
    reading = _reading(text)
    if isinstance(reading.schedule, Interval):
        return reading.schedule.seconds
    if not reading.schedule.repeats_by_clock:
        raise BadInput(f"checked {quoted(text)} does not repeat", "Write it like: checked weekdays at 07:00")
    words = describe(reading.schedule)
    if reading.zone:
        return f"TZ={reading.zone.key} {words}"
    return words


def next_check(checked: str, zone: ZoneInfo, after: datetime) -> datetime | None:
    """The first check after this time. `zone` is the job's, and counts unless `checked` names its own."""
    reading = _stored_reading(checked)
    return next_slot(reading.schedule, reading.zone or zone, after)


def _reading(text: str) -> Reading:
    return read_text(text, ZoneInfo("UTC"), datetime.now(UTC))


_stored_reading = lru_cache(maxsize=1024)(_reading)
