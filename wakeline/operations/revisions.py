"""Changing a job in the store without dropping a slot that it is owed."""

from collections.abc import Callable
from dataclasses import replace
from datetime import datetime

from wakeline.model.catch_up import (
    all_skipped,
    due_at,
    first_slot,
    goes_on,
    plan_firing,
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


def _same_watcher(old: StoredJob, job: Job) -> bool:
    return old.revision != 0 and isinstance(job.schedule, Watch) and old.job.schedule == job.schedule


def revised(old: StoredJob, job: Job, now: datetime, *, paused: bool | None = None) -> StoredJob:
    """A job with a new definition or pause state, and the next slot that follows from it."""
    paused = old.state == "paused" if paused is None else paused
    same = old.revision != 0 and _timing(old.job) == _timing(job)
    if same and job.schedule.kind == "once":
        # Its one slot stays owed through a pause, and stays spent through an edit.
        slot = None if old.state == "completed" else job.schedule.run_at
        over = slot is None
    elif old.state == "scheduled" and (same or (_same_watcher(old, job) and not _expired(job, now))):
        slot, over = old.next_run_at, False
    else:
        slot = first_slot(job, now)
        over = not goes_on(job, slot) or _expired(job, now)
    if over or (job.run_limit is not None and old.fires >= job.run_limit):
        return replace(old, job=job, state="completed", next_run_at=None, paused_reason=None)
    if paused:
        return replace(old, job=job, state="paused", next_run_at=None)
    warn_at = old.warn_at if same and old.state == "scheduled" else warning_time(job, now)
    return replace(old, job=job, state="scheduled", warn_at=warn_at, next_run_at=slot, paused_reason=None)


def unsaved(profile: str, job: Job, now: datetime, *, paused: bool = False, fires: int = 0) -> StoredJob:
    return revised(StoredJob(profile, job, "scheduled", now, fires=fires), job, now, paused=paused)


def revise(context: Context, job_id: str, change: Change) -> StoredJob:
    """Store `change(current, now)`. It is asked again if a beat or another edit comes between."""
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
    due = due_at(old.job, old.next_run_at) if old.state == "scheduled" else None
    if due is None or due > now or old.next_run_at is None or isinstance(old.job.schedule, Watch):
        return False
    if _timing(old.job) == _timing(new.job):
        return new.state == "paused" and old.job.schedule.kind != "once"
    return True
