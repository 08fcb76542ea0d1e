"""Jobs, for people."""

from console.cli.printing import clipped, print_facts, print_table, shown_time
from console.job_words import action_of, when_it_speaks, where_it_runs
from wakeline.common.durations import format_duration
from wakeline.model.jobs import StoredJob
from wakeline.operations.context import Context
from wakeline.operations.jobs import next_times
from wakeline.schedules import describe

_USUAL = ("id", "name", "description", "kind", "schedule", "tz", "command", "script", "args", "text", "cwd")
_TOLD = (
    *_USUAL,
    "runtime",
    "image",
    "queue",
    "timeout",
    "deliver",
    "alert_to",
    "origin",
    "silent",
    "env",
    "prompt",
    "note",
    "chat",
    "format",
)


def print_job(context: Context, stored: StoredJob) -> None:
    job = stored.job
    others = {n: v for n, v in job.model_dump(mode="json", exclude_defaults=True).items() if n not in _TOLD}
    if job.expires:
        others["until"]["expires"] = shown_time(job.expires.astimezone(job.zone))
    for name in others.keys() & {"expect_every", "wait_for_outage"}:
        others[name] = format_duration(others[name])
    success = stored.last_success_at and shown_time(stored.last_success_at.astimezone(job.zone))
    last = stored.last_run_at and shown_time(stored.last_run_at.astimezone(job.zone))
    print_facts(
        {
            "Job": job.id if job.name == job.id else f"{job.name} ({job.id})",
            "About": job.description,
            "State": _state(context, stored) + (f": {stored.paused_reason}" if stored.paused_reason else ""),
            "Trouble": stored.trouble,
            "From": stored.source,
            "Schedule": f"{describe(job.schedule)} ({job.tz})",
            "Next": "\n".join(map(shown_time, next_times(stored, 3))),
            "Last": last and f"{stored.last_status} at {last} (run {stored.last_run_id})",
            "Last success": success if stored.last_status != "succeeded" else None,
            job.kind.capitalize(): action_of(job),
            "Script first": job.script if job.asks_model else None,
            "Runs": where_it_runs(context, job),
            "Speaks": when_it_speaks(context, job),
            "env": ", ".join(job.env),
            **{name: _plain(value) for name, value in others.items() if (name, value) != ("dedup", "off")},
        }
    )


def _state(context: Context, stored: StoredJob) -> str:
    """A job is completed once its last slot has become a run, and that run may still be waiting."""
    if (
        stored.state == "completed"
        and stored.fires
        and context.store.jobs.has_unfinished_runs(stored.profile, stored.job.id)
    ):
        return "last run pending"
    return stored.state


def _plain(value: object) -> object:
    if isinstance(value, dict):
        value = [f"{name} {item}" for name, item in value.items()]
    return (
        ", ".join(value) or "none"
        if isinstance(value, list)
        else str(value).lower()
        if value is True
        else value
    )


def print_jobs(
    jobs: list[StoredJob], changes: list[str] | None = None, context: Context | None = None
) -> None:
    """With a context, it also looks whether the last run of a completed job has ended."""
    rows = (
        [
            stored.job.id,
            clipped(stored.job.name, 40),
            describe(stored.job.schedule),
            _state(context, stored) if context else stored.state,
            shown_time(stored.next_run_at and stored.next_run_at.astimezone(stored.job.zone)),
            changes[index] if changes else stored.last_status,
        ]
        for index, stored in enumerate(jobs)
    )
    print_table(
        ["ID", "NAME", "SCHEDULE", "STATE", "NEXT", "CHANGE" if changes else "LAST"],
        rows,
        ["NAME", "SCHEDULE"],
    )
