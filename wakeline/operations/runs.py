"""Starting, reading, following and cancelling runs."""

import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from wakeline.common.errors import NotFound, StoreUnavailable, WakelineError, quoted
from wakeline.config.home import command_for
from wakeline.model.markers import is_marker
from wakeline.model.runs import Chunk, Run
from wakeline.operations.bundle_publishing import BundlePublisher
from wakeline.operations.context import Context
from wakeline.operations.following import OUTAGE_SECONDS, POLL_SECONDS, OutputReader, RunEnd
from wakeline.operations.jobs import find_job
from wakeline.operations.status import flagged
from wakeline.store.jobs import new_run_id

_LOOK_BACK = (5, 1000)


@dataclass(frozen=True)
class StartedRun:
    run: Run
    waiting: bool  # for an earlier run of its job


def run_now(context: Context, reference: str, run_id: str | None = None) -> StartedRun:
    """A second call with the same `run_id` adds no run."""
    from wakeline.runtime.broker import (
        Publisher,  # Celery takes longer to import than most commands take to run
    )

    stored, run_id = find_job(context, reference), run_id or new_run_id()
    if stored.job.queue != "default":
        # Who edits a script and runs it at once must not get the one that the beat last saw.
        with suppress(WakelineError, OSError):
            BundlePublisher(context.profile.home, context.store).publish(context.profile)
    answer = context.store.runs.start_by_hand(stored.profile, stored.job.id, run_id)
    if answer == "gone":
        raise NotFound(f"job {quoted(reference)} has just been removed")
    if answer == "full":
        raise WakelineError(
            f"too many runs of {quoted(reference)} are waiting", "Let them finish, or cancel some."
        )
    # The run is safe already. Publishing it here only spares it the wait for a beat.
    with suppress(StoreUnavailable):
        Publisher(context.store).publish_once()
    return StartedRun(get_run(context, run_id), answer == "waiting")


def get_run(context: Context, run_id: str) -> Run:
    run = context.store.runs.get(context.profile.name, run_id)
    if run is None:
        fix = f"`{command_for(context.profile.name)} runs list` shows the runs that are kept."
        raise NotFound(f"there is no run {quoted(run_id)}", fix)
    return flagged(context, [run])[0]


def list_runs(context: Context, reference: str | None, limit: int) -> list[Run]:
    runs, profile = context.store.runs, context.profile.name
    # By id first, since a removed job's history outlives it.
    found = runs.newest(profile, reference, limit)
    if reference is not None and not found:
        found = runs.newest(profile, find_job(context, reference).job.id, limit)
    return flagged(context, found)


def last_output(context: Context, reference: str) -> Run | None:
    """The job's newest run that succeeded and had something to say."""
    for limit in _LOOK_BACK:
        with suppress(NotFound):
            for run in list_runs(context, reference, limit):
                if run.status == "succeeded" and run.output.strip() and not is_marker(run.output):
                    return run
    return None


def cancel_run(context: Context, run_id: str) -> Run:
    if not context.store.runs.cancel(context.profile.name, run_id):
        raise WakelineError(f"run {run_id} has already ended: {get_run(context, run_id).status}")
    return get_run(context, run_id)


class RunWatch:
    """Looks at a run again and again. A restart of Redis does not end the watch."""

    def __init__(self, context: Context, run_id: str) -> None:
        self._context = context
        self._run_id = run_id
        self._heard = time.monotonic()

    def look(self) -> Run | None:
        """None while Redis is away. Raises StoreUnavailable once that has lasted too long."""
        try:
            run = get_run(self._context, self._run_id)
        except StoreUnavailable:
            if time.monotonic() - self._heard > OUTAGE_SECONDS:
                raise
            return None
        self._heard = time.monotonic()
        return run


def watch_run(context: Context, run_id: str) -> Iterator[Run]:
    watch = RunWatch(context, run_id)
    while True:
        if run := watch.look():
            yield run
        time.sleep(POLL_SECONDS)


def wait_for_run(context: Context, run_id: str) -> Run:
    """Until it ends, and then a moment for its deliveries."""
    return next(filter(RunEnd(context).has_come, watch_run(context, run_id)))


def run_output(context: Context, run_id: str, *, follow: bool) -> Iterator[Chunk]:
    """What the run has printed. With `follow`, as it comes, until the run ends."""
    # Before the watch, which would take a Redis that is not running for one that restarts.
    run, reader = get_run(context, run_id), OutputReader(context)
    if not follow:
        yield from reader.read(run, last=True)
        return
    for run in watch_run(context, run_id):
        with suppress(StoreUnavailable):  # the next look waits it out
            yield from reader.read(run, last=run.finished)
            if run.finished:
                return
