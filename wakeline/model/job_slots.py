"""Finds a job's slots: those of its schedule that lie in its `active_hours`, each delayed by its `jitter`.

A *plain* time is one that the schedule gives, before the delay. The plain time decides whether a slot lies in the
active hours, so the jitter neither adds a slot nor drops one. All results are in UTC, because Python compares times in
one zone by their wall clock, which repeats once a year.
"""

import hashlib
from datetime import UTC, datetime, timedelta

from wakeline.common.errors import BadInput
from wakeline.model.jobs import Job, StoredJob
from wakeline.model.quiet_hours import in_span, next_edge
from wakeline.schedules import Due, next_slot, slots_due

# The store's smallest unit of time.
TICK = timedelta(milliseconds=1)
# How far to look for a slot in the active hours. Each step of the search passes a day or more.
_SEARCH = timedelta(days=5 * 366)


def offset_of(job: Job) -> timedelta:
    """The job's delay, in whole seconds below its `jitter`. Stored slots rest on it, so never change the formula."""
    if not job.jitter:
        return timedelta()
    share = int.from_bytes(hashlib.sha256(job.id.encode()).digest()[:4])
    return timedelta(seconds=share * int(job.jitter) // 2**32)


def active_from(job: Job, moment: datetime) -> datetime:
    """The moment itself if the job may run then, and otherwise the next start of its active hours."""
    if job.active_hours is None or in_span(job.active_hours, job.zone, moment):
        return moment
    return next_edge(job.active_hours, job.zone, moment)


def active_until(job: Job, moment: datetime) -> datetime | None:
    """The end of the active hours that the moment lies in. None if the job has none, or the moment is outside them."""
    if job.active_hours is None or not in_span(job.active_hours, job.zone, moment):
        return None
    return next_edge(job.active_hours, job.zone, moment)


def delayed(job: Job, plain: datetime) -> datetime:
    """When a slot runs. It is delayed by at most half of what is left of the active hours, and so stays in them."""
    plain, delay = plain.astimezone(UTC), offset_of(job)
    end = active_until(job, plain)
    if end:
        delay = min(delay, (end - plain) // (2 * TICK) * TICK)
    return plain + delay


def plain_time(job: Job, moment: datetime) -> datetime:
    """The reverse of `delayed`: the slots that are due by `moment` are those with a plain time up to the result."""
    moment = moment.astimezone(UTC)
    if not job.jitter:
        return moment
    plain = moment - offset_of(job)
    if job.active_hours is None:
        return plain
    end = active_until(job, moment)
    if end is None:
        return moment
    # No slot of earlier active hours was delayed into these.
    edge = next_edge(job.active_hours, job.zone, plain)
    while edge <= moment:
        plain = edge - TICK
        edge = next_edge(job.active_hours, job.zone, edge)
    return max(plain, moment - (end - moment) + TICK)


def plain_slot_after(job: Job, plain: datetime) -> datetime | None:
    """The schedule's first slot after this plain time that lies in the active hours."""
    first = slot = next_slot(job.schedule, job.zone, plain)
    while first and slot and slot - first <= _SEARCH:
        slot = slot.astimezone(UTC)
        start = active_from(job, slot)
        if start == slot:
            return slot
        slot = next_slot(job.schedule, job.zone, start - TICK)
    return None


def slot_after_plain(job: Job, plain: datetime) -> datetime | None:
    """When the first slot after this plain time runs, or None if the job has none before it expires."""
    slot = plain_slot_after(job, plain)
    if slot is None:
        return None
    if job.jitter:
        slot = delayed(job, slot)
    if job.expires and slot > job.expires:
        return None
    return slot


def owed_slots(job: Job, first: datetime, now: datetime, keep: int) -> Due:
    """The job's slots in [first, now], with the last `keep` of them. `first` always counts."""
    if job.active_hours is None and not job.jitter:
        return slots_due(job.schedule, job.zone, first, now, keep)
    count, latest, last = 1, list[datetime](), plain_time(job, now)
    slot = plain_slot_after(job, plain_time(job, first))
    while slot and slot <= last:
        end = active_until(job, slot)
        through = min(last, end - TICK) if end else last
        due = slots_due(job.schedule, job.zone, slot, through, keep)
        count += due.count
        latest = [*latest, *due.latest][-keep:]
        slot = plain_slot_after(job, through)
    slots = (first, *(delayed(job, each) for each in latest))
    return Due(count, slots[-keep:])


def schedule_fault(job: Job, now: datetime) -> str | None:
    """Why the job's slots cannot be found: a rule is damaged, or its region is no longer known. None if they can."""
    if job.schedule.kind != "rrule":
        return None
    try:
        next_slot(job.schedule, job.zone, now)
    except BadInput as error:
        return f"its schedule cannot be used. {error.cause}"
    return None


def fault_of(stored: StoredJob) -> str | None:
    """`schedule_fault`, for callers that only show a job and have no clock at hand."""
    return schedule_fault(stored.job, stored.next_run_at or stored.created_at)


def is_never_active(job: Job, now: datetime) -> bool:
    """Whether the schedule has slots left, but none of them in the active hours."""
    if job.active_hours is None or next_slot(job.schedule, job.zone, now) is None:
        return False
    return plain_slot_after(job, now) is None


def refuse_never_active(job: Job, now: datetime) -> None:
    if is_never_active(job, now):
        raise BadInput(
            f"the schedule never falls inside {job.active_hours} ({job.tz}), so the job would never run",
            "Change the schedule or the hours. The hours include their start, but not their end.",
            field="active_hours",
        )
