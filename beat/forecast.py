"""Plans a crowd of firings just before its slot, so that at the slot only storing and publishing are left."""

from collections.abc import Callable
from contextlib import suppress
from datetime import datetime, timedelta

from wakeline.model.catch_up import Firing, plan_firing
from wakeline.schedules import Watch
from wakeline.store.jobs import Jobs

# The beat looks each second, so it sees every slot at least a second before.
_AHEAD = timedelta(seconds=2)
# No schedule has two slots within a second, so until then a plan for the slot's own moment is still right.
_GOOD_FOR = timedelta(seconds=1)
_MAX_JOBS = 10_000


class Forecast:
    """Only ever a head start: `fire` ignores a plan whose job has changed, and what it lacks is planned when due."""

    def __init__(self, jobs: Jobs, batch: int) -> None:
        self._jobs = jobs
        self._batch = batch
        self._slot: datetime | None = None
        self._batches: list[list[Firing]] = []
        self._complete = False

    def extend(self, slot: datetime, now: datetime) -> bool:
        """Plan one more batch of the jobs that are due at `slot`. False if there was nothing to do."""
        if slot - now > _AHEAD:
            return False
        if slot != self._slot:
            self._slot, self._batches, self._complete = slot, [], False
        if self._complete:
            return False
        planned, firings = len(self._batches) * self._batch, []
        due = self._jobs.due(self._batch, at=slot, offset=planned)
        for stored in due.jobs:
            # A watcher's firing depends on the very moment, and a job that cannot be planned is reported then.
            if not isinstance(stored.job.schedule, Watch):
                with suppress(Exception):
                    firings.append(plan_firing(stored, slot))
        self._batches.append(firings)
        self._complete = len(due.jobs) < self._batch or planned + self._batch >= _MAX_JOBS
        return True

    def take(self, clock: Callable[[], datetime]) -> list[Firing]:
        """The next batch, once its slot has come."""
        if self._slot is None or not self._batches or (now := clock()) < self._slot:
            return []
        if now - self._slot >= _GOOD_FOR:
            self._batches = []
        return self._batches.pop(0) if self._batches else []
