"""Reads a span of the day, as quiet hours and active hours are, and tells when it starts and ends."""

import re
import unicodedata
from datetime import UTC, datetime, time, timedelta
from typing import Annotated
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, BeforeValidator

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


def in_span(span: str, zone: ZoneInfo, moment: datetime) -> bool:
    """Whether the moment lies in the span, which includes its start but not its end."""
    start, end = map(time.fromisoformat, span.split("-"))
    clock = moment.astimezone(zone).time()
    if start < end:
        return start <= clock < end
    return clock >= start or clock < end  # the span crosses midnight


def next_edge(span: str, zone: ZoneInfo, moment: datetime) -> datetime:
    """When the span ends if the moment lies in it, and otherwise when it next starts. The result is in UTC."""
    inside = in_span(span, zone, moment)
    start, end = map(time.fromisoformat, span.split("-"))
    target = end if inside else start
    moment = moment.astimezone(UTC).replace(second=0, microsecond=0)
    local = moment.astimezone(zone)
    wait = timedelta(hours=target.hour - local.hour, minutes=target.minute - local.minute) % timedelta(days=1)
    if (moment + wait).astimezone(zone).utcoffset() == local.utcoffset():
        return moment + wait
    # The clocks change on the way, and may skip or repeat the time. So the search steps through real minutes.
    while in_span(span, zone, moment) == inside:
        moment += timedelta(minutes=1)
    return moment


def quiet_until(span: str | None, zone: ZoneInfo, now: datetime) -> datetime | None:
    """When the quiet hours that `now` lies in end, or None if it lies in none."""
    if span is None or span == OFF or not in_span(span, zone, now):
        return None
    return next_edge(span, zone, now)


def _none_if_off(span: str | None) -> str | None:
    return None if span == OFF else span


QuietHours = Annotated[str, BeforeValidator(parse_quiet_hours)]
ActiveHours = Annotated[QuietHours | None, AfterValidator(_none_if_off)]
