"""Tells the home channel when Redis is away, and when it is back. It sends directly, since the outbox is in Redis."""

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
# When the bridge has done no work for this long, Redis is probed. If it cannot start, the alarm is raised at once.
_SUSPECT_SECONDS = 5
_LOOK_SECONDS = 2
_RETRY_SECONDS = 30


class RedisAlarm:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._context = Context(home.profile(DEFAULT_PROFILE), Catalog())
        # This file exists from the alarm to the all-clear, so that a restart repeats neither. It is empty, because
        # even a full disk usually takes an empty file.
        self._told_file = home.state / "outage-told"
        self._worked_at = time.monotonic()
        self._raised_at: float | None = None
        self._retry_at = 0.0

    def note_working(self) -> None:
        """The bridge calls this after each pass that reached Redis."""
        self._worked_at = time.monotonic()

    def watch(self, stop: Event) -> None:
        while not stop.wait(_LOOK_SECONDS):
            self._try_unless_paused(lambda: self.look(time.monotonic()))

    def report_failed_start(self, failure: RedisCannotStart) -> None:
        """Raises the alarm for `wakeline up`, which has no bridge until Redis has started."""
        if self._raised_at is None and not self._told_file.exists():
            self._try_unless_paused(lambda: self._raise_alarm(f"No job can run. {failure}"))

    def save(self) -> None:
        """Notes on disk that the alarm has been raised, if it has."""
        if self._raised_at is not None:
            with suppress(OSError):
                self._told_file.touch()

    def look(self, now: float) -> None:
        """Sends whichever is due: the alarm, the all-clear, or the news that Redis's files were repaired."""
        if self._raised_at is None and self._told_file.exists():
            self._raised_at = self._worked_at  # another process has raised it

        if self._raised_at is not None:
            # On a full disk, Redis works for a moment after each start.
            is_back = self._worked_at > self._raised_at and not full_disk(self._home.state)
            if is_back and self._send_to_home("Redis is back, and jobs run again."):
                self._told_file.unlink(missing_ok=True)
                self._raised_at = None
        elif now - self._worked_at >= _SUSPECT_SECONDS:
            self._probe_redis(now - self._worked_at)

        for note in untold_repairs(self._home):
            if self._send_to_home(note.read_text(encoding="utf-8")):
                note.unlink(missing_ok=True)

    def _probe_redis(self, seconds: float) -> None:
        connection = Connection(self._home.redis_url() or "")
        try:
            Services(connection).probe()
        except RedisCannotStart as error:
            self._raise_alarm(f"No job can run. {error}")
        except StoreUnavailable as error:
            if seconds >= OUTAGE_SECONDS:
                cause = full_disk(self._home.state) or str(error)
                self._raise_alarm(f"No job has been able to start for {seconds / 60:.0f} minutes. {cause}")
        finally:
            connection.close()

    def _raise_alarm(self, text: str) -> None:
        worked_at = self._worked_at
        if self._send_to_home(text):
            self._raised_at = worked_at
            self.save()

    def _try_unless_paused(self, step: Callable[[], None]) -> None:
        if time.monotonic() < self._retry_at:
            return
        try:
            step()
        except (WakelineError, OSError) as error:
            log.warning("The trouble with Redis cannot be reported: %s", error)
            self._retry_at = time.monotonic() + _RETRY_SECONDS

    def _send_to_home(self, text: str) -> bool:
        """Returns false if it must be tried again later, because of quiet hours or because no chat took it."""
        settings = self._context.profile.settings
        if quiet_until(settings.delivery.quiet_hours, settings.zone, datetime.now(UTC)):
            return False
        text = f"Wakeline on {machine_name()}: {text}"
        sent = [send_now(self._context, target, text, "text") for target in self._context.routes.home()]
        if sent and not any(delivery.status == "sent" for delivery in sent):
            self._retry_at = time.monotonic() + _RETRY_SECONDS
            return False
        return True
