"""When a watcher that has seen something fires. Changes until then are merged, and a noisy one slows down."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from wakeline.model.jobs import StoredJob

_SLOWER = 3
_SLOWEST = timedelta(hours=1)
# Firings in a row that had to wait, after which the gap grows.
_NOISY = 2


@dataclass(frozen=True)
class NextFiring:
    at: datetime
    streak: int
    slows_down: bool  # with this firing, for the first time


def longest_gap(min_gap: timedelta) -> timedelta:
    return max(_SLOWEST, min_gap)


def gap_after(streak: int, min_gap: timedelta) -> timedelta:
    grown: timedelta = min_gap * _SLOWER ** min(max(streak - _NOISY + 1, 0), 12)
    return min(grown, longest_gap(min_gap))


def pace(stored: StoredJob, changed_at: datetime, min_gap: timedelta) -> NextFiring:
    job, streak = stored.job, stored.streak
    if stored.fired_at is None or job.schedule.kind == "silence":
        return NextFiring(changed_at, 0, False)
    gap, quiet = gap_after(streak, min_gap), changed_at - stored.fired_at
    if quiet >= gap:
        return NextFiring(changed_at, 0 if quiet >= 2 * gap else streak, False)
    # A command that follows a frequent job is meant to be frequent, and a chain's depth bounds its loops.
    if job.schedule.kind != "event" or job.asks_model:
        streak += 1
    return NextFiring(stored.fired_at + gap, streak, streak == _NOISY)
