"""What a person can do about an alert: retry the failed run, or mute its job for a while."""

from collections.abc import Collection
from datetime import timedelta

from wakeline.common.errors import NotFound, WakelineError, quoted
from wakeline.model.job_changes import ChangeNote
from wakeline.model.jobs import StoredJob
from wakeline.model.messages import digest
from wakeline.model.runs import FAILURES, Run
from wakeline.operations.context import Context
from wakeline.operations.jobs import find_job
from wakeline.operations.pauses import read_pause_end
from wakeline.operations.runs import StartedRun, queue_run
from wakeline.runtime.run_files import FileGone

_DEFAULT_MUTE = timedelta(days=1)
# How many runs to search: a few at first, since the one that is meant is usually among the newest.
_LOOK_BACK_LIMITS = (5, 1000)
_MAX_RUNS_SEARCHED = 10_000


def mute(context: Context, reference: str, until: str | None = None) -> StoredJob:
    """Holds back the job's alerts for a day, or until the length or the time that a user gave."""
    job = find_job(context, reference).job
    end = read_pause_end(context, until, job.zone) or context.store.now() + _DEFAULT_MUTE
    context.store.jobs.mute(context.profile.name, job.id, end, ChangeNote(context.author))
    return find_job(context, job.id)


def unmute(context: Context, reference: str) -> StoredJob:
    job = find_job(context, reference).job
    context.store.jobs.mute(context.profile.name, job.id, None, ChangeNote(context.author))
    return find_job(context, job.id)


def newest_run(context: Context, job_id: str, statuses: Collection[str]) -> Run | None:
    """The job's newest run that has one of these statuses."""
    for limit in _LOOK_BACK_LIMITS:
        for run in context.store.runs.newest(context.profile.name, job_id, limit):
            if run.status in statuses:
                return run
    return None


def retry(context: Context, failed: Run) -> StartedRun:
    """Runs the job again, with what its watcher saw then. A failed run is retried only once, whoever asks."""
    name = quoted(failed.job_name)
    if failed.status not in FAILURES and not _has_payload_to_do(failed):
        raise WakelineError(f"that run of {name} has not failed: its status is {failed.status}")
    run_id = digest("retry", failed.id)[:16]
    earlier = context.store.runs.get(context.profile.name, run_id)
    if earlier:
        raise WakelineError(f"{name} has been retried already, and that run's status is {earlier.status}")
    if failed.retried_by:
        raise WakelineError(f"{name} has been retried already")
    return queue_run(context, find_job(context, failed.job_id), run_id, None, retry_of=failed)


def retry_job(context: Context, reference: str) -> list[StartedRun]:
    """Retries each run whose items are still to be done, oldest first, or else the job's last failed run."""
    job = find_job(context, reference).job
    history = context.store.runs.newest(context.profile.name, job.id, _MAX_RUNS_SEARCHED)
    if not any(run.has_payload for run in history):
        failed = next((run for run in history if run.status in FAILURES), None)
        if failed is None:
            raise NotFound(f"{quoted(job.name)} has no failed run")
        return [retry(context, failed)]
    to_do = [run for run in reversed(history) if _has_payload_to_do(run) and not run.retried_by]
    if not to_do:
        raise NotFound(f"no run of {quoted(job.name)} has items that are still to be done")
    started, gone = [], []
    for run in to_do:
        try:
            started.append(retry(context, run))
        except FileGone:
            gone.append(run.id)
    if gone:
        cause = f"the items of these runs are no longer kept: {', '.join(gone)}"
        raise FileGone(cause, f"Other runs that were started again: {len(started)}.")
    return started


def _has_payload_to_do(run: Run) -> bool:
    """No later run gets the payload of one that was skipped or cancelled, so these can be retried too."""
    return run.has_payload and run.finished and run.status != "succeeded"
