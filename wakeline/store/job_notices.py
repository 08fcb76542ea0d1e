"""What the chat is told when a job slows down, is about to end, or stops without a run to speak for it."""

from wakeline.config.home import command_for
from wakeline.model.catch_up import Firing
from wakeline.model.jobs import StoredJob


def notice_of(firing: Firing) -> str | None:
    stored, job = firing.stored, firing.stored.job
    who = f"{'Wake' if job.traits.is_wake else 'Job'} {job.name}"
    if firing.expired:
        return f"{who} has expired and will not run again. To renew it: {_renewal(stored)}"
    if firing.warns and job.expires:
        return f"{who} ends at {job.expires.astimezone(job.zone):%Y-%m-%d %H:%M}. To renew it: {_renewal(stored)}"
    if job.schedule.kind == "once" and firing.missed:
        command = f"{command_for(stored.profile)} cron run {job.id}"
        return f"{who} missed its one time, while Wakeline was down. To run it now: {command}"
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
