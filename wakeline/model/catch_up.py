"""Which of a job's due slots become runs, and where the job stands afterwards."""

from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta

from wakeline.common.durations import format_duration
from wakeline.model.jobs import Job, StoredJob
from wakeline.model.watch_pace import pace
from wakeline.schedules import Reboot, Watch, next_slot, slots_due

# A slot found later than this was missed. It is longer than a service takes to restart.
ON_TIME = timedelta(seconds=10)
MAX_LATE_RUNS = 100
# If the clock goes back by no more than this, a job that runs less than hourly does not repeat its slot.
SMALL_LEAP = timedelta(hours=3)
_WARNING = timedelta(days=1)


@dataclass(frozen=True)
class Missed:
    first: datetime
    last: datetime
    count: int


@dataclass(frozen=True)
class Firing:
    stored: StoredJob
    slots: tuple[datetime, ...]
    missed: Missed | None
    following: datetime | None
    expired: bool
    warns: bool = False  # that it ends soon
    # A watcher's:
    streak: int | None = None
    hold_until: datetime | None = None
    slows_down: bool = False
    change: str | None = None


def slot_after(job: Job, moment: datetime) -> datetime | None:
    """In UTC, because times in one zone compare by their wall clock, which repeats once a year."""
    slot = next_slot(job.schedule, job.zone, moment)
    slot = slot and slot.astimezone(UTC)
    return None if slot and job.expires and slot > job.expires else slot


def first_slot(job: Job, now: datetime) -> datetime | None:
    """Of a job that starts or resumes now. A silence counts from then, until its chat's user writes."""
    if isinstance(job.schedule, Watch) and job.schedule.seconds:
        return now + timedelta(seconds=job.schedule.seconds)
    return slot_after(job, now)


def latest_next_slot(job: Job, now: datetime) -> datetime | None:
    """How far off the next slot of a scheduled job can be. None if the job has no slot left, or none by the clock."""
    if job.schedule.kind == "once":
        return job.schedule.run_at
    return first_slot(job, now)


def warning_time(job: Job, now: datetime) -> datetime | None:
    """A wake's chat is told a day before it ends, unless it was made for less than that."""
    at = job.expires - _WARNING if job.expires and job.traits.is_wake else None
    return at if at and at > now + ON_TIME else None


def due_at(job: Job, slot: datetime | None, warn_at: datetime | None = None) -> datetime | None:
    """When the beat must look at a job whose next slot is this. None: never."""
    return min(filter(None, (slot, warn_at, job.expires)), default=None)


def goes_on(job: Job, slot: datetime | None) -> bool:
    return isinstance(job.schedule, Reboot | Watch) or due_at(job, slot) is not None


def plan_firing(stored: StoredJob, now: datetime, min_gap: float = 0) -> Firing:
    expired = stored.job.expires is not None and stored.job.expires <= now
    if isinstance(stored.job.schedule, Watch):
        firing = Firing(stored, (), None, None, True) if expired else _plan_watcher(stored, now, min_gap)
    else:
        firing = _plan_slots(stored, now, expired)
    return replace(firing, warns=stored.warn_at is not None and stored.warn_at <= now)


def _plan_watcher(stored: StoredJob, now: datetime, min_gap: float) -> Firing:
    """Its `next_run_at` is when the first change came that it has not fired for."""
    changed_at, watch = stored.next_run_at, stored.job.schedule
    if changed_at is None:
        return Firing(stored, (), None, None, False)
    found = pace(stored, changed_at, timedelta(seconds=min_gap))
    if found.at > now:
        return Firing(stored, (), None, changed_at, False, hold_until=found.at)
    silent = watch.seconds if isinstance(watch, Watch) else None
    change = f"Nothing has been said in this chat for {format_duration(silent)}." if silent else None
    return Firing(
        stored, (now,), None, None, False, streak=found.streak, slows_down=found.slows_down, change=change
    )


def _clock_has_returned(stored: StoredJob, now: datetime) -> bool:
    """Whether the clock was set back and has returned, over slots that got their records the first time."""
    first, spent_until = stored.next_run_at, stored.spent_until
    if first is None or spent_until is None or first >= spent_until or now - first <= ON_TIME:
        return False
    following = slot_after(stored.job, now)
    return following is None or following >= spent_until


def _plan_slots(stored: StoredJob, now: datetime, expired: bool) -> Firing:
    job, first = stored.job, stored.next_run_at
    horizon = min(now, job.expires) if job.expires else now
    if _clock_has_returned(stored, now):
        first = stored.spent_until
    if first is None or first > horizon:
        return Firing(stored, (), None, None if expired else first, expired)

    most = MAX_LATE_RUNS if job.catch_up == "all" else 1
    due = slots_due(job.schedule, job.zone, first, horizon, most + 1)
    latest = [slot.astimezone(UTC) for slot in due.latest]
    slots = [] if job.catch_up == "skip" and now - latest[-1] > ON_TIME else latest[-most:]
    count = due.count - len(slots)
    missed = Missed(first, latest[-len(slots) - 1], count) if count else None
    return Firing(stored, tuple(slots), missed, slot_after(job, horizon), expired)


def all_skipped(firing: Firing) -> Firing:
    missed, slots = firing.missed, firing.slots
    if not slots:
        return firing
    first, count = (missed.first, missed.count) if missed else (slots[0], 0)
    return replace(firing, slots=(), missed=Missed(first, slots[-1], count + len(slots)))
