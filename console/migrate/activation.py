"""Giving migrated jobs the state that they had."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import datetime

from wakeline.entries import Entry
from wakeline.errors import NotFound
from wakeline.jobs import StoredJob
from wakeline.operations.context import Context
from wakeline.operations.revisions import revise, revised


@dataclass(frozen=True)
class Activated:
    stored: StoredJob
    change: str  # activated, unchanged, or refused
    note: str | None = None


def activate(
    context: Context, stored: StoredJob, reason: str, now_in_source: Mapping[str, Entry]
) -> Activated:
    """The source has gone on running its jobs meanwhile, so what it has done since is not done again.

    Whether the job is paused there now does not count: pausing it there is how its owner hands it over.
    """
    entry, note = now_in_source.get(stored.job.id, {}), None

    def change(old: StoredJob | None, now: datetime) -> StoredJob:
        nonlocal note
        if old is None:
            raise NotFound(f"job {stored.job.id} has just been removed")
        if old.paused_reason != reason:
            return old
        fires = entry.get("fires")
        counted = replace(old, fires=max(old.fires, fires) if isinstance(fires, int) else old.fires)
        new = revised(counted, old.job, now, paused=False)
        if entry.get("state") == "completed" or (new.next_run_at and new.next_run_at <= now):
            new = replace(new, state="completed", next_run_at=None)
        if new.state == "completed":
            note = "It came to its end while it was paused here, so it is completed. `cron run` runs it now."
        return new

    new = revise(context, stored.job.id, change)
    return Activated(new, "activated" if stored.paused_reason == reason else "unchanged", note)
