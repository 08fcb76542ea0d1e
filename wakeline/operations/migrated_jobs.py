"""What an agent may do with a job that came from Hermes or OpenClaw, even if that job has more rights than it has.

It may see the job's name and times, pause it, and change its times. Once the owner has activated the job, it may also
run and resume it. What the job runs, what it may reach and what it prints stay under the rules of `grants.py`.
"""

from datetime import datetime, timedelta

from wakeline.common.errors import BadInput, WakelineError, quoted
from wakeline.model.entries import Entry
from wakeline.model.jobs import Job, StoredJob
from wakeline.operations import jobs
from wakeline.operations.grants import MIN_INTERVAL_SECONDS, Grant
from wakeline.schedules import Interval, Once, describe

# Cron expressions and recurrence rules fire on whole minutes, so only the other two can be too quick.
_TIME_SCHEDULES = ("cron", "rrule", "interval", "once")


def may_schedule(grant: Grant, job: Job) -> bool:
    """Whether the job was migrated, and this is the agent that it came from or the one in the owner's own chat."""
    if job.came_from is None:
        return False
    if grant.is_guest:
        return True
    if not grant.maker.traits.answers_person:
        return False
    routes = grant.context.routes
    return grant.maker.chat in ("local", *(str(routes.heard_as(chat)) for chat in routes.home()))


def awaits_activation(stored: StoredJob) -> bool:
    """A migrated job arrives paused. It counts as activated once it has been scheduled, which only the owner can do."""
    return stored.job.came_from is not None and stored.scheduled_since is None


def refuse_unless_activated(stored: StoredJob) -> None:
    """Call it before anything that could start the job, now or later."""
    if awaits_activation(stored):
        raise WakelineError(
            f"the owner has not activated job {stored.job.id} since it was migrated",
            f"Only they can, with `wakeline migrate {stored.job.came_from} --activate` or `wakeline cron resume`.",
        )


def shown_schedule(job: Job) -> str:
    """A watcher is shown only by its kind, since its address or command may hold a secret."""
    if job.schedule.kind in _TIME_SCHEDULES:
        return describe(job.schedule)
    return job.schedule.kind


def reschedule(grant: Grant, job: Job, changes: Entry) -> StoredJob:
    """Gives the job other times. It stays the owner's job, so `made_by` is not set."""
    others = changes.keys() - {"schedule"}
    if others or not changes:
        raise WakelineError(
            f"the agent can change only the `schedule` of job {quoted(job.name)}",
            "Its owner can change the rest, with `wakeline cron update` or the dashboard.",
        )
    _require_time_schedule(job)
    asked_at = grant.context.store.now()
    return jobs.update_job(grant.context, job.id, changes, check=lambda new: _check_times(new, asked_at))


def _require_time_schedule(job: Job) -> None:
    if job.schedule.kind not in _TIME_SCHEDULES:
        raise BadInput(
            f"the agent cannot change this job to or from the trigger `{job.schedule.kind}`",
            "It can only replace one time schedule with another. Ask the owner.",
            field="schedule",
        )


def _check_times(job: Job, asked_at: datetime) -> None:
    _require_time_schedule(job)
    schedule = job.schedule
    too_often = isinstance(schedule, Interval) and schedule.seconds < MIN_INTERVAL_SECONDS
    # A time is stored in whole seconds, so `in 1m` may be up to a second less.
    earliest = asked_at + timedelta(seconds=MIN_INTERVAL_SECONDS - 1)
    if too_often or (isinstance(schedule, Once) and schedule.run_at < earliest):
        raise BadInput("it must be a minute or more", "Choose `every 1m` or `in 1m`.", field="schedule")
