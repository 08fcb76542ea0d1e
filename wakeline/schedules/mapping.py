"""Reads a schedule that is given as a mapping, such as `{kind: cron, expr: ...}`."""

import re
from collections.abc import Mapping
from datetime import datetime
from zoneinfo import ZoneInfo

from wakeline.common.errors import BadInput, suggestion
from wakeline.schedules.after import after_jobs
from wakeline.schedules.cron.text import checked_expr
from wakeline.schedules.description import describe
from wakeline.schedules.models import Cron, Interval, Manual, Once, Reboot, Schedule, seconds_in
from wakeline.schedules.spelling import shown, tidy
from wakeline.schedules.text import parse_moment, read_text

_KEYS = {
    "cron": ("expr",),
    "rrule": ("rules", "rule", "start", "except_days", "workdays", "except_holidays"),
    "interval": ("minutes", "seconds", "anchor"),
    "once": ("run_at",),
    "reboot": (),
    "after": ("jobs",),
    "manual": (),
}
# `tz` belongs to the job, which reads it.
_COMMON_KEYS = ("kind", "display", "tz")
_LIKELY_MEANT = {
    "expression": "expr",
    "type": "kind",
    "timezone": "tz",
    "dtstart": "start",
    "exdate": "except_days",
}
_KIND_FIX = (
    "Set kind to cron, rrule, interval, once, reboot, after or manual, "
    "or to file, process, url, command, event, silence, hook or ping."
)


def from_mapping(value: Mapping[object, object], zone: ZoneInfo, now: datetime) -> Schedule:
    fields = _fields(value)
    kind = _kind(fields)
    for key in fields:
        if key not in (*_KEYS[kind], *_COMMON_KEYS):
            takes = ", ".join(_KEYS[kind]) or "no other key"
            raise BadInput(f"Kind {kind} has no key {key!r}", f"Remove it; kind {kind} takes {takes}.")
    if kind == "after":
        return after_jobs(_required(fields, "jobs", "[dump, photos]"))
    if kind == "manual":
        return Manual()
    schedule: Schedule
    if kind == "cron":
        schedule = _cron(_required(fields, "expr", "'5 9 * * 1-5'"))
    elif kind == "rrule":
        from wakeline.schedules.recurrence.mapping import recurrence_from_fields

        schedule = recurrence_from_fields(fields, zone, now)
    elif kind == "interval":
        anchor = now
        if "anchor" in fields:
            anchor = _moment("anchor", fields["anchor"], zone, now)
        schedule = Interval(seconds=_seconds(fields), anchor=anchor)
    elif kind == "once":
        run_at = _moment("run_at", _required(fields, "run_at", "'2027-07-01T09:00:00'"), zone, now)
        schedule = Once(run_at=run_at)
    else:
        schedule = Reboot()
    display = _display(fields.get("display"), schedule, zone, now) or schedule.display or describe(schedule)
    return schedule.model_copy(update={"display": display})


def _cron(expr: object) -> Cron | Reboot:
    if not isinstance(expr, str):
        raise BadInput(f"expr is text, not {shown(expr)}", "Write it like '5 9 * * 1-5'.")
    expr = tidy(expr)
    if expr.lower() == "@reboot":
        return Reboot()
    return Cron(expr=checked_expr(expr), display=expr)


def _word(given: object) -> str:
    """A key or a kind in its plain spelling. Empty if it is not text."""
    if isinstance(given, str):
        return tidy(given).lower()
    return ""


def _fields(value: Mapping[object, object]) -> dict[str, object]:
    """The mapping with its keys in lower case and without its nulls. An unknown or repeated key is refused."""
    known = [*_COMMON_KEYS, *(key for keys in _KEYS.values() for key in keys)]
    fields: dict[str, object] = {}
    for given, item in value.items():
        key = _word(given)
        if item is None:
            continue
        if key not in known:
            near = suggestion(_LIKELY_MEANT.get(key, key), known)
            raise BadInput(f"A schedule has no key {shown(given)}", near or f"It takes {', '.join(known)}.")
        if key in fields:
            raise BadInput(f"The key {key!r} is given twice", "Keep one.")
        fields[key] = item
    return fields


def _kind(fields: dict[str, object]) -> str:
    if "kind" not in fields:
        implied = [kind for kind, keys in _KEYS.items() if any(key in fields for key in keys)]
        if len(implied) != 1:
            raise BadInput("The schedule has no kind", _KIND_FIX)
        return implied[0]
    given = fields["kind"]
    kind = _word(given)
    if kind not in _KEYS:
        raise BadInput(f"There is no kind of schedule {shown(given)}", suggestion(kind, _KEYS) or _KIND_FIX)
    return kind


def _required(fields: dict[str, object], key: str, example: str) -> object:
    if key not in fields:
        raise BadInput(f"The schedule has no {key}", f"Add it, as in {key}: {example}.")
    return fields[key]


def _moment(key: str, value: object, zone: ZoneInfo, now: datetime) -> datetime:
    try:
        return parse_moment(value, zone, now)
    except BadInput as error:
        raise BadInput(f"{key}: {error.cause}", error.fix) from None


def _seconds(fields: dict[str, object]) -> int:
    if "minutes" in fields and "seconds" in fields:
        raise BadInput("The interval has both minutes and seconds", "Keep one of them.")
    key = "seconds" if "seconds" in fields else "minutes"
    number = _number(key, _required(fields, key, "30"))
    try:
        if key == "seconds":
            return seconds_in(number / 60)
        return seconds_in(number)
    except (ValueError, OverflowError):
        raise BadInput(
            f"{key} must come to a whole number of seconds, from 1 second to 100 years",
            f"Write it like {key}: 30.",
        ) from None


def _number(key: str, given: object) -> float:
    if isinstance(given, int | float) and not isinstance(given, bool):
        return given
    if isinstance(given, str) and re.fullmatch(r"[0-9]+(?:\.[0-9]*)?|\.[0-9]+", tidy(given)):
        return float(tidy(given))
    raise BadInput(f"{key} is a number, not {shown(given)}", f"Write it like {key}: 30.")


def _display(given: object, schedule: Schedule, zone: ZoneInfo, now: datetime) -> str:
    """The given label, or "" if it describes another schedule. People often edit `expr` and forget `display`."""
    if not isinstance(given, str):
        return ""
    label = ""
    try:
        label = tidy(given)
        reading = read_text(label, zone, now)
    except BadInput:
        return label
    if reading.zone not in (None, zone) or _lasting_part(reading.schedule) != _lasting_part(schedule):
        return ""
    names_its_start = re.search("dtstart|starting [0-9]", label, re.IGNORECASE)
    if names_its_start and describe(reading.schedule) != describe(schedule):
        return ""
    return label


def _lasting_part(schedule: Schedule) -> object:
    """The schedule without its moments. A label such as "in 2h" counts from a time that is not known here."""
    if isinstance(schedule, Cron):
        return describe(schedule)
    return schedule.model_dump(exclude={"display", "anchor", "run_at", "start"})
