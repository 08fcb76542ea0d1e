"""Creating, finding and changing jobs."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from typing import Any

from wakeline.common.errors import BadInput, NotFound, UnreadableJob, WakelineError, quoted, suggestion
from wakeline.config.home import command_for
from wakeline.model.catch_up import latest_next_slot, slot_after
from wakeline.model.entries import Entry, build_job, merged_entry, read_entry
from wakeline.model.job_changes import ChangeNote
from wakeline.model.job_slots import active_from, fault_of, refuse_never_active
from wakeline.model.jobs import Job, Pause, StoredJob
from wakeline.operations.chains import linked
from wakeline.operations.checks import unmet_needs
from wakeline.operations.completion import completed
from wakeline.operations.context import Context
from wakeline.operations.imports import entry_after_edit
from wakeline.operations.revisions import after_pause, revise, revised, unsaved
from wakeline.schedules import Watch, next_slot

# A further condition on a job, which raises BadInput.
Check = Callable[[Job], None]


def find_job(context: Context, reference: str) -> StoredJob:
    """The job with this id, or else the only job with this name."""
    jobs, profile = context.store.jobs, context.profile.name
    if found := jobs.get(profile, reference):
        return found
    named = jobs.named(profile, reference)
    if len(named) > 1:
        ids = ", ".join(stored.job.id for stored in named[:10])
        raise BadInput(f"{len(named)} jobs are named {quoted(reference)}", f"Use an id: {ids}.")
    if not named:
        known = {
            word for row in context.store.dashboard_queries.job_rows(profile) for word in (row.id, row.name)
        }
        fix = suggestion(reference, known) or f"`{command_for(profile)} cron list` shows the jobs."
        raise NotFound(f"there is no job {quoted(reference)}", fix)
    return named[0]


def list_jobs(context: Context) -> list[StoredJob]:
    return context.store.jobs.all(context.profile.name)


def unreadable_jobs(context: Context, listed: list[StoredJob]) -> list[UnreadableJob]:
    """An error for each job that `list_jobs` has left out."""
    jobs, profile, errors = context.store.jobs, context.profile.name, []
    for job_id in sorted(jobs.ids(profile) - {stored.job.id for stored in listed}):
        try:
            jobs.get(profile, job_id)
        except UnreadableJob as error:
            errors.append(error)
    return errors


def create_job(
    context: Context,
    entry: Entry,
    *,
    paused: bool = False,
    check: Check | None = None,
    default_id: str | None = None,
) -> StoredJob:
    entry, zone = read_entry(entry), context.profile.settings.zone
    # A draft is checked first, on this machine's clock, so that bad input is reported even while Redis is down.
    draft = completed(context, build_job(entry, zone, datetime.now(zone), default_id), datetime.now(zone))
    draft = linked(context, draft)
    if check:
        check(draft)
    _refuse_unmet(context, draft)

    def create(old: StoredJob | None, now: datetime) -> StoredJob:
        if old is not None:
            raise BadInput(
                f"there is a job {draft.id} already", "Choose another id, or update that job.", field="id"
            )
        job = completed(context, build_job(entry, zone, now, default_id=draft.id), now)
        if draft.earlier_jobs:
            job = job.model_copy(update={"schedule": draft.schedule})  # it has the ids that were checked
        _refuse_past(job, now)
        return unsaved(context.profile.name, job, now, paused=paused)

    return revise(context, draft.id, create)


def update_job(context: Context, reference: str, changes: Entry, check: Check | None = None) -> StoredJob:
    """Applies the changes to the job. A value of None puts that field back to its default."""
    found = require_editable(find_job(context, reference), "changed")
    if changes.get("id", found.job.id) != found.job.id:
        raise BadInput("a job keeps its id", "Create another job instead.", field="id")

    def update(old: StoredJob | None, now: datetime) -> StoredJob:
        old = _still_there(old, reference)
        job = build_job(merged_entry(old.job, changes), context.profile.settings.zone, now)
        job = linked(context, job, old.job)
        return edited(context, old, completed(context, job, now, old.job), now, check)

    return revise(context, found.job.id, update)


def edited(
    context: Context, old: StoredJob, job: Job, now: datetime, check: Check | None = None
) -> StoredJob:
    """`old` with `job` as its definition. Raises BadInput if that cannot be used."""
    if job.schedule != old.job.schedule or job.expires != old.job.expires:
        _refuse_past(job, now)
    if check:
        check(job)
    _refuse_unmet(context, job, earlier=old.job)
    return replace(revised(old, job, now), entry=entry_after_edit(old))


def set_paused(context: Context, reference: str, paused: bool, until: datetime | None = None) -> StoredJob:
    """Pauses or resumes the job. A pause with `until` ends by itself. Either replaces any pause that the job is in."""
    pause = Pause(paused_until=until) if until else None
    found = find_job(context, reference)
    if found.state == "completed":
        fix = (
            "Give it a new schedule, `repeat` or `until` with `cron update`, or run it once with `cron run`."
        )
        raise WakelineError(f"job {quoted(found.job.name)} is completed", fix)

    def change(old: StoredJob | None, now: datetime) -> StoredJob:
        old = _still_there(old, reference)
        return revised(old, old.job, now, paused=paused, pause=pause)

    return revise(context, found.job.id, change)


def remove_job(context: Context, reference: str) -> StoredJob:
    found = require_editable(find_job(context, reference), "removed")
    context.store.jobs.remove(found.profile, found.job.id, ChangeNote(context.author))
    return found


def remove_unreadable_job(context: Context, job_id: str) -> bool:
    """Removes the job of this id if it cannot be read, and so cannot be found. Returns whether it did."""
    jobs, profile = context.store.jobs, context.profile.name
    with suppress(UnreadableJob):
        if jobs.get(profile, job_id):
            return False
    return jobs.remove(profile, job_id, ChangeNote(context.author))


def repair_job(context: Context, reference: str) -> StoredJob | None:
    """Puts a job and its unfinished runs back into every index, and frees any lock that no run holds any more.

    It is safe on a healthy job. Returns None for runs that have no stored job, such as a chat's turns.
    """
    jobs, profile = context.store.jobs, context.profile.name
    if jobs.get(profile, reference) is None and jobs.has_unfinished_runs(profile, reference):
        jobs.repair_runs(profile, reference)
        return None
    job_id = find_job(context, reference).job.id
    jobs.repair_runs(profile, job_id)
    while True:
        current = _still_there(jobs.get(profile, job_id), reference)
        stored = _with_next_slot_repaired(current, context.store.now())
        if jobs.save(stored):
            return stored


def _with_next_slot_repaired(stored: StoredJob, now: datetime) -> StoredJob:
    """Brings back a next slot that is missing, or later than the schedule allows."""
    if stored.state != "scheduled":
        return stored
    slot, latest = stored.next_run_at, latest_next_slot(stored.job, now, stored.passed_until)
    if isinstance(stored.job.schedule, Watch):
        if slot is None:
            return stored  # a watcher has a next run only once it has seen a change
        return replace(stored, next_run_at=min(slot, latest or now))
    candidates = [moment for moment in (slot, latest) if moment is not None]
    return replace(stored, next_run_at=min(candidates, default=None))


def export_jobs(context: Context) -> dict[str, Any]:
    """A job file that `import_jobs` reads back without loss."""
    listed = list_jobs(context)
    if errors := unreadable_jobs(context, listed):
        raise errors[0]
    return {"jobs": [stored.exported() for stored in listed]}


def next_times(stored: StoredJob, count: int) -> list[datetime]:
    """The job's next slots in its own zone, up to `count` of them. A pause that ends has slots after it."""
    job, slot, pause_end = stored.job, stored.next_run_at, stored.paused_until
    if fault_of(stored):
        return []
    if pause_end:
        slot = after_pause(stored, pause_end).next_run_at
        if slot and slot < pause_end:  # a one-time job that comes due in the pause
            slot = active_from(job, pause_end)
    if slot and isinstance(job.schedule, Watch):
        slot = active_from(job, slot)
    if job.run_limit is not None:
        count = min(count, job.run_limit - stored.fires)
    times: list[datetime] = []
    while slot is not None and len(times) < count:
        times.append(slot.astimezone(job.zone))
        slot = slot_after(job, slot)
    return times


def require_editable(stored: StoredJob, verb: str) -> StoredJob:
    if stored.source:
        raise WakelineError(
            f"job {quoted(stored.job.name)} comes from {stored.source}", f"It can be {verb} only there."
        )
    return stored


def _still_there(stored: StoredJob | None, reference: str) -> StoredJob:
    if stored is None:
        raise NotFound(f"job {quoted(reference)} has just been removed")
    return stored


def _refuse_unmet(context: Context, job: Job, earlier: Job | None = None) -> None:
    """Raises if the job needs something that is not here, unless it lacked that before this edit too.

    An imported job may lack several things, and its owner must be able to mend them one at a time.
    """
    unmet = unmet_needs(context, job, lenient=earlier is not None)
    if unmet and earlier is not None:
        known = {str(error) for error in unmet_needs(context, earlier, lenient=True)}
        unmet = [error for error in unmet if str(error) not in known]
    if unmet:
        raise unmet[0]


def _refuse_past(job: Job, now: datetime) -> None:
    schedule, expires = job.schedule, job.expires
    if schedule.kind == "once" and schedule.run_at <= now:
        when = schedule.run_at.astimezone(job.zone).isoformat()
        raise BadInput(f"{when} is in the past", "Give a later time, or `in 10m`.", field="schedule")
    if schedule.kind == "rrule" and next_slot(schedule, job.zone, now) is None:
        raise BadInput("the schedule has no time left", "Give it a later end.", field="schedule")
    refuse_never_active(job, now)
    if expires is None:
        return
    if expires <= now or (schedule.repeats_by_clock and slot_after(job, now) is None):
        fix = "Give a later time with --until, or `never`."
        if job.traits.is_wake:
            fix = f"A wake ends after `pulse.max_lifetime_days`. {fix}"
        raise BadInput("the job would expire before its next run", fix, field="until.expires")
