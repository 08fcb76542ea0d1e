"""Finds a time zone by its IANA name, suggests one for a wrong name, and tells the machine's own."""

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
# Common wrong names, for which the nearest spelling would not suggest the right zone.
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
        if in_database:
            name = key
        elif name == "/etc/localtime":
            name = ""  # the machine's own setting, which tzlocal finds
    try:
        if not name:
            import tzlocal

            name = tzlocal.get_localzone_name() or "UTC"
        return parse_zone(name.removeprefix("posix/"))
    except (BadInput, LookupError, OSError, ValueError):
        return ZoneInfo("UTC")


def cities() -> dict[str, str]:
    """The zones that are named after a city, by that city's name in lower case."""
    continents = (
        "africa/",
        "america/",
        "asia/",
        "australia/",
        "europe/",
        "pacific/auckland",
        "pacific/honolulu",
    )
    return {
        _city(name).replace("_", " "): key for name, key in _packaged().items() if name.startswith(continents)
    }


@cache
def _packaged() -> dict[str, str]:
    """The zones in the tzdata package, by lower-case name. This reads one file; `_installed` walks hundreds."""
    keys = files("tzdata").joinpath("zones").read_text(encoding="utf-8").split()
    return {key.lower(): key for key in keys if key not in _NOT_PLACES}


@cache
def _installed() -> dict[str, str]:
    keys = (key for key in sorted(available_timezones()) if _city(key) not in _NOT_PLACES)
    return {key.lower(): key for key in keys}


def _advice(wanted: str) -> str:
    if re.fullmatch(r"(?:utc|gmt)?_?[+-]?[0-9:]+", wanted):
        return f"An offset does not say when the clocks change. {_FIX}"
    known = _installed()
    cities = {_city(lower): key for lower, key in reversed(known.items())} | _GUESSES
    key = _nearest(_city(wanted), cities, cutoff=0.8) or _nearest(wanted, known, cutoff=0.85)
    if key:
        return f"Did you mean {key!r}?"
    return _FIX


def _nearest(word: str, choices: dict[str, str], cutoff: float) -> str | None:
    if len(word) <= 4:
        return choices.get(word)  # abbreviations that look alike are different zones
    close = get_close_matches(word, choices, n=1, cutoff=cutoff)
    if not close:
        return None
    return choices[close[0]]


def _city(name: str) -> str:
    _, _, city = name.rpartition("/")
    return city
