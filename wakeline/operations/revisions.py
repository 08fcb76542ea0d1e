"""Saves a new or changed job. If the change would drop a slot that is already due, that slot is fired first."""

from collections.abc import Callable
from dataclasses import replace
from datetime import datetime

from wakeline.model.catch_up import (
    all_skipped,
    due_at,
    first_slot,
    plan_firing,
    stays_scheduled,
    warning_time,
)
from wakeline.model.jobs import Job, StoredJob
from wakeline.operations.context import Context
from wakeline.schedules import Watch

Change = Callable[[StoredJob | None, datetime], StoredJob]


def _timing(job: Job) -> object:
    return (job.schedule, job.tz, job.expires)


def _expired(job: Job, now: datetime) -> bool:
    return job.expires is not None and job.expires <= now


def _is_stored(stored: StoredJob) -> bool:
    return stored.revision != 0


def _same_timing(old: StoredJob, job: Job) -> bool:
    return _is_stored(old) and _timing(old.job) == _timing(job)


def _same_watcher(old: StoredJob, job: Job) -> bool:
    return _is_stored(old) and isinstance(job.schedule, Watch) and old.job.schedule == job.schedule


def _next_slot(old: StoredJob, job: Job, now: datetime) -> tuple[datetime | None, bool]:
    """The changed job's next slot, and whether the job is over. A watcher may have no slot and still go on."""
    same_timing = _same_timing(old, job)
    if same_timing and job.schedule.kind == "once":
        # A one-time job that has not run keeps its slot through a pause. One that has run gets no new slot.
        if old.state == "completed":
            return None, True
        return job.schedule.run_at, False
    still_watching = _same_watcher(old, job) and not _expired(job, now)
    if old.state == "scheduled" and (same_timing or still_watching):
        return old.next_run_at, False
    slot = first_slot(job, now)
    return slot, not stays_scheduled(job, slot) or _expired(job, now)


def revised(old: StoredJob, job: Job, now: datetime, *, paused: bool | None = None) -> StoredJob:
    """`old` with a new definition, and the state and next slot that follow. `paused=None` keeps the pause state."""
    if paused is None:
        paused = old.state == "paused"
    slot, over = _next_slot(old, job, now)
    used_up = job.run_limit is not None and old.fires >= job.run_limit
    if over or used_up:
        return replace(old, job=job, state="completed", next_run_at=None, paused_reason=None)
    if paused:
        return replace(old, job=job, state="paused", next_run_at=None)
    warn_at = old.warn_at
    if old.state != "scheduled" or not _same_timing(old, job):
        warn_at = warning_time(job, now)
    return replace(old, job=job, state="scheduled", warn_at=warn_at, next_run_at=slot, paused_reason=None)


def unsaved(profile: str, job: Job, now: datetime, *, paused: bool = False, fires: int = 0) -> StoredJob:
    """A new job with its state and first slot, ready to be stored."""
    return revised(StoredJob(profile, job, "scheduled", now, fires=fires), job, now, paused=paused)


def revise(context: Context, job_id: str, change: Change) -> StoredJob:
    """Stores `change(current, now)`. If a beat or another edit changes the job meanwhile, `change` is called again."""
    jobs, profile = context.store.jobs, context.profile.name
    while True:
        old, now = jobs.get(profile, job_id), context.store.now()
        new = change(old, now)
        if new == old:
            return new
        if old is not None and _would_drop_slots(old, new, now):
            firing = plan_firing(old, now)
            if new.state == "paused":
                jobs.fire([all_skipped(firing)], skip_reason="off")
            else:
                jobs.fire([firing])
        elif jobs.save(new):
            return new


def _would_drop_slots(old: StoredJob, new: StoredJob, now: datetime) -> bool:
    """Whether `old` has a slot that is due, and that saving `new` would lose without a record."""
    if old.state != "scheduled" or old.next_run_at is None or isinstance(old.job.schedule, Watch):
        return False
    due = due_at(old.job, old.next_run_at)
    if due is None or due > now:
        return False
    if _timing(old.job) == _timing(new.job):
        return new.state == "paused" and old.job.schedule.kind != "once"
    return True
