"""What a person can do about an alert: retry the failed run, or mute its job for a while."""

from collections.abc import Collection
from datetime import timedelta

from wakeline.common.errors import WakelineError, quoted
from wakeline.model.job_changes import ChangeNote
from wakeline.model.jobs import StoredJob
from wakeline.model.messages import digest
from wakeline.model.runs import FAILURES, Run
from wakeline.operations.context import Context
from wakeline.operations.jobs import find_job
from wakeline.operations.pauses import read_pause_end
from wakeline.operations.runs import StartedRun, queue_run

_DEFAULT_MUTE = timedelta(days=1)
# How many runs to search: a few at first, since the one that is meant is usually among the newest.
_LOOK_BACK_LIMITS = (5, 1000)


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
    if failed.status not in FAILURES:
        raise WakelineError(f"that run of {name} has not failed: its status is {failed.status}")
    run_id = digest("retry", failed.id)[:16]
    earlier = context.store.runs.get(context.profile.name, run_id)
    if earlier:
        raise WakelineError(f"{name} has been retried already, and that run's status is {earlier.status}")
    return queue_run(context, find_job(context, failed.job_id), run_id, None, retry_of=failed)
