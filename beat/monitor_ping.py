"""The beat's chore of pinging an outside monitor, which raises the alarm when the pings stop."""

import logging
import time

from wakeline.access.routes import Platforms
from wakeline.common.errors import WakelineError
from wakeline.common.masking import shown_url
from wakeline.common.variables import expanded
from wakeline.config.home import DEFAULT_PROFILE, Home
from wakeline.operations.context import Context
from wakeline.operations.status import can_raise_alarm
from wakeline.store import Store

log = logging.getLogger(__name__)

_REPEAT_WARNING_SECONDS = 3600
_PING_TIMEOUT = 10


class MonitorPing:
    def __init__(self, home: Home, platforms: Platforms, store: Store) -> None:
        self._context = Context(home.profile(DEFAULT_PROFILE), platforms, store)
        self._ping_at = 0.0
        self._warn_at = 0.0

    def ping(self) -> None:
        """Pings `monitor.url` if a ping is due.

        It pings only while Wakeline could report trouble itself, so the monitor's alarm covers all other times.
        """
        monitor = self._context.profile.usable_settings.monitor
        if monitor.url is None or time.monotonic() < self._ping_at or not can_raise_alarm(self._context):
            return
        self._ping_at = time.monotonic() + monitor.every
        failure = self._request(monitor.url)
        if failure and time.monotonic() >= self._warn_at:
            self._warn_at = time.monotonic() + _REPEAT_WARNING_SECONDS
            log.warning("The ping to %s failed: %s", shown_url(monitor.url), failure)

    def _request(self, setting: str) -> str | None:
        """Returns why the request failed, or None if it succeeded."""
        import httpx2  # only a home with a monitor needs it

        try:
            url = expanded(setting, self._context.profile.credentials, "`monitor.url`")
            answer = httpx2.get(url, timeout=_PING_TIMEOUT, follow_redirects=True)
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            return type(error).__name__
        except WakelineError as error:
            return str(error)
        if answer.is_success:
            return None
        return f"HTTP {answer.status_code}"
