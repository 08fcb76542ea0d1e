"""Shows jobs and wakes in a chat: one line for each in a list, and a confirmation for a new one."""

from wakeline.model.job_slots import fault_of
from wakeline.model.jobs import StoredJob
from wakeline.operations.checks import cautions, time_warnings
from wakeline.operations.jobs import next_times
from wakeline.operations.quiet import held_until
from wakeline.schedules import Once, Watch, describe
from wakeline.slash.request import Request
from wakeline.slash.watch_views import view_of_saved

_MAX_LISTED = 50
_TIMES_CONFIRMED = 3


def job_line(request: Request, stored: StoredJob, *, with_next: bool = True) -> str:
    """The job's id and name, followed by its schedule and state."""
    job, say = stored.job, request.time_words.say
    facts = [describe(job.schedule)]
    if isinstance(job.schedule, Once):
        facts = ["once", say(job.schedule.run_at, zone=job.zone)]
    if stored.state == "paused" and stored.paused_until:
        facts.append(f"paused until {say(stored.paused_until, zone=job.zone)}")
    elif stored.state == "paused" or stored.is_over:
        facts.append(stored.state)
    elif stored.state == "completed":
        facts.append("due now")  # a one-time job has fired, and its run still waits
    elif with_next and stored.next_run_at and not isinstance(job.schedule, Once | Watch):
        facts.append(f"next {say(stored.next_run_at, zone=job.zone)}")
    if job.until.done:
        facts.append("until done")
    if job.until.max_fires:
        facts.append(f"fired {stored.fires} of {job.until.max_fires}")
    if job.expires:
        facts.append(f"ends {say(job.expires, zone=job.zone)}")
    if stored.muted_until and stored.muted_until > request.time_words.now:
        facts.append(f"muted until {say(stored.muted_until, zone=job.zone)}")
    facts += _troubles(stored)
    return f"{job.id}: {job.name} ({', '.join(facts)})"


def _troubles(stored: StoredJob) -> list[str]:
    fault = fault_of(stored)
    if fault:
        return [fault]
    if stored.trouble:
        return [f"cannot check: {stored.trouble}"]
    return []


def job_list(request: Request, found: list[StoredJob], if_empty: str) -> str:
    """A line for each job that is not over."""
    live = [stored for stored in found if not stored.is_over]
    if not live:
        return if_empty
    lines = [job_line(request, stored) for stored in live[:_MAX_LISTED]]
    if len(live) > _MAX_LISTED:
        lines.append(f"and {len(live) - _MAX_LISTED} more")
    return "\n".join(lines)


def confirmation(request: Request, noun: str, stored: StoredJob, cancel_command: str) -> str:
    """The reply to a command that has made a job: what it is, when it runs, any warnings, and how to cancel it."""
    job = stored.job
    lines = [f"{noun} {job_line(request, stored, with_next=False)}"]
    times = next_times(stored, _TIMES_CONFIRMED)
    if times and not isinstance(job.schedule, Once | Watch):
        lines.append(f"Next: {request.time_words.say(*times, zone=job.zone)}")
    lines += view_of_saved(request, stored)
    lines += _warnings(request, stored)
    lines.append(f"To cancel: {request.prefix}{cancel_command} {job.id}")
    return "\n".join(lines)


def _warnings(request: Request, stored: StoredJob) -> list[str]:
    job, profile = stored.job, request.context.profile
    # Others may read the chat, so a file is named only by its place in the home.
    warnings = [text.replace(f"{profile.home.root}/", "") for text in cautions(request.context, job)]
    warnings += [text.removeprefix("schedule: ") for text in time_warnings(job, stored.created_at)]
    if stored.next_run_at and not job.urgent and not job.digest:
        held = held_until(job, profile.settings, stored.next_run_at)
        if held:
            warnings.append(f"Quiet hours will hold its next message until {request.time_words.say(held)}.")
    return warnings
