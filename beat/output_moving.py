"""The beat's chore of moving large outputs out of Redis, once the bridge has decided on their runs."""

import logging
import time
from threading import Event

from wakeline.config.home import Home
from wakeline.runtime.file_folder import NotKept
from wakeline.runtime.output_files import move_output
from wakeline.store import Store

log = logging.getLogger(__name__)
_RETRY_SECONDS = 60


class OutputMoving:
    def __init__(self, home: Home, store: Store, stop: Event) -> None:
        self._home = home
        self._store = store
        self._stop = stop
        self._has_searched = False
        self._retry_at: dict[str, float] = {}  # for each profile whose files cannot be written

    def look(self) -> None:
        if not self._has_searched:
            self._search()
        for name, run_id in self._store.large_outputs.waiting():
            if self._stop.is_set():
                return
            if time.monotonic() >= self._retry_at.get(name, 0):
                self._move(name, run_id)

    def _search(self) -> None:
        """Runs of release 0.1.0 and of a restored backup are not listed yet."""
        for name in self._store.jobs.profiles():
            for _ in self._store.large_outputs.find(name):
                if self._stop.is_set():
                    return
        self._has_searched = True

    def _move(self, name: str, run_id: str) -> None:
        try:
            move_output(self._home.profile(name), self._store, run_id)
        except NotKept as error:
            if name not in self._retry_at:
                log.warning("The output of profile %s stays in Redis for now: %s", name, error)
            self._retry_at[name] = time.monotonic() + _RETRY_SECONDS
        else:
            self._retry_at.pop(name, None)
