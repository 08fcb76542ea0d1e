"""Activates one job for `migrate --activate`. A migrated job arrives paused, and this restores its state."""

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
    entries: Mapping[str, Entry]  # its jobs, by id


def activate(context: Context, stored: StoredJob, reason: str, source: MigrationSource | None) -> Activated:
    """Resumes a job that is paused for `reason`. `source` is None if the other program's jobs cannot be read.

    The other program has gone on running the job since the migration, and those runs are not repeated. It does not
    matter whether the job is paused there now, because pausing it there is how the owner hands it over.
    """
    if stored.paused_reason != reason:
        return Activated(stored, "unchanged")
    entry = source.entries.get(stored.job.id, {}) if source else {}
    # Hermes removes a job after its last run.
    gone = source is not None and not entry and stored.job.run_limit is not None
    note = None

    def change(old: StoredJob | None, now: datetime) -> StoredJob:
        nonlocal note
        if old is None:
            raise NotFound(f"job {stored.job.id} has just been removed")
        if old.paused_reason != reason:
            return old
        new = _resumed(old, entry, now)
        if new.state == "completed":
            note = (
                "It came to its end while it was paused here, so it is completed. `cron run JOB` runs it now."
            )
        elif gone:
            note = (
                "It is gone from the source, as a job is once its runs are used up, so it stays paused. "
                "If it has runs left, `cron resume JOB` starts it."
            )
            return replace(old, paused_reason="it was gone from the source, so its runs may be used up")
        return new

    new = revise(context, stored.job.id, change)
    notes: list[str | None] = [note]
    if source and entry:
        notes += [changed_fields(stored, entry), newer_files(stored, source.root, context.profile)]
    all_notes = " ".join(each for each in notes if each)
    outcome = "unchanged" if new.state == "paused" else "activated"
    return Activated(new, outcome, all_notes or None)


def _resumed(old: StoredJob, entry: Entry, now: datetime) -> StoredJob:
    """Unpauses the job, and counts the runs that the other program has made. If none is left, it is completed."""
    fires = entry.get("fires")
    if isinstance(fires, int):
        old = replace(old, fires=max(old.fires, fires))
    new = revised(old, old.job, now, paused=False)
    if entry.get("state") == "completed" or (new.next_run_at and new.next_run_at <= now):
        return replace(new, state="completed", next_run_at=None)
    return new
