"""Reads the forms of one point in time that need no grammar: `in 2h`, and ISO 8601."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from wakeline.common.durations import parse_duration
from wakeline.common.errors import BadInput, quoted
from wakeline.schedules.cron.clock_changes import first_instant

# Far enough from the ends of the calendar that no offset or interval added to a moment overflows.
_YEARS = range(1970, 3000)
MOMENT_EXAMPLES = (
    "Write it like 'in 2h', '2027-07-01 09:00', '2027-07-01T09:00:00+02:00' or 'tomorrow at 9am'."
)

# Checked before fromisoformat, which would read 2027-07-01+02:00 as two o'clock, and T09.30 as 09:00:00.3.
# After a space, an hour of one or two digits is left to the grammar, which warns of `2027-07-01 3`.
_ISO = re.compile(
    r"(?!.{10} ..$)[0-9]{4}-?[0-9]{2}-?[0-9]{2}[t ]"
    r"[0-9]{2}(?::?[0-9]{2}(?::?[0-9]{2}(?:[.,][0-9]+)?)?)?"
    r"(?: ?(?:z|utc|[+-][0-9:]+))?"
)
_WAIT = re.compile(r"in (.+)|(.+) from now")


def plain_moment(text: str, zone: ZoneInfo, now: datetime) -> datetime | None:
    """Reads a moment from text that is tidied and in lower case. Returns None if the text has neither form."""
    if wait := _WAIT.fullmatch(text):
        with suppress(BadInput):  # the grammar knows more lengths, such as "half an hour"
            return after(now, read_length(wait[1] or wait[2]), zone)
    iso = text.removeprefix("at ")
    if not _ISO.fullmatch(iso):
        return None
    try:
        moment = datetime.fromisoformat(re.sub(r" (?=[z+-])", "", iso.replace("utc", "z")).upper())
    except ValueError as error:
        cause = f"{quoted(text)} is not a real date and time"
        if "isoformat" not in str(error):  # Python's "Invalid isoformat string" would add nothing
            cause += f" ({error})"
        raise BadInput(cause, MOMENT_EXAMPLES) from None
    return in_zone(moment, zone)


def read_length(text: str) -> float:
    """Reads a duration, which must have a unit: in a schedule, 30 is as likely to mean minutes as seconds."""
    if re.fullmatch(r"[+-]?[0-9.]+(?:e[+-]?[0-9]+)?", text):
        raise BadInput(f"{quoted(text)} has no unit", "Add one, as in 30s, 30m, 2h or 7d.")
    return parse_duration(text)


def whole_seconds(seconds: float) -> int:
    """The seconds of an interval."""
    if seconds < 1:
        raise BadInput("An interval is 1 second at least", "Give a longer one, such as 'every 1s'.")
    if seconds != int(seconds):
        raise BadInput("An interval is a whole number of seconds", f"Round it, to {round(seconds)}s say.")
    return int(seconds)


def after(now: datetime, seconds: float, zone: ZoneInfo) -> datetime:
    """The moment when so many seconds have passed, whatever the clocks do meanwhile."""
    return (now.astimezone(UTC) + timedelta(seconds=seconds)).astimezone(zone)


def check_year(year: int) -> None:
    if year not in _YEARS:
        raise BadInput(f"The year {year} is out of range", f"Give a year from {_YEARS[0]} to {_YEARS[-1]}.")


def in_zone(moment: datetime, zone: ZoneInfo) -> datetime:
    """The moment in that zone. One without an offset is a wall time there."""
    check_year(moment.year)
    if moment.tzinfo:
        return moment.astimezone(zone)
    whole = moment.replace(microsecond=0)
    placed = datetime.fromtimestamp(first_instant(whole, zone), zone)
    if placed.replace(tzinfo=None) != whole:
        return placed  # a clock change skips this wall time, so it is the moment of the change
    return placed.replace(microsecond=moment.microsecond)
