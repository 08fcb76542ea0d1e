"""Giving migrated jobs the state that they had."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

from console.moving_in.migrate.drift import changed_fields, newer_files
from wakeline.common.errors import NotFound
from wakeline.model.entries import Entry
from wakeline.model.jobs import StoredJob
from wakeline.operations.context import Context
from wakeline.operations.revisions import revise, revised


@dataclass(frozen=True)
class Activated:
    stored: StoredJob
    change: str  # activated, unchanged, or refused
    note: str | None = None


@dataclass(frozen=True)
class MigrationSource:
    """One profile of the other program, as it is now."""

    root: Path
    entries: Mapping[str, Entry]


def activate(context: Context, stored: StoredJob, reason: str, source: MigrationSource | None) -> Activated:
    """The source has gone on running its jobs meanwhile, so what it has done since is not done again.

    Whether the job is paused there now does not count: pausing it there is how its owner hands it over.
    """
    if stored.paused_reason != reason:
        return Activated(stored, "unchanged")
    entry, note = source.entries.get(stored.job.id, {}) if source else {}, None
    # Hermes removes a job with its last run.
    gone = source is not None and not entry and stored.job.run_limit is not None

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
        if gone and new.state != "completed":
            note = (
                "It is gone from the source, as a job is once its runs are used up, so it stays paused. "
                "If it has runs left, `cron resume` starts it."
            )
            return replace(old, paused_reason="it was gone from the source, so its runs may be used up")
        if new.state == "completed":
            note = "It came to its end while it was paused here, so it is completed. `cron run` runs it now."
        return new

    new = revise(context, stored.job.id, change)
    notes = (
        (changed_fields(stored, entry), newer_files(stored, source.root, context.profile))
        if source and entry
        else ()
    )
    told = " ".join(filter(None, (note, *notes))) or None
    return Activated(new, "unchanged" if new.state == "paused" else "activated", told)
