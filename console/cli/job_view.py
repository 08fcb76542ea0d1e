"""Prints jobs as text: one job in full, a table of jobs, and the problems of an import."""

from datetime import datetime

from console.cli.printing import clipped, print_facts, print_table, say, shown_time
from console.job_words import action_of, when_it_speaks, where_it_runs
from wakeline.common.durations import format_duration
from wakeline.config.home import command_for
from wakeline.model.job_slots import fault_of
from wakeline.model.jobs import Job, StoredJob
from wakeline.model.params import declared_as_lines
from wakeline.operations.chains import later_jobs, links_of
from wakeline.operations.context import Context
from wakeline.operations.imports import ImportProblem
from wakeline.operations.jobs import next_times
from wakeline.schedules import Inbound, describe

# `print_job` puts these fields into words. It lists any other field by its name, unless it has its default.
_FIELDS_IN_WORDS = {
    *("id", "name", "description", "kind", "schedule", "tz"),
    *("command", "script", "args", "text", "prompt", "note"),
    *("cwd", "runtime", "image", "queue", "timeout", "env", "params"),
    *("deliver", "alert_to", "origin", "silent", "chat", "format"),
}
_DURATION_FIELDS = {"expect_every", "wait_for_outage", "jitter", "approval_timeout"}


def print_job(context: Context, stored: StoredJob) -> None:
    job = stored.job
    state = _state(context, stored)
    if stored.paused_reason:
        state += f": {stored.paused_reason}"
    facts: dict[str, object] = {
        "Job": name_with_id(job.name, job.id),
        "About": job.description,
        "State": state,
        "Trouble": stored.trouble or fault_of(stored),
        "From": stored.source,
        "Applied from": stored.applied_from,
        "Schedule": f"{describe(job.schedule)} ({job.tz})",
        "Next": "\n".join(map(shown_time, next_times(stored, 3))),
    }
    if isinstance(job.schedule, Inbound):
        facts["URL"] = f"`{command_for(stored.profile)} cron hook {job.id}` prints it"
    facts["Runs after"] = "\n".join(f"{link.name}, which {link.progress}" for link in links_of(context, job))
    facts["Followed by"] = ", ".join(later.name for later in later_jobs(context, job.id))
    if stored.last_run_at:
        facts["Last"] = (
            f"{stored.last_status} at {_local_time(job, stored.last_run_at)} (run {stored.last_run_id})"
        )
    if stored.last_status != "succeeded":
        facts["Last success"] = _local_time(job, stored.last_success_at)
    facts[job.kind.capitalize()] = action_of(job)
    if job.asks_model:
        facts["Script first"] = job.script
    facts["Runs"] = where_it_runs(context, job)
    facts["Speaks"] = when_it_speaks(context, job)
    facts["params"] = "\n".join(declared_as_lines(job.params))
    facts["env"] = ", ".join(job.env)
    if stored.state == "paused" and not stored.last_run_at and not stored.pause and job.traits.fields:
        cron = f"{command_for(stored.profile)} cron"
        facts["To go live"] = f"try it with `{cron} try {job.id}`, and then run `{cron} resume {job.id}`"
    print_facts(facts | _other_fields(job))


def name_with_id(name: str, job_id: str) -> str:
    if name == job_id:
        return name
    return f"{name} ({job_id})"


def _local_time(job: Job, moment: datetime | None) -> str:
    if moment is None:
        return ""
    return shown_time(moment.astimezone(job.zone))


def _state(context: Context, stored: StoredJob) -> str:
    """A job counts as completed once its last slot has become a run. The text also says if that run is unfinished."""
    if (
        stored.state == "completed"
        and stored.fires
        and context.store.jobs.has_unfinished_runs(stored.profile, stored.job.id)
    ):
        return "last run pending"
    return state_in_words(stored)


def state_in_words(stored: StoredJob) -> str:
    if stored.muted_until:
        return f"{_schedule_state(stored)}, muted until {_local_time(stored.job, stored.muted_until)}"
    return _schedule_state(stored)


def _schedule_state(stored: StoredJob) -> str:
    if stored.paused_until:
        return f"paused until {shown_time(stored.paused_until)}"
    if stored.pause:
        return "paused with all jobs"
    return stored.state


def _other_fields(job: Job) -> dict[str, object]:
    changed = job.model_dump(mode="json", exclude_defaults=True)
    fields = {name: value for name, value in changed.items() if name not in _FIELDS_IN_WORDS}
    if "until" in fields:
        fields["until"] = _ends_in_words(job)
    for name in fields.keys() & _DURATION_FIELDS:
        fields[name] = format_duration(fields[name])
    if fields.get("dedup") == "off":
        del fields["dedup"]
    return {name: _shown_value(value) for name, value in fields.items()}


def _ends_in_words(job: Job) -> str:
    ends = []
    if job.expires:
        ends.append(_local_time(job, job.expires))
    if job.until.max_fires:
        ends.append(f"run {job.until.max_fires}")
    if job.until.done:
        ends.append("it is done")
    return ", or ".join(ends) or "you remove it"


def _shown_value(value: object) -> object:
    if isinstance(value, dict):
        value = [f"{name} {item}" for name, item in value.items()]
    if isinstance(value, list):
        return ", ".join(value) or "none"
    if value is True:
        return "true"
    return value


def print_jobs(context: Context, jobs: list[StoredJob]) -> None:
    """A table of jobs, with the status of each one's last run."""
    _print_job_table("LAST", [_row(stored, _state(context, stored), stored.last_status) for stored in jobs])


def print_changes(changes: list[tuple[StoredJob, str]]) -> None:
    """A table of jobs, with what an import has done to each. It needs no Redis."""
    _print_job_table("CHANGE", [_row(stored, state_in_words(stored), change) for stored, change in changes])


def print_url_hints(context: Context, new_jobs: list[Job]) -> None:
    """Says how to get the URL of each hook and ping. The URL is not printed, since such output often goes to a log."""
    for job in new_jobs:
        if isinstance(job.schedule, Inbound):
            say(f"`{command_for(context.profile.name)} cron hook {job.id}` prints the URL of {job.name}.")


def _row(stored: StoredJob, state: str, last_cell: str | None) -> list[str | None]:
    job = stored.job
    next_run = _local_time(job, stored.next_run_at)
    if fault_of(stored):
        next_run = "broken schedule"
    return [job.id, clipped(job.name, 40), describe(job.schedule), state, next_run, last_cell]


def _print_job_table(last_header: str, rows: list[list[str | None]]) -> None:
    print_table(["ID", "NAME", "SCHEDULE", "STATE", "NEXT", last_header], rows, wrap=["NAME", "SCHEDULE"])


def print_problems(problems: list[ImportProblem]) -> None:
    """Prints the warnings of an import, and then its errors. A problem that several jobs share is printed once."""
    places_of: dict[tuple[str, str], list[str]] = {}
    for problem in sorted(problems, key=lambda problem: problem.severity, reverse=True):
        places_of.setdefault((problem.severity, problem.message), []).append(problem.where)
    for (severity, message), places in places_of.items():
        if len(places) == 1:
            say(f"{severity.capitalize()}: {places[0]}: {message}")
        else:
            say("\n  ".join([f"{severity.capitalize()}: {message} This concerns:", *places]))
