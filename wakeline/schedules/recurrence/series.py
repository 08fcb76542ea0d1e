"""Finds the days and wall times of one rule, a year at a time.

dateutil says which days of a year match. It is not left to walk the rule itself, because it begins at the rule's start
however long ago that was, and searches to the year 9999 if nothing matches. So INTERVAL, BYSETPOS and COUNT are applied
here, and the work for a year is the same whatever the rule and its age.
"""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import MAXYEAR, date, datetime, time, timedelta
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

from dateutil import rrule

from wakeline.common.errors import BadInput, quoted
from wakeline.schedules.recurrence.rule import YEARS, Rule, read_rule

Times = frozenset[int]  # in seconds after midnight
MAX_COUNTED_YEARS = 100
_DAY_SECONDS = 86400
_PERIOD_DAYS = {"YEARLY": 366, "MONTHLY": 31, "WEEKLY": 7, "DAILY": 1}


class _DayParts(NamedTuple):
    """The parts of a rule that choose days. Rules that differ only in their times share the work for these."""

    months: tuple[int, ...]
    week_numbers: tuple[int, ...]
    year_days: tuple[int, ...]
    month_days: tuple[int, ...]
    weekdays: tuple[int, ...]
    nth_weekdays: tuple[tuple[int, int], ...]
    week_start: int


@dataclass(frozen=True)
class Series:
    """A rule, with all that it takes from its start."""

    rule: Rule
    day_parts: _DayParts
    times: Times  # before INTERVAL and BYSETPOS have thinned them
    start: datetime
    end: datetime | None

    def days(self, first: date, last: date) -> Iterator[tuple[date, Times]]:
        """The days in [first, last] on which the rule fires, with their times."""
        first = max(first, self.start.date())
        if self.end:
            last = min(last, self.end.date())
        if first > last:
            return
        for day, times in self._unbounded_days(first, last):
            if day == self.start.date():
                times = frozenset(each for each in times if each >= _seconds(self.start))
            if self.end and day == self.end.date():
                times = frozenset(each for each in times if each <= _seconds(self.end))
            if times and first <= day <= last:
                yield day, times

    def _unbounded_days(self, first: date, last: date) -> Iterator[tuple[date, Times]]:
        """The days from `first` to `last` and perhaps a few around them, without regard to the start and the end."""
        rule = self.rule
        if rule.follows_clock:
            for day in self._matching(first, last):
                yield day, self._stepped_times(day)
            return
        if rule.positions:  # they count within whole periods
            margin = timedelta(days=_PERIOD_DAYS[rule.frequency] - 1)
            first, last = first - margin, last + margin
        first_period = self._period(self.start.date())
        for period, days in groupby(self._matching(first, last), self._period):
            if (period - first_period) % rule.interval:
                continue
            if rule.positions:
                yield from _at_positions(list(days), self.times, rule.positions)
            else:
                yield from ((day, self.times) for day in days)

    def _matching(self, first: date, last: date) -> Iterator[date]:
        for year in range(first.year, last.year + 1):
            days = _days_of_year(self.day_parts, year)
            yield from days[bisect_left(days, first) : bisect_left(days, last + timedelta(days=1))]

    def _period(self, day: date) -> int:
        """The number of the year, month, week or day in which this day lies."""
        match self.rule.frequency:
            case "YEARLY":
                return day.year
            case "MONTHLY":
                return day.year * 12 + day.month
            case "WEEKLY":
                return (day.toordinal() - 1 - self.rule.week_start) // 7  # day 1 was a Monday
        return day.toordinal()

    def _stepped_times(self, day: date) -> Times:
        """The times on this day of a rule that steps by hours or minutes."""
        unit = 3600 if self.rule.frequency == "HOURLY" else 60
        since_start = (day - self.start.date()).days * (_DAY_SECONDS // unit) - _seconds(self.start) // unit
        first_step = -since_start % self.rule.interval
        return _every_nth(self.times, unit, first_step, self.rule.interval)


@lru_cache(maxsize=1024)
def read_series(text: str, start: datetime | None) -> Series:
    rule = read_rule(text)
    if start is None and rule.needs_start:
        raise BadInput(f"The rule {quoted(text)} has no start to count from", "Give it a DTSTART.")
    start = start or datetime.combine(date(YEARS[0], 1, 1), time())
    series = Series(rule, _day_parts(rule, start), _times(rule, start), start, rule.until)
    if rule.count:
        return replace(series, end=_counted_end(series, rule.count))
    return series


def wall_time(day: date, seconds: int) -> datetime:
    return datetime.combine(day, time()) + timedelta(seconds=seconds)


def _seconds(moment: datetime) -> int:
    return moment.hour * 3600 + moment.minute * 60 + moment.second


def _day_parts(rule: Rule, start: datetime) -> _DayParts:
    """The rule's days, as a yearly rule would choose them."""
    months, month_days, weekdays = rule.months, rule.month_days, rule.weekdays
    if rule.frequency == "MONTHLY":
        months = months or tuple(range(1, 13))  # with months, dateutil counts an nth weekday within each
    if rule.lacks_day and rule.frequency == "WEEKLY":
        weekdays = (start.weekday(),)
    elif rule.lacks_day:
        months, month_days = months or (start.month,), (start.day,)
    if not weekdays and not rule.nth_weekdays:
        weekdays = tuple(range(7))
    return _DayParts(
        months, rule.week_numbers, rule.year_days, month_days, weekdays, rule.nth_weekdays, rule.week_start
    )


def _times(rule: Rule, start: datetime) -> Times:
    hours: Sequence[int] = range(24) if rule.follows_clock else (start.hour,)
    minutes: Sequence[int] = range(60) if rule.frequency == "MINUTELY" else (start.minute,)
    return frozenset(
        hour * 3600 + minute * 60 for hour in rule.hours or hours for minute in rule.minutes or minutes
    )


@lru_cache(maxsize=256)
def _days_of_year(parts: _DayParts, year: int) -> tuple[date, ...]:
    # dateutil finds nothing for a list that mixes weekdays with nth weekdays, so each sort is asked for alone.
    plain = [rrule.weekday(weekday) for weekday in parts.weekdays]
    counted = [rrule.weekday(weekday, nth) for weekday, nth in parts.nth_weekdays]
    days: set[date] = set()
    for weekdays in filter(None, (plain, counted)):
        one_year = rrule.rrule(
            rrule.YEARLY,
            dtstart=date(year, 1, 1),
            interval=MAXYEAR,  # there is no second year, so the search ends with this one
            wkst=parts.week_start,
            bymonth=parts.months or None,
            byweekno=parts.week_numbers or None,
            byyearday=parts.year_days or None,
            bymonthday=parts.month_days or None,
            byweekday=weekdays,
        )
        days.update(moment.date() for moment in one_year)
    return tuple(sorted(days))


@lru_cache(maxsize=256)
def _every_nth(times: Times, unit: int, first_step: int, interval: int) -> Times:
    """Those of the times that lie in the day's hour or minute number `first_step`, or whole intervals later."""
    steps = range(first_step * unit, _DAY_SECONDS, interval * unit)
    return times.intersection(step + seconds for step in steps for seconds in range(0, unit, 60))


def _at_positions(days: list[date], times: Times, positions: tuple[int, ...]) -> Iterator[tuple[date, Times]]:
    """Applies BYSETPOS to one period, in which each of these days has all of these times."""
    total = len(days) * len(times)
    for index, chosen in _chosen_by_position(total, times, positions):
        yield days[index], chosen


@lru_cache(maxsize=256)
def _chosen_by_position(total: int, times: Times, positions: tuple[int, ...]) -> list[tuple[int, Times]]:
    in_order = sorted(times)
    indexes = {position - 1 if position > 0 else total + position for position in positions}
    by_day = groupby(
        sorted(index for index in indexes if 0 <= index < total), lambda index: index // len(times)
    )
    return [(day, frozenset(in_order[index % len(times)] for index in chosen)) for day, chosen in by_day]


def _counted_end(series: Series, count: int) -> datetime:
    """The wall time at which the rule fires for the last time."""
    left = count
    for day, times in series.days(series.start.date(), date(series.start.year + MAX_COUNTED_YEARS, 12, 31)):
        if left <= len(times):
            return wall_time(day, sorted(times)[left - 1])
        left -= len(times)
    cause = f"The rule fires {count - left} times in {MAX_COUNTED_YEARS} years, so it does not reach COUNT={count}"
    raise BadInput(cause, "Check that its days exist, or remove COUNT.")
