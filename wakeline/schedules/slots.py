"""Finds a schedule's slots, which are the times at which it is due.

Python compares and subtracts two datetimes of one zone by wall time, which is wrong across a clock change,
so the work here is done in UTC or in Unix seconds.
"""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from wakeline.schedules.cron.slots import Timetable, cron_timetable, slot_after, slots_between
from wakeline.schedules.models import Cron, Interval, Once, Recurrence, Schedule

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_SECOND = timedelta(seconds=1)


@dataclass(frozen=True)
class Due:
    """How many slots are owed, and the latest of them, oldest first."""

    count: int
    latest: tuple[datetime, ...]


def next_slot(schedule: Schedule, zone: ZoneInfo, after: datetime) -> datetime | None:
    """The first slot strictly after `after`, in `zone`; None if there is none."""
    after = after.astimezone(UTC)
    if isinstance(schedule, Cron | Recurrence):
        slot = slot_after(_timetable(schedule), zone, _unix(after))
        if slot is None:
            return None
        return datetime.fromtimestamp(slot, zone)
    if isinstance(schedule, Interval):
        step = timedelta(seconds=schedule.seconds)
        passed = max(0, (after - schedule.anchor) // step)
        try:
            return (schedule.anchor + (passed + 1) * step).astimezone(zone)
        except OverflowError:
            return None
    if isinstance(schedule, Once) and schedule.run_at > after:
        return schedule.run_at.astimezone(zone)
    return None


def slots_due(schedule: Schedule, zone: ZoneInfo, first: datetime, now: datetime, keep: int) -> Due:
    """The slots in [first, now], with the last `keep` of them in `zone`.

    `first` always counts: a job is owed its stored slot even if the zone's rules have changed since.
    """
    first, now = first.astimezone(UTC), now.astimezone(UTC)
    keep = max(0, keep)
    more, latest = 0, []  # how many slots follow `first`, and the last of those
    if isinstance(schedule, Cron | Recurrence):
        timetable, start, end = _timetable(schedule), _unix(first), _unix(now)
        second = slot_after(timetable, zone, start)
        if second is not None and second <= end:
            more, instants = slots_between(timetable, zone, second, end, keep)
            latest = [datetime.fromtimestamp(instant, zone) for instant in instants]
    elif isinstance(schedule, Interval):
        step = timedelta(seconds=schedule.seconds)
        # Slot number n is at `anchor + n * step`.
        first_number = max(0, (first - schedule.anchor) // step)
        last_number = (now - schedule.anchor) // step
        more = max(0, last_number - first_number)
        kept = range(last_number - min(more, keep) + 1, last_number + 1)
        latest = [(schedule.anchor + number * step).astimezone(zone) for number in kept]
    if more < keep:
        latest.insert(0, first.astimezone(zone))
    return Due(1 + more, tuple(latest))


def _timetable(schedule: Cron | Recurrence) -> Timetable:
    if isinstance(schedule, Cron):
        return cron_timetable(schedule.expr)
    from wakeline.schedules.recurrence.timetable import recurrence_timetable

    return recurrence_timetable(schedule)


def _unix(moment: datetime) -> int:
    return (moment - _EPOCH) // _SECOND
