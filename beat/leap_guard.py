"""Notices when Redis's clock leaps ahead, so that the beat fires nothing until the new time has held for a while."""

import logging
import time
from collections.abc import Callable
from datetime import datetime

from wakeline.common.durations import format_duration
from wakeline.config.home import DEFAULT_PROFILE
from wakeline.model.messages import Notice
from wakeline.store import Store

log = logging.getLogger(__name__)

# How long a new time must hold before jobs follow it.
HOLD_SECONDS = 120
_LEAP_SECONDS = 60
# Only a longer leap is reported. A machine without a battery clock corrects its time by hours after each boot.
_NOTABLE_LEAP_SECONDS = 86400


def leap_length(seconds: float) -> str:
    """The size of a leap in words, rounded to minutes."""
    return format_duration(round(abs(seconds) / 60) * 60)


def seconds_since_boot() -> float:
    """Unlike `time.monotonic`, this goes on while the machine sleeps, so that waking up is not taken for a leap."""
    return time.clock_gettime(getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC))


class LeapGuard:
    """Compares Redis's clock with the time that has really passed, which tells a leap from downtime."""

    def __init__(self, store: Store, elapsed: Callable[[], float]) -> None:
        self._store = store
        self._elapsed = elapsed
        # An offset is Redis's time less the elapsed time. It stays the same until the clock is set.
        self._offset: float | None = None
        self._offset_before: float | None = None  # before the last leap back
        self._doubted_at: float | None = None

    @property
    def is_doubting(self) -> bool:
        return self._doubted_at is not None

    def doubts(self, now: datetime) -> bool:
        """Whether the clock has just leapt ahead.

        No job may fire then, because the new time may be wrong and a firing cannot be undone.
        """
        elapsed = self._elapsed()
        offset = now.timestamp() - elapsed
        leap = 0 if self._offset is None else offset - self._offset
        # A clock that was set back, and now leaps to where it would have been, is believed at once.
        has_returned = self._offset_before is not None and abs(offset - self._offset_before) <= _LEAP_SECONDS
        if leap < -_LEAP_SECONDS:
            self._offset_before = self._offset
        elif leap > _LEAP_SECONDS and not has_returned:
            if self._doubted_at is None:
                self._doubted_at = elapsed
                log.warning(
                    "Redis's clock has leapt ahead by %s. Jobs wait to see if it stays.", leap_length(leap)
                )
            if elapsed - self._doubted_at < HOLD_SECONDS:
                return True
            if leap > _NOTABLE_LEAP_SECONDS:
                text = (
                    f"Redis's clock has leapt ahead by {leap_length(leap)}, to {now:%Y-%m-%d %H:%M} UTC, and jobs "
                    "now follow it. If that time is wrong, correct the clock of the machine that runs Redis."
                )
                self._store.events.announce(DEFAULT_PROFILE, Notice(text=text, topic="clock-ahead"))
        self._offset, self._doubted_at = offset, None
        return False
