"""Joins the rules of a recurrence into one timetable, without the days that are left out."""

from collections.abc import Iterator
from datetime import date
from functools import lru_cache
from heapq import merge
from itertools import groupby

from wakeline.schedules.cron.slots import DayTimes
from wakeline.schedules.models import Recurrence
from wakeline.schedules.recurrence.rule import YEARS
from wakeline.schedules.recurrence.series import Series, Times, read_series
from wakeline.schedules.workdays import days_off, public_holidays

# The search ends after this many years without a match, as it does for cron.
_HORIZON_YEARS = 40


class RecurrenceTimetable:
    def __init__(self, recurrence: Recurrence) -> None:
        self._recurrence = recurrence
        self._except_days = frozenset(recurrence.except_days)
        self._series = [read_series(rule, recurrence.start) for rule in recurrence.rules]

    def days_from(self, first: date, horizon_years: int = _HORIZON_YEARS) -> Iterator[tuple[date, DayTimes]]:
        """The days that have a time, in order. It ends when `horizon_years` whole years have had none."""
        first = max(first, self._series[0].start.date())
        year = last_match = first.year
        while year <= last_match + horizon_years and year in YEARS:
            for day, times in self._days_between(max(first, date(year, 1, 1)), date(year, 12, 31)):
                last_match = year
                yield day, times
            year += 1

    def times_on(self, day: date) -> tuple[int, ...]:
        for _, times in self._days_between(day, day):
            return times.in_order
        return ()

    def ends_by(self, day: date) -> bool:
        """Whether every rule has a COUNT or an UNTIL that is used up by the end of that day."""
        return all(series.end and series.end.date() <= day for series in self._series)

    def _days_between(self, first: date, last: date) -> Iterator[tuple[date, DayTimes]]:
        in_order = merge(
            *(_with_manner(series, first, last) for series in self._series), key=lambda row: row[0]
        )
        for day, rows in groupby(in_order, lambda row: row[0]):
            if not self._is_left_out(day):
                yield day, _joined(tuple((times, follows_clock) for _, times, follows_clock in rows))

    def _is_left_out(self, day: date) -> bool:
        workdays, except_holidays = self._recurrence.workdays, self._recurrence.except_holidays
        written = day.isoformat()
        if written in self._except_days or written[len("2027-") :] in self._except_days:
            return True
        if workdays and day in days_off(workdays, day.year):
            return True
        return except_holidays is not None and day in public_holidays(except_holidays, day.year)


@lru_cache(maxsize=1024)
def recurrence_timetable(recurrence: Recurrence) -> RecurrenceTimetable:
    return RecurrenceTimetable(recurrence)


def _with_manner(series: Series, first: date, last: date) -> Iterator[tuple[date, Times, bool]]:
    """The rule's days and times, each with whether they follow the clock."""
    for day, times in series.days(first, last):
        yield day, times, series.rule.follows_clock


@lru_cache(maxsize=32)
def _joined(of_rules: tuple[tuple[Times, bool], ...]) -> DayTimes:
    fixed: set[int] = set()
    following: set[int] = set()
    for times, follows_clock in of_rules:
        if follows_clock:
            following |= times
        else:
            fixed |= times
    return DayTimes(tuple(sorted(fixed | following)), tuple(fixed), tuple(following))
