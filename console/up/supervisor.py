"""The main loop of `wakeline up`. It starts the services, restarts any that dies or hangs, and stops them in order."""

import logging
import os
import signal
import time
from contextlib import ExitStack, closing, suppress
from threading import Event

import psutil

from console.listings.answering import answering_listings
from console.up.first_start import prepare_sandbox
from console.up.private_redis import find_server
from console.up.redis_child import RedisChild
from console.up.service_children import HUNG_SECONDS, STOP_SECONDS, ServiceChildren
from console.up.up_lock import holding_up_lock
from console.web.servers import Servers
from gateway_bridge.public import RedisAlarm
from wakeline.common.disk import full_disk
from wakeline.common.errors import StoreUnavailable, WakelineError
from wakeline.common.variables import is_switched_on
from wakeline.config.home import DEFAULT_PROFILE, Home, machine_name
from wakeline.runtime.service import RETRY_SECONDS, SUPERVISED
from wakeline.store import Store

log = logging.getLogger(__name__)

_SERVICES = ("beat", "worker", "bridge")
_POLL_SECONDS = 0.25
_HEALTH_SECONDS = 5
# `up` gives up when a service dies this often at its start. Once all have worked, it never gives up.
_MAX_FALSE_STARTS = 4


class Supervisor:
    def __init__(self, home: Home, stop: Event) -> None:
        self._home = home
        self._stop = stop
        self._hurry = False
        env = {**os.environ, "WAKELINE_HOME": str(home.root), SUPERVISED: "1"}
        self._worker_only = is_switched_on("WAKELINE_WORKER_ONLY", env) or home.joined
        self._apart = is_switched_on("WAKELINE_APART", env)
        names = ("worker",) if self._worker_only else _SERVICES
        self._services = ServiceChildren(names, env, home.state)
        self._redis: RedisChild | None = None
        if home.has_private_redis and not self._worker_only:
            self._redis = RedisChild(home, stop)
            if home.redis_url() is None:
                # This is the first start. If Redis is not installed, fail now, and not after building the job image.
                find_server()
        # For each service's name and pid, the time since which it has sent no heartbeat.
        self._silent_since: dict[tuple[str, int], float] = {}

    def run(self, host: str | None = None, port: int | None = None) -> None:
        home = self._home
        profile = home.profile(DEFAULT_PROFILE)
        home.make_folders()
        with holding_up_lock(home), ExitStack() as held:
            if self._redis:
                held.enter_context(self._redis.private.claimed())
            web = None
            if not self._worker_only:
                web = held.enter_context(closing(Servers(home, host, port)))
                # The worker may start before the beat, and must already see that this home has one.
                home.note_beat()
            prepare_sandbox(profile)
            grace = profile.settings.worker.grace
            signal.signal(signal.SIGINT, self._on_interrupt)
            try:
                if store := self._start_redis():
                    self._start_services()
                    if web:
                        web.start()
                        held.enter_context(answering_listings(home))
                    self._supervise(store)
            finally:
                self._stop_children(grace)
        log.info("Stopped.")

    def _stop_children(self, worker_grace: float) -> None:
        self._services.stop(worker_grace, lambda: self._hurry)
        if self._redis:
            self._redis.stop(STOP_SECONDS)

    def _on_interrupt(self, *_: object) -> None:
        """The first Ctrl-C stops the services in order. The second does not wait for them."""
        self._hurry = self._stop.is_set()
        self._stop.set()

    def _start_redis(self) -> Store | None:
        """Returns the store once Redis answers, or None if `up` is stopped before that."""
        if self._redis:
            # No bridge runs yet, so `up` itself tells the owner of a start that fails.
            alarm = RedisAlarm(self._home)
            self._redis.start_when_there_is_room(on_failure=alarm.report_failed_start)
            alarm.save()
        logged = False
        while not self._stop.is_set():
            try:
                return Store.of(self._home)
            except StoreUnavailable as error:
                if self._home.redis_url() is None:
                    raise
                if not logged:
                    log.warning("%s. Waiting for it. %s", error.cause, error.fix)
                    logged = True
                if self._redis:
                    self._redis.keep_alive()
                self._stop.wait(RETRY_SECONDS)
        return None

    def _supervise(self, store: Store) -> None:
        ready = False
        next_health_check = 0.0
        disk_was_full = False  # then the services are not to blame for their false starts
        while not self._stop.wait(_POLL_SECONDS):
            if not ready and full_disk(self._home.state):
                disk_was_full = True
            self._keep_children_alive(may_give_up=not ready and not disk_was_full)
            if time.monotonic() < next_health_check:
                continue
            if self._check_health(store) and not ready:
                log.info("Wakeline is up in %s. Stop it with Ctrl-C.", self._home.root)
                ready = True
            if ready:
                next_health_check = time.monotonic() + _HEALTH_SECONDS
        log.info("Stopping. Press Ctrl-C again to end running jobs now.")

    def _start_services(self) -> None:
        for child in self._services:
            # A service that a killed `up` left may run older code, so it is replaced. It is safe for it to
            # finish its work beside the new one.
            if leftover := child.leftover():
                with suppress(psutil.Error):
                    leftover.terminate()
        self._services.start(apart=self._apart)

    def _keep_children_alive(self, *, may_give_up: bool) -> None:
        for child in (self._redis, *self._services):
            if child is None:
                continue
            child.keep_alive()
            if may_give_up and child.quick_deaths >= _MAX_FALSE_STARTS:
                raise WakelineError(
                    f"the {child.name} does not start", "Its last lines above have the cause."
                )

    def _check_health(self, store: Store) -> bool:
        """Kills a service that has long sent no heartbeat although Redis works. Returns whether all are working."""
        try:
            store.services.probe()
            alive = store.services.alive()
        except StoreUnavailable:
            self._silent_since.clear()
            return False
        here = [service for service in alive if service.machine == machine_name()]
        working = {(service.kind, service.pid) for service in here if service.state != "starting"}
        silent = {
            (child.name, child.process.pid): child
            for child in self._services
            if child.process and (child.name, child.process.pid) not in working
        }
        now = time.monotonic()
        self._silent_since = {key: self._silent_since.get(key, now) for key in silent}
        for key, child in silent.items():
            if now - self._silent_since[key] > HUNG_SECONDS:
                log.error("The %s has not worked for %d s.", child.name, HUNG_SECONDS)
                child.signal(signal.SIGKILL)
        return not silent and all(child.alive for child in self._services)
