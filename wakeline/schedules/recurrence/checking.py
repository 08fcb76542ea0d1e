"""Checks a new recurrence, and gives it a start if it needs one."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from itertools import islice
from zoneinfo import ZoneInfo

from wakeline.common.errors import BadInput, quoted
from wakeline.schedules.cron.clock_changes import first_instant
from wakeline.schedules.models import MAX_RULES, Recurrence
from wakeline.schedules.recurrence.rule import (
    EXAMPLE,
    YEARS,
    read_rule,
    read_stamp,
    rule_parts,
    rule_text,
    stamp,
)
from wakeline.schedules.recurrence.series import wall_time
from wakeline.schedules.recurrence.timetable import RecurrenceTimetable
from wakeline.schedules.workdays import parse_region

# A recurrence must fire within this many years of now or of a later start, and again within as many more.
MAX_QUIET_YEARS = 10
MAX_RULES_LENGTH = 10_000
MAX_EXCEPT_DAYS = 366
# The end of a rule with COUNT is found by walking it from its start.
_MAX_COUNTED_RULES = 4


def checked_recurrence(recurrence: Recurrence, zone: ZoneInfo, now: datetime) -> Recurrence:
    """The recurrence as it is stored. One whose COUNT or UNTIL is used up is not refused here."""
    _check_size(recurrence)
    checked = recurrence.model_copy(
        update={
            "rules": tuple(_with_wall_until(rule, zone) for rule in recurrence.rules),
            "except_days": tuple(map(_except_day, recurrence.except_days)),
            "workdays": recurrence.workdays and parse_region(recurrence.workdays),
            "except_holidays": recurrence.except_holidays and parse_region(recurrence.except_holidays),
        }
    )
    rules = [read_rule(rule) for rule in checked.rules]
    if sum(rule.count is not None for rule in rules) > _MAX_COUNTED_RULES:
        raise BadInput(f"At most {_MAX_COUNTED_RULES} rules can have a COUNT", "End the others with UNTIL.")
    if checked.start:
        _check_start(checked.start)
    elif any(rule.needs_start for rule in rules):
        checked = _started(checked, zone, now)
    _check_that_it_fires(checked, now.astimezone(zone).date())
    return checked


def typed_rules(texts: list[str]) -> tuple[str, ...]:
    """Rules as someone typed them, in the spelling in which they are stored."""
    if not 1 <= len(texts) <= MAX_RULES:
        raise BadInput(f"A schedule has 1 to {MAX_RULES} rules, and this has {len(texts)}", EXAMPLE)
    return tuple(text.strip().upper().removeprefix("RRULE:").removesuffix(";") for text in texts)


def refuse_gaps(rules: tuple[str, ...], *, has_day: bool, has_time: bool) -> None:
    """Refuses a typed rule that leaves its day or its time of day to a start which does not give it."""
    for text in rules:
        # UNTIL may still be in UTC, which only `checked_recurrence` reads.
        rule = read_rule(_without(text, "UNTIL"))
        if rule.lacks_hour and not has_time:
            fix = "Add one, as in ;BYHOUR=9;BYMINUTE=0, or give a start, as in DTSTART:20270105T090000."
            raise BadInput(f"The rule {quoted(text)} has no time of day", fix)
        if rule.lacks_day and not has_day:
            fix = "Add BYDAY or BYMONTHDAY, or give a start, as in DTSTART:20270105T090000."
            raise BadInput(f"The rule {quoted(text)} does not say on which day", fix)


def _check_size(recurrence: Recurrence) -> None:
    if sum(map(len, recurrence.rules)) > MAX_RULES_LENGTH:
        raise BadInput(f"The rules are over {MAX_RULES_LENGTH:,} characters long", "Shorten them.")
    if len(recurrence.except_days) > MAX_EXCEPT_DAYS:
        raise BadInput(f"More than {MAX_EXCEPT_DAYS} days are left out", "Remove those that have passed.")


def _check_start(start: datetime) -> None:
    if start.year not in YEARS:
        raise BadInput(f"The start is not in the years {YEARS[0]} to {YEARS[-1]}", "Correct its year.")
    if start.second or start.microsecond:
        raise BadInput(f"The start {start} has seconds, but a rule fires on whole minutes", "Set them to 00.")


def _with_wall_until(text: str, zone: ZoneInfo) -> str:
    """The rule, with an UNTIL in UTC turned into a wall time."""
    parts = rule_parts(text)
    if parts.get("UNTIL", "").endswith("Z"):
        until = read_stamp("UNTIL", parts["UNTIL"].removesuffix("Z"), time_of_a_date="235959")
        parts["UNTIL"] = stamp(until.replace(tzinfo=UTC).astimezone(zone))
    return rule_text(parts)


def _without(text: str, *names: str) -> str:
    return rule_text({name: value for name, value in rule_parts(text).items() if name not in names})


def _except_day(text: str) -> str:
    with suppress(ValueError):
        if re.fullmatch("[0-9]{2}-[0-9]{2}", text):
            return f"{date.fromisoformat(f'2000-{text}'):%m-%d}"  # 2000 had a 29 February
        if re.fullmatch("[0-9]{4}-[0-9]{2}-[0-9]{2}", text):
            return date.fromisoformat(text).isoformat()
    raise BadInput(f"{quoted(text)} is not a day to leave out", "Write 2027-12-25, or 12-25 for every year.")


def _started(recurrence: Recurrence, zone: ZoneInfo, now: datetime) -> Recurrence:
    """The recurrence, starting at the first time after `now` at which it would fire if every INTERVAL were 1."""
    refuse_gaps(recurrence.rules, has_day=True, has_time=False)
    rules = tuple(map(_with_minute, recurrence.rules))
    unthinned = recurrence.model_copy(update={"rules": tuple(map(_unthinned, rules))})
    today = now.astimezone(zone).date()
    for day, times in RecurrenceTimetable(unthinned).days_from(today, MAX_QUIET_YEARS):
        for seconds in times.in_order:
            start = wall_time(day, seconds)
            if first_instant(start, zone) > now.timestamp():
                return recurrence.model_copy(update={"rules": rules, "start": start})
    raise _too_rare("The schedule does not fire")


def _with_minute(text: str) -> str:
    """The rule, on the full hour if it names no minute. Otherwise it would take the minute of the start."""
    rule = read_rule(text)
    if rule.minutes or rule.frequency == "MINUTELY":
        return text
    return f"{text};BYMINUTE=0"


def _unthinned(text: str) -> str:
    """The rule without its interval and its end, and on any day if it names none."""
    parts = rule_parts(_without(text, "INTERVAL", "COUNT", "UNTIL"))
    if read_rule(text).lacks_day:
        parts["FREQ"] = "DAILY"
    return rule_text(parts)


def _check_that_it_fires(recurrence: Recurrence, today: date) -> None:
    if recurrence.start:
        today = max(today, recurrence.start.date())
    if _is_too_rare(recurrence, today, days_needed=1):
        raise _too_rare("The schedule does not fire")
    if _is_too_rare(recurrence, today, days_needed=2):
        raise _too_rare("After its first day, the schedule does not fire")
    if len(recurrence.rules) > 1:
        for rule in recurrence.rules:
            if _is_too_rare(Recurrence(rules=(rule,), start=recurrence.start), today, days_needed=1):
                raise _too_rare(f"The rule {quoted(rule)} does not fire")


def _is_too_rare(recurrence: Recurrence, today: date, days_needed: int) -> bool:
    """Whether one of its next few days is too long in coming, and not just because the rules have ended."""
    timetable = RecurrenceTimetable(recurrence)
    longest = timedelta(days=366 * MAX_QUIET_YEARS)
    previous, found = today, 0
    for day, _ in islice(timetable.days_from(today, MAX_QUIET_YEARS), days_needed):
        if day - previous > longest:
            return True
        previous, found = day, found + 1
    return found < days_needed and not timetable.ends_by(previous + longest)


def _too_rare(what: str) -> BadInput:
    fix = "Check that its days exist and are not all left out. For a single day, give that date instead."
    return BadInput(f"{what} within {MAX_QUIET_YEARS} years", fix)
