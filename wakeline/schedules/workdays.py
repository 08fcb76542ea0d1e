"""Knows a region's working days and public holidays, from the `holidays` package.

A region is a country's ISO code, such as `CN`, or that with one of its parts, such as `DE-BY`. The package is imported
at the first question, and it loads only the countries that are asked for.
"""

import re
import unicodedata
from datetime import date, datetime, timedelta
from difflib import get_close_matches
from functools import cache, lru_cache
from typing import TYPE_CHECKING
from zoneinfo import ZoneInfo

from wakeline.common.errors import BadInput, quoted
from wakeline.schedules.models import Recurrence, Schedule
from wakeline.schedules.slots import next_slot

if TYPE_CHECKING:
    from holidays import HolidayBase

UPGRADE_FIX = (
    "Once they are announced, upgrade Wakeline, or run `pip install --upgrade holidays` in its environment, "
    "and restart it."
)
# These governments move or add days off for each year. The package lists those days by year, and for a later year it
# gives the holidays of the law alone, with no sign that any are missing.
_ANNOUNCED_YEARLY = frozenset({"AR", "BY", "CN", "HU", "LV", "PH", "RU", "TH", "UZ", "VN"})
_MAX_NAME_LENGTH = 100
_REGION_FIX = "Give a country, such as DE or Germany, or a part of one, such as DE-BY."
# Everyday names that the package does not have.
_OTHER_NAMES = {
    "britain": "GB",
    "greatbritain": "GB",
    "england": "GB-ENG",
    "scotland": "GB-SCT",
    "wales": "GB-WLS",
    "northernireland": "GB-NIR",
    "unitedstatesofamerica": "US",
    "uae": "AE",
    "czechrepublic": "CZ",
    "turkiye": "TR",
}


def parse_region(text: str) -> str:
    """The code of the region that is given by its code or its English name, in any letter case."""
    if len(text) > _MAX_NAME_LENGTH:
        raise BadInput(f"{quoted(text)} is too long for a region", _REGION_FIX)
    countries = _countries()
    country, hyphen, part = text.partition("-")
    # A name may have a hyphen, as Guinea-Bissau does. But AR-M is a province of Argentina, and not ARM for Armenia.
    is_code_of_a_part = hyphen and len(_letters(country)) <= 3
    if _letters(text) in countries and not is_code_of_a_part:
        return countries[_letters(text)]
    code = countries.get(_letters(country))
    if code and "-" not in code:
        return f"{code}-{_part_of(code, part)}"
    close = get_close_matches(_letters(text), [name for name in countries if len(name) > 3], n=1, cutoff=0.75)
    fix = _REGION_FIX
    if close:
        fix = f"Did you mean {countries[close[0]]}, which is {close[0].title()}?"
    raise BadInput(f"No holidays are known for {quoted(text)}", fix)


@lru_cache(maxsize=256)
def days_off(region: str, year: int) -> frozenset[date]:
    """The days of the year that are not worked: the region's weekends and holidays, but no weekend day in lieu."""
    # A day in late December may be worked for a holiday in January, and is then listed with that holiday's year.
    calendar = _calendar(region, year - 1, year, year + 1)
    days = (date(year, 1, 1) + timedelta(days=number) for number in range(366))
    return frozenset(day for day in days if day.year == year and not calendar.is_working_day(day))


@lru_cache(maxsize=256)
def public_holidays(region: str, year: int) -> frozenset[date]:
    return frozenset(day for day in _calendar(region, year - 1, year, year + 1) if day.year == year)


def regions_of(schedule: Schedule) -> list[str]:
    """The regions whose calendars the schedule follows."""
    if not isinstance(schedule, Recurrence):
        return []
    return sorted({region for region in (schedule.workdays, schedule.except_holidays) if region})


@lru_cache(maxsize=256)
def knows_year(region: str, year: int) -> bool:
    """Whether the package has the official days of that year."""
    calendar = _calendar(region)
    if calendar.country in _ANNOUNCED_YEARLY:
        return year <= max(getattr(calendar, "special_public_holidays", ()), default=0)
    return year <= calendar.end_year


def calendar_warnings(schedule: Schedule, zone: ZoneInfo, now: datetime) -> list[str]:
    """Warnings about days that are not known yet, in the next two years in which the schedule fires."""
    regions = regions_of(schedule)
    first = next_slot(schedule, zone, now) if regions else None
    if first is None:
        return []
    later = next_slot(schedule, zone, datetime(first.year, 12, 31, 23, 59, 59, tzinfo=zone))
    years = [slot.year for slot in (first, later) if slot]
    warnings = [_year_warning(region, years, now.astimezone(zone).date()) for region in regions]
    if "GB" in regions:
        warnings.append(
            "GB has only the holidays that all of the UK shares, so not Easter Monday or the one in August. "
            "For those, use GB-ENG, GB-SCT, GB-WLS or GB-NIR."
        )
    return [warning for warning in warnings if warning]


def _year_warning(region: str, years: list[int], today: date) -> str | None:
    for year in years:
        if not knows_year(region, year):
            return (
                f"The official days of {year} in {region} are not known yet, so in that year the job may run on a "
                f"day off, or miss a working day. {UPGRADE_FIX}"
            )
        holidays = _calendar(region, year).items()
        estimated = [day for day, name in holidays if day >= today and "estimated" in name]
        if estimated:
            return (
                f"Some holidays of {year} in {region} are estimates, the first on {min(estimated)}, "
                f"and the official days may differ. {UPGRADE_FIX}"
            )
    return None


def _calendar(region: str, *years: int) -> "HolidayBase":
    import holidays

    country, _, part = region.partition("-")
    try:
        subdivision = _parts(country)[part.lower()] if part else None
        return holidays.country_holidays(country, subdivision, years, expand=False, language="en_US")
    except (KeyError, NotImplementedError):
        cause = f"The installed `holidays` package does not know the region {quoted(region)}"
        raise BadInput(cause, _REGION_FIX) from None


def _letters(name: str) -> str:
    """A name in lower case, without its accents, its punctuation, its spaces and a leading `the`."""
    plain = unicodedata.normalize("NFKD", name).lower().removeprefix("the ")
    return re.sub(r"[\W_]", "", plain)


@cache
def _countries() -> dict[str, str]:
    """Regions by the `_letters` of their names and codes."""
    from holidays.registry import COUNTRIES

    return {_letters(name): names[1] for names in COUNTRIES.values() for name in names} | _OTHER_NAMES


@cache
def _parts(country: str) -> dict[str, str]:
    """The package's codes for the parts of a country, by the `_letters` of their names and codes."""
    calendar = _calendar(country)
    by_name = {_letters(name): code for name, code in calendar.subdivisions_aliases.items()}
    return by_name | {_letters(code): code for code in calendar.subdivisions}


def _part_of(country: str, given: str) -> str:
    """The part's code as one word in upper case. A few of the package's codes are names, such as `Stadt Zurich`."""
    parts = _parts(country)
    if _letters(given) in parts:
        return _letters(parts[_letters(given)]).upper()
    fix = f"Write {country} alone."
    if parts:
        fix = f"Write {country} alone, or with one of {', '.join(sorted(set(parts.values())))}."
    raise BadInput(f"{country} has no part {quoted(given)} with holidays of its own", fix)
