"""Leaps of Redis's clock: the beat distrusts one ahead for a while, and plans jobs again after one back."""

import logging
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import datetime, timedelta

from wakeline.common.durations import format_duration
from wakeline.config.home import DEFAULT_PROFILE, command_for
from wakeline.model.catch_up import SMALL_LEAP, latest_next_slot, slot_after
from wakeline.model.jobs import StoredJob
from wakeline.model.messages import Notice
from wakeline.schedules import Interval, Watch
from wakeline.store import Store

log = logging.getLogger(__name__)

HOLD_SECONDS = 120
_LEAP_SECONDS = 60
# A machine without a battery corrects its clock by some hours after each boot, which is no news.
_NOTABLE_LEAP_SECONDS = 86400
_FREQUENT = timedelta(hours=1)
_PAGE = 500
_MAX_NAMED = 10


def seconds_since_boot() -> float:
    """Unlike `time.monotonic`, this goes on while the machine sleeps, so that waking up is no leap."""
    return time.clock_gettime(getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC))


class LeapGuard:
    """Compares Redis's clock with the time that has really passed, which tells a leap from downtime."""

    def __init__(self, store: Store, elapsed: Callable[[], float]) -> None:
        self._store = store
        self._elapsed = elapsed
        # An offset is Redis's time less the elapsed time. It stays the same until the clock is set.
        self._offset: float | None = None
        self._offset_before: float | None = None  # before the last leap back
        self._doubted_at: float | None = None

    @property
    def is_doubting(self) -> bool:
        return self._doubted_at is not None

    def doubts(self, now: datetime) -> bool:
        """Whether the clock has just leapt ahead. Nothing may fire then, since it could not be taken back."""
        elapsed = self._elapsed()
        offset = now.timestamp() - elapsed
        leap = 0 if self._offset is None else offset - self._offset
        has_returned = self._offset_before is not None and abs(offset - self._offset_before) <= _LEAP_SECONDS
        if leap < -_LEAP_SECONDS:
            self._offset_before = self._offset
        elif leap > _LEAP_SECONDS and not has_returned:
            if self._doubted_at is None:
                self._doubted_at = elapsed
                log.warning(
                    "Redis's clock has leapt ahead by %s. Jobs wait to see if it stays.", _length(leap)
                )
            if elapsed - self._doubted_at < HOLD_SECONDS:
                return True
            if leap > _NOTABLE_LEAP_SECONDS:
                text = (
                    f"Redis's clock has leapt ahead by {_length(leap)}, to {now:%Y-%m-%d %H:%M} UTC, and jobs now "
                    "follow it. If that time is wrong, correct the clock of the machine that runs Redis."
                )
                self._store.events.announce(DEFAULT_PROFILE, Notice(text=text, topic="clock-ahead"))
        self._offset, self._doubted_at = offset, None
        return False


def follow_leap_back(store: Store) -> None:
    """Does nothing unless the clock has been set back. Any number of beats may do it at once."""
    leapt_from = store.clock.leapt_from()
    if leapt_from is None:
        return
    store.clock.rewind_indexes()
    now = store.now()
    leap = leapt_from - now
    news = (
        f"Redis's clock was set back by {_length(leap.total_seconds())}, to {now:%Y-%m-%d %H:%M} UTC. "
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
        after = page[-1][1]


def _plan_again(store: Store, stored: StoredJob | None, leap: timedelta) -> None:
    while stored is not None and stored.state == "scheduled":
        now = store.now()
        planned = _planned_again(stored, now, leap)
        # Saving also brings these times back to the present.
        dated_ahead = any(moment and moment > now for moment in (stored.last_success_at, stored.fired_at))
        if (planned == stored and not dated_ahead) or store.jobs.save(planned):
            return
        stored = store.jobs.get(stored.profile, stored.job.id)


def _planned_again(stored: StoredJob, now: datetime, leap: timedelta) -> StoredJob:
    job, schedule, old_slot = stored.job, stored.job.schedule, stored.next_run_at
    if old_slot is None:
        return stored
    if isinstance(schedule, Watch):
        return replace(stored, next_run_at=min(old_slot, latest_next_slot(job, now) or now))
    if isinstance(schedule, Interval) and stored.created_at > now and schedule.anchor > now:
        # The interval counts from when its job was made, which was by the other clock.
        step = timedelta(seconds=schedule.seconds)
        anchor = schedule.anchor + (now - schedule.anchor) // step * step
        job = job.model_copy(update={"schedule": schedule.model_copy(update={"anchor": anchor})})
    slot = latest_next_slot(job, now)
    if slot is None or slot >= old_slot:
        return stored
    following = slot_after(job, slot)
    is_frequent = following is not None and following - slot <= _FREQUENT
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


def _length(seconds: float) -> str:
    return format_duration(round(abs(seconds) / 60) * 60)
