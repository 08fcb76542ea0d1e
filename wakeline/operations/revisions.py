"""Saves a new or changed job. If the change would drop a slot that is already due, that slot is fired first."""

from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, datetime
from typing import NamedTuple

from wakeline.common.errors import BadInput
from wakeline.model.catch_up import (
    all_skipped,
    due_at,
    first_slot,
    plan_firing,
    slot_after,
    stays_scheduled,
    warning_time,
)
from wakeline.model.job_changes import ChangeNote
from wakeline.model.job_slots import (
    TICK,
    active_from,
    delayed,
    plain_time,
    refuse_never_active,
    schedule_fault,
    slot_after_plain,
)
from wakeline.model.jobs import Job, Pause, StoredJob
from wakeline.operations.context import Context
from wakeline.schedules import Watch, next_slot

Change = Callable[[StoredJob | None, datetime], StoredJob]


class Revision(NamedTuple):
    old: StoredJob | None
    new: StoredJob


def _timing(job: Job) -> object:
    return (job.schedule, job.tz, job.expires)


def _hours_and_jitter(job: Job) -> object:
    return (job.active_hours, job.jitter)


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
    still_watching = _same_watcher(old, job) and not _expired(job, now)
    if old.state == "scheduled" and still_watching:
        # If its change waits for the active hours, the beat looks at it again, since the edit may have moved them.
        waits_for_hours = old.job.active_hours and old.next_run_at == active_from(old.job, now)
        if waits_for_hours and job != old.job:
            return now, False
        return old.next_run_at, False
    same_schedule = (old.job.schedule, old.job.tz) == (job.schedule, job.tz)
    is_moved = same_schedule and _hours_and_jitter(old.job) != _hours_and_jitter(job)
    if is_moved and old.state == "scheduled" and not _expired(job, now):
        slot = _moved_slot(old, job, now)
        return slot, not stays_scheduled(job, slot)
    if same_timing and job.schedule.kind == "once":
        # A one-time job that has not run keeps its slot through a pause. One that has run gets no new slot.
        if old.state == "completed":
            return None, True
        return delayed(job, job.schedule.run_at), False
    if old.state == "scheduled" and same_timing:
        return old.next_run_at, False
    if same_timing and schedule_fault(job, now):
        return None, False  # its pause still ends, and the auditor then reports the fault
    slot = first_slot(job, now, old.passed_until)
    return slot, not stays_scheduled(job, slot) or _expired(job, now)


def _moved_slot(old: StoredJob, job: Job, now: datetime) -> datetime | None:
    """The next slot of a scheduled job whose active hours or jitter change, while its schedule stays."""
    if job.schedule.kind == "once":
        return max(delayed(job, job.schedule.run_at), now)
    slot = slot_after_plain(job, _passed_until(old, now))
    if slot is None or slot > now:
        return slot
    # A shorter delay has moved the slot into the past. It is not late, so it runs now. If that has happened to several
    # slots, the job's `catch_up` decides.
    following = slot_after(job, slot)
    if following and following <= now:
        return slot
    return now


def _passed_until(old: StoredJob, now: datetime) -> datetime:
    """The plain time up to which the job's slots have come."""
    plain = plain_time(old.job, now)
    return min(max(plain, old.passed_until or plain), now)


def revised(
    old: StoredJob, job: Job, now: datetime, *, paused: bool | None = None, pause: Pause | None = None
) -> StoredJob:
    """`old` with a new definition, and the state and next slot that follow.

    `paused=None` keeps the job's pause as it is. With `paused=True`, `pause` says how the pause ends.
    """
    if paused is None:
        paused, pause = old.state == "paused", old.pause
    is_moved = _hours_and_jitter(old.job) != _hours_and_jitter(job)
    if is_moved or not _same_timing(old, job):
        refuse_never_active(job, now)
    if is_moved and (old.job.jitter or job.jitter):
        old = replace(old, passed_until=_passed_until(old, now))
    slot, over = _next_slot(old, job, now)
    used_up = job.run_limit is not None and old.fires >= job.run_limit
    if over or used_up:
        return replace(old, job=job, state="completed", next_run_at=None, paused_reason=None, pause=None)
    if paused:
        return replace(old, job=job, state="paused", next_run_at=None, pause=pause)
    warn_at = old.warn_at
    if old.state != "scheduled" or not _same_timing(old, job):
        warn_at = warning_time(job, now)
    return replace(
        old, job=job, state="scheduled", warn_at=warn_at, next_run_at=slot, paused_reason=None, pause=None
    )


def after_pause(stored: StoredJob, end: datetime) -> StoredJob:
    """The job as it is when its pause ends at `end`. A slot at that very time runs.

    If the beat comes to it late, the slots since `end` are owed as after any downtime.
    """
    resumed = revised(stored, stored.job, end.astimezone(UTC) - TICK, paused=False)
    if _expired(stored.job, end):
        # It stays scheduled for one more tick, in which the beat ends it and tells its chat.
        return replace(resumed, state="scheduled", warn_at=None)
    return resumed


def unsaved(profile: str, job: Job, now: datetime, *, paused: bool = False, fires: int = 0) -> StoredJob:
    """A new job with its state and first slot, ready to be stored."""
    return revised(StoredJob(profile, job, "scheduled", now, fires=fires), job, now, paused=paused)


def revise(context: Context, job_id: str, change: Change, note: ChangeNote | None = None) -> StoredJob:
    """Stores `change(current, now)`. If a beat or another edit changes the job meanwhile, `change` is called again.

    Without a `note`, the change is kept under the author of the context.
    """
    while True:
        old, new = prepared(context, job_id, change)
        if new == old or context.store.jobs.save(new, note or ChangeNote(context.author)):
            return new


def prepared(context: Context, job_id: str, change: Change) -> Revision:
    """The job before and after `change`, ready to be saved. A due slot that saving would drop is fired first."""
    jobs, profile = context.store.jobs, context.profile.name
    while True:
        old, now = jobs.get(profile, job_id), context.store.now()
        new = change(old, now)
        if old is None or new == old or not _would_drop_slots(old, new, now):
            return Revision(old, new)
        firing = plan_firing(old, now)
        if new.state == "paused":
            jobs.fire([all_skipped(firing)], skip_reason="off")
        else:
            jobs.fire([firing])


def _would_drop_slots(old: StoredJob, new: StoredJob, now: datetime) -> bool:
    """Whether `old` has a slot that is due, and that saving `new` would lose without a record."""
    if old.state != "scheduled" or old.next_run_at is None or isinstance(old.job.schedule, Watch):
        return False
    due = due_at(old.job, old.next_run_at)
    if due is None or due > now:
        return False
    try:
        next_slot(old.job.schedule, old.job.zone, now)
    except BadInput:  # a broken schedule has no slots to record, and must not block the edit that mends it
        return False
    if _timing(old.job) == _timing(new.job) and _hours_and_jitter(old.job) == _hours_and_jitter(new.job):
        return new.state == "paused" and old.job.schedule.kind != "once"
    return True
