"""The part of the day in which messages are held."""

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
    """`HH:MM-HH:MM`, or `off`."""
    text = unicodedata.normalize("NFKC", str(value)).strip().lower()
    if text in (OFF, "false", "no", "none"):
        return OFF
    match = _SPAN.fullmatch(text)
    minutes = [int(match[i]) * 60 + int(match[i + 1] or 0) for i in (1, 3)] if match else []
    if not minutes or max(minutes) > 1440:
        raise BadInput(f"{quoted(value)} is not a span of the day", "Write it like 22:00-08:00.")
    start, end = (f"{m // 60 % 24:02}:{m % 60:02}" for m in minutes)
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
        return start <= clock < end if start < end else not end <= clock < start

    if not quiet(now):
        return None
    # Walking real minutes is right also when a clock change skips or repeats the end.
    moment = now.astimezone(UTC).replace(second=0, microsecond=0)
    while quiet(moment):
        moment += timedelta(minutes=1)
    return moment


QuietHours = Annotated[str, BeforeValidator(parse_quiet_hours)]
