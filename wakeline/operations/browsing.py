"""Searching and sorting a profile's jobs by their rows, of which ten thousand are quick to read."""

from collections.abc import Callable
from datetime import datetime, timedelta
from typing import get_args

from wakeline.model.runs import FAILURES
from wakeline.operations.context import Context
from wakeline.schedules.watch.model import WatchKind
from wakeline.store.connection import to_ms
from wakeline.store.dashboard_queries import JobRow

_WATCHES = frozenset(get_args(WatchKind))
# A completed job has no next run that could clear its failure.
_LAST_FAILURE_COUNTS = timedelta(days=7)
ENDS_SOON = timedelta(days=2)
_STATES = {"scheduled": 0, "paused": 1, "completed": 2}


def search_jobs(context: Context, text: str = "") -> list[JobRow]:
    """Those with the text in their name, id, description or what they run."""
    rows = context.store.dashboard_queries.job_rows(context.profile.name, text)
    folded = text.casefold()
    return [r for r in rows if r.holds_text or folded in r.name.casefold() or folded in r.id.lower()]


def failing_at(now: datetime) -> Callable[[JobRow], bool]:
    """Whoever pauses a failing job by hand has seen it."""
    since = to_ms(now - _LAST_FAILURE_COUNTS)

    def is_failing(row: JobRow) -> bool:
        if row.state == "paused":
            return row.paused_itself
        return row.last_status in FAILURES and (row.state == "scheduled" or row.last_ms >= since)

    return is_failing


def ends_soon(row: JobRow, now: datetime) -> bool:
    lasting = row.state == "scheduled" and row.trigger != "once"
    return lasting and bool(row.expires) and datetime.fromisoformat(row.expires) - now < ENDS_SOON


def is_wake_or_watcher(row: JobRow) -> bool:
    return row.kind == "wake" or row.trigger in _WATCHES


def by_urgency(rows: list[JobRow], now: datetime) -> list[JobRow]:
    """Failing ones first, then by state and name."""
    is_failing = failing_at(now)
    return sorted(
        rows, key=lambda r: (not (r.troubled or is_failing(r)), _STATES[r.state], r.name.casefold())
    )


def by_next_run(rows: list[JobRow]) -> list[JobRow]:
    return sorted(rows, key=lambda row: (not row.next_ms, row.next_ms))
