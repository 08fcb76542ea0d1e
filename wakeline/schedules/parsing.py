"""The one way in for schedules and times, in any form that they may come in: as text, as a mapping, or parsed."""

from collections.abc import Mapping
from contextlib import suppress
from datetime import date, datetime
from zoneinfo import ZoneInfo

from wakeline.common.errors import BadInput
from wakeline.schedules.after import after_from_text, names_in
from wakeline.schedules.base import BaseSchedule
from wakeline.schedules.inbound.reading import read_inbound
from wakeline.schedules.mapping import from_mapping
from wakeline.schedules.models import Manual, Schedule
from wakeline.schedules.readings import EXAMPLES, Reading
from wakeline.schedules.spelling import shown
from wakeline.schedules.text import read_text
from wakeline.schedules.watch.mapping import watch_from_mapping
from wakeline.schedules.watch.text import watch_from_text


def read_schedule(value: object, zone: ZoneInfo, now: datetime) -> Reading:
    """What `value` means at `now`. `zone` is for text that names none. A time in the past is not refused here."""
    if isinstance(value, BaseSchedule):
        return Reading(value)  # type: ignore[arg-type]
    now = now.astimezone(zone)
    try:
        inbound = read_inbound(value)
        if inbound:
            return Reading(inbound)
        if isinstance(value, Mapping):
            return Reading(watch_from_mapping(value) or from_mapping(value, zone, now))
        if isinstance(value, str | date):
            watch = watch_from_text(str(value))
            return Reading(watch) if watch else _read_text_or_jobs(str(value), zone, now)
    except BadInput as error:
        raise BadInput(error.cause, error.fix, field="schedule") from None
    if value is None:
        raise BadInput("No schedule is given", EXAMPLES, field="schedule")
    raise BadInput(f"A schedule is text or a mapping, not {shown(value)}", EXAMPLES, field="schedule")


def _read_text_or_jobs(text: str, zone: ZoneInfo, now: datetime) -> Reading:
    """Text that starts with `after` names jobs, unless it is a time, as `after boot` and `after 2h` are."""
    if text.strip(" \t\n\"'").lower() in ("manual", "manually"):
        return Reading(Manual())
    names = names_in(text)
    if names is None:
        return read_text(text, zone, now)
    if names[0] not in "\"'“":
        with suppress(BadInput):
            return read_text(text, zone, now)
    return Reading(after_from_text(names))


def parse_schedule(value: object, zone: ZoneInfo, now: datetime) -> Schedule:
    """The schedule alone, for a caller that has no use for the zone that the text may name."""
    return read_schedule(value, zone, now).schedule
