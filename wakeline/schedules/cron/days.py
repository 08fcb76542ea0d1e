"""Finds the days that a cron expression matches.

croniter finds the days for each field alone. They are combined here, by Debian's rule for dates and weekdays.
"""

from calendar import monthrange
from collections.abc import Iterator
from datetime import MAXYEAR, UTC, date, datetime, timedelta
from functools import lru_cache

from wakeline.schedules.cron.pattern import Days

# The longest wait between two matches: 29 February on a given weekday, across the year 2100.
_HORIZON_YEARS = 40


def matching_days(days: Days, start: date) -> Iterator[date]:
    """The matching days from `start` on, in order. It ends if none will ever match."""
    year = last_match = start.year
    while year <= last_match + _HORIZON_YEARS and year < MAXYEAR:
        for month in days.months:
            if (year, month) >= (start.year, start.month):
                for day in _in_month(days, year, month):
                    if day >= start:
                        last_match = year
                        yield day
        year += 1


@lru_cache(maxsize=4096)
def _in_month(days: Days, year: int, month: int) -> tuple[date, ...]:
    _, length = monthrange(year, month)
    by_date = {day for day in days.dates if day <= length}
    if days.last_date:
        by_date |= _croniter_days("L * *", year, month)
    if not by_date and not days.either:
        return ()
    # croniter refuses a list that mixes weekdays with nth weekdays, so each item is walked alone.
    terms = [*map(str, days.weekdays), *(f"{weekday}#{nth}" for weekday, nth in days.nth_weekdays)]
    by_weekday = {day for term in terms for day in _croniter_days(f"* * {term}", year, month)}
    chosen = (by_date | by_weekday) if days.either else (by_date & by_weekday)
    return tuple(date(year, month, day) for day in sorted(chosen))


@lru_cache(maxsize=4096)
def _croniter_days(day_fields: str, year: int, month: int) -> frozenset[int]:
    from croniter import croniter

    walker = croniter(f"0 0 {day_fields}", datetime(year, month, 1, tzinfo=UTC) - timedelta(minutes=1))
    found = set()
    while (day := walker.get_next(datetime)).month == month:
        found.add(day.day)
    return frozenset(found)
