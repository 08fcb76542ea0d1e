"""Runs a job again with the payload of an earlier run. Apart from `retries`, only this repeats an item."""

from collections.abc import Sequence
from contextlib import suppress

from wakeline.common.errors import BadInput, WakelineError
from wakeline.config.home import command_for
from wakeline.model.runs import Run
from wakeline.operations.context import Context
from wakeline.operations.jobs import find_job
from wakeline.operations.runs import get_run, queue_run
from wakeline.runtime.payloads import read_payload
from wakeline.runtime.run_files import FileGone, RunFiles
from wakeline.store.jobs import new_run_id
from wakeline.store.runs import Rerun

_MAX_RUNS_SEARCHED = 10_000


def rerun(context: Context, run_id: str) -> Run:
    """Queues a run with the payload of this one, and returns it."""
    run, command = get_run(context, run_id), command_for(context.profile.name)
    if not run.has_payload:
        raise BadInput(f"run {run.id} had no items", f"To run its job again: {command} cron run {run.job_id}")
    if not run.finished:
        raise WakelineError(f"run {run.id} has not ended", "Wait for it, or cancel it.")
    # An alert may be acted on twice, or by two people.
    if run.rerun_by and context.store.runs.get(run.profile, run.rerun_by):
        fix = f"To run them once more: {command} runs rerun {run.rerun_by}"
        raise WakelineError(
            f"the items of run {run.id} have been run again already, by run {run.rerun_by}", fix
        )
    return _queue(context, run)


def rerun_failed(context: Context, reference: str) -> list[Run]:
    """Queues a run for each of the job's runs whose payload has had no success and no rerun, oldest first."""
    job = find_job(context, reference).job
    history = context.store.runs.newest(context.profile.name, job.id, _MAX_RUNS_SEARCHED)
    started, gone = [], []
    for run in reversed(history):
        if run.has_payload and run.finished and run.status != "succeeded" and not run.rerun_by:
            with suppress(FileGone):
                started.append(_queue(context, run))
                continue
            gone.append(run.id)
    if gone:
        cause = f"the items of these runs are no longer kept: {', '.join(gone)}"
        raise FileGone(cause, f"Other runs that were queued again: {len(started)}.")
    return started


def summary(started: Sequence[Run]) -> str:
    lines = [f"Run {run.id} is queued, with the items of run {run.rerun_of}." for run in started]
    return "\n".join(lines) or "No run of this job has items that are still to be done."


def _queue(context: Context, run: Run) -> Run:
    stored, run_id = find_job(context, run.job_id), new_run_id()
    # The new run has a copy of its own, so that it outlasts the earlier run.
    payload = read_payload(run, context.profile, context.store)
    copy = payload.keep(RunFiles(context.profile, context.store, stored.job.id, run_id))
    return queue_run(context, stored, run_id, None, Rerun(run.id, run.rerun_by, copy.model_dump_json())).run
