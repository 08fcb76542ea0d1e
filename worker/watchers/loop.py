"""The watchers' main loop: holds the leases on this worker's queues, and starts each check when it is due."""

import time
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache, partial
from threading import Event

from wakeline.common.errors import StoreUnavailable
from wakeline.config.home import Home, Profile
from wakeline.runtime.service import ServiceRuntime
from wakeline.schedules import Watch
from wakeline.store.watchers import WatcherLeases
from worker.sandbox.runtimes import Sandbox
from worker.watchers.active_watcher import ActiveWatcher
from worker.watchers.agenda import Agenda
from worker.watchers.check import CheckContext
from worker.watchers.check_pool import CheckPool
from worker.watchers.kinds import PACES

_RENEW_SECONDS = 1.0
# Checks that are due at nearly the same time share a thread.
_SHORTEST_WAIT = 0.02


class WatcherLoop:
    def __init__(
        self, home: Home, service_runtime: ServiceRuntime, sandbox: Sandbox, queues: Sequence[str]
    ) -> None:
        self._home = home
        self._service_runtime = service_runtime
        self._sandbox = sandbox
        self._queues = tuple(queues)
        self._check_pools = {kind: CheckPool(pace) for kind, pace in PACES.items()}
        self._watchers: dict[tuple[object, ...], ActiveWatcher] = {}
        self._agenda: Agenda[ActiveWatcher] = Agenda()
        self._refusal = Event()
        self._holding: WatcherLeases | None = None
        self._renew_at = 0.0

    def run(self, stop: Event) -> None:
        try:
            while not stop.is_set():
                with self._service_runtime.log_errors("Watching"):
                    next_step_at = self._step(time.monotonic())
                    stop.wait(max(next_step_at - time.monotonic(), _SHORTEST_WAIT))
        finally:
            for watcher in self._watchers.values():
                watcher.context.cancel.set()
            with suppress(StoreUnavailable):  # the leases then run out by themselves
                self._service_runtime.store.watchers.release(self._service_runtime.id, self._queues)

    def _step(self, now: float) -> float:
        """Renews the leases if it is time, and starts the due checks. Returns when the next step is needed."""
        if now >= self._renew_at:
            holding = self._service_runtime.store.watchers.hold(self._service_runtime.id, self._queues)
            if holding != self._holding or self._refusal.is_set():
                self._holding = None  # so that a load which fails is tried again
                self._refusal.clear()
                self._load(holding, now)
            self._holding = holding
            self._renew_at = now + _RENEW_SECONDS
        self._start_due(now)
        next_at = min(self._renew_at, self._agenda.next_at)
        for check_pool in self._check_pools.values():
            call_again_at = check_pool.start_threads(now)
            if call_again_at:
                next_at = min(next_at, call_again_at)
        return next_at

    def _load(self, holding: WatcherLeases, now: float) -> None:
        """Reads the watchers of the queues that we hold. Starts the new ones, and stops those that have gone."""
        at_rest = {key for key, watcher in self._watchers.items() if watcher.busy_since is None}
        stored = []
        if holding.queues:
            stored = self._service_runtime.store.watchers.of_queues(holding.queues)
        gone = self._watchers  # until they are found among the stored ones
        self._watchers = {}
        for watched in stored:
            job = watched.stored.job
            profile = self._home.profile(watched.stored.profile)
            if not isinstance(job.schedule, Watch) or job.schedule.kind not in PACES:
                continue
            # A watcher whose checks are to come at other times is started anew, with the baseline that it has.
            timing = (job.schedule.kind, job.schedule.every, job.schedule.checked, job.tz)
            key = (profile.name, job.id, watched.epoch, timing)
            watcher = gone.pop(key, None)
            if watcher:
                watcher.refresh(watched, key in at_rest)
            else:
                redis = self._service_runtime.store.connection
                context = CheckContext(job, job.schedule, profile, self._sandbox, redis, Event())
                watcher = ActiveWatcher(watched, context, self._service_runtime, self._refusal)
                self._agenda.add(now, watcher)
            self._watchers[key] = watcher
        for watcher in gone.values():
            watcher.context.cancel.set()
        self._agenda.remove(set(gone.values()))
        # A refused watcher whose check was still under way has not taken the stored baseline, so load again.
        if any(watcher.refused for watcher in self._watchers.values()):
            self._refusal.set()

    def _start_due(self, now: float) -> None:
        next_tick = cache(partial(self._next_tick, now))
        wall_time = datetime.now(UTC)

        def again_at(watcher: ActiveWatcher) -> float:
            if watcher.clock:
                return now + watcher.clock.seconds_to_next_look(wall_time)
            every = watcher.context.watch.every or watcher.pace.every
            if every:
                return now + every
            return next_tick(watcher.context.profile)

        due = self._agenda.advance(now, again_at)
        busy = [watcher for watcher in due if watcher.busy_since is not None]
        for watcher in due:
            if watcher.clock and not watcher.clock.is_due(wall_time):
                continue
            if watcher.busy_since is None and not watcher.refused:
                watcher.busy_since = now
                self._check_pools[watcher.context.watch.kind].add(watcher.check)
        for watcher in busy:  # last, since it may need Redis
            watcher.notice_hang(now)

    def _next_tick(self, now: float, profile: Profile) -> float:
        """The next multiple of `pulse.tick`. All watchers that go by it are due together, so the loop wakes once."""
        tick = profile.usable_settings.pulse.tick
        return max((now // tick + 1) * tick, now + _SHORTEST_WAIT)
