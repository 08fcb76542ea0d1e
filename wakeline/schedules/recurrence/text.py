"""Reads and writes a recurrence as iCalendar text, such as `DTSTART:20270105T090000 RRULE:FREQ=WEEKLY;INTERVAL=2`.

What RFC 5545 cannot say has lines of its own: X-EXCEPT-DAYS, X-WORKDAYS and X-EXCEPT-HOLIDAYS.
"""

import re
from datetime import datetime
from typing import NamedTuple
from zoneinfo import ZoneInfo

from wakeline.common.errors import BadInput, quoted
from wakeline.schedules.models import Recurrence
from wakeline.schedules.recurrence.rule import read_stamp, stamp
from wakeline.schedules.zones import parse_zone

# Room for the longest recurrence that `checked_recurrence` accepts.
MAX_TEXT_LENGTH = 16_000
_OPENING = re.compile(
    r"\s*(?:(?:RRULE|DTSTART|EXDATE|RDATE|EXRULE|BEGIN|X-WORKDAYS|X-EXCEPT-[A-Z]+)[:;]|(?:[A-Z]+=[^\s;]*;)*FREQ=)",
    re.IGNORECASE,
)
_SINGLE_LINES = ("DTSTART", "X-WORKDAYS", "X-EXCEPT-HOLIDAYS")
_LINES = ("RRULE", "EXDATE", "X-EXCEPT-DAYS", *_SINGLE_LINES)
_LINES_FIX = f"Use only {', '.join(_LINES)}, and put no space inside one."


class _Line(NamedTuple):
    value: str
    zone: ZoneInfo | None  # from TZID


class _Stamp(NamedTuple):
    wall: datetime
    has_time: bool
    zone: ZoneInfo | None


def recurrence_from_text(
    text: str, zone: ZoneInfo, now: datetime
) -> tuple[Recurrence, ZoneInfo | None] | None:
    """The checked recurrence, and the zone that its DTSTART names. None if the text is not of this sort."""
    if not _OPENING.match(text[:MAX_TEXT_LENGTH]):
        return None
    if len(text) > MAX_TEXT_LENGTH:
        raise BadInput(f"The text is over {MAX_TEXT_LENGTH:,} characters long", "Shorten it.")
    from wakeline.schedules.recurrence.checking import checked_recurrence, refuse_gaps, typed_rules

    lines = _lines(text)
    start = next((_stamp("DTSTART", line.value, line.zone) for line in lines["DTSTART"]), None)
    own_zone = start.zone if start else None
    zone = own_zone or zone
    rules = typed_rules([line.value for line in lines["RRULE"]])
    refuse_gaps(rules, has_day=start is not None, has_time=start is not None and start.has_time)
    left_out = [
        _in_zone(_stamp("EXDATE", item, line.zone), zone)
        for line in lines["EXDATE"]
        for item in line.value.split(",")
    ]
    except_days = [day for line in lines["X-EXCEPT-DAYS"] for day in line.value.split(",")]
    recurrence = Recurrence(
        rules=rules,
        start=start.wall if start else None,
        except_days=(*except_days, *(each.wall.date().isoformat() for each in left_out)),
        workdays=next((line.value for line in lines["X-WORKDAYS"]), None),
        except_holidays=next((line.value for line in lines["X-EXCEPT-HOLIDAYS"]), None),
        display=" ".join(text.split()),
    )
    recurrence = checked_recurrence(recurrence, zone, now)
    _refuse_part_days(recurrence, [each.wall for each in left_out if each.has_time])
    return recurrence, own_zone


def recurrence_as_text(recurrence: Recurrence) -> str:
    """One line that reads back as the same recurrence, in the same zone."""
    lines = [f"RRULE:{rule}" for rule in recurrence.rules]
    if recurrence.start:
        lines.insert(0, f"DTSTART:{stamp(recurrence.start)}")
    if recurrence.except_days:
        lines.append(f"X-EXCEPT-DAYS:{','.join(recurrence.except_days)}")
    if recurrence.workdays:
        lines.append(f"X-WORKDAYS:{recurrence.workdays}")
    if recurrence.except_holidays:
        lines.append(f"X-EXCEPT-HOLIDAYS:{recurrence.except_holidays}")
    return " ".join(lines)


def _lines(text: str) -> dict[str, list[_Line]]:
    lines: dict[str, list[_Line]] = {name: [] for name in _LINES}
    for word in text.split():
        is_bare_rule = ":" not in word and "FREQ=" in word.upper()
        head, _, value = (f"RRULE:{word}" if is_bare_rule else word).partition(":")
        name, *parameters = head.upper().split(";")
        if name not in _LINES or not value:
            raise BadInput(f"{quoted(word)} is not supported in a recurrence", _LINES_FIX)
        if name in _SINGLE_LINES and lines[name]:
            raise BadInput(f"{name} is given twice", "Keep one.")
        lines[name].append(_Line(value.upper(), _zone_in(name, parameters)))
    return lines


def _zone_in(name: str, parameters: list[str]) -> ZoneInfo | None:
    zone = None
    for parameter in parameters:
        key, _, value = parameter.partition("=")
        is_known = parameter in ("VALUE=DATE", "VALUE=DATE-TIME") or (key == "TZID" and zone is None)
        if name not in ("DTSTART", "EXDATE") or not is_known:
            raise BadInput(f"{name} cannot take the parameter {quoted(parameter)}", "Remove it.")
        if key == "TZID":
            zone = parse_zone(value.strip('"'))
    return zone


def _stamp(name: str, text: str, zone: ZoneInfo | None) -> _Stamp:
    if text.endswith("Z"):
        if zone:
            raise BadInput(f"{name} has both a TZID and a Z, which means UTC", "Keep one of them.")
        zone = ZoneInfo("UTC")
    return _Stamp(read_stamp(name, text.removesuffix("Z")), "T" in text, zone)


def _in_zone(given: _Stamp, zone: ZoneInfo) -> _Stamp:
    if given.zone is None or not given.has_time:
        return given
    return _Stamp(given.wall.replace(tzinfo=given.zone).astimezone(zone).replace(tzinfo=None), True, zone)


def _refuse_part_days(recurrence: Recurrence, left_out: list[datetime]) -> None:
    """Only whole days can be left out, so the EXDATE times of a day must cover all of its slots."""
    from wakeline.schedules.recurrence.series import wall_time
    from wakeline.schedules.recurrence.timetable import RecurrenceTimetable

    timetable = RecurrenceTimetable(Recurrence(rules=recurrence.rules, start=recurrence.start))
    for moment in left_out:
        day = moment.date()
        for seconds in timetable.times_on(day):
            slot = wall_time(day, seconds)
            if slot not in left_out:
                cause = f"EXDATE can leave out only whole days, and the rule fires at {slot:%H:%M} on {day}"
                raise BadInput(cause, f"To leave out that day, write EXDATE:{day:%Y%m%d}.")
