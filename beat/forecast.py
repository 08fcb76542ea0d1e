"""Plans the firings of jobs ahead of time when many share a slot, so that at the slot the beat only stores them."""

from collections.abc import Callable
from contextlib import suppress
from datetime import datetime, timedelta

from wakeline.model.catch_up import plan_firing
from wakeline.schedules import Watch
from wakeline.store.jobs import Jobs, PreparedFiring, prepared_firing

# How long before a slot the planning starts. The beat ticks each second, so it has at least a second to plan.
_AHEAD = timedelta(seconds=2)
# How long after its slot a plan can still be used. No schedule has two slots within a second.
_GOOD_FOR = timedelta(seconds=1)
_MAX_JOBS = 10_000


class Forecast:
    """The plans for the next crowded slot.

    They only save time. `fire` ignores a plan whose job has changed, and a job without a plan is planned when due.
    """

    def __init__(self, jobs: Jobs, batch: int) -> None:
        self._jobs = jobs
        self._batch = batch
        self._slot: datetime | None = None
        self._batches: list[list[PreparedFiring]] = []
        self._complete = False

    def extend(self, slot: datetime, now: datetime) -> bool:
        """Plan one more batch of the jobs that are due at `slot`. Returns False if there was nothing to do."""
        if slot - now > _AHEAD:
            return False
        if slot != self._slot:
            self._slot, self._batches, self._complete = slot, [], False
        if self._complete:
            return False
        planned, firings = len(self._batches) * self._batch, []
        due = self._jobs.due(self._batch, at=slot, offset=planned)
        for stored in due.jobs:
            # A watcher's plan depends on the exact time, so it is left until the slot, as is the end of a pause. A job
            # whose planning raises an error here is also planned again at the slot, and the error is reported then.
            if stored.state == "scheduled" and not isinstance(stored.job.schedule, Watch):
                with suppress(Exception):
                    firings.append(prepared_firing(plan_firing(stored, slot)))
        self._batches.append(firings)
        self._complete = len(due.jobs) < self._batch or planned + self._batch >= _MAX_JOBS
        return True

    def take(self, clock: Callable[[], datetime]) -> list[PreparedFiring]:
        """Returns the next batch of plans once their slot has come, and otherwise an empty list."""
        if self._slot is None or not self._batches:
            return []
        now = clock()
        if now < self._slot:
            return []
        if now - self._slot >= _GOOD_FOR:
            self._batches = []
            return []
        return self._batches.pop(0)
