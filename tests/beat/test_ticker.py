"""From due slots to runs: catch-up, overlap, limits, and edits."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from tests.support.rig import START
from wakeline.common.errors import BadInput, WakelineError
from wakeline.model.catch_up import MAX_LATE_RUNS, plan_firing
from wakeline.operations import jobs
from wakeline.store.keys import key


def minutes(count):
    return START + timedelta(minutes=count)


def test_a_slot_gives_one_run_however_many_beats_fire_it(rig):
    rig.create("every 1m", overlap="allow")
    for _ in range(20):
        rig.wait(60)
        due = rig.store.jobs.due(10)
        firings = [[plan_firing(stored, due.now) for stored in due.jobs] for _ in range(8)]
        with ThreadPoolExecutor(8) as beats:
            assert sum(beats.map(rig.store.jobs.fire, firings)) == 1
    assert [run.scheduled_at for run in rig.runs()] == [minutes(n) for n in range(1, 21)]


def test_late_ticks_do_not_make_an_interval_drift(rig):
    rig.create("every 1m", overlap="allow")
    for _ in range(5):
        rig.tick(after=61.7)
    assert [run.scheduled_at for run in rig.runs()] == [minutes(n) for n in range(1, 6)]


def test_a_job_due_during_downtime_runs_once_late(rig):
    rig.create("5 7 * * *")
    rig.tick(after=4 * 60)
    rig.tick(after=4 * 60)
    assert [(run.status, run.scheduled_at) for run in rig.runs()] == [("queued", minutes(5))]
    assert rig.job().next_run_at == minutes(5 + 24 * 60)


@pytest.mark.parametrize(
    ("catch_up", "down", "skipped", "ran"),
    [
        ("once", 5.5, (1, 4, 4), [5]),
        ("skip", 5.5, (1, 5, 5), []),
        ("skip", 5.1, (1, 4, 4), [5]),
        ("all", 3.5, None, [1, 2, 3]),
        ("all", 150.5, (1, 50, 50), list(range(151 - MAX_LATE_RUNS, 151))),
        ("once", 525_600.5, (1, 525_599, 525_599), [525_600]),
    ],
)
@pytest.mark.parametrize("schedule", ["every 1m", "* * * * *"])
def test_catch_up(rig, schedule, catch_up, down, skipped, ran):
    rig.create(schedule, catch_up=catch_up)
    rig.tick(after=down * 60)
    skips = [(r.reason, r.scheduled_at, r.last_slot_at, r.slots) for r in rig.runs() if r.status == "skipped"]
    assert skips == ([("missed", minutes(skipped[0]), minutes(skipped[1]), skipped[2])] if skipped else [])
    assert [run.scheduled_at for run in rig.runs() if run.status == "queued"] == [minutes(n) for n in ran]


def test_late_runs_follow_one_another(rig):
    rig.create("every 1m", catch_up="all")
    rig.tick(after=3 * 60)
    for expected in (1, 2, 3):
        assert len(rig.broker) == 1
        run = rig.claim()
        assert run.scheduled_at == minutes(expected)
        rig.finish(run)
        rig.tick()


@pytest.mark.parametrize(
    ("overlap", "during", "published_after"),
    [
        ("skip", ["running", "skipped:overlap", "skipped:overlap"], 0),
        ("queue", ["running", "queued", "skipped:overlap"], 1),
        ("allow", ["running", "queued", "queued"], 2),
    ],
)
def test_a_job_that_takes_three_periods(rig, overlap, during, published_after):
    rig.create("every 2s", overlap=overlap)
    rig.tick(after=2)
    first = rig.claim()
    rig.tick(after=2)
    rig.tick(after=2)
    assert rig.statuses() == during
    assert len(rig.broker) == (2 if overlap == "allow" else 0)
    rig.finish(first)
    rig.tick()
    assert len(rig.broker) == published_after


def test_a_run_by_hand_just_before_a_slot_gives_two_runs_and_moves_nothing(rig):
    rig.create("every 1m", repeat=5)
    rig.wait(59)
    rig.by_hand()
    manual = rig.claim()
    rig.tick(after=1)
    assert rig.statuses() == ["running", "queued"]
    assert not rig.broker
    rig.finish(manual)
    rig.tick()
    assert rig.claim().scheduled_at == minutes(1)
    assert (rig.job().next_run_at, rig.job().fires) == (minutes(2), 1)


@pytest.mark.parametrize("changes", [{"command": "echo new"}, {"schedule": "every 1d"}, {"tz": "Asia/Tokyo"}])
def test_listing_or_editing_an_overdue_job_keeps_its_slot(rig, changes):
    rig.create("5 7 * * *")
    rig.wait(10 * 60)
    jobs.list_jobs(rig.context)
    jobs.update_job(rig.context, "job", changes)
    rig.tick()
    run = rig.claim()
    assert (run.scheduled_at, run.job.command) == (minutes(5), changes.get("command", "true"))
    assert len(rig.runs()) == 1


def test_pausing_an_overdue_job_records_its_slots(rig):
    rig.create("every 1m")
    rig.wait(200)
    jobs.set_paused(rig.context, "job", True)
    rig.tick(after=600)
    assert [(run.reason, run.slots) for run in rig.runs()] == [("off", 3)]
    assert jobs.set_paused(rig.context, "job", False).next_run_at == minutes(14)


def test_a_one_shot_is_still_owed_after_a_pause(rig):
    rig.create("in 1m")
    jobs.set_paused(rig.context, "job", True)
    rig.tick(after=600)
    assert rig.runs() == []
    jobs.set_paused(rig.context, "job", False)
    rig.tick()
    assert (rig.statuses(), rig.job().state) == (["queued"], "completed")


def test_a_spent_one_shot_stays_spent_until_it_gets_a_new_time(rig):
    rig.create("in 1m")
    rig.tick(after=60)
    assert jobs.update_job(rig.context, "job", {"name": "renamed"}).state == "completed"
    with pytest.raises(WakelineError, match="completed"):
        jobs.set_paused(rig.context, "job", False)
    assert jobs.update_job(rig.context, "job", {"schedule": "in 5m"}).next_run_at == minutes(6)


def test_a_job_keeps_its_zone_when_the_profile_changes(rig):
    rig.profile.config_file.write_text("timezone: Europe/Warsaw\nsandbox: {runtime: host}")
    rig.wait(-60)
    rig.create("0 8 * * *", overlap="allow")
    rig.profile.config_file.write_text("timezone: America/New_York\nsandbox: {runtime: host}")
    jobs.update_job(rig.context, "job", {"name": "edited"})
    for _ in range(48):
        rig.tick(after=3600)
    assert [run.scheduled_at.isoformat() for run in rig.runs()] == [
        "2091-01-01T08:00:00+01:00",
        "2091-01-02T08:00:00+01:00",
    ]


def test_repeat_counts_runs_and_not_skips(rig):
    rig.create("every 2s", repeat=2)
    rig.tick(after=2)
    rig.tick(after=2)
    rig.finish(rig.claim())
    rig.tick(after=2)
    rig.tick(after=2)
    assert rig.statuses() == ["succeeded", "skipped:overlap", "queued"]
    assert (rig.job().state, rig.job().next_run_at) == ("completed", None)
    assert jobs.update_job(rig.context, "job", {"repeat": 3}).state == "scheduled"


def test_an_expiry_is_announced_once_and_can_be_renewed(rig, webhook):
    rig.create("every 1m", until="in 90s", deliver=webhook.target)
    rig.tick(after=60)
    rig.tick(after=29)
    assert rig.job().state == "scheduled"
    rig.tick(after=1)
    rig.tick(after=600)
    rig.bridge()
    assert (rig.job().state, len(rig.runs())) == ("completed", 1)
    assert webhook.texts() == [
        "Job job has expired and will not run again. To renew it: wakeline cron update job --until 'in 30d'"
    ]
    assert jobs.update_job(rig.context, "job", {"until": {"expires": "in 30d"}}).state == "scheduled"


def test_the_end_of_max_fires_is_told_after_the_last_result(rig, webhook):
    rig.create("every 1m", until={"max_fires": 1}, deliver=webhook.target, silent=False)
    rig.tick(after=60)
    rig.finish(rig.claim(), "last")
    rig.bridge()
    assert [text.split(".")[0] for text in webhook.texts()] == ["last", "Job job has ended after 1 run"]


@pytest.mark.parametrize("fields", [{"schedule": "2090-01-01T00:00"}, {"until": "in 30m"}])
def test_a_job_that_would_never_run_is_refused(rig, fields):
    with pytest.raises(BadInput, match="later time"):
        rig.create(**fields)
    assert rig.job() is None


def test_reboot_fires_once_for_each_boot_after_the_job_was_made(rig):
    def worker_starts(boot, uptime, queues=("default",)):
        return len(rig.store.jobs.fire_boot("box", boot, uptime, queues))

    rig.create("@reboot")
    rig.tick(after=100)
    assert worker_starts("first", uptime=500) == 0
    rig.wait(1000)
    assert worker_starts("second", uptime=30, queues=["any"]) == 0
    assert worker_starts("second", uptime=30) == 1
    assert worker_starts("second", uptime=40) == 0
    jobs.update_job(rig.context, "job", {"name": "edited"})
    assert worker_starts("second", uptime=50) == 0
    assert worker_starts("third", uptime=5) == 1
    assert rig.job().state == "scheduled"


def test_an_unreadable_job_stops_no_other_and_is_reported(rig, webhook):
    rig.configure(f"delivery: {{home: '{webhook.target}'}}")
    rig.create("every 1m", id="bad")
    rig.create("every 1m")
    rig.redis.hset(key("job", "default", "bad"), "job", "{}")
    for _ in range(3):
        rig.tick(after=60)
    assert len(rig.runs()) == 3
    rig.audit(180)
    assert [text.split(",")[0] for text in webhook.texts()] == ["Job bad cannot be read"]


@pytest.mark.parametrize("by_hand", [True, False])
def test_a_pause_stops_the_runs_that_wait(rig, by_hand):
    rig.create("every 1m", catch_up="all", pause_after=0 if by_hand else 1, retries=int(by_hand))
    rig.tick(after=3 * 60)
    rig.by_hand()
    first = rig.claim()
    if by_hand:
        jobs.set_paused(rig.context, "job", True)
    rig.finish(first, code=1)
    rig.tick()
    assert rig.statuses() == ["failed", "skipped:off", "skipped:off", "queued"]
    assert (rig.claim().trigger, rig.broker, rig.job().fires) == ("manual", [], 1)


def test_catch_up_all_also_covers_a_time_without_workers(rig):
    rig.create("every 1m", catch_up="all")
    for _ in range(MAX_LATE_RUNS + 2):
        rig.tick(after=60)
    assert rig.statuses() == ["queued"] * MAX_LATE_RUNS + ["skipped:overlap"] * 2


@pytest.mark.slow
def test_the_backlog_of_a_job_that_allows_overlap_is_bounded(rig):
    rig.create("every 1s", overlap="allow")
    for _ in range(1002):
        rig.tick(after=1)
    assert rig.statuses()[998:] == ["queued", "queued", "skipped:overlap", "skipped:overlap"]


def test_a_missed_one_shot_says_so(rig, webhook):
    rig.create("in 1m", text="take pills", catch_up="skip", deliver=webhook.target)
    rig.tick(after=600)
    rig.bridge()
    assert webhook.texts() == [
        "Job job missed its one time, while Wakeline was down. To run it now: wakeline cron run job"
    ]
