"""Time zones, by IANA name."""

import os
import re
from difflib import get_close_matches
from functools import cache
from importlib.resources import files
from zoneinfo import ZoneInfo, available_timezones

from wakeline.common.errors import BadInput
from wakeline.schedules.spelling import shown, tidy

_FIX = "Use an IANA name, such as Europe/Berlin, America/New_York or UTC."
_NOT_PLACES = {"Factory", "localtime", "posixrules"}
# Common guesses that no likeness of spelling would lead to the right zone.
_GUESSES = {
    guess: key
    for key, guesses in (
        ("America/Los_Angeles", "pst pdt pt pacific san_francisco seattle"),
        ("America/Denver", "mdt mt"),
        ("America/Chicago", "cdt ct"),
        ("America/New_York", "edt et nyc boston"),
        ("Asia/Kolkata", "india delhi new_delhi mumbai"),
        ("Asia/Seoul", "kst"),
        ("Asia/Shanghai", "beijing china"),
        ("Asia/Tokyo", "jst"),
        ("Australia/Sydney", "aest aedt"),
        ("Europe/Berlin", "cest"),
        ("Europe/London", "bst uk"),
        ("UTC", "z"),
    )
    for guess in guesses.split()
}


def parse_zone(name: object) -> ZoneInfo:
    """The zone of that IANA name, in any letter case."""
    if isinstance(name, ZoneInfo) and name.key:
        name = name.key
    if not isinstance(name, str):
        raise BadInput(f"A time zone is a name, not {shown(name)}", _FIX, field="tz")
    try:
        wanted = tidy(name).lower().replace(" ", "_")
    except BadInput as error:
        raise BadInput(error.cause, _FIX, field="tz") from None
    key = _packaged().get(wanted) or _installed().get(wanted)
    if key is None:
        raise BadInput(f"{shown(name)} is not a time zone", _advice(wanted), field="tz")
    return ZoneInfo(key)


def machine_zone() -> ZoneInfo:
    """The zone that TZ names, else the one that the machine is set to; UTC if it has no IANA name."""
    name = os.environ.get("TZ", "").removeprefix(":")
    if name.startswith("/"):
        _, in_database, key = os.path.realpath(name).rpartition("/zoneinfo/")
        name = key if in_database else "" if name == "/etc/localtime" else name
    try:
        if not name:
            import tzlocal

            name = tzlocal.get_localzone_name() or "UTC"
        return parse_zone(name.removeprefix("posix/"))
    except (BadInput, LookupError, OSError, ValueError):
        return ZoneInfo("UTC")


@cache
def _packaged() -> dict[str, str]:
    """The names in the tzdata package: one file to read, where the system's take a walk of hundreds."""
    keys = files("tzdata").joinpath("zones").read_text(encoding="utf-8").split()
    return {key.lower(): key for key in keys if key not in _NOT_PLACES}


@cache
def _installed() -> dict[str, str]:
    keys = (key for key in sorted(available_timezones()) if key.rpartition("/")[2] not in _NOT_PLACES)
    return {key.lower(): key for key in keys}


def _advice(wanted: str) -> str:
    if re.fullmatch(r"(?:utc|gmt)?_?[+-]?[0-9:]+", wanted):
        return f"An offset does not say when the clocks change. {_FIX}"
    known = _installed()
    cities = {lower.rpartition("/")[2]: key for lower, key in reversed(known.items())} | _GUESSES
    for word, choices, cutoff in ((wanted.rpartition("/")[2], cities, 0.8), (wanted, known, 0.85)):
        if close := get_close_matches(word, choices, n=1, cutoff=cutoff if len(word) > 4 else 1):
            return f"Did you mean {choices[close[0]]!r}?"
    return _FIX
