"""Decides when a watcher that has seen a change may fire.

Two firings are at least a gap apart, and the changes within a gap become one firing. If changes keep coming, the gap
grows. The streak counts the firings in a row that had to wait for their gap.
"""

from dataclasses import dataclass
from datetime import datetime, timedelta

from wakeline.model.jobs import StoredJob

_GROWTH_FACTOR = 3
_MAX_GROWTH_STEPS = 12
_MAX_GAP = timedelta(hours=1)
_NOISY_STREAK = 2  # from this streak on, the gap grows


@dataclass(frozen=True)
class NextFiring:
    at: datetime
    streak: int
    slows_down: bool = False  # the gap starts to grow with this firing


def longest_gap(min_gap: timedelta) -> timedelta:
    return max(_MAX_GAP, min_gap)


def gap_after(streak: int, min_gap: timedelta) -> timedelta:
    if streak < _NOISY_STREAK:
        return min_gap
    steps = min(streak - _NOISY_STREAK + 1, _MAX_GROWTH_STEPS)
    grown: timedelta = min_gap * _GROWTH_FACTOR**steps
    return min(grown, longest_gap(min_gap))


def pace(stored: StoredJob, changed_at: datetime, min_gap: timedelta) -> NextFiring:
    """When the watcher fires for a change that it saw at `changed_at`."""
    job, streak = stored.job, stored.streak
    # A silence and a calendar fire at a set time, which a gap must not move.
    if stored.fired_at is None or job.schedule.kind in ("silence", "calendar"):
        return NextFiring(changed_at, streak=0)
    gap = gap_after(streak, min_gap)
    quiet_for = changed_at - stored.fired_at
    if quiet_for >= 2 * gap:
        return NextFiring(changed_at, streak=0)
    if quiet_for >= gap:
        return NextFiring(changed_at, streak)
    # A command that waits for an event is not slowed down: if it follows a frequent job, it is meant to be frequent.
    # A loop of events ends at the limit on a chain's depth.
    if job.schedule.kind != "event" or job.asks_model:
        streak += 1
    return NextFiring(stored.fired_at + gap, streak, slows_down=streak == _NOISY_STREAK)
