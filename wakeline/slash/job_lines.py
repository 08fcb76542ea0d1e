"""Shows jobs and wakes in a chat, one line for each."""

from datetime import datetime

from wakeline.model.jobs import Job, StoredJob
from wakeline.schedules import Watch, describe

_MAX_LISTED = 50


def job_line(stored: StoredJob) -> str:
    """The job's id and name, followed by its schedule and state."""
    job = stored.job
    facts = [describe(job.schedule)]
    if stored.state == "paused" or stored.is_over:
        facts.append(stored.state)
    elif stored.state == "completed":
        facts.append("due now")  # a one-time job has fired, and its run still waits
    elif stored.next_run_at and job.schedule.kind != "once" and not isinstance(job.schedule, Watch):
        facts.append(f"next {_local_time(stored.next_run_at, job)}")
    if job.until.done:
        facts.append("until done")
    if job.expires:
        facts.append(f"ends {_local_time(job.expires, job)}")
    if stored.trouble:
        facts.append(f"cannot check: {stored.trouble}")
    return f"{job.id}: {job.name} ({', '.join(facts)})"


def job_list(found: list[StoredJob], if_empty: str) -> str:
    """A line for each job that is not over."""
    live = [stored for stored in found if not stored.is_over]
    if not live:
        return if_empty
    lines = [job_line(stored) for stored in live[:_MAX_LISTED]]
    if len(live) > _MAX_LISTED:
        lines.append(f"and {len(live) - _MAX_LISTED} more")
    return "\n".join(lines)


def _local_time(moment: datetime, job: Job) -> str:
    return f"{moment.astimezone(job.zone):%Y-%m-%d %H:%M}"
