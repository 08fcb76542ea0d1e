"""Searches and sorts jobs for the dashboard. It works on `JobRow`s, which are much quicker to read than whole jobs."""

from collections.abc import Callable
from datetime import datetime, timedelta
from typing import get_args

from wakeline.model.kinds import KINDS
from wakeline.model.runs import FAILURES
from wakeline.operations.context import Context
from wakeline.schedules.watch.model import WatchKind
from wakeline.store.connection import to_ms
from wakeline.store.dashboard_queries import JobRow

_WATCH_KINDS = frozenset(get_args(WatchKind))
_WAKE_KINDS = frozenset(name for name, traits in KINDS.items() if traits.is_wake)
# How long a completed job counts as failing. It has no next run that could clear its last failure.
_LAST_FAILURE_COUNTS = timedelta(days=7)
ENDS_SOON = timedelta(days=2)
_STATE_ORDER = {"scheduled": 0, "paused": 1, "completed": 2}


def search_jobs(context: Context, text: str = "", *, in_texts: bool = True) -> list[JobRow]:
    """The jobs that have the text in their name or id, or with `in_texts` in their description or what they run."""
    rows = context.store.dashboard_queries.job_rows(context.profile.name, text if in_texts else "")
    folded = text.casefold()
    return [r for r in rows if r.holds_text or folded in r.name.casefold() or folded in r.id.lower()]


def failing_at(now: datetime) -> Callable[[JobRow], bool]:
    """Returns a test of whether a job counts as failing at `now`.

    A job that was paused by hand does not count, because its owner has seen it.
    """
    since = to_ms(now - _LAST_FAILURE_COUNTS)

    def is_failing(row: JobRow) -> bool:
        if row.state == "paused":
            return row.paused_itself
        return row.last_status in FAILURES and (row.state == "scheduled" or row.last_ms >= since)

    return is_failing


def ends_soon(row: JobRow, now: datetime) -> bool:
    """Whether a repeating job is about to expire."""
    if row.state != "scheduled" or row.trigger == "once" or not row.expires:
        return False
    return datetime.fromisoformat(row.expires) - now < ENDS_SOON


def is_wake_or_watcher(row: JobRow) -> bool:
    return row.kind in _WAKE_KINDS or row.trigger in _WATCH_KINDS


def by_urgency(rows: list[JobRow], now: datetime) -> list[JobRow]:
    """The rows with the failing jobs first, and then by state and name."""
    is_failing = failing_at(now)

    def order(row: JobRow) -> tuple[bool, int, str]:
        healthy = not row.troubled and not is_failing(row)
        return healthy, _STATE_ORDER[row.state], row.name.casefold()

    return sorted(rows, key=order)


def by_next_run(rows: list[JobRow]) -> list[JobRow]:
    """The rows with the soonest first. Jobs that have no next run come last."""
    return sorted(rows, key=lambda row: (not row.next_ms, row.next_ms))
