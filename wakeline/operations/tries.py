"""Starts a try: a run of a job that sends nothing, and leaves no trace on any job. docs/trying.md has the rules."""

from collections.abc import Mapping
from datetime import datetime, timedelta

from wakeline.common.errors import BadInput, quoted
from wakeline.model.catch_up import slot_after
from wakeline.model.entries import build_job, merged_entry
from wakeline.model.job_slots import owed_slots, schedule_fault
from wakeline.model.jobs import Job, StoredJob
from wakeline.operations.context import Context
from wakeline.operations.jobs import find_job
from wakeline.operations.runs import StartedRun, queue_run
from wakeline.schedules import Hook, Untimed, Watch
from wakeline.store.runs import TrySettings

_MONTH = timedelta(days=30)
_MAX_CHANGE = 6000  # about as much as a watcher collects


def start_try(
    context: Context,
    reference: str,
    prompt: str | None = None,
    change: str | None = None,
    params: Mapping[str, object] | None = None,
) -> StartedRun:
    """Queues a try. `prompt` replaces the job's prompt or note, and `change` stands for what its watcher saw."""
    stored, now = find_job(context, reference), context.store.now()
    if prompt is not None:
        _check_prompt(stored.job, prompt, now)
    if change is not None:
        _check_change(stored.job, change)
    settings = TrySettings(prompt, change, _runs_in_month(stored, now))
    return queue_run(context, stored, None, settings, params=params)


def _check_prompt(job: Job, prompt: str, now: datetime) -> None:
    if not job.traits.uses_model:
        raise BadInput(
            f"job {quoted(job.name)} is a {job.kind} job, which has no prompt",
            "Leave it out.",
            field="prompt",
        )
    if not prompt.strip():
        raise BadInput("it is empty", "Give a text, or leave it out to use the job's own.", field="prompt")
    build_job(
        merged_entry(job, {job.traits.fields[0]: prompt}), job.zone, now
    )  # raises if no job may have it


def _check_change(job: Job, change: str) -> None:
    if not isinstance(job.schedule, Watch | Hook):
        raise BadInput(f"job {quoted(job.name)} has no watcher", "Leave it out.", field="change")
    if len(change) > _MAX_CHANGE:
        fix = "Shorten it, since a watcher passes on no more than that."
        raise BadInput(f"it is over {_MAX_CHANGE:,} characters", fix, field="change")


def _runs_in_month(stored: StoredJob, now: datetime) -> int | None:
    """How often the job runs in the next 30 days if it is not paused. None if its schedule does not tell."""
    job = stored.job
    if isinstance(job.schedule, Untimed) or schedule_fault(job, now):
        return None
    if stored.state == "completed":
        return 0
    if job.schedule.kind == "once" and job.schedule.run_at <= now:
        return 1  # it runs when it is resumed
    first, end = slot_after(job, now), now + _MONTH
    if job.expires:
        end = min(end, job.expires)
    if first is None or first > end:
        return 0
    count = owed_slots(job, first, end, keep=1).count
    if job.run_limit is None:
        return count
    return min(count, max(job.run_limit - stored.fires, 0))
