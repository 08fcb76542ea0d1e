"""Restores a dump into the store, in such a way that no work is repeated and no message is sent again."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import datetime

from wakeline.model.catch_up import all_skipped, plan_firing
from wakeline.model.job_slots import schedule_fault
from wakeline.model.jobs import StoredJob
from wakeline.store import format as versions
from wakeline.store.connection import Connection
from wakeline.store.dump import RESTORING, Dump, load_dump
from wakeline.store.jobs import Jobs

_BATCH = 500


@dataclass(frozen=True)
class Restored:
    jobs: int
    cancelled_runs: int
    dead_messages: int
    skipped_slots: int


def restore_dump(
    connection: Connection, dump: Dump, after_pause: Callable[[StoredJob, datetime], StoredJob]
) -> Restored:
    """`after_pause` gives a job as it is when its pause ends, for the pauses that have ended since the backup."""
    load_dump(connection, dump)
    for version in range(dump.format, versions.FORMAT):
        versions.MIGRATIONS[version](connection)
    given_up = connection.call("settle_restored")

    jobs, now = Jobs(connection), connection.now()
    stored = [job for profile in jobs.profiles() for job in jobs.all(profile)]
    for index, job in enumerate(stored):
        if job.paused_until and job.paused_until <= now:
            jobs.save(after_pause(job, job.paused_until))
            stored[index] = jobs.get(job.profile, job.job.id) or job
        elif schedule_fault(job.job, now):
            # Its slots cannot be counted, and its old one must not run if the fault goes away. The auditor reports it.
            stored[index] = replace(job, next_run_at=None)
            jobs.save(stored[index])

    # The slots since the backup may have run in the store that was replaced, so they are recorded as skipped.
    owed = [
        all_skipped(plan_firing(job, now)) for job in stored if job.next_run_at and job.next_run_at <= now
    ]
    for start in range(0, len(owed), _BATCH):
        jobs.fire(owed[start : start + _BATCH], skip_reason="restored", quiet=True)
    slots = sum(firing.missed.count for firing in owed if firing.missed)
    connection.call("set_format", was=RESTORING, to=versions.FORMAT)
    return Restored(len(stored), given_up["runs"], given_up["messages"], slots)
