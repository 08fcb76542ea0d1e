"""Finds the slots of a cron expression in a time zone, a day at a time. Instants are Unix seconds."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from datetime import date, datetime, time, timedelta
from functools import lru_cache
from zoneinfo import ZoneInfo

from wakeline.schedules.cron.clock_changes import instants
from wakeline.schedules.cron.days import matching_days
from wakeline.schedules.cron.pattern import CronPattern

_DAY = timedelta(days=1)


@lru_cache(maxsize=8192)
def slot_after(pattern: CronPattern, zone: ZoneInfo, after: int) -> int | None:
    """The first slot strictly after `after`, or None if there is none."""
    best = None
    for midnight, times in _days(pattern, zone, after):
        if best is not None and midnight > best:
            break
        index = bisect_right(times, after - midnight)
        if index < len(times) and (best is None or midnight + times[index] < best):
            best = midnight + times[index]
    return best


@lru_cache(maxsize=256)
def slots_between(
    pattern: CronPattern, zone: ZoneInfo, first: int, last: int, keep: int
) -> tuple[int, tuple[int, ...]]:
    """How many slots lie in [first, last], and the last `keep` of them."""
    count, spans = 0, []
    for midnight, times in _days(pattern, zone, first):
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


def _days(pattern: CronPattern, zone: ZoneInfo, start: int) -> Iterator[tuple[int, tuple[int, ...]]]:
    """Yields each matching day as its start, and its slots in seconds after that start.

    The start is midnight, or on a day when the clocks change, the first slot. A change across midnight makes two days
    overlap, so this begins on the day before `start`.
    """
    for day in matching_days(pattern.days, datetime.fromtimestamp(start, zone).date() - _DAY):
        opens = datetime.combine(day, time(), zone)
        if opens.utcoffset() == datetime.combine(day, time(23, 59, fold=1), zone).utcoffset():
            yield int(opens.timestamp()), pattern.times
        elif slots := _changing_day(pattern, zone, day):
            yield slots[0], tuple(slot - slots[0] for slot in slots)


@lru_cache(maxsize=256)
def _changing_day(pattern: CronPattern, zone: ZoneInfo, day: date) -> tuple[int, ...]:
    """The slots of a day on which the clocks change."""
    midnight = datetime.combine(day, time())
    slots = {
        instant
        for seconds in pattern.times
        for instant in instants(midnight + timedelta(seconds=seconds), zone, fixed_time=pattern.fixed_time)
    }
    # If the clocks jump to midnight, a skipped slot may move onto the next day's first. It must not count twice.
    if next(matching_days(pattern.days, day + _DAY), None) == day + _DAY:
        following = midnight + _DAY + timedelta(seconds=pattern.times[0])
        slots -= set(instants(following, zone, fixed_time=pattern.fixed_time))
    return tuple(sorted(slots))
