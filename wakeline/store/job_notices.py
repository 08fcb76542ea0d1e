"""The texts of the notices that say that a job has ended, ends soon, has missed its time, or slows down."""

from wakeline.config.home import command_for
from wakeline.model.catch_up import Firing
from wakeline.model.job_slots import is_never_active
from wakeline.model.jobs import StoredJob


def notice_of(firing: Firing) -> str | None:
    """The text to send to the job's chat, or None if the firing needs no notice."""
    stored, job = firing.stored, firing.stored.job
    noun = "Wake" if job.traits.is_wake else "Job"
    who = f"{noun} {job.name}"
    if firing.expired:
        return f"{who} has expired and will not run again. To renew it: {_renewal(stored)}"
    if firing.warns and job.expires:
        return f"{who} ends at {job.expires.astimezone(job.zone):%Y-%m-%d %H:%M}. To renew it: {_renewal(stored)}"
    if job.schedule.kind == "once" and firing.missed:
        command = f"{command_for(stored.profile)} cron run {job.id}"
        cause = "it was paused" if firing.missed_in_pause else "Wakeline was down"
        return f"{who} missed its one time, while {cause}. To run it now: {command}"
    last_slot = firing.missed.last if firing.missed else None
    if firing.slots:
        last_slot = firing.slots[-1]
    if firing.following is None and last_slot and is_never_active(job, last_slot):
        return f"{who} will not run again, because its schedule no longer falls inside its `active_hours`."
    if firing.slows_down:
        return f"Watcher {job.name} keeps firing, so it slows down, to once an hour at worst. Changes are merged."
    return None


def _renewal(stored: StoredJob) -> str:
    job, command = stored.job, command_for(stored.profile)
    if stored.source:
        return f"change `until` in {stored.source}"
    if job.traits.is_wake:
        return f"/pulse renew {job.id} (or: {command} pulse renew {job.id})"
    return f"{command} cron update {job.id} --until 'in 30d'"
