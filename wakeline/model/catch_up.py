"""Plans what happens when a job is due: which slots become runs, which are missed, and when it is due next.

A slot is one scheduled time of a job. These functions are pure, and the beat applies the plans that they return.
"""

from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta

from wakeline.common.durations import format_duration
from wakeline.model.job_slots import active_from, delayed, owed_slots, plain_time, slot_after_plain
from wakeline.model.jobs import Job, StoredJob
from wakeline.model.watch_pace import pace
from wakeline.schedules import Untimed, Watch

# A slot that the beat finds later than this counts as missed. The time is longer than a service takes to restart.
ON_TIME = timedelta(seconds=10)
MAX_LATE_RUNS = 100
# If the clock goes back by no more than this, a job that runs less than hourly does not repeat its slot.
SMALL_LEAP = timedelta(hours=3)
_WARNING = timedelta(days=1)


@dataclass(frozen=True)
class Missed:
    """A series of slots that get no run. One skip records them all."""

    first: datetime
    last: datetime
    count: int


@dataclass(frozen=True)
class Firing:
    """The plan for a job that is due."""

    stored: StoredJob
    slots: tuple[datetime, ...] = ()  # each becomes a run
    missed: Missed | None = None
    following: datetime | None = None  # the job's next slot afterwards
    expired: bool = False
    warns: bool = False  # its chat is now told that it ends soon

    # These are only for a watcher. See `watch_pace.py`.
    streak: int | None = None
    hold_until: datetime | None = None  # it has seen a change, but may not fire before this time
    slows_down: bool = False
    change: str | None = None  # what the run is told, for a silence watcher

    @property
    def missed_in_pause(self) -> bool:
        """Whether a one-time job has missed its slot because it was paused then."""
        resumed_at = self.stored.scheduled_since
        if self.stored.job.schedule.kind != "once" or self.missed is None or resumed_at is None:
            return False
        return self.missed.first < resumed_at


def slot_after(job: Job, moment: datetime) -> datetime | None:
    """The job's first slot after this moment, or None if it has none before it expires. It is in UTC."""
    return slot_after_plain(job, plain_time(job, moment))


def first_slot(job: Job, now: datetime, passed_until: datetime | None = None) -> datetime | None:
    """The first slot of a job that starts or resumes now. A silence watcher counts its silence from now.

    `passed_until` is that of the `StoredJob`.
    """
    if isinstance(job.schedule, Watch) and job.schedule.seconds:
        return now + timedelta(seconds=job.schedule.seconds)
    plain = plain_time(job, now)
    if passed_until and passed_until <= now:  # it lies ahead only if the clock was set back
        plain = max(plain, passed_until)
    return slot_after_plain(job, plain)


def latest_next_slot(job: Job, now: datetime, passed_until: datetime | None = None) -> datetime | None:
    """The latest time that a scheduled job's next slot can be.

    Returns None if the job has no slot left, or if its trigger does not go by the clock.
    """
    if job.schedule.kind == "once":
        return delayed(job, job.schedule.run_at)
    return first_slot(job, now, passed_until)


def warning_time(job: Job, now: datetime) -> datetime | None:
    """When a wake's chat is told that the wake will end: a day before. None if less than a day is left."""
    if not job.expires or not job.traits.is_wake:
        return None
    warn_at = job.expires - _WARNING
    if warn_at <= now + ON_TIME:
        return None
    return warn_at


def due_at(job: Job, slot: datetime | None, warn_at: datetime | None = None) -> datetime | None:
    """When the beat must next look at the job, given its next slot. None means never."""
    return min(filter(None, (slot, warn_at, job.expires)), default=None)


def stays_scheduled(job: Job, slot: datetime | None) -> bool:
    """Whether the job stays scheduled, given its next slot. If not, it is completed."""
    return isinstance(job.schedule, Untimed) or due_at(job, slot) is not None


def plan_firing(stored: StoredJob, now: datetime, min_gap: float = 0) -> Firing:
    """Plans the firing of a job that is due. `min_gap` is the least number of seconds between a watcher's firings."""
    expired = stored.job.expires is not None and stored.job.expires <= now
    if not isinstance(stored.job.schedule, Watch):
        firing = _plan_slots(stored, now, expired)
    elif expired:
        firing = Firing(stored, expired=True)
    else:
        firing = _plan_watcher(stored, stored.job.schedule, now, min_gap)
    return replace(firing, warns=stored.warn_at is not None and stored.warn_at <= now)


def _plan_watcher(stored: StoredJob, watch: Watch, now: datetime, min_gap: float) -> Firing:
    # For a watcher, `next_run_at` is the time of the oldest change that it has not yet fired for.
    changed_at = stored.next_run_at
    if changed_at is None:
        return Firing(stored)
    paced = pace(stored, changed_at, timedelta(seconds=min_gap))
    if paced.at > now:
        return Firing(stored, following=changed_at, hold_until=paced.at)
    start = active_from(stored.job, now)
    if start > now:
        return Firing(stored, following=start)  # the change waits, and later ones join it
    change = None
    if watch.seconds:
        change = f"Nothing has been said in this chat for {format_duration(watch.seconds)}."
    return Firing(stored, slots=(now,), streak=paced.streak, slows_down=paced.slows_down, change=change)


def _clock_has_returned(stored: StoredJob, now: datetime) -> bool:
    """Whether the clock was set back and has now leapt forward again.

    The slots that it leapt over already got their runs before it was set back, so they were not missed.
    """
    first, spent_until = stored.next_run_at, stored.spent_until
    if first is None or spent_until is None or first >= spent_until or now - first <= ON_TIME:
        return False
    following = slot_after(stored.job, now)
    return following is None or following >= spent_until


def _plan_slots(stored: StoredJob, now: datetime, expired: bool) -> Firing:
    job, first = stored.job, stored.next_run_at
    horizon = min(now, job.expires or now)
    if _clock_has_returned(stored, now):
        first = stored.spent_until
    if first is None or first > horizon:
        if expired:
            return Firing(stored, expired=True)
        return Firing(stored, following=first)

    max_runs = MAX_LATE_RUNS if job.catch_up == "all" else 1
    # Asking for one more slot than may run also gives the last of the missed ones.
    due = owed_slots(job, first, horizon, max_runs + 1)
    latest = [slot.astimezone(UTC) for slot in due.latest]
    if job.catch_up == "skip" and now - latest[-1] > ON_TIME:
        passed_over, to_run = latest, []
    else:
        passed_over, to_run = latest[:-max_runs], latest[-max_runs:]
    missed = None
    if due.count > len(to_run):
        missed = Missed(first, passed_over[-1], due.count - len(to_run))
    return Firing(stored, tuple(to_run), missed, slot_after(job, horizon), expired)


def all_skipped(firing: Firing) -> Firing:
    """The same plan, with the slots that would have run counted as missed."""
    slots = firing.slots
    if not slots:
        return firing
    if firing.missed:
        missed = Missed(firing.missed.first, slots[-1], firing.missed.count + len(slots))
    else:
        missed = Missed(slots[0], slots[-1], len(slots))
    return replace(firing, slots=(), missed=missed)
