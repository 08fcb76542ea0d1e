"""Debian's rule for wall times that a clock change skips or repeats. Instants are Unix seconds."""

from bisect import bisect_left
from datetime import datetime
from zoneinfo import ZoneInfo

# Debian takes a change of three hours or more for a corrected clock, and makes up for nothing.
_CORRECTION = 3 * 3600


def instants(wall: datetime, zone: ZoneInfo, *, fixed_time: bool) -> tuple[int, ...]:
    """When a cron job that matches this wall time runs: never, once or twice."""
    old, new = _readings(wall, zone)
    if old == new:
        return (old,)
    if fixed_time and abs(old - new) < _CORRECTION:
        return (first_instant(wall, zone),)
    return (old, new) if old < new else ()


def first_instant(wall: datetime, zone: ZoneInfo) -> int:
    """When the clock first shows this wall time, or jumps past it."""
    old, new = _readings(wall, zone)
    if old <= new:
        return old
    after = wall.replace(tzinfo=zone, fold=1).utcoffset()
    return new + bisect_left(
        range(new, old), True, key=lambda instant: datetime.fromtimestamp(instant, zone).utcoffset() == after
    )


def _readings(wall: datetime, zone: ZoneInfo) -> tuple[int, int]:
    """The wall time under the offset from before a change, and under the one from after it."""
    return (
        int(wall.replace(tzinfo=zone, fold=0).timestamp()),
        int(wall.replace(tzinfo=zone, fold=1).timestamp()),
    )
