"""Shows what a watcher sees now. The watcher's own worker looks, changes no baseline, and fires nothing."""

import json
import secrets
import time
from contextlib import suppress

from wakeline.common.durations import format_duration
from wakeline.common.errors import BadInput, NotFound, StoreUnavailable, quoted
from wakeline.model.jobs import Job, StoredJob
from wakeline.model.watch_view import WatchView
from wakeline.operations.context import Context
from wakeline.operations.status import missing_service_warnings
from wakeline.store.policy import policy_of

POLL_SECONDS = 0.05
# Saving a job does not wait for a slow check. A chat does not either, since its thread also sends reminders.
SHORT_WAIT_SECONDS = 10
# Beside the job's timeout, a check has this long to start a container or to fetch a page.
_EXTRA_SECONDS = 90
_BASELINE_SECONDS = 3


def is_checked(job: Job) -> bool:
    """Whether the job is a watcher that a worker checks. An event, for one, needs no checks."""
    return "checked_by" in json.loads(policy_of(job))


def start_check(context: Context, job: Job) -> WatchView:
    """Asks the watcher's worker to look. The view is `pending`, or `unchecked` if there is no such worker."""
    if not is_checked(job):
        cause = f"job {quoted(job.name)} does not watch anything that can be checked"
        if job.traits.runs_elsewhere:
            raise BadInput(cause, "To see the pings that have come, use `wakeline runs list`.")
        raise BadInput(cause, "To see what its run would do, use `wakeline cron try`.")
    views, profile = context.store.watch_views, context.profile.name
    worker = views.worker_for(job.queue)
    view = WatchView(
        id=secrets.token_hex(8), job_id=job.id, status="pending", asked_at=context.store.now(), worker=worker
    )
    if worker:
        views.ask(profile, view, _time_limit(job))
    else:
        view = view.unchecked(_why_no_worker(context, job))
        views.save(profile, view)
    return view


def _time_limit(job: Job) -> float:
    return job.timeout + _EXTRA_SECONDS


def _why_no_worker(context: Context, job: Job) -> str:
    warnings = missing_service_warnings(context, job.queue, kinds=["worker"])
    if warnings:
        return warnings[0]
    return (
        f"The worker for the watchers of queue {job.queue} is starting, has just stopped, or is of an older "
        "release. Try again in a few seconds, and then see `wakeline status`."
    )


def current_view(context: Context, job: Job, view_id: str) -> WatchView:
    """The view as it is now. It is `pending` only while its worker may still answer."""
    views = context.store.watch_views
    view = views.get(context.profile.name, view_id)
    if view is None or view.job_id != job.id:
        raise NotFound("the result of this check is no longer kept", "Check again.")
    if view.status != "pending":
        return view
    if not views.is_listening(str(view.worker)):
        return view.unchecked(f"Worker {view.worker} stopped before it had answered. Try again.")
    if (context.store.now() - view.asked_at).total_seconds() > _time_limit(job):
        limit = format_duration(_time_limit(job))
        return view.unchecked(f"Worker {view.worker} did not answer within {limit}. See its log.")
    return view


def check_now(context: Context, job: Job, seconds: float = float("inf")) -> WatchView:
    """Checks the watcher, and waits for the result. The view is still `pending` if `seconds` were not enough."""
    view, deadline = start_check(context, job), time.monotonic() + seconds
    while view.status == "pending" and time.monotonic() < deadline:
        time.sleep(POLL_SECONDS)
        view = current_view(context, job, view.id)
    return view


def is_checked_when_saved(stored: StoredJob) -> bool:
    """A command may do anything, so that of a paused job is run only when the user asks."""
    is_paused_command = stored.state != "scheduled" and stored.job.schedule.kind == "command"
    return is_checked(stored.job) and not is_paused_command


def view_of_saved(context: Context, stored: StoredJob) -> WatchView | None:
    """What a watcher that was just saved sees, or None for any other job. It never makes the saving look failed."""
    if not is_checked_when_saved(stored):
        return None
    try:
        view = check_now(context, stored.job, SHORT_WAIT_SECONDS)
    except (StoreUnavailable, NotFound) as error:
        return WatchView(
            id="", job_id=stored.job.id, status="unchecked", asked_at=stored.created_at, problem=str(error)
        )
    if view.status == "ok" and stored.state == "scheduled":
        with suppress(StoreUnavailable):
            _wait_for_baseline(context, stored.job)
    return view


def _wait_for_baseline(context: Context, job: Job) -> None:
    """A user who has been shown the subject may change it at once, and then expects the watcher to fire."""
    deadline = time.monotonic() + _BASELINE_SECONDS
    while time.monotonic() < deadline:
        if context.store.watch_views.baseline(context.profile.name, job.id) is not None:
            return
        time.sleep(POLL_SECONDS)
