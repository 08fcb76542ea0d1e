"""Starting, reading, following and cancelling runs."""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass

from wakeline.common.errors import NotFound, StoreUnavailable, WakelineError, quoted
from wakeline.config.home import command_for
from wakeline.model.jobs import StoredJob
from wakeline.model.markers import is_marker
from wakeline.model.params import checked_values
from wakeline.model.runs import Run
from wakeline.operations.bundle_publishing import BundlePublisher
from wakeline.operations.chains import latest_inputs
from wakeline.operations.context import Context
from wakeline.operations.following import OUTAGE_SECONDS, POLL_SECONDS, OutputReader, RunEnd
from wakeline.operations.jobs import find_job
from wakeline.operations.log_reader import Printed
from wakeline.operations.status import with_unserved_reasons
from wakeline.runtime.output_files import with_output
from wakeline.runtime.payloads import read_payload
from wakeline.runtime.run_files import NoBeat, RunFiles
from wakeline.store.jobs import new_run_id
from wakeline.store.runs import TrySettings

# How many runs to search for a job's last output: a few at first, since it is usually among the newest.
_LOOK_BACK_LIMITS = (5, 1000)


@dataclass(frozen=True)
class StartedRun:
    run: Run
    waiting: bool  # the run waits for an earlier run of its job


def run_now(
    context: Context, reference: str, run_id: str | None = None, params: Mapping[str, object] | None = None
) -> StartedRun:
    """Queues a run of the job, outside its schedule. A second call with the same `run_id` adds no run."""
    return queue_run(context, find_job(context, reference), run_id, None, params=params)


def queue_run(
    context: Context,
    stored: StoredJob,
    run_id: str | None,
    as_try: TrySettings | None,
    retry_of: Run | None = None,
    params: Mapping[str, object] | None = None,
) -> StartedRun:
    """Queues a run by hand, or a try. A retry gets the parameters and the inputs of the run that it repeats."""
    if stored.job.traits.runs_elsewhere:
        cause = f"job {quoted(stored.job.name)} only waits for pings, so there is nothing to run here"
        raise WakelineError(cause, "Run it on the machine that sends them.")
    values = checked_values(stored.job.params, retry_of.params if retry_of else params or {})
    inputs = retry_of.inputs if retry_of else latest_inputs(context, stored.job)
    run_id = run_id or new_run_id()
    if stored.job.queue != "default":
        # The job may run on another machine. Publish the profile now, in case its script was edited just before.
        with suppress(WakelineError, OSError):
            BundlePublisher(context.profile.home, context.store).publish(context.profile)
    payload = None
    if retry_of and retry_of.has_payload:
        # The new run has a copy of its own, so that it outlasts the failed one.
        run_files = RunFiles(context.profile, context.store, stored.job.id, run_id)
        payload = read_payload(retry_of, context.profile, context.store).keep(run_files)
    answer = context.store.runs.start_by_hand(
        stored.profile, stored.job.id, run_id, as_try, retry_of, payload, values, inputs
    )
    if answer == "gone":
        raise NotFound(f"job {quoted(stored.job.name)} has just been removed")
    if answer == "full":
        raise WakelineError(
            f"too many runs of {quoted(stored.job.name)} are waiting", "Let them finish, or cancel some."
        )
    # The run is stored already, and a beat would publish it. Doing that here only makes it start sooner.
    with suppress(StoreUnavailable):
        context.store.queues.publish()
    return StartedRun(get_run(context, run_id), answer == "waiting")


def get_run(context: Context, run_id: str) -> Run:
    run = context.store.runs.get(context.profile.name, run_id)
    if run is None:
        fix = f"`{command_for(context.profile.name)} runs list` shows the runs that are kept."
        raise NotFound(f"there is no run {quoted(run_id)}", fix)
    return with_unserved_reasons(context, [with_output(context.profile, context.store, run)])[0]


def list_runs(context: Context, reference: str | None, limit: int) -> list[Run]:
    """The newest runs of the job with this id or name, or of all jobs if `reference` is None.

    Their output may be excerpts.
    """
    runs, profile = context.store.runs, context.profile.name
    # The reference is tried as an id first, because a removed job cannot be found but still has its history.
    found = runs.newest(profile, reference, limit)
    if reference is not None and not found:
        found = runs.newest(profile, find_job(context, reference).job.id, limit)
    return with_unserved_reasons(context, found)


def last_output(context: Context, reference: str) -> Run | None:
    """The job's newest run that succeeded and had something to say."""
    for limit in _LOOK_BACK_LIMITS:
        with suppress(NotFound):
            for listed in list_runs(context, reference, limit):
                if listed.status != "succeeded":
                    continue
                run = with_output(context.profile, context.store, listed)
                if run.output.strip() and not is_marker(run.output):
                    return run
    return None


def cancel_run(context: Context, run_id: str) -> Run:
    if not context.store.runs.cancel(context.profile.name, run_id):
        raise WakelineError(f"run {run_id} has already ended: {get_run(context, run_id).status}")
    return get_run(context, run_id)


class RunWatch:
    """Polls one run, and keeps going through a restart of Redis."""

    def __init__(self, context: Context, run_id: str) -> None:
        self._context = context
        self._run_id = run_id
        self._last_answer_at = time.monotonic()

    def look(self) -> Run | None:
        """The run as it is now, or None while Redis is away. Raises StoreUnavailable if it stays away too long."""
        try:
            run = get_run(self._context, self._run_id)
        except StoreUnavailable:
            if time.monotonic() - self._last_answer_at > OUTAGE_SECONDS:
                raise
            return None
        self._last_answer_at = time.monotonic()
        return run


def watch_run(context: Context, run_id: str) -> Iterator[Run]:
    """Yields the run's current state at short intervals, without end."""
    watch = RunWatch(context, run_id)
    while True:
        if run := watch.look():
            yield run
        time.sleep(POLL_SECONDS)


def wait_for_run(
    context: Context,
    run_id: str,
    *,
    for_deliveries: bool = True,
    meanwhile: Callable[[Run], None] | None = None,
) -> Run:
    """Waits until the run ends, and with `for_deliveries` a moment longer. `meanwhile` gets each state before that."""
    end = RunEnd(context)
    for run in watch_run(context, run_id):
        if run.finished and (not for_deliveries or end.has_come(run)):
            break
        if meanwhile:
            meanwhile(run)
    return run


def run_output(context: Context, run_id: str, *, follow: bool) -> Iterator[Printed]:
    """What the run has printed. With `follow`, as it comes, until the run ends."""
    # The run is read once here, so that the call fails at once if Redis is not running. `watch_run` would wait for
    # Redis to come back.
    run, reader = get_run(context, run_id), OutputReader(context)
    if not follow:
        yield from reader.read(run, last=True)
        return
    for run in watch_run(context, run_id):
        try:
            yield from reader.read(run, last=run.finished)
        except StoreUnavailable as error:
            if run.finished and isinstance(error, NoBeat):
                raise
            continue  # the next poll waits for Redis
        if run.finished:
            return
