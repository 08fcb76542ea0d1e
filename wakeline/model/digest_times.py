"""Reads the times of day at which the digest is sent, and finds the next one."""

import re
import unicodedata
from collections.abc import Sequence
from datetime import UTC, datetime, time, timedelta
from typing import Annotated
from zoneinfo import ZoneInfo

from pydantic import BeforeValidator

from wakeline.common.errors import BadInput, quoted
from wakeline.schedules.cron.clock_changes import first_instant

_TIME = re.compile(r"([01]?\d|2[0-3]):([0-5]\d)", re.ASCII)


def parse_digest_times(value: object) -> tuple[str, ...]:
    """One time, a list, or several with commas, in the stored form: each as `HH:MM`, and in order."""
    if value is None or value is False or value == "off":
        return ()
    items = value if isinstance(value, list | tuple) else [value]
    times = set()
    for item in items:
        for text in unicodedata.normalize("NFKC", str(item)).split(","):
            match = _TIME.fullmatch(text.strip())
            if not match:
                fix = 'Write the times like ["08:00", "18:00"].'
                raise BadInput(f"{quoted(text.strip())} is not a time of day", fix)
            times.add(f"{int(match[1]):02}:{match[2]}")
    return tuple(sorted(times))


def next_digest(times: Sequence[str], zone: ZoneInfo, after: datetime) -> datetime:
    """The first of these times that comes after the given moment, in UTC.

    A time that a clock change repeats counts once, and one that it skips counts at the change.
    """
    day = after.astimezone(zone).date()
    while True:
        for text in times:
            instant = first_instant(datetime.combine(day, time.fromisoformat(text)), zone)
            if instant > after.timestamp():
                return datetime.fromtimestamp(instant, UTC)
        day += timedelta(days=1)


DigestTimes = Annotated[tuple[str, ...], BeforeValidator(parse_digest_times)]
