"""Answers `cron check`: runs a watcher's check once more, and stores what it saw instead of a baseline."""

from functools import partial
from threading import Thread
from typing import Any

from wakeline.access.watch_access import check_queue
from wakeline.common.errors import WakelineError
from wakeline.config.home import Home, Profile
from wakeline.model.watch_view import WatchView
from wakeline.runtime.service import ServiceRuntime
from wakeline.schedules import Watch
from wakeline.store.watchers import Change
from worker.sandbox.runtimes import Sandbox
from worker.watchers.check import CheckContext, Observation
from worker.watchers.excerpt import shown_line
from worker.watchers.kinds import PACES, check_for
from worker.watchers.sight import Sight
from worker.watchers.snapshot import masked
from worker.watchers.trouble import shown_trouble, trouble_from

_MAX_LINES = 100


class ChecksByHand:
    def __init__(self, home: Home, service_runtime: ServiceRuntime, sandbox: Sandbox) -> None:
        self._home = home
        self._service_runtime = service_runtime
        self._sandbox = sandbox
        self._views = service_runtime.store.watch_views

    def serve(self) -> None:
        self._views.serve(self._service_runtime.id, self._start, self._service_runtime.stop)

    def _start(self, profile: str, view_id: str) -> None:
        Thread(target=self._answer, args=(profile, view_id), name="Checking by hand", daemon=True).start()

    def _answer(self, profile: str, view_id: str) -> None:
        runtime = self._service_runtime
        with runtime.log_errors("Checking a watcher by hand"):
            pending = runtime.retry_until_available(partial(self._views.get, profile, view_id))
            if pending is None:
                return
            try:
                view = self._look(self._home.profile(profile), pending)
            except WakelineError as error:
                view = pending.unchecked(f"On worker {runtime.id}: {error}")
            if not runtime.stop.is_set():  # a check that the shutdown has cut short says nothing
                runtime.retry_until_available(partial(self._views.save, profile, view))

    def _look(self, profile: Profile, pending: WatchView) -> WatchView:
        store = self._service_runtime.store
        stored = store.jobs.get(profile.name, pending.job_id)
        if stored is None:
            raise WakelineError("the job has been removed.")
        job, watch = stored.job, stored.job.schedule
        if not isinstance(watch, Watch) or watch.kind not in PACES:
            raise WakelineError("the job is no longer a watcher that can be checked.")
        stop = self._service_runtime.stop
        context = CheckContext(job, watch, profile, self._sandbox, store.connection, stop, by_hand=True)
        baseline = self._views.baseline(profile.name, job.id)
        try:
            check_queue(job, watch)
            observation = check_for(context).look(baseline) or Observation(baseline or "")
            found = _found(observation, baseline, context)
        except Exception as error:
            found = {"status": "failed", "problem": trouble_from(error, context)}
        return pending.model_copy(update=found)


def _sight(observation: Observation, baseline: str | None) -> Sight:
    if observation.sight:
        return observation.sight
    if baseline is None and observation.change:  # with no baseline, all that it sees is new
        return Sight("Its check works, and finds this.", _lines_of(observation.change))
    return Sight("Its check works.")


def _lines_of(change: Change) -> tuple[str, ...]:
    if change.more:
        return (*change.lines, f"(and {change.more:,} more)")
    return tuple(change.lines)


def _found(observation: Observation, baseline: str | None, context: CheckContext) -> dict[str, Any]:
    """The fields of the view that the observation fills."""
    sight, mask = _sight(observation, baseline), context.mask()
    lines = masked(sight.lines, mask)
    found: dict[str, Any] = {
        "status": "ok",
        "summary": shown_trouble(sight.summary, context),
        "lines": tuple(shown_line(line, mask) for line in lines[:_MAX_LINES]),
        "more": len(lines[_MAX_LINES:]),
        "notes": tuple(shown_trouble(note, context) for note in sight.notes),
    }
    if observation.blind:
        return found | {"status": "failed", "problem": shown_trouble(observation.blind, context)}
    if baseline is None:
        return found
    change = observation.change
    if change is None:
        return found | {"would_fire": False}
    return found | {"would_fire": True, "change": _lines_of(change)}
