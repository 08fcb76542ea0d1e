"""Reads when a pause is to end, such as `2h`, `06:00` or `until tomorrow at 9am`."""

import re
import unicodedata
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from wakeline.common.durations import parse_duration
from wakeline.common.errors import BadInput, quoted
from wakeline.schedules.readings import NotUnderstood
from wakeline.schedules.text import parse_moment

_FIX = "Give a length such as 2h, a time of day such as 06:00, or a time such as 'tomorrow at 9am'."
_FIRST_WORD = re.compile(r"^(?:for|until|till) ")
_BARE_NUMBER = re.compile(r"[+-]?[0-9.]+(?:e[+-]?[0-9]+)?")


def parse_pause_end(text: str, zone: ZoneInfo, now: datetime) -> datetime:
    """The end of the pause, in `zone`. A length counts from now, and a time of day is the next such time."""
    words = " ".join(unicodedata.normalize("NFKC", text).split())
    if _FIRST_WORD.match(words.lower()):
        _, _, words = words.partition(" ")
    if not words:
        raise BadInput("the end of the pause is empty", _FIX)
    if _BARE_NUMBER.fullmatch(words):
        raise BadInput(f"{quoted(words)} could be a length or a time of day", _FIX)
    end = _read(words, zone, now)
    if end.timestamp() <= now.timestamp():
        raise BadInput(f"the pause would end at {end:%Y-%m-%d %H:%M}, which is not in the future", _FIX)
    return end


def _read(words: str, zone: ZoneInfo, now: datetime) -> datetime:
    with suppress(BadInput):
        return (now.astimezone(UTC) + timedelta(seconds=parse_duration(words))).astimezone(zone)
    try:
        return parse_moment(words, zone, now)
    except NotUnderstood as error:
        raise BadInput(error.cause, _FIX) from None
