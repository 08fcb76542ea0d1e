"""What the beat, the worker and the bridge all need: an id, heartbeats, and loops that outlast an outage of Redis."""

import errno
import logging
import os
import secrets
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from threading import Event, Thread
from typing import Any, TypeVar

from wakeline import __version__
from wakeline.common.errors import StoreUnavailable
from wakeline.common.health_file import note_health
from wakeline.config.home import Home, machine_name
from wakeline.model.heartbeats import Service, ServiceKind
from wakeline.store import Store
from wakeline.store.format import WrongFormat
from wakeline.store.services import HEARTBEAT_SECONDS

T = TypeVar("T")
log = logging.getLogger(__name__)
RETRY_SECONDS = 0.5
# This variable is set for the services that `up` starts.
SUPERVISED = "WAKELINE_SUPERVISED"
_REPEAT_ERROR_SECONDS = 60


class Stopped(Exception):
    """The service was told to stop while it waited for Redis. That is a clean end."""


class ServiceRuntime:
    """One service's store, with its heartbeat and its handling of errors. Making one waits until Redis answers."""

    def __init__(self, kind: ServiceKind, home: Home, stop: Event) -> None:
        self.stop = stop
        self.id = f"{machine_name()}-{kind}-{secrets.token_hex(3)}"
        self._service = Service(
            id=self.id, kind=kind, machine=machine_name(), pid=os.getpid(), version=__version__
        )
        self._heartbeat_at = 0.0
        self._outage: str | None = None  # the cause that was last logged, until Redis is back
        self._log_again_at: dict[str, float] = {}  # by what failed
        self._fatal: WrongFormat | None = None
        if home.redis_url() is None:
            Store.of(home)  # raises, since there is no Redis to wait for
        self.store = self.retry_until_available(lambda: Store.of(home))

    def heartbeat(self, **facts: Any) -> None:
        """Sends a heartbeat if one is due, so it is cheap to call often. `facts` are fields of `Service`.

        Call it only from the loop whose health it reports.
        """
        service = self._service.model_copy(update=facts)
        is_due = time.monotonic() - self._heartbeat_at >= HEARTBEAT_SECONDS * 0.75
        has_news = service.state != self._service.state or service.doubts_clock != self._service.doubts_clock
        if not (is_due or has_news):
            return
        self.store.services.heartbeat(service)
        self._service, self._heartbeat_at = service, time.monotonic()
        if service.state != "starting":
            note_health(service.kind, "working")
        if self._outage:
            self._outage = None
            log.info("Redis is back.")

    def retry_until_available(self, call: Callable[[], T], give_up: Event | None = None) -> T:
        """Repeat a call until Redis takes it. The call must be safe to repeat.

        Raises Stopped once `give_up` is set, or without that, once the service is told to stop.
        """
        give_up = give_up or self.stop
        while True:
            try:
                return call()
            except StoreUnavailable as error:
                self._note_outage(error)
                if give_up.wait(RETRY_SECONDS):
                    raise Stopped from error

    @contextmanager
    def log_errors(self, what: str) -> Iterator[None]:
        """Wraps one pass of a loop. An error in it is logged, and the loop goes on after a pause.

        The exception is a store of the wrong format. That stops the service, and `close` raises it.
        """
        try:
            yield
        except WrongFormat as error:
            self._fatal = error
            self.stop.set()
        except StoreUnavailable as error:
            self._note_outage(error)
            time.sleep(RETRY_SECONDS)
        except Stopped:
            pass
        except Exception as error:
            if time.monotonic() >= self._log_again_at.get(what, 0):
                self._log_again_at[what] = time.monotonic() + _REPEAT_ERROR_SECONDS
                if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
                    log.error("%s failed, and will be tried again: %s. Free some space.", what, error)
                else:
                    log.exception("%s failed, and will be tried again.", what)
            time.sleep(RETRY_SECONDS)

    def every(
        self, seconds: float, what: str, chore: Callable[[], object], until: Event | None = None
    ) -> Thread:
        """Repeat a chore, with a pause of `seconds`, in a thread of its own where it cannot hold up the service."""
        done = until or self.stop

        def loop() -> None:
            while not done.is_set():
                with self.log_errors(what):
                    chore()
                done.wait(seconds)

        thread = Thread(target=loop, name=what, daemon=True)
        thread.start()
        return thread

    def close(self) -> None:
        with suppress(StoreUnavailable):
            self.store.services.leave(self.id)
        if self._fatal:
            raise self._fatal

    def _note_outage(self, error: StoreUnavailable) -> None:
        note_health(self._service.kind, error.cause)
        if self._outage != error.cause:
            self._outage = error.cause
            log.warning("%s", f"{error.cause}. Waiting for it. {error.fix}".rstrip())
