"""Finds the slots of a cron expression or a recurrence in a time zone, a day at a time. Instants are Unix seconds."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from functools import lru_cache
from typing import Protocol
from zoneinfo import ZoneInfo

from wakeline.schedules.cron.clock_changes import instants
from wakeline.schedules.cron.days import matching_days
from wakeline.schedules.cron.pattern import Days, read_pattern

_DAY = timedelta(days=1)


@dataclass(frozen=True)
class DayTimes:
    """The wall times of one day, in seconds after midnight."""

    in_order: tuple[int, ...]
    fixed: tuple[int, ...]  # those that run once when the clocks change
    following: tuple[int, ...]  # those that follow the clocks


class Timetable(Protocol):
    """The wall times at which a schedule is due."""

    def days_from(self, first: date) -> Iterator[tuple[date, DayTimes]]:
        """The days that have a time, in order. It ends if no more will come."""

    def __hash__(self) -> int: ...


# Compared by identity, so that a cache keyed on it does not hash 1,440 times of day.
@dataclass(frozen=True, eq=False)
class _CronTimetable:
    days: Days
    times: DayTimes

    def days_from(self, first: date) -> Iterator[tuple[date, DayTimes]]:
        return ((day, self.times) for day in matching_days(self.days, first))


@lru_cache(maxsize=4096)
def cron_timetable(expr: str) -> Timetable:
    pattern = read_pattern(expr)
    if pattern.fixed_time:
        return _CronTimetable(pattern.days, DayTimes(pattern.times, fixed=pattern.times, following=()))
    return _CronTimetable(pattern.days, DayTimes(pattern.times, fixed=(), following=pattern.times))


@lru_cache(maxsize=8192)
def slot_after(timetable: Timetable, zone: ZoneInfo, after: int) -> int | None:
    """The first slot strictly after `after`, or None if there is none."""
    best = None
    for midnight, times in _days(timetable, zone, after):
        if best is not None and midnight > best:
            break
        index = bisect_right(times, after - midnight)
        if index < len(times) and (best is None or midnight + times[index] < best):
            best = midnight + times[index]
    return best


@lru_cache(maxsize=256)
def slots_between(
    timetable: Timetable, zone: ZoneInfo, first: int, last: int, keep: int
) -> tuple[int, tuple[int, ...]]:
    """How many slots lie in [first, last], and the last `keep` of them."""
    count, spans = 0, []
    for midnight, times in _days(timetable, zone, first):
        if midnight > last:
            break
        span = range(bisect_left(times, first - midnight), bisect_right(times, last - midnight))
        count += len(span)
        spans.append((midnight, times, span))
    latest: list[int] = []
    for midnight, times, span in reversed(spans):
        enough = len(latest) >= keep
        latest += (midnight + times[index] for index in span)
        # Once there are enough slots, one more day is read, because a clock change can make two days overlap.
        if enough:
            break
    surplus = max(0, len(latest) - keep)
    return count, tuple(sorted(latest)[surplus:])


def _days(timetable: Timetable, zone: ZoneInfo, start: int) -> Iterator[tuple[int, tuple[int, ...]]]:
    """Yields each matching day as its start, and its slots in seconds after that start.

    The start is midnight, or on a day when the clocks change, the first slot. A change across midnight makes two days
    overlap, so this begins on the day before `start`.
    """
    for day, times in timetable.days_from(datetime.fromtimestamp(start, zone).date() - _DAY):
        opens = datetime.combine(day, time(), zone)
        if opens.utcoffset() == datetime.combine(day, time(23, 59, fold=1), zone).utcoffset():
            yield int(opens.timestamp()), times.in_order
        elif slots := _changing_day(timetable, zone, day):
            yield slots[0], tuple(slot - slots[0] for slot in slots)


@lru_cache(maxsize=256)
def _changing_day(timetable: Timetable, zone: ZoneInfo, day: date) -> tuple[int, ...]:
    """The slots of a day on which the clocks change."""
    days = timetable.days_from(day)
    slots = _instants_on(*next(days), zone)
    # If the clocks jump to midnight, a skipped slot may move onto the next day's first. It must not count twice.
    following = next(days, None)
    if following and following[0] == day + _DAY:
        slots -= _instants_on(*following, zone)
    return tuple(sorted(slots))


def _instants_on(day: date, times: DayTimes, zone: ZoneInfo) -> set[int]:
    midnight = datetime.combine(day, time())
    slots: set[int] = set()
    for seconds in times.fixed:
        slots.update(instants(midnight + timedelta(seconds=seconds), zone, fixed_time=True))
    for seconds in times.following:
        slots.update(instants(midnight + timedelta(seconds=seconds), zone, fixed_time=False))
    return slots
