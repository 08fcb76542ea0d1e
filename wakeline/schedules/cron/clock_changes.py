"""Debian's rule for wall times that a clock change skips or repeats. Instants are Unix seconds."""

from bisect import bisect_left
from datetime import datetime
from zoneinfo import ZoneInfo

# Debian treats a change of three hours or more as a corrected clock, and then just follows the new time.
_CORRECTION_SECONDS = 3 * 3600


def instants(wall: datetime, zone: ZoneInfo, *, fixed_time: bool) -> tuple[int, ...]:
    """When a cron job that matches this wall time runs: never, once or twice."""
    old, new = _readings(wall, zone)
    if old == new:
        return (old,)
    if fixed_time and abs(old - new) < _CORRECTION_SECONDS:
        return (first_instant(wall, zone),)
    if old < new:
        return (old, new)  # the clocks go back, and show this time twice
    return ()  # the clocks go forward, and skip it


def first_instant(wall: datetime, zone: ZoneInfo) -> int:
    """When the clock first shows this wall time, or jumps past it."""
    old, new = _readings(wall, zone)
    if old <= new:
        return old
    # The wall time is skipped. The jump lies between its two readings, so search there for the new offset.
    new_offset = wall.replace(tzinfo=zone, fold=1).utcoffset()

    def is_after_jump(instant: int) -> bool:
        return datetime.fromtimestamp(instant, zone).utcoffset() == new_offset

    return new + bisect_left(range(new, old), True, key=is_after_jump)


def _readings(wall: datetime, zone: ZoneInfo) -> tuple[int, int]:
    """The two instants that a wall time can mean, by the UTC offsets before and after a clock change."""
    return (
        int(wall.replace(tzinfo=zone, fold=0).timestamp()),
        int(wall.replace(tzinfo=zone, fold=1).timestamp()),
    )
