"""One watcher in the hands of this worker: its baseline, its failures, and what the store is told."""

import logging
import re
from dataclasses import replace
from functools import partial
from threading import Event

from wakeline.access.watch_access import check_queue
from wakeline.common.errors import BadInput, WakelineError
from wakeline.common.masking import shown_url
from wakeline.runtime.service import ServiceRuntime
from wakeline.store.watchers import Watched
from worker.watchers.check import Check, Setting
from worker.watchers.excerpt import shown_line
from worker.watchers.kinds import PACES, check_for

log = logging.getLogger(__name__)
_URL = re.compile(r"\w+://\S+")
# A URL and a command have timeouts. A read of a hung file system has none.
_HUNG_SECONDS = 300


class ActiveWatcher:
    def __init__(
        self, watched: Watched, setting: Setting, service_runtime: ServiceRuntime, refusal: Event
    ) -> None:
        """`refusal` is set whenever `refused` becomes true."""
        self.watched = watched
        self.setting = setting
        self.pace = PACES[setting.watch.kind]
        self.busy_since: float | None = None
        self.refused = False  # the store knows another baseline, or another holder of the lease
        self._baseline, self._trouble = watched.baseline, watched.trouble
        self._service_runtime = service_runtime
        self._refusal = refusal
        self._check: Check | None = None
        self._failures = 0

    def refresh(self, watched: Watched, at_rest: bool) -> None:
        """`at_rest`: no check has run since before `watched` was read, so the store knows best."""
        self.watched = watched
        if watched.stored.job != self.setting.job:
            self.setting, self._check = replace(self.setting, job=watched.stored.job), None
        if at_rest:
            if watched.baseline != self._baseline or self.refused:
                self._check = None
            self._baseline, self._trouble, self.refused = watched.baseline, watched.trouble, False

    def check(self) -> None:
        try:
            if not self.setting.cancel.is_set():
                self._look()
        except Exception:
            # Only here, for entering it costs as much as the check of an unchanged file.
            with self._service_runtime.log_errors("Checking a watcher"):
                raise
        finally:
            self.busy_since = None

    def notice_hang(self, now: float) -> None:
        since = self.busy_since
        if (
            since is not None
            and now - since > _HUNG_SECONDS
            and self.pace.every is None
            and not self._trouble
        ):
            self._set_trouble(f"its check has not come back for {_HUNG_SECONDS // 60} minutes")

    def _look(self) -> None:
        # A check remembers what it has seen, so it is kept only once that is safe in the store.
        setting, check, self._check = self.setting, self._check, None
        try:
            if check is None:
                check_queue(setting.job, setting.watch)
            check = check or check_for(setting)
            observation = check.look(self._baseline)
        except Exception as error:
            if not setting.cancel.is_set():
                self._fail(error)
            return
        if observation and (observation.baseline != self._baseline or observation.change):
            change = None if self._baseline is None else observation.change
            store, worker = self._service_runtime.store.watchers, self._service_runtime.id
            report = partial(store.report, worker, self.watched, self._baseline, observation.baseline, change)
            if not self._service_runtime.retry_until_available(report, give_up=setting.cancel):
                self.refused = True
                self._refusal.set()
                return
            self._baseline = observation.baseline
        self._check = check if setting is self.setting else None
        self._failures = 0
        if observation and observation.blind:
            # A watcher that was in trouble for another cause has not recovered while it finds nothing.
            if observation.stays_blind or self._trouble:
                self._set_trouble(self._shown(observation.blind))
        else:
            self._set_trouble(None)

    def _fail(self, error: Exception) -> None:
        self._failures += 1
        if self._failures < self.pace.failures and not isinstance(error, BadInput):
            return
        # An error's text may differ at each check, so it is stored only once for a series of failures.
        if self._trouble and self._failures > self.pace.failures:
            return
        if isinstance(error, WakelineError):
            text = WakelineError.__str__(error)
        else:
            text = f"{type(error).__name__}: {error}"
            log.error("The check of %s failed.", self.setting.job.id, exc_info=error)
        self._set_trouble(self._shown(text))

    def _shown(self, trouble: str) -> str:
        try:
            return shown_line(_URL.sub(lambda url: shown_url(url[0]), trouble), self.setting.mask())
        except BadInput:
            return "the profile's config.yaml or .env cannot be read. Run `wakeline doctor`."

    def _set_trouble(self, trouble: str | None) -> None:
        if trouble != self._trouble:
            self._service_runtime.store.watchers.set_trouble(self.watched, trouble)
            self._trouble = trouble
