"""Reads quiet hours, the part of the day in which messages are held, and tells when they end."""

import re
import unicodedata
from datetime import UTC, datetime, time, timedelta
from typing import Annotated
from zoneinfo import ZoneInfo

from pydantic import BeforeValidator

from wakeline.common.errors import BadInput, quoted

OFF = "off"
_SPAN = re.compile(r"(\d{1,2})(?::([0-5]\d))?\s*(?:-|–|to)\s*(\d{1,2})(?::([0-5]\d))?", re.ASCII)


def parse_quiet_hours(value: object) -> str:
    """The span in its stored form: `HH:MM-HH:MM`, or `off`."""
    text = unicodedata.normalize("NFKC", str(value)).strip().lower()
    if text in (OFF, "false", "no", "none"):
        return OFF
    match = _SPAN.fullmatch(text)
    not_a_span = BadInput(f"{quoted(value)} is not a span of the day", "Write it like 22:00-08:00.")
    if not match:
        raise not_a_span
    start_hour, start_minute, end_hour, end_minute = map(int, match.groups(default="0"))
    if max((start_hour, start_minute), (end_hour, end_minute)) > (24, 0):
        raise not_a_span
    start = f"{start_hour % 24:02}:{start_minute:02}"
    end = f"{end_hour % 24:02}:{end_minute:02}"
    if start == end:
        raise BadInput(f"{quoted(value)} starts when it ends", "Write it like 22:00-08:00.")
    return f"{start}-{end}"


def quiet_until(span: str | None, zone: ZoneInfo, now: datetime) -> datetime | None:
    """When the quiet hours that `now` lies in end, or None if it lies in none."""
    if span is None or span == OFF:
        return None
    start, end = map(time.fromisoformat, span.split("-"))

    def quiet(moment: datetime) -> bool:
        clock = moment.astimezone(zone).time()
        if start < end:
            return start <= clock < end
        return clock >= start or clock < end  # the span crosses midnight

    if not quiet(now):
        return None
    # The search steps through real minutes, so it is right even when a clock change skips or repeats the end time.
    moment = now.astimezone(UTC).replace(second=0, microsecond=0)
    while quiet(moment):
        moment += timedelta(minutes=1)
    return moment


QuietHours = Annotated[str, BeforeValidator(parse_quiet_hours)]
