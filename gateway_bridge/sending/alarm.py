"""Tells the home channel of trouble with Redis. The outbox is in Redis, so this goes straight to the chat."""

import logging
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from threading import Event

from gateway_bridge.catalog import Catalog
from gateway_bridge.sending.direct import send_now
from wakeline.common.disk import full_disk
from wakeline.common.errors import StoreUnavailable, WakelineError
from wakeline.config.home import DEFAULT_PROFILE, Home, machine_name
from wakeline.config.redis_reports import RedisCannotStart, untold_repairs
from wakeline.model.quiet_hours import quiet_until
from wakeline.operations.context import Context
from wakeline.store.connection import Connection
from wakeline.store.services import Services

log = logging.getLogger(__name__)

# Longer than a restart or an upgrade of Redis.
OUTAGE_SECONDS = 300
# A bridge that has not worked for this long asks why. If Redis cannot start, that is told without more delay.
_SUSPECT_SECONDS = 5
_LOOK_SECONDS = 2
_RETRY_SECONDS = 30


class Alarm:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._context = Context(home.profile(DEFAULT_PROFILE), Catalog())
        # It exists from the alarm to the all-clear, so that a restart repeats neither. It is empty, because
        # even a full disk usually takes an empty file.
        self._told_file = home.state / "outage-told"
        self._worked_at = time.monotonic()
        self._raised_at: float | None = None
        self._retry_at = 0.0

    def note_working(self) -> None:
        self._worked_at = time.monotonic()

    def watch(self, stop: Event) -> None:
        while not stop.wait(_LOOK_SECONDS):
            self._attempt(lambda: self.look(time.monotonic()))

    def report_failed_start(self, failure: RedisCannotStart) -> None:
        """For `up`, which has no bridge until Redis has started."""
        if self._raised_at is None and not self._told_file.exists():
            self._attempt(lambda: self._raise(f"No job can run. {failure}"))

    def save(self) -> None:
        """Notes on disk that the alarm has been raised, if it has."""
        if self._raised_at is not None:
            with suppress(OSError):
                self._told_file.touch()

    def look(self, now: float) -> None:
        if self._raised_at is None and self._told_file.exists():
            self._raised_at = self._worked_at  # another process has raised it

        if self._raised_at is not None:
            # On a full disk, Redis works for a moment after each start.
            is_back = self._worked_at > self._raised_at and not full_disk(self._home.state)
            if is_back and self._tell("Redis is back, and jobs run again."):
                self._told_file.unlink(missing_ok=True)
                self._raised_at = None
        elif now - self._worked_at >= _SUSPECT_SECONDS:
            self._look_into_silence(now - self._worked_at)

        for note in untold_repairs(self._home):
            if self._tell(note.read_text(encoding="utf-8")):
                note.unlink(missing_ok=True)

    def _look_into_silence(self, seconds: float) -> None:
        connection = Connection(self._home.redis_url() or "")
        try:
            Services(connection).probe()
        except RedisCannotStart as error:
            self._raise(f"No job can run. {error}")
        except StoreUnavailable as error:
            if seconds >= OUTAGE_SECONDS:
                cause = full_disk(self._home.state) or str(error)
                self._raise(f"No job has been able to start for {seconds / 60:.0f} minutes. {cause}")
        finally:
            connection.close()

    def _raise(self, text: str) -> None:
        worked_at = self._worked_at
        if self._tell(text):
            self._raised_at = worked_at
            self.save()

    def _attempt(self, step: Callable[[], None]) -> None:
        if time.monotonic() < self._retry_at:
            return
        try:
            step()
        except (WakelineError, OSError) as error:
            log.warning("The trouble with Redis cannot be reported: %s", error)
            self._retry_at = time.monotonic() + _RETRY_SECONDS

    def _tell(self, text: str) -> bool:
        """False if it is to be tried again."""
        settings = self._context.profile.settings
        if quiet_until(settings.delivery.quiet_hours, settings.zone, datetime.now(UTC)):
            return False
        text = f"Wakeline on {machine_name()}: {text}"
        sent = [send_now(self._context, target, text, "text") for target in self._context.routes.home()]
        if sent and not any(delivery.status == "sent" for delivery in sent):
            self._retry_at = time.monotonic() + _RETRY_SECONDS
            return False
        return True
