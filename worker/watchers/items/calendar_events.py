"""Finds the occurrences of an ICS calendar's events in a span of time. This file is also its subprocess."""

import json
from dataclasses import asdict, dataclass
from datetime import date, datetime, time
from typing import Any
from zoneinfo import ZoneInfo

from wakeline.common.errors import WakelineError, quoted
from worker.watchers.items.parsers import in_turn, serve_within_memory
from worker.web.subprocess_call import call_in_subprocess

_MAX_OCCURRENCES = 10_000


@dataclass(frozen=True)
class Occurrence:
    """One time that an event takes place. Its times are in ISO 8601, in the job's zone."""

    id: str  # the event's UID, which all its occurrences share
    title: str
    start: str
    end: str
    all_day: bool
    location: str
    description: str
    link: str


def read_occurrences(
    text: str, name: str, zone: ZoneInfo, start: datetime, end: datetime
) -> tuple[list[Occurrence], str | None]:
    """The occurrences that overlap the span, and what is wrong with the events that had to be left out."""
    arguments: list[str | None] = [text, zone.key, start.isoformat(), end.isoformat()]
    answer = json.loads(
        in_turn(call_in_subprocess(__file__, arguments, f"The calendar {name} could not be read"))
    )
    problem = None
    if answer["faults"]:
        problem = f"the calendar {name} has events that cannot be read, and do not fire: {'; '.join(answer['faults'])}"
    return [Occurrence(**fields) for fields in answer["occurrences"]], problem


def _expanded(text: str, zone_name: str, start: str, end: str) -> str:
    import recurring_ical_events

    zone = ZoneInfo(zone_name)
    span = [datetime.fromisoformat(moment).astimezone(zone) for moment in (start, end)]
    found: list[Occurrence] = []
    faults = []
    for series in _each_series(text):
        try:
            _check_events(series)
            events = recurring_ical_events.of(series).between(*span)
            found += [
                _occurrence(event, zone) for event in events if _text(event, "STATUS").upper() != "CANCELLED"
            ]
        except (ValueError, TypeError, KeyError, AttributeError, OverflowError) as error:
            # The libraries raise any of these for a malformed event.
            faults.append(f"{quoted(_text(series.subcomponents[0], 'SUMMARY'))} ({str(error)[:150]})")
        if len(found) > _MAX_OCCURRENCES:
            raise WakelineError(
                f"it has more than {_MAX_OCCURRENCES:,} occurrences in the time that is watched."
            )
    found.sort(key=lambda occurrence: datetime.fromisoformat(occurrence.start))
    return json.dumps({"occurrences": [asdict(occurrence) for occurrence in found], "faults": faults})


def _each_series(text: str) -> list[Any]:
    """A calendar of its own for each event with its exceptions, so that a broken event spoils no other."""
    from icalendar import Calendar

    if "BEGIN:VCALENDAR" not in text[:1000].upper():
        raise WakelineError("it is not an ICS calendar", "Check the address, and whether it has expired.")
    if "END:VCALENDAR" not in text[-1000:].upper():
        raise WakelineError("it breaks off before its end.")
    try:
        calendars = Calendar.from_ical(text.encode(errors="replace"), multiple=True)
    except (ValueError, TypeError, KeyError, AttributeError) as error:
        raise WakelineError(f"it is malformed: {str(error)[:200]}") from None
    by_uid: dict[str, Any] = {}
    for calendar in calendars:
        for event in calendar.walk("VEVENT"):
            uid = _text(event, "UID") or str(id(event))
            if uid not in by_uid:
                by_uid[uid] = Calendar(dict(calendar))
            by_uid[uid].add_component(event)
    return list(by_uid.values())


def _check_events(series: Any) -> None:
    """The libraries pass over these faults, and would give wrong times."""
    for event in series.subcomponents:
        for name, error in event.errors:
            if name in ("DTSTART", "RRULE", "RDATE", "EXDATE", "RECURRENCE-ID"):
                raise ValueError(f"{name}: {error}")
        if "DTSTART" not in event:
            raise ValueError("it has no start")
        start = event["DTSTART"]
        if "TZID" in start.params and isinstance(start.dt, datetime) and start.dt.tzinfo is None:
            raise ValueError(f"its zone {start.params['TZID']} is unknown")


def _occurrence(event: Any, zone: ZoneInfo) -> Occurrence:
    return Occurrence(
        id=_text(event, "UID"),
        title=_text(event, "SUMMARY"),
        start=_in_zone(event.start, zone).isoformat(),
        end=_in_zone(event.end, zone).isoformat(),
        all_day=not isinstance(event.start, datetime),
        location=_text(event, "LOCATION"),
        description=_text(event, "DESCRIPTION"),
        link=_text(event, "URL"),
    )


def _in_zone(moment: date, zone: ZoneInfo) -> datetime:
    """A day starts at the job's midnight, and a time that names no zone is in the job's."""
    if not isinstance(moment, datetime):
        return datetime.combine(moment, time(), zone)
    if moment.tzinfo is None:
        return moment.replace(tzinfo=zone)
    return moment.astimezone(zone)


def _text(event: Any, name: str) -> str:
    value = event.get(name, "")
    if isinstance(value, list):  # the property is given twice
        value = value[0]
    return str(value).strip()


if __name__ == "__main__":
    serve_within_memory(_expanded)
