"""When a job with `active_hours` or `jitter` runs, and that the auditor leaves it alone. The rig starts at 07:00."""

import random
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from wakeline.common.errors import BadInput
from wakeline.model.catch_up import slot_after
from wakeline.model.entries import build_job
from wakeline.model.job_slots import offset_of, owed_slots
from wakeline.model.quiet_hours import in_span
from wakeline.operations import jobs, runs
from wakeline.operations.incoming import raise_event
from wakeline.schedules import next_slot

HOUR = 3600


def work(rig, seconds, step=600):
    """Lets time pass with healthy services, and checks that the auditor finds nothing."""
    for _ in range(seconds // step):
        rig.tick(step)
        while rig.broker:
            run = rig.claim()
            if run:
                rig.finish(run)
        rig.bridge()
        rig.heartbeats()
        assert rig.findings() == []


def clocks(moments):
    return [f"{moment:%d %H:%M}" for moment in moments]


def slots(rig):
    return clocks(run.scheduled_at for run in rig.runs())


def test_slots_outside_the_hours_leave_no_record_and_no_finding(rig):
    stored = rig.create("0 * * * *", active_hours="9-11", expect_every="3h")
    assert clocks(jobs.next_times(stored, 3)) == ["01 09:00", "01 10:00", "02 09:00"]
    work(rig, 27 * HOUR, step=1800)
    assert slots(rig) == ["01 09:00", "01 10:00", "02 09:00", "02 10:00"]


def test_expect_every_still_finds_a_job_that_misses_its_first_chance(rig):
    rig.create("0 * * * *", active_hours="9-17", expect_every="90m")
    rig.tick(2 * HOUR)
    rig.finish(rig.claim(), code=1)
    rig.bridge(16 * 60)
    assert [finding.kind for finding in rig.findings()] == ["no_success"]


@pytest.mark.parametrize("schedule", ["0 3 * * *", "0 17 * * *", "in 1h", "every 24h"])
def test_a_schedule_that_never_falls_inside_the_hours_is_refused(rig, schedule):
    rig.create(schedule, id="old")
    with pytest.raises(BadInput, match="never falls inside 09:00-17:00"):
        jobs.update_job(rig.context, "old", {"active_hours": "9-17"})
    with pytest.raises(BadInput, match="never falls inside"):
        rig.create(schedule, active_hours="9-17")


def test_a_catch_up_run_waits_for_the_hours(rig):
    rig.create("30 * * * *", active_hours="9-12")
    work(rig, 13 * HOUR, step=13 * HOUR)
    missed, late = rig.runs()
    assert (missed.slots, late.status, late.waiting_for) == (2, "queued", "hours")
    work(rig, 13 * HOUR, step=HOUR)
    assert clocks([rig.runs()[1].started_at]) == ["02 09:00"]


def test_the_first_slot_of_the_day_replaces_a_run_that_waited_for_the_hours(rig):
    rig.create("0 9 * * *", active_hours="9-12")
    work(rig, 26 * HOUR, step=13 * HOUR)
    assert rig.statuses() == ["skipped:missed", "succeeded"]


def test_a_retry_waits_for_the_hours_until_an_edit_frees_it(rig):
    rig.create("59 7 * * *", active_hours="7-8", retries=1, retry_delay="2m")
    rig.tick(59 * 60)
    rig.finish(rig.claim(), code=1)
    work(rig, 2 * HOUR)
    assert [(run.attempt, run.waiting_for) for run in rig.runs()] == [(1, "hours")]
    jobs.update_job(rig.context, "job", {"active_hours": "off"})
    work(rig, 1, step=1)
    assert rig.statuses() == ["succeeded"]


def test_a_run_by_hand_starts_outside_the_hours(rig):
    rig.create(active_hours="9-17")
    runs.run_now(rig.context, "job")
    work(rig, 1, step=1)
    assert rig.statuses() == ["succeeded"]


def test_a_watchers_changes_wait_and_become_one_run(rig):
    rig.create("event built", active_hours="12-17", expect_every="2h")
    for text in ("one", "two"):
        raise_event(rig.context, "built", text)
        work(rig, 2 * HOUR)
    assert (rig.runs(), clocks(jobs.next_times(rig.job(), 3))) == ([], ["01 12:00"])
    work(rig, HOUR)
    (run,) = rig.runs()
    assert "one" in run.change and "two" in run.change


def test_an_edit_of_the_hours_frees_a_watchers_change(rig):
    rig.create("event built", active_hours="12-17")
    raise_event(rig.context, "built", "one")
    work(rig, HOUR)
    jobs.update_job(rig.context, "job", {"active_hours": "8-17"})
    work(rig, 1, step=1)
    assert rig.statuses() == ["succeeded"]


def test_the_delay_of_an_id_never_changes(rig):
    offsets = [offset_of(rig.create(id=name, jitter="1h").job).seconds for name in ("job", "job2")]
    assert offsets == [1329, 3255]


def test_a_longer_jitter_does_not_repeat_a_slot(rig):
    rig.create("0 8 * * *")
    work(rig, HOUR + 60, step=HOUR + 60)
    jobs.update_job(rig.context, "job", {"jitter": "1h"})
    jobs.repair_job(rig.context, "job")
    jobs.set_paused(rig.context, "job", True)
    jobs.set_paused(rig.context, "job", False)
    work(rig, HOUR)
    assert slots(rig) == ["01 08:00"]
    assert rig.job().next_run_at.day == 2


@pytest.mark.parametrize("schedule", ["0 8 * * *", "in 1h"])
def test_a_shorter_jitter_does_not_lose_a_slot(rig, schedule):
    rig.create(schedule, jitter="1h", catch_up="skip")
    work(rig, HOUR + 60, step=HOUR + 60)
    assert rig.runs() == []
    jobs.update_job(rig.context, "job", {"jitter": None})
    work(rig, 1, step=1)
    assert rig.statuses() == ["succeeded"]


def test_a_watcher_refuses_jitter(rig):
    with pytest.raises(BadInput, match="no times on the clock"):
        rig.create("event built", jitter="5m")


@pytest.mark.parametrize("seed", range(40))
def test_each_slot_in_the_hours_runs_once_and_inside_them_across_a_clock_change(seed):
    pick = random.Random(seed).choice
    zone = ZoneInfo("Europe/Berlin")
    start = pick([datetime(2027, 3, 26, 19, tzinfo=UTC), datetime(2027, 10, 29, 19, tzinfo=UTC)])
    hours = pick(["09:00-17:00", "22:00-02:30", "02:30-04:00", "02:10-02:40", "06:00-05:00"])
    entry = {
        "id": f"job{seed}",
        "command": "true",
        "active_hours": hours,
        "jitter": pick([0, "7m", "2h", "12h"]),
    }
    job = build_job(entry | {"schedule": pick(["*/20 * * * *", "every 17m", "29 * * * *"])}, zone, start)
    # The count begins and ends outside the hours, where no slot can be on its way.
    end = start + timedelta(days=4)
    while in_span(hours, zone, start):
        start += timedelta(minutes=10)
    while in_span(hours, zone, end):
        end += timedelta(minutes=10)

    plain, slot = [], next_slot(job.schedule, zone, start)
    while slot <= end:
        plain.append(slot)
        slot = next_slot(job.schedule, zone, slot)
    found, slot = [], slot_after(job, start)
    while slot <= end:
        found.append(slot)
        slot = slot_after(job, slot)

    assert len(set(found)) == len(found) == sum(in_span(hours, zone, slot) for slot in plain)
    assert all(in_span(hours, zone, slot) for slot in found)
    owed = owed_slots(job, found[0], end, 3)
    assert (owed.count, [slot.astimezone(UTC) for slot in owed.latest]) == (len(found), found[-3:])
