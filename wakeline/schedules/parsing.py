"""Reads a schedule or watcher in any form that it may come in: as text, as a mapping, or already parsed."""

from collections.abc import Mapping
from datetime import date, datetime
from zoneinfo import ZoneInfo

from wakeline.common.errors import BadInput
from wakeline.schedules.mapping import from_mapping
from wakeline.schedules.models import Cron, Interval, Once, Reboot, Schedule
from wakeline.schedules.spelling import shown
from wakeline.schedules.text import EXAMPLES, from_text
from wakeline.schedules.watch.mapping import watch_from_mapping
from wakeline.schedules.watch.model import Watch
from wakeline.schedules.watch.text import watch_from_text


def parse_schedule(value: object, zone: ZoneInfo, now: datetime) -> Schedule:
    """The schedule that `value` means at `now`. A one-time schedule in the past is not refused here."""
    if isinstance(value, Cron | Interval | Once | Reboot | Watch):
        return value
    now = now.astimezone(zone)
    try:
        if isinstance(value, Mapping):
            return watch_from_mapping(value) or from_mapping(value, zone, now)
        if isinstance(value, str | date):
            return watch_from_text(str(value)) or from_text(str(value), zone, now)
    except BadInput as error:
        raise BadInput(error.cause, error.fix, field="schedule") from None
    if value is None:
        raise BadInput("No schedule is given", EXAMPLES, field="schedule")
    raise BadInput(f"A schedule is text or a mapping, not {shown(value)}", EXAMPLES, field="schedule")
