"""Says when a watcher that goes by the clock is due: one with `checked`, or one whose check names its next time."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from wakeline.schedules.watch.check_times import next_check

_AT_ONCE = datetime.min.replace(tzinfo=UTC)
_NEVER = datetime.max.replace(tzinfo=UTC)
# The clock may be set, and the machine may sleep, so a long wait is taken in steps.
_LONGEST_STEP_SECONDS = 15.0
_MAX_RETRY_MINUTES = 15


class CheckClock:
    def __init__(
        self, checked: str | None, zone: ZoneInfo, every: float | None, checked_at: datetime | None
    ) -> None:
        """`every` counts only if there is no `checked`. A check that was missed since `checked_at` is due at once."""
        self._checked = checked
        self._zone = zone
        self._every = timedelta(seconds=every or 0)
        self._set_at = self._due_at = _AT_ONCE
        if checked and checked_at:
            self.succeeded(checked_at, None)

    def is_due(self, now: datetime) -> bool:
        if now < self._set_at:  # the clock was set back
            self.succeeded(now, None)
        return self._due_at <= now

    def seconds_to_next_look(self, now: datetime) -> float:
        """When to ask again. A check that is due has yet to say when the next one is."""
        if self.is_due(now):
            return 1
        return min((self._due_at - now).total_seconds(), _LONGEST_STEP_SECONDS)

    def succeeded(self, started: datetime, again_at: datetime | None) -> None:
        self._set(started, min(self._regular_check(started), again_at or _NEVER))

    def failed(self, now: datetime, failures: int) -> None:
        """A failed check is soon tried again, or a morning's briefing would wait for the next morning."""
        retry_at = now + timedelta(minutes=min(failures, _MAX_RETRY_MINUTES))
        if self._checked:
            self._set(now, min(retry_at, self._regular_check(now)))
        else:
            self._set(now, self._regular_check(now))

    def watcher_changed(self) -> None:
        if not self._checked:
            self._due_at = _AT_ONCE

    def _regular_check(self, after: datetime) -> datetime:
        if self._checked:
            return next_check(self._checked, self._zone, after) or _NEVER
        return after + self._every

    def _set(self, now: datetime, due_at: datetime) -> None:
        self._set_at, self._due_at = now, due_at
