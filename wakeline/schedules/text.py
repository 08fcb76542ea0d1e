"""Reads a schedule that is given as text, such as `every 2h`, `in 30m` or `5 9 * * 1-5`."""

import re
from datetime import datetime
from zoneinfo import ZoneInfo

from wakeline.common.errors import BadInput, quoted
from wakeline.schedules.cron.pattern import NICKNAMES
from wakeline.schedules.cron.text import checked_expr
from wakeline.schedules.models import Cron, Interval, Once, Reboot, Schedule
from wakeline.schedules.moments import read_length, read_moment
from wakeline.schedules.phrases import misspelt_word, read_phrase
from wakeline.schedules.spelling import CLOCK, tidy

EXAMPLES = "Write it like 'every 2h', 'in 30m', '2027-07-01 09:00', 'weekdays at 08:30' or '5 9 * * 1-5'."

_REBOOT = re.compile(r"@reboot|(?:(?:at|on|after|every) )?(?:reboot|boot|startup)")
_EVERY = re.compile(r"^(?:@?every|each) ?")
_LENGTH = re.compile(r"[+-]?[0-9.]+(?: ?[a-z]++(?:,? ?(?:and )?[0-9.]+ ?[a-z]++)*)?")
_UNIT_ALONE = ("second", "minute", "hour", "day", "week")


def from_text(value: str, zone: ZoneInfo, now: datetime) -> Schedule:
    """Tries each form of schedule in turn. Raises BadInput, with advice, if the text has none of them."""
    display = _without_quotes(tidy(value))
    text = display.lower()
    if not text:
        raise BadInput("The schedule is empty", EXAMPLES)
    if _REBOOT.fullmatch(text):
        return Reboot(display=display)
    if f"@{text}" in NICKNAMES and text != "midnight":
        return Cron(expr=NICKNAMES[f"@{text}"], display=display)
    if moment := read_moment(text.removeprefix("once "), zone, now):
        return Once(run_at=moment, display=display)
    length = _EVERY.sub("", text)
    if _EVERY.match(text) and length in _UNIT_ALONE:
        return Interval(seconds=whole_seconds(read_length(f"1 {length}")), anchor=now, display=display)
    if expr := read_phrase(text):
        return Cron(expr=checked_expr(expr), display=display)
    if _looks_like_cron(text):
        return Cron(expr=checked_expr(display), display=display)
    _refuse_ambiguous(display)
    if _LENGTH.fullmatch(length):
        return Interval(seconds=whole_seconds(read_length(length)), anchor=now, display=display)
    raise BadInput(f"{quoted(display)} is not a schedule", f"{misspelt_word(text)} {EXAMPLES}".strip())


def _without_quotes(text: str) -> str:
    """Removes the quotes that Windows shells and pasted examples leave round a schedule."""
    match = re.fullmatch("[\"'`‘“]([^\"'`]*)[\"'`’”]", text)
    if match:
        return match[1].strip()
    return text


def _refuse_ambiguous(display: str) -> None:
    """Raises BadInput for text that is nearly a schedule, but could mean several."""
    text = display.lower()
    if re.fullmatch(CLOCK, text) and not re.fullmatch("[0-9.]+", text):
        raise BadInput(
            f"{quoted(display)} could mean once or every day", f"Write 'at {text}' or 'every day at {text}'."
        )
    if re.fullmatch(rf"(?:(?:every|each) (?:week|month|year)|weekly|monthly|yearly)(?: at {CLOCK})?", text):
        raise BadInput(
            f"{quoted(display)} does not say on which day",
            "Write it like 'every monday at 9am', 'every month on the 1st at 9am' or '0 9 1 1 *'.",
        )
    if re.fullmatch(rf"{_LENGTH.pattern} at {CLOCK}", _EVERY.sub("", text)):
        raise BadInput(
            f"{quoted(display)} mixes an interval with a time of day",
            "Name the days, as in 'every mon,wed,fri at 9am', or give {kind: interval, minutes, anchor}.",
        )


def whole_seconds(seconds: float) -> int:
    if seconds < 1:
        raise BadInput("An interval is 1 second at least", "Give a longer one, such as 'every 1s'.")
    if seconds != int(seconds):
        raise BadInput("An interval is a whole number of seconds", f"Round it, to {round(seconds)}s say.")
    return int(seconds)


def _looks_like_cron(text: str) -> bool:
    """Whether the text is meant as a cron expression, even a broken one, so that it gets cron's error messages."""
    fields = text.split()
    if text.startswith("@"):
        return not text.startswith("@every")
    if "*" in text:
        return not _EVERY.match(text)
    return len(fields) >= 3 and all(re.fullmatch(r"[hr]?[0-9?,/()~-]*", field) for field in fields[:2])
