"""Reads one point in time as people write it, such as `in 2h`, `tomorrow at 9am` or `2027-07-01 09:00`."""

import re
from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

from wakeline.common.durations import parse_duration
from wakeline.common.errors import BadInput, quoted
from wakeline.schedules.cron.clock_changes import first_instant
from wakeline.schedules.spelling import CLOCK, WEEKDAY_NUMBERS, read_clock, shown, tidy

# Far enough from the ends of the calendar that no offset or interval added to a moment overflows.
_YEARS = range(1970, 3000)
_FIX = "Write it like 'in 2h', '2027-07-01 09:00', '2027-07-01T09:00:00+02:00' or 'tomorrow at 9am'."

_DATE = r"[0-9]{4}[-/][0-9]{1,2}[-/][0-9]{1,2}"
_DAY = rf"(?P<day>today|tomorrow|{_DATE}|(?:next|on) (?:{'|'.join(WEEKDAY_NUMBERS)}))"
_WORDED = (
    re.compile(rf"(?:at |on )?{_DAY},? (?:at )?(?P<clock>{CLOCK})"),
    re.compile(rf"(?:at )?(?P<clock>{CLOCK}),? (?:on )?{_DAY}"),
    re.compile(rf"at (?P<clock>{CLOCK})(?P<day>)"),
    re.compile(rf"(?:at |on )?(?P<day>{_DATE})(?P<clock>)"),
)
# Checked before fromisoformat, which allows any separator and so would read 2027-07-01+02:00 as two o'clock.
_ISO = re.compile(r"[0-9]{4}-?[0-9]{2}-?[0-9]{2}[t ][0-9][0-9:.,]*(?: ?(?:z|utc|[+-][0-9:]+))?")


def parse_moment(value: object, zone: ZoneInfo, now: datetime) -> datetime:
    """The moment, in `zone`. A time with no offset is a wall time there."""
    if isinstance(value, date):
        value = value.isoformat()
    if not isinstance(value, str):
        raise BadInput(f"A time is text, not {shown(value)}", _FIX)
    text = tidy(value).lower()
    if text == "now":
        return now.astimezone(zone)
    moment = read_moment(text, zone, now)
    if moment is None:
        raise BadInput(f"{quoted(value)} is not a time", _FIX)
    return moment


def read_moment(text: str, zone: ZoneInfo, now: datetime) -> datetime | None:
    """Reads a moment from text that is tidied and in lower case. Returns None if the text does not look like one."""
    if wait := re.fullmatch(r"in (.+)|(.+) from now", text):
        length = timedelta(seconds=read_length(wait[1] or wait[2]))
        return (now.astimezone(UTC) + length).astimezone(zone)
    try:
        for form in _WORDED:
            if match := form.fullmatch(text):
                return _worded(match["day"], match["clock"], zone, now)
        iso = text.removeprefix("at ")
        if _ISO.fullmatch(iso):
            iso = re.sub(r" (?=[z+-])", "", iso.replace("utc", "z"))
            return _in_zone(datetime.fromisoformat(iso.upper()), zone)
    except BadInput:
        raise
    except ValueError as error:
        cause = f"{quoted(text)} is not a real date and time"
        if "isoformat" not in str(error):  # Python's "Invalid isoformat string" would add nothing
            cause += f" ({error})"
        raise BadInput(cause, _FIX) from None
    return None


def read_length(text: str) -> float:
    """Reads a duration, which must have a unit: in a schedule, 30 is as likely to mean minutes as seconds."""
    if re.fullmatch(r"[+-]?[0-9.]+(?:e[+-]?[0-9]+)?", text):
        raise BadInput(f"{quoted(text)} has no unit", "Add one, as in 30s, 30m, 2h or 7d.")
    return parse_duration(text)


def _worded(day: str, clock: str, zone: ZoneInfo, now: datetime) -> datetime:
    """The moment for a day and a time of day. With no day it is the next such time, and with no time, midnight."""

    def on(when: date) -> datetime:
        return _in_zone(datetime.combine(when, read_clock(clock or "midnight")), zone)

    today = now.astimezone(zone).date()
    if day == "today" or (not day and on(today).timestamp() > now.timestamp()):
        return on(today)
    if day == "tomorrow" or not day:
        return on(today + timedelta(days=1))
    if day[0].isdigit():
        return on(date(*map(int, re.split("[-/]", day))))
    word, name = day.split()
    ahead = (WEEKDAY_NUMBERS[name] - today.isoweekday()) % 7
    if ahead == 0 and (word == "next" or on(today).timestamp() <= now.timestamp()):
        ahead = 7
    return on(today + timedelta(days=ahead))


def _in_zone(moment: datetime, zone: ZoneInfo) -> datetime:
    if moment.year not in _YEARS:
        raise BadInput(
            f"The year {moment.year} is out of range", f"Give a year from {_YEARS[0]} to {_YEARS[-1]}."
        )
    if moment.tzinfo:
        return moment.astimezone(zone)
    whole = moment.replace(microsecond=0)
    placed = datetime.fromtimestamp(first_instant(whole, zone), zone)
    if placed.replace(tzinfo=None) != whole:
        return placed  # a clock change skips this wall time, so it is the moment of the change
    return placed.replace(microsecond=moment.microsecond)
