"""The beat's chore of writing snapshots of the jobs, and of reporting that Redis has lost them."""

import logging
import time
from datetime import date

from wakeline.config.home import DEFAULT_PROFILE, Home
from wakeline.model.messages import Notice
from wakeline.runtime.snapshots import lost_store, write_snapshot
from wakeline.store import Store

log = logging.getLogger(__name__)

# The larger the store, the longer the rest between two snapshots. The short rest applies when the date or the number of
# jobs has changed. The long rest applies after any other change, such as a run or a pause.
_SHORT_REST_PER_JOB = 0.001
_LONG_REST_PER_JOB = 0.05
_MAX_REST_SECONDS = 3600
_REPEAT_SECONDS = 3600


class Snapshots:
    def __init__(self, home: Home, store: Store) -> None:
        self._home = home
        self._store = store
        self._written_at = 0.0
        self._outline: tuple[date, list[int]] | None = None  # the date, and each profile's number of jobs
        self._last_change = 0
        self._report_again_at = 0.0

    def keep(self) -> None:
        """Writes a snapshot if one is due. If Redis has lost the jobs, it reports that instead."""
        problem = lost_store(self._home, self._store)
        if problem:
            self._report(problem)
            return
        self._report_again_at = 0.0

        counts = [self._store.jobs.count(name) for name in self._store.jobs.profiles()]
        outline, last_change = (self._store.now().date(), counts), self._store.jobs.last_change()
        if self._outline is None:
            rest = 0.0
        elif outline != self._outline:
            _, earlier_counts = self._outline
            rest = sum(earlier_counts) * _SHORT_REST_PER_JOB
        elif last_change != self._last_change:
            rest = sum(counts) * _LONG_REST_PER_JOB
        else:
            rest = _MAX_REST_SECONDS
        if time.monotonic() - self._written_at >= min(rest, _MAX_REST_SECONDS):
            write_snapshot(self._home, self._store)
            self._outline, self._last_change, self._written_at = outline, last_change, time.monotonic()

    def _report(self, problem: str) -> None:
        if time.monotonic() >= self._report_again_at:
            log.error("%s", problem)
            self._store.events.announce(DEFAULT_PROFILE, Notice(text=problem, topic="lost-store"))
            self._report_again_at = time.monotonic() + _REPEAT_SECONDS
