"""Writes a schedule as text that `parse_schedule` reads back as the same schedule, for the dashboard's edit form.

A schedule's `display` will not always do: it may be any label, and a watcher's is a sentence.
"""

from contextlib import suppress
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

from wakeline.common.errors import BadInput
from wakeline.schedules.after import after_in_words
from wakeline.schedules.description import describe
from wakeline.schedules.inbound.models import Inbound
from wakeline.schedules.inbound.reading import inbound_as_text
from wakeline.schedules.models import After, Cron, Once, Schedule
from wakeline.schedules.parsing import parse_schedule
from wakeline.schedules.text import read_text
from wakeline.schedules.watch.model import Watch
from wakeline.schedules.watch.text import watch_as_text


def as_text(schedule: Schedule, zone: ZoneInfo) -> str:
    if isinstance(schedule, Inbound):
        return inbound_as_text(schedule)
    if isinstance(schedule, Watch):
        return watch_as_text(schedule)
    if isinstance(schedule, Once):  # `in 2h` would mean another time by now
        return schedule.run_at.astimezone(zone).isoformat(timespec="seconds")
    if isinstance(schedule, After):
        # An id such as `2days` would be read as a time.
        is_misread = parse_schedule(describe(schedule), zone, datetime.now(UTC)).kind != "after"
        return after_in_words(schedule.jobs, quote_all=is_misread)
    if not schedule.repeats_by_clock:
        return "@reboot" if schedule.kind == "reboot" else describe(schedule)
    with suppress(BadInput):
        reading = read_text(schedule.display, zone, datetime.now(UTC))
        if reading.zone in (None, zone) and describe(reading.schedule) == describe(schedule):
            return schedule.display
    if isinstance(schedule, Cron):
        return schedule.expr
    return describe(schedule)
