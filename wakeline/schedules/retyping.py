"""A schedule as text that reads back as it, for a form. Its `display` may be any label, and a watcher's is prose."""

from contextlib import suppress
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

from wakeline.common.errors import BadInput
from wakeline.schedules.description import describe
from wakeline.schedules.models import Cron, Interval, Once, Schedule
from wakeline.schedules.text import from_text
from wakeline.schedules.watch.model import Watch
from wakeline.schedules.watch.text import watch_as_text


def as_text(schedule: Schedule, zone: ZoneInfo) -> str:
    if isinstance(schedule, Watch):
        return watch_as_text(schedule)
    if isinstance(schedule, Once):  # `in 2h` would mean another time by now
        return schedule.run_at.astimezone(zone).isoformat(timespec="seconds")
    if not isinstance(schedule, Cron | Interval):
        return "@reboot"
    with suppress(BadInput):
        if describe(from_text(schedule.display, zone, datetime.now(UTC))) == describe(schedule):
            return schedule.display
    return schedule.expr if isinstance(schedule, Cron) else describe(schedule)
