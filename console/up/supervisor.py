"""Starts the services, starts again those that die or hang, and stops them in order."""

import fcntl
import logging
import os
import signal
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from threading import Event

import psutil

from console.processes import own_command
from console.up.child import Child
from console.up.first_start import prepare_sandbox
from console.up.private_redis import find_server
from console.up.redis_child import RedisChild
from console.web.server import WebServer
from gateway_bridge.public import Alarm
from wakeline.common.disk import full_disk
from wakeline.common.errors import StoreUnavailable, WakelineError
from wakeline.config.home import DEFAULT_PROFILE, Home, machine_name
from wakeline.runtime.service import RETRY_SECONDS, SUPERVISED
from wakeline.store import Store

log = logging.getLogger(__name__)

# Also the order of stopping: no new runs, then the running ones, then their messages.
_SERVICES = ("beat", "worker", "bridge")
_LOOK_SECONDS = 0.25
_HEALTH_SECONDS = 5
_HUNG_SECONDS = 120
_STOP_SECONDS = 25
# Until all have worked once. From then on a service is started again for ever.
_MAX_FALSE_STARTS = 4


@contextmanager
def only_one(home: Home) -> Iterator[None]:
    with (home.state / "up.lock").open("a") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            fix = "See `wakeline status`, or set another WAKELINE_HOME."
            raise WakelineError(f"`wakeline up` is already running in {home.root}", fix) from None
        yield


class Supervisor:
    def __init__(self, home: Home, stop: Event) -> None:
        self._home = home
        self._stop = stop
        self._hurry = False
        env = {**os.environ, "WAKELINE_HOME": str(home.root), SUPERVISED: "1"}
        self._worker_only = home.joined or bool(os.environ.get("WAKELINE_WORKER_ONLY"))
        names = ("worker",) if self._worker_only else _SERVICES
        self._services = [Child(n, partial(own_command, n), Path("/"), env, home.state) for n in names]
        self._redis = RedisChild(home, stop) if home.has_private_redis and not self._worker_only else None
        if self._redis and home.redis_url() is None:
            find_server()  # a first start must not build the job image before it says that Redis is missing
        self._unheard: dict[int, float] = {}

    def run(self, host: str | None = None, port: int | None = None) -> None:
        home = self._home
        profile = home.profile(DEFAULT_PROFILE)
        home.make_folders()
        with only_one(home), ExitStack() as held:
            if self._redis:
                held.enter_context(self._redis.private.claimed())
            web = None if self._worker_only else held.enter_context(closing(WebServer(home, host, port)))
            if not self._worker_only:
                home.note_beat()  # before the worker asks
            prepare_sandbox(profile)
            grace = profile.settings.worker.grace
            signal.signal(signal.SIGINT, self._on_interrupt)
            try:
                if store := self._start_redis():
                    if web:
                        web.start()
                    self._supervise(store)
            finally:
                for child in self._services:
                    child.stop(_STOP_SECONDS + (grace if child.name == "worker" else 0), lambda: self._hurry)
                if self._redis:
                    self._redis.stop(_STOP_SECONDS)
        log.info("Stopped.")

    def _on_interrupt(self, *_: object) -> None:
        self._hurry = self._stop.is_set()
        self._stop.set()

    def _start_redis(self) -> Store | None:
        if self._redis:
            # No bridge runs yet, so `up` itself tells the owner of a start that fails.
            alarm = Alarm(self._home)
            self._redis.start_when_there_is_room(on_failure=alarm.report_failed_start)
            alarm.save()
        told = False
        while not self._stop.is_set():
            try:
                return Store.of(self._home)
            except StoreUnavailable as error:
                if self._home.redis_url() is None:
                    raise
                if not told:
                    log.warning("%s. Waiting for it. %s", error.cause, error.fix)
                    told = True
                if self._redis:
                    self._redis.keep_alive()
                self._stop.wait(RETRY_SECONDS)
        return None

    def _supervise(self, store: Store) -> None:
        for child in self._services:
            # It may run older code. It finishes its work beside the new one, which is safe.
            if leftover := child.leftover():
                with suppress(psutil.Error):
                    leftover.terminate()
            child.start()
        ready, check_at = False, 0.0
        disk_was_full = False  # then the services are not to blame for their false starts
        while not self._stop.wait(_LOOK_SECONDS):
            if not ready and full_disk(self._home.state):
                disk_was_full = True
            for child in (*([self._redis] if self._redis else []), *self._services):
                child.keep_alive()
                if child.quick_deaths >= _MAX_FALSE_STARTS and not ready and not disk_was_full:
                    raise WakelineError(
                        f"the {child.name} does not start", "Its last lines above have the cause."
                    )
            if time.monotonic() >= check_at:
                if self._check_health(store) and not ready:
                    log.info("Wakeline is up in %s. Stop it with Ctrl-C.", self._home.root)
                    ready = True
                check_at = time.monotonic() + (_HEALTH_SECONDS if ready else 0)
        log.info("Stopping. Press Ctrl-C again to end running jobs now.")

    def _check_health(self, store: Store) -> bool:
        """Kills a service that has long been silent while Redis works. Returns whether all work."""
        try:
            store.services.probe()
            alive = store.services.alive()
        except StoreUnavailable:
            self._unheard.clear()
            return False
        heard = {s.pid for s in alive if s.machine == machine_name() and s.state != "starting"}
        silent = {
            child.process.pid: child
            for child in self._services
            if child.process and child.process.pid not in heard
        }
        now = time.monotonic()
        self._unheard = {pid: self._unheard.get(pid, now) for pid in silent}
        for pid, child in silent.items():
            if now - self._unheard[pid] > _HUNG_SECONDS:
                log.error("The %s has not worked for %d s.", child.name, _HUNG_SECONDS)
                child.signal(signal.SIGKILL)
        return not silent and all(child.alive for child in self._services)
