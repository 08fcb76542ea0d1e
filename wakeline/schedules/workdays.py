"""Knows a region's working days and public holidays, from the `holidays` package.

A region is a country's ISO code, such as `CN`, or that with one of its parts, such as `DE-BY`. The package is imported
at the first question, and it loads only the countries that are asked for.
"""

import re
import unicodedata
from datetime import date, timedelta
from difflib import get_close_matches
from functools import cache, lru_cache
from typing import TYPE_CHECKING

from wakeline.common.errors import BadInput, quoted

if TYPE_CHECKING:
    from holidays import HolidayBase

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
    text = text[:_MAX_NAME_LENGTH].strip()
    countries = _countries()
    if _letters(text) in countries:
        return countries[_letters(text)]
    country, _, part = text.partition("-")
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
    calendar = holiday_calendar(region, year - 1, year, year + 1)
    days = (date(year, 1, 1) + timedelta(days=number) for number in range(366))
    return frozenset(day for day in days if day.year == year and not calendar.is_working_day(day))


@lru_cache(maxsize=256)
def public_holidays(region: str, year: int) -> frozenset[date]:
    return frozenset(day for day in holiday_calendar(region, year - 1, year, year + 1) if day.year == year)


def holiday_calendar(region: str, *years: int) -> "HolidayBase":
    import holidays

    country, _, part = region.partition("-")
    try:
        return holidays.country_holidays(
            country, subdiv=part or None, years=years, expand=False, language="en_US"
        )
    except NotImplementedError:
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


def _part_of(country: str, given: str) -> str:
    calendar = holiday_calendar(country)
    parts = {_letters(name): code for name, code in calendar.subdivisions_aliases.items()}
    parts |= {_letters(code): code for code in calendar.subdivisions}
    if _letters(given) in parts:
        return parts[_letters(given)]
    fix = f"Write {country} alone."
    if calendar.subdivisions:
        fix = f"Write {country} alone, or with one of {', '.join(calendar.subdivisions)}."
    raise BadInput(f"{country} has no part {quoted(given)} with holidays of its own", fix)
