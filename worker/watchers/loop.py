"""Holds the leases on watchers, and starts each check when it is due."""

import time
from collections.abc import Sequence
from contextlib import suppress
from functools import cache, partial
from threading import Event

from wakeline.common.errors import StoreUnavailable
from wakeline.config.home import Home, Profile
from wakeline.runtime.service import ServiceRuntime
from wakeline.schedules import Watch
from wakeline.store.watchers import Holding
from worker.sandbox.runtimes import Sandbox
from worker.watchers.active_watcher import ActiveWatcher
from worker.watchers.agenda import Agenda
from worker.watchers.check import Setting
from worker.watchers.check_pool import CheckPool
from worker.watchers.kinds import PACES

_HOLD_SECONDS = 1.0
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
        self._watchers: dict[tuple[str, str, str], ActiveWatcher] = {}
        self._agenda: Agenda[ActiveWatcher] = Agenda()
        self._refusal = Event()
        self._holding: Holding | None = None
        self._hold_at = 0.0

    def run(self, stop: Event) -> None:
        try:
            while not stop.is_set():
                with self._service_runtime.log_errors("Watching"):
                    stop.wait(max(self._turn(time.monotonic()) - time.monotonic(), _SHORTEST_WAIT))
        finally:
            for watcher in self._watchers.values():
                watcher.setting.cancel.set()
            with suppress(StoreUnavailable):  # the leases then run out by themselves
                self._service_runtime.store.watchers.release(self._service_runtime.id, self._queues)

    def _turn(self, now: float) -> float:
        """Returns when the next turn is needed."""
        if now >= self._hold_at:
            holding = self._service_runtime.store.watchers.hold(self._service_runtime.id, self._queues)
            if holding != self._holding or self._refusal.is_set():
                self._holding = None  # so that a load which fails is tried again
                self._refusal.clear()
                self._load(holding, now)
            self._holding, self._hold_at = holding, now + _HOLD_SECONDS
        self._start_due(now)
        hiring = [at for check_pool in self._check_pools.values() if (at := check_pool.start_threads(now))]
        return min([self._hold_at, *hiring, self._agenda.next_at])

    def _load(self, holding: Holding, now: float) -> None:
        at_rest = {key for key, watcher in self._watchers.items() if watcher.busy_since is None}
        found = self._service_runtime.store.watchers.of_queues(holding.queues) if holding.queues else []
        gone, self._watchers = self._watchers, {}
        for watched in found:
            job, profile = watched.stored.job, self._home.profile(watched.stored.profile)
            if not isinstance(job.schedule, Watch) or job.schedule.kind not in PACES:
                continue
            key = (profile.name, job.id, watched.epoch)
            if watcher := gone.pop(key, None):
                watcher.refresh(watched, key in at_rest)
            else:
                redis = self._service_runtime.store.connection
                setting = Setting(job, job.schedule, profile, self._sandbox, redis, Event())
                watcher = ActiveWatcher(watched, setting, self._service_runtime, self._refusal)
                self._agenda.add(now, watcher)
            self._watchers[key] = watcher
        for watcher in gone.values():
            watcher.setting.cancel.set()
        self._agenda.remove(set(gone.values()))
        if any(watcher.refused for watcher in self._watchers.values()):  # its check was still under way
            self._refusal.set()

    def _start_due(self, now: float) -> None:
        next_tick = cache(partial(self._next_tick, now))

        def again_at(watcher: ActiveWatcher) -> float:
            every = watcher.setting.watch.every or watcher.pace.every
            return now + every if every else next_tick(watcher.setting.profile)

        due = self._agenda.advance(now, again_at)
        busy = [watcher for watcher in due if watcher.busy_since is not None]
        for watcher in due:
            if watcher.busy_since is None and not watcher.refused:
                watcher.busy_since = now
                self._check_pools[watcher.setting.watch.kind].add(watcher.check)
        for watcher in busy:  # last, since it may need Redis
            watcher.notice_hang(now)

    def _next_tick(self, now: float, profile: Profile) -> float:
        """Those that go by the tick fall in step, whenever they were made, and so share one waking."""
        tick = profile.usable_settings.pulse.tick
        return max((now // tick + 1) * tick, now + _SHORTEST_WAIT)
