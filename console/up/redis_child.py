"""Runs the process of the private Redis, for `up`, for `wakeline redis`, and for commands such as `backup`."""

import logging
import os
from collections.abc import Callable
from contextlib import suppress
from threading import Event

from console.up.child import Child
from console.up.private_redis import PrivateRedis, redis_answers, redis_is_ready
from wakeline.common.disk import full_disk
from wakeline.common.errors import WakelineError
from wakeline.config.home import Home
from wakeline.config.redis_reports import (
    RedisCannotStart,
    UnreadableData,
    clear_start_failure,
    record_start_failure,
)

log = logging.getLogger(__name__)
_POLL_SECONDS = 0.05
_FULL_DISK_RETRY_SECONDS = 2
_STOP_SECONDS = 60


class RedisChild(Child):
    def __init__(self, home: Home, stop: Event) -> None:
        self.private = PrivateRedis(home)
        self._home = home
        self._stop = stop
        super().__init__("redis", self.private.prepare, self.private.folder, os.environ, home.state)

    def start(self) -> None:
        """Returns when Redis is ready. If it cannot start, the cause is raised, and recorded for `status`."""
        try:
            self._start_and_wait()
        except (OSError, WakelineError) as error:
            failure = self._explain(error)
            with suppress(OSError, WakelineError):  # the socket's folder may be the cause
                record_start_failure(self.private.socket(), failure)
            raise failure from None
        clear_start_failure(self.private.socket())

    def start_when_there_is_room(self, on_failure: Callable[[RedisCannotStart], None] | None = None) -> None:
        """Like `start`, but on a full disk it keeps trying."""
        logged = False
        while not self._stop.is_set():
            try:
                self.start()
                return
            except RedisCannotStart as error:
                if on_failure:
                    on_failure(error)
                if not full_disk(self._home.state, self.private.folder):
                    raise
                if not logged:
                    log.error("%s Wakeline keeps trying.", error)
                    logged = True
            self._stop.wait(_FULL_DISK_RETRY_SECONDS)

    def _start_and_wait(self) -> None:
        # If a killed `up` left its Redis running, take that over. A new start would repair a file that is in use.
        self.process, self._popen = self.leftover(), None
        if self.process is None:
            super().start()
        while not redis_is_ready(self._home.redis_url()) and not self._stop.wait(_POLL_SECONDS):
            if not self.alive:
                raise self.private.why_it_ended()

    def _explain(self, error: OSError | WakelineError) -> RedisCannotStart:
        if disk := full_disk(self._home.state, self.private.folder):
            return RedisCannotStart("Redis cannot start", disk)
        if isinstance(error, UnreadableData):
            return UnreadableData(f"Redis cannot start: {error.cause}", error.fix)
        if isinstance(error, WakelineError):
            return RedisCannotStart(f"Redis cannot start: {error.cause}", error.fix)
        fix = f"Check the owner and the permissions of {self.private.folder} and its files."
        return RedisCannotStart(f"Redis cannot start: {error}", fix)


def run_redis_alone(home: Home, stop: Event) -> None:
    """`wakeline redis`, for docker compose. It reports no failed start, because the bridge's container does."""
    redis = RedisChild(home, stop)
    with redis.private.claimed():
        if redis_answers(home.redis_url()):
            fix = "A killed `wakeline up` has left it. Run `wakeline up` and stop it with Ctrl-C."
            raise WakelineError(f"the Redis of {home.root} is already running", fix)
        try:
            redis.start_when_there_is_room()
            log.info("Redis's own log is %s.", redis.private.log)
            while not stop.wait(0.25):
                redis.keep_alive()
        finally:
            redis.stop(_STOP_SECONDS)
