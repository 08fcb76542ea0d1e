"""One watcher that this worker checks: runs its check, counts its failures, and stores its baseline and trouble."""

from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from threading import Event

from wakeline.access.watch_access import check_queue
from wakeline.common.errors import BadInput
from wakeline.runtime.service import ServiceRuntime
from wakeline.schedules import Watch
from wakeline.store.watchers import StoredWatcher
from worker.watchers.check import Check, CheckContext, Observation
from worker.watchers.check_clock import CheckClock
from worker.watchers.kinds import PACES, check_for
from worker.watchers.trouble import shown_trouble, trouble_from

# A URL or command check has a timeout. A read of a hung file system has none, so it is reported after this long.
_HUNG_SECONDS = 300


class ActiveWatcher:
    def __init__(
        self, watched: StoredWatcher, context: CheckContext, service_runtime: ServiceRuntime, refusal: Event
    ) -> None:
        """`refusal` is set when the store refuses a report, and tells the loop to load the watchers again."""
        self.watched = watched
        self.context = context
        self.pace = PACES[context.watch.kind]
        # Most watchers are simply checked at intervals, and have no clock.
        self.clock: CheckClock | None = None
        watch = context.watch
        if watch.checked or watch.kind in ("calendar", "mail"):
            self.clock = CheckClock(
                watch.checked, context.job.zone, watch.every or self.pace.every, watched.checked_at
            )
        self.busy_since: float | None = None
        self.refused = False  # the store has another baseline than ours, or another worker has the lease
        self._baseline = watched.baseline
        self._trouble = watched.trouble
        self._service_runtime = service_runtime
        self._refusal = refusal
        self._check: Check | None = None
        self._failures = 0

    def refresh(self, watched: StoredWatcher, at_rest: bool) -> None:
        """Takes over the watcher as it is stored now.

        `at_rest` says that no check was running when the store was read, or has run since. Only then is the
        stored baseline taken.
        """
        self.watched = watched
        job = watched.stored.job
        if job != self.context.job and isinstance(job.schedule, Watch):
            if self.clock and job.schedule != self.context.watch:
                self.clock.watcher_changed()
            self.context = replace(self.context, job=job, watch=job.schedule)
            self._check = None
        if at_rest:
            if watched.baseline != self._baseline or self.refused:
                self._check = None
            self._baseline = watched.baseline
            self._trouble = watched.trouble
            self.refused = False

    def check(self) -> None:
        try:
            if not self.context.cancel.is_set():
                self._look()
        except Exception:
            # `log_errors` is entered only after an error, because it costs as much as checking an unchanged file.
            with self._service_runtime.log_errors("Checking a watcher"):
                raise
        finally:
            self.busy_since = None

    def notice_hang(self, now: float) -> None:
        """Reports a file or process check that has been running for too long."""
        since = self.busy_since
        has_own_timeout = self.pace.every is not None
        if since is None or has_own_timeout or self._trouble:
            return
        if now - since > _HUNG_SECONDS:
            self._set_trouble(f"its check has not come back for {_HUNG_SECONDS // 60} minutes")

    def _look(self) -> None:
        context = self.context
        # A check remembers what it has seen, and would not report it twice. So it is put aside here, and kept for
        # the next time only once its observation is in the store.
        check = self._check
        self._check = None
        started = datetime.now(UTC)
        try:
            if check is None:
                check_queue(context.job, context.watch)
                check = check_for(context)
            observation = check.look(self._baseline)
            is_refused = observation and not self._store(observation, context)
        except Exception as error:
            if not context.cancel.is_set():
                self._fail(error)
            return
        if is_refused:
            self.refused = True
            self._refusal.set()
            return
        if context is self.context:  # the job was not edited during the check
            self._check = check
        self._failures = 0
        self._update_trouble(observation)
        self._note_check(started, observation)

    def _note_check(self, started: datetime, observation: Observation | None) -> None:
        if self.clock is None:
            return
        again_at = observation.again_at if observation else None
        self.clock.succeeded(started, again_at)
        # A check that has more to read does not count yet, so that it goes on after a restart too.
        if self.context.watch.checked and again_at is None:
            runtime = self._service_runtime
            note = partial(runtime.store.watchers.note_check, self.watched, started)
            runtime.retry_until_available(note, give_up=self.context.cancel)

    def _store(self, observation: Observation, context: CheckContext) -> bool:
        """Stores the new baseline and the change, if there is either. False if the store refuses them."""
        if observation.baseline == self._baseline and not observation.change:
            return True
        # The first check only sets the baseline.
        change = None if self._baseline is None else observation.change
        runtime = self._service_runtime
        report = partial(
            runtime.store.watchers.report,
            runtime.id,
            self.watched,
            self._baseline,
            observation.baseline,
            change,
        )
        if not runtime.retry_until_available(report, give_up=context.cancel):
            return False
        self._baseline = observation.baseline
        return True

    def _update_trouble(self, observation: Observation | None) -> None:
        if observation is None or not observation.blind:
            self._set_trouble(None)
        elif observation.stays_blind or self._trouble:
            # A watcher that was in trouble for another cause has not recovered while it finds nothing.
            self._set_trouble(shown_trouble(observation.blind, self.context))

    def _fail(self, error: Exception) -> None:
        """Counts a failed check. It is reported after several in a row, or at once if only the user can mend it."""
        self._failures += 1
        if self.clock:
            self.clock.failed(datetime.now(UTC), self._failures)
        if self._failures < self.pace.failures and not isinstance(error, BadInput):
            return
        # An error's text may differ at each check, so it is stored only once for a series of failures.
        if self._trouble and self._failures > self.pace.failures:
            return
        self._set_trouble(trouble_from(error, self.context))

    def _set_trouble(self, trouble: str | None) -> None:
        if trouble != self._trouble:
            self._service_runtime.store.watchers.set_trouble(self.watched, trouble)
            self._trouble = trouble
