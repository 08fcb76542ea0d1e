"""Reads a schedule that is given as text. The short forms are read here, and all words by `phrases/`."""

import re
from contextlib import suppress
from dataclasses import replace
from datetime import date, datetime
from zoneinfo import ZoneInfo

from wakeline.common.errors import BadInput, quoted
from wakeline.schedules.cron.pattern import NICKNAMES
from wakeline.schedules.cron.text import checked_expr
from wakeline.schedules.models import Cron, Interval, Once, Reboot
from wakeline.schedules.moments import MOMENT_EXAMPLES, plain_moment, read_length, whole_seconds
from wakeline.schedules.readings import EXAMPLES, NotUnderstood, OnceOrRepeating, Reading, pasteable
from wakeline.schedules.recurrence.text import recurrence_from_text
from wakeline.schedules.spelling import shown, tidy
from wakeline.schedules.zones import parse_zone

_REBOOT = re.compile(r"@reboot|(?:(?:at|on|after|every) )?(?:reboot|boot|startup)")
_EVERY = re.compile(r"^(?:@?every|each) ?")
_LENGTH = re.compile(r"[+-]?[0-9.]+(?: ?[a-z]++(?:,? ?(?:and )?[0-9.]+ ?[a-z]++)*)?")
_UNIT_ALONE = ("second", "minute", "hour", "day", "week")
_ZONE_IN_FRONT = re.compile(r"(?:CRON_)?TZ ?= ?(\S+) (.+)", re.IGNORECASE)
_MINUTES_IN_CAPITALS = re.compile(r"(?:(?:[Ii]n|[Ee]very) )?([0-9]+) ?M")


def read_text(value: str, zone: ZoneInfo, now: datetime) -> Reading:
    """Raises BadInput, with advice, if the text is no schedule or could be several."""
    # A rule is not tidied, since it may be longer than other text.
    if rule := recurrence_from_text(_without_quotes(value), zone, now):
        return Reading(*rule)
    display = _without_quotes(tidy(value))
    if not display:
        raise BadInput("The schedule is empty", EXAMPLES)
    if in_front := _ZONE_IN_FRONT.fullmatch(display):
        named = parse_zone(_without_quotes(in_front[1]))
        reading = _read(in_front[2], named, now)
        if reading.zone not in (None, named):
            raise BadInput(f"{quoted(display)} names two time zones", "Keep one of them.")
        reading = replace(reading, zone=named)
    else:
        reading = _read(display, zone, now)
    return replace(reading, schedule=reading.schedule.model_copy(update={"display": display}))


def zone_in_text(text: str, now: datetime) -> ZoneInfo | None:
    """The zone that a schedule's text names. None if it names none, or is no schedule."""
    with suppress(BadInput):
        return read_text(text, ZoneInfo("UTC"), now).zone
    return None


def _read(display: str, zone: ZoneInfo, now: datetime) -> Reading:
    """Tries each form of schedule in turn."""
    text = display.lower()
    if _REBOOT.fullmatch(text):
        return Reading(Reboot())
    if f"@{text}" in NICKNAMES and text != "midnight":
        return Reading(Cron(expr=NICKNAMES[f"@{text}"]))
    if moment := plain_moment(text.removeprefix("once "), zone, now):
        return Reading(Once(run_at=moment), warnings=_length_warnings(display))
    if seconds := _plain_interval(text):
        return Reading(Interval(seconds=seconds, anchor=now), warnings=_length_warnings(display))
    if _looks_like_cron(text):
        return Reading(Cron(expr=checked_expr(display)))
    return _read_words(display, zone, now)


def _read_words(display: str, zone: ZoneInfo, now: datetime) -> Reading:
    from wakeline.schedules.phrases.reader import read_phrase

    length = _EVERY.sub("", display.lower()).removeprefix("in ")
    if re.fullmatch("[+-]?[0-9.]+", length):
        read_length(length)  # says that it has no unit
    try:
        return read_phrase(display, zone, now)
    except NotUnderstood:
        if _LENGTH.fullmatch(length) and " " not in length:
            whole_seconds(read_length(length))  # says what is wrong with a length such as -5m or 500ms
        raise


def _plain_interval(text: str) -> int | None:
    """The seconds in `30m`, `every 2 hours` or `every day`. None for any other text."""
    length = _EVERY.sub("", text)
    if _EVERY.match(text) and length in _UNIT_ALONE:
        length = f"1 {length}"
    seconds = None
    if _LENGTH.fullmatch(length):
        with suppress(BadInput):
            seconds = read_length(length)
    if seconds is None:
        return None
    return whole_seconds(seconds)


def _length_warnings(display: str) -> tuple[str, ...]:
    if display.startswith("+"):
        once = pasteable(f"in {display[1:]}")
        return (f"{quoted(display)} repeats. For one time, write {once}.",)
    if capital := _MINUTES_IN_CAPITALS.fullmatch(display):
        months = f"in {capital[1]} months"
        if not display.lower().startswith("in"):
            months = f"every {capital[1]} months on the 1st at 09:00"
        return (f"M means minutes here. For months, write {pasteable(months)}.",)
    return ()


def _without_quotes(text: str) -> str:
    """Removes the quotes that Windows shells and pasted examples leave round a schedule."""
    match = re.fullmatch("[\"'`‘“]([^\"'`]*)[\"'`’”]", text)
    if match:
        return match[1].strip()
    return text


def _looks_like_cron(text: str) -> bool:
    """Whether the text is meant as a cron expression, even a broken one, so that it gets cron's error messages."""
    fields = text.split()
    if text.startswith("@"):
        return not re.match("@(?:every|[ 0-9])", text)  # "@5pm" is "at 5pm"
    if "*" in text:
        return not _EVERY.match(text)
    # A list such as "9, 12, 17 every day" has spaces beside its commas, which no cron field has.
    numbers = [field for field in fields[:3] if re.fullmatch(r"[hr]?[0-9?/()~l-]*(?:,[0-9?/()~l-]+)*", field)]
    return len(numbers) == 3 and not any(field.startswith(",") for field in numbers)


def parse_moment(value: object, zone: ZoneInfo, now: datetime) -> datetime:
    """One point in time, in `zone`, from any text that a one-time schedule takes."""
    if isinstance(value, date):
        value = value.isoformat()
    if not isinstance(value, str):
        raise BadInput(f"A time is text, not {shown(value)}", MOMENT_EXAMPLES)
    if tidy(value).lower() == "now":
        return now.astimezone(zone)
    schedule = None
    try:
        schedule = read_text(value, zone, now).schedule
    except OnceOrRepeating as error:
        schedule = read_text(error.choices[0], zone, now).schedule
    except NotUnderstood:
        pass
    if not isinstance(schedule, Once):
        raise NotUnderstood(f"{quoted(value)} is not a time", MOMENT_EXAMPLES)
    return schedule.run_at.astimezone(zone)
