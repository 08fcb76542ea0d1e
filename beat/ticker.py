"""One tick of the beat: rescues lost runs, fires due jobs, ends pauses, sends questions, and publishes runs.

Any number of beats may tick at once, because each step is atomic in the store.
"""

import logging
import time
from collections.abc import Callable
from datetime import datetime, timedelta

from beat.forecast import Forecast
from beat.leap_guard import LeapGuard, seconds_since_boot
from beat.questions import look_at_question
from wakeline.common.errors import StoreUnavailable
from wakeline.config.home import Home
from wakeline.model.catch_up import plan_firing
from wakeline.model.jobs import StoredJob
from wakeline.operations.revisions import after_pause
from wakeline.schedules import Watch
from wakeline.store import Store
from wakeline.store.jobs import DueJobs
from wakeline.store.queues import PUBLISH_BATCH

log = logging.getLogger(__name__)

# When many jobs are due together, a small batch lets the first runs be published while the rest are planned.
_BATCH = 100
_RESCUE_SECONDS = 1
_UNREADABLE_PAUSE = timedelta(minutes=1)


class Ticker:
    def __init__(self, home: Home, store: Store, elapsed: Callable[[], float] = seconds_since_boot) -> None:
        self._home = home
        self._store = store
        self._forecast = Forecast(store.jobs, PUBLISH_BATCH)
        self.leap_guard = LeapGuard(store, elapsed)
        self._rescue_at = 0.0

    def tick(self) -> float:
        """Does what is due, and returns how many seconds the beat may sleep."""
        if time.monotonic() >= self._rescue_at:
            for run in self._store.attempts.rescue():
                log.warning("Run %s has lost its worker.", run)
            self._rescue_at = time.monotonic() + _RESCUE_SECONDS

        firings = self._forecast.take(self._store.now)
        if firings:
            self._store.jobs.fire_prepared(firings)
            self.publish()
            return 0
        due = self._store.jobs.due(_BATCH)
        if self.leap_guard.doubts(due.now):
            self.publish()
            return _RESCUE_SECONDS
        if due.wake_at is None or due.wake_at > due.now:
            if due.crowd_at and self._forecast.extend(due.crowd_at, due.now):
                return 0
            wait: float = _RESCUE_SECONDS
            if due.wake_at:
                wait = (due.wake_at - due.now).total_seconds()
            return min(wait, self._rescue_at - time.monotonic())
        self._fire(due)
        for reference in due.questions:
            look_at_question(self._home, self._store, reference, due.now)
        self.publish()
        return 0

    def publish(self) -> None:
        self._store.queues.publish()

    def _min_gap(self, stored: StoredJob) -> float:
        if not isinstance(stored.job.schedule, Watch):
            return 0
        return self._home.profile(stored.profile).usable_settings.pulse.min_gap

    def _end_pause(self, due: StoredJob, now: datetime) -> None:
        """Resumes the job if its pause is over. Saving it also corrects a wrong entry in the index of due jobs."""
        stored = self._store.jobs.get(due.profile, due.job.id)  # a due job is read without some of its fields
        if stored is None:
            return
        if stored.paused_until and stored.paused_until <= now:
            stored = after_pause(stored, stored.paused_until)
        self._store.jobs.save(stored)  # if it is refused, another beat or an edit came first

    def _fire(self, due: DueJobs) -> None:
        firings, unreadable = [], dict(due.unreadable)
        for stored in due.jobs:
            try:
                if stored.state == "paused":
                    self._end_pause(stored, due.now)
                else:
                    firings.append(plan_firing(stored, due.now, self._min_gap(stored)))
            except StoreUnavailable:
                raise
            except Exception as error:  # one job must not stop the others
                unreadable[f"{stored.profile}/{stored.job.id}"] = repr(error)
        if firings:
            self._store.jobs.fire(firings)
        # The auditor tells the owner about jobs that cannot be read.
        for reference, cause in unreadable.items():
            log.error("Job %s cannot be scheduled: %s", reference, cause)
            self._store.jobs.postpone(reference, due.now + _UNREADABLE_PAUSE)
