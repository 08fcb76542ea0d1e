"""Tells the home channel of a long outage of Redis. The outbox is in Redis, so this goes straight to the chat."""

import logging
import time
from datetime import UTC, datetime
from threading import Event

from gateway_bridge.catalog import Catalog
from gateway_bridge.direct import send_now
from wakeline.disk import full_disk
from wakeline.errors import StoreUnavailable, WakelineError
from wakeline.home import DEFAULT_PROFILE, Home, machine_name
from wakeline.operations.context import Context
from wakeline.quiet_hours import quiet_until
from wakeline.store.connection import Connection
from wakeline.store.services import Services

log = logging.getLogger(__name__)

# Longer than a restart or an upgrade of Redis.
OUTAGE_SECONDS = 300
_LOOK_SECONDS = 30


class Alarm:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._context = Context(home.profile(DEFAULT_PROFILE), Catalog())
        self._worked_at = time.monotonic()
        self._raised_at: float | None = None

    def note_working(self) -> None:
        self._worked_at = time.monotonic()

    def watch(self, stop: Event) -> None:
        while not stop.wait(_LOOK_SECONDS):
            try:
                self.look(time.monotonic())
            except (WakelineError, OSError) as error:
                log.warning("The outage cannot be reported: %s", error)

    def look(self, now: float) -> None:
        if self._raised_at is not None:
            if self._worked_at > self._raised_at and self._tell("Redis is back, and jobs run again."):
                self._raised_at = None
        elif now - self._worked_at >= OUTAGE_SECONDS and (cause := self._cause()):
            worked_at = self._worked_at
            if self._tell(f"No job has been able to start for {(now - worked_at) / 60:.0f} minutes. {cause}"):
                self._raised_at = worked_at

    def _cause(self) -> str | None:
        connection = Connection(self._home.redis_url() or "")
        try:
            Services(connection).probe()
        except StoreUnavailable as error:
            return full_disk(self._home.state) or str(error)
        finally:
            connection.close()
        return None

    def _tell(self, text: str) -> bool:
        """False if it is to be tried again."""
        settings = self._context.profile.settings
        if quiet_until(settings.delivery.quiet_hours, settings.zone, datetime.now(UTC)):
            return False
        text = f"Wakeline on {machine_name()}: {text}"
        sent = [send_now(self._context, target, text, "text") for target in self._context.routes.home()]
        return not sent or any(delivery.status == "sent" for delivery in sent)
