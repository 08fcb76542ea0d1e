"""Plans the jobs again after Redis's clock was set back, and tells the owner which ones to check."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime, timedelta

from beat.leap_guard import leap_length
from wakeline.config.home import DEFAULT_PROFILE, command_for
from wakeline.model.catch_up import SMALL_LEAP, latest_next_slot, slot_after
from wakeline.model.job_slots import schedule_fault
from wakeline.model.jobs import StoredJob
from wakeline.model.messages import Notice
from wakeline.schedules import Interval, Watch
from wakeline.store import Store

log = logging.getLogger(__name__)

_FREQUENT = timedelta(hours=1)
_PAGE = 500
_MAX_NAMED = 10


def follow_leap_back(store: Store) -> None:
    """Plans the jobs again if the clock has been set back. Any number of beats may call it at once."""
    leapt_from = store.clock.leapt_from()
    if leapt_from is None:
        return
    store.clock.rewind_indexes()
    now = store.now()
    leap = leapt_from - now
    news = (
        f"Redis's clock was set back by {leap_length(leap.total_seconds())}, to {now:%Y-%m-%d %H:%M} UTC. "
        "Jobs have been planned again from that time."
    )
    log.warning("%s", news)
    notices = {DEFAULT_PROFILE: Notice(text=news)}
    for profile in store.jobs.profiles():
        to_check = []
        for stored in _readable_jobs(store, profile):
            _plan_again(store, stored, leap)
            if _went_by_wrong_time(stored, now):
                to_check.append(stored.job.name)
        if to_check:
            notices[profile] = Notice(text=f"{news}\n{_advice(profile, to_check)}")
    store.clock.end_leap(leapt_from, notices)


def _readable_jobs(store: Store, profile: str) -> Iterator[StoredJob]:
    after = 0.0
    while page := store.jobs.page(profile, after, _PAGE):
        yield from store.jobs.get_many(profile, [job_id for job_id, _ in page])
        _, after = page[-1]


def _plan_again(store: Store, stored: StoredJob | None, leap: timedelta) -> None:
    """Saves the job with its new slot. If somebody else has changed the job meanwhile, it starts over."""
    while stored is not None and stored.state == "scheduled":
        now = store.now()
        planned = _planned_again(stored, now, leap)
        # If the job's last success or firing is dated in the future, saving the job resets that time. So such a job is
        # saved even if its slot stays the same.
        dated_ahead = any(moment and moment > now for moment in (stored.last_success_at, stored.fired_at))
        if (planned == stored and not dated_ahead) or store.jobs.save(planned):
            return
        stored = store.jobs.get(stored.profile, stored.job.id)


def _planned_again(stored: StoredJob, now: datetime, leap: timedelta) -> StoredJob:
    """The job with the next slot that it has by the new time, or unchanged if it keeps its slot."""
    job, schedule, old_slot = stored.job, stored.job.schedule, stored.next_run_at
    if old_slot is None or schedule_fault(job, now):
        return stored
    if isinstance(schedule, Watch):
        return replace(stored, next_run_at=min(old_slot, latest_next_slot(job, now) or now))
    if isinstance(schedule, Interval) and stored.created_at > now and schedule.anchor > now:
        # An interval counts from when its job was made, and that time now lies in the future.
        step = timedelta(seconds=schedule.seconds)
        anchor = schedule.anchor + (now - schedule.anchor) // step * step
        job = job.model_copy(update={"schedule": schedule.model_copy(update={"anchor": anchor})})
    slot = latest_next_slot(job, now)
    if slot is None or slot >= old_slot:
        return stored
    following = slot_after(job, slot)
    is_frequent = following is not None and following - slot <= _FREQUENT
    # After a small leap, a job that runs less than hourly keeps its slot, so that it does not run twice.
    if leap <= SMALL_LEAP and not is_frequent:
        return stored
    return replace(stored, job=job, next_run_at=slot, spent_until=old_slot)


def _went_by_wrong_time(stored: StoredJob, now: datetime) -> bool:
    """Whether planning again cannot put the job right: it has ended early, or its one time may be wrong."""
    job = stored.job
    if job.schedule.kind == "once":
        has_run_early = stored.state == "completed" and job.schedule.run_at > now
        return has_run_early or stored.created_at > now
    ran_out_early = stored.last_run_at is not None and stored.last_run_at > now
    expired_early = (
        job.expires is not None and job.expires > now and job.run_limit is None and not job.until.done
    )
    return stored.state == "completed" and (ran_out_early or expired_early)


def _advice(profile: str, names: list[str]) -> str:
    listed = ", ".join(names[:_MAX_NAMED])
    if len(names) > _MAX_NAMED:
        listed += f" and {len(names) - _MAX_NAMED} more"
    return (
        f"These jobs ran, ended or were made by the other time, so check them: {listed}. "
        f"To give one a new time: {command_for(profile)} cron update JOB --schedule WHEN"
    )
