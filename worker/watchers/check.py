"""The interface of a watcher's check: what it is given, and what it returns."""

from dataclasses import dataclass
from datetime import datetime
from threading import Event
from typing import Protocol

from wakeline.access.programs import mask_for
from wakeline.access.watch_access import header_secrets
from wakeline.common.masking import Mask
from wakeline.config.home import Profile
from wakeline.model.jobs import Job
from wakeline.schedules import Watch
from wakeline.store.connection import Connection
from wakeline.store.watchers import Change
from worker.sandbox.runtimes import Sandbox
from worker.watchers.sight import Sight


@dataclass(frozen=True)
class CheckContext:
    """What a check is given: its job, and the parts of the worker that it may use."""

    job: Job
    watch: Watch
    profile: Profile
    sandbox: Sandbox
    redis: Connection
    cancel: Event
    by_hand: bool = False  # for `cron check`: the observation is shown, and not stored

    def mask(self) -> Mask:
        return mask_for(self.profile, self.redis.url, self.job.env | header_secrets(self.watch, self.profile))


@dataclass(frozen=True)
class Observation:
    """What one check found."""

    baseline: str  # what the next check compares with
    change: Change | None = None  # the lines to report, if the watcher is to fire
    is_miss: bool = False  # whether `matching`, the selector or the JSON path left no line
    blind: str | None = None  # why the selector or the JSON path found nothing, and the fix
    stays_blind: bool = False  # whether that has lasted long enough to be reported
    again_at: datetime | None = None  # when to check again, if that may be before the next regular check
    sight: Sight | None = None  # all that it has in view; needed only in a check by hand


class Check(Protocol):
    def look(self, baseline: str | None) -> Observation | None:
        """Checks once. `baseline` is None the first time. Returns None if there is nothing to store.

        Raises WakelineError if the check fails, and BadInput if it will fail until the user changes something.
        """
