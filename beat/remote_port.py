"""The beat's chore of keeping Redis's port open for invited machines, and of reporting when it cannot."""

import logging
import time

from wakeline.common.errors import StoreUnavailable, WakelineError
from wakeline.config.home import DEFAULT_PROFILE, Home
from wakeline.model.messages import Notice
from wakeline.operations.invitations import keep_port_open
from wakeline.store import Store

log = logging.getLogger(__name__)

_REPEAT_SECONDS = 3600
# The topic of the notice. It is a stored name: dedup records in users' stores contain it, so it must not change.
_TOPIC = "door"


class RemotePort:
    def __init__(self, home: Home, store: Store) -> None:
        self._home = home
        self._store = store
        self._report_again_at = 0.0

    def keep_open(self) -> None:
        try:
            keep_port_open(self._home, self._store)
        except StoreUnavailable:
            raise
        except WakelineError as error:
            self._report(str(error))

    def _report(self, problem: str) -> None:
        if time.monotonic() >= self._report_again_at:
            self._report_again_at = time.monotonic() + _REPEAT_SECONDS
            log.error("%s", problem)
            self._store.events.announce(DEFAULT_PROFILE, Notice(text=problem, topic=_TOPIC))
