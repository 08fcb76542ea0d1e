"""The beat's chores against a silent death: the port for other machines, and the outside monitor."""

import logging
import time

from wakeline.access.routes import Platforms
from wakeline.common.errors import StoreUnavailable, WakelineError
from wakeline.common.masking import shown_url
from wakeline.common.variables import expanded
from wakeline.config.home import DEFAULT_PROFILE, Home
from wakeline.model.messages import Notice
from wakeline.operations.context import Context
from wakeline.operations.invitations import keep_port_open
from wakeline.operations.status import can_raise_alarm
from wakeline.store import Store

log = logging.getLogger(__name__)

_REPEAT_SECONDS = 3600
_PING_TIMEOUT = 10


class Watchdog:
    def __init__(self, home: Home, platforms: Platforms, store: Store) -> None:
        self._home = home
        self._store = store
        self._context = Context(home.profile(DEFAULT_PROFILE), platforms, store)
        self._ping_at = 0.0
        self._told_at: dict[str, float] = {}

    def keep_port_open(self) -> None:
        try:
            keep_port_open(self._home, self._store)
        except StoreUnavailable:
            raise
        except WakelineError as error:
            self._tell(str(error), "door")

    def ping(self) -> None:
        """Only while Wakeline can speak for itself, so that the monitor's alarm covers the times when it cannot."""
        profile = self._context.profile
        monitor = profile.usable_settings.monitor
        if monitor.url is None or time.monotonic() < self._ping_at or not can_raise_alarm(self._context):
            return
        import httpx

        self._ping_at = time.monotonic() + monitor.every
        try:
            url = expanded(monitor.url, profile.credentials, "`monitor.url`")
            answer = httpx.get(url, timeout=_PING_TIMEOUT, follow_redirects=True)
            cause = None if answer.is_success else f"HTTP {answer.status_code}"
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            cause = type(error).__name__
        except WakelineError as error:
            cause = str(error)
        if cause and self._is_news("ping"):
            log.warning("The ping to %s failed: %s", shown_url(monitor.url), cause)

    def _tell(self, text: str, topic: str) -> None:
        if self._is_news(topic):
            log.error("%s", text)
            self._store.events.announce(DEFAULT_PROFILE, Notice(text=text, topic=topic))

    def _is_news(self, topic: str) -> bool:
        now = time.monotonic()
        if topic in self._told_at and now - self._told_at[topic] < _REPEAT_SECONDS:
            return False
        self._told_at[topic] = now
        return True
