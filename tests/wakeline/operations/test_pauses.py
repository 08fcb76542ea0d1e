"""Pauses that end, of one job and of all. The rig starts at 07:00."""

import json
from datetime import timedelta

import pytest

from wakeline.common.errors import BadInput
from wakeline.operations import backups, jobs
from wakeline.operations.cronjob import cronjob_tool
from wakeline.operations.grants import Grant
from wakeline.operations.imports import import_jobs
from wakeline.operations.incoming import raise_event
from wakeline.operations.job_files import apply_job_files
from wakeline.operations.pauses import pause_all, read_pause_end, resume_all
from wakeline.runtime.file_jobs import save_file_jobs
from wakeline.runtime.snapshots import read_snapshot, write_snapshot
from wakeline.store.keys import key

HOUR = 3600


def end(rig, text):
    return read_pause_end(rig.context, text)


def pause(rig, until, job="job"):
    return jobs.set_paused(rig.context, job, True, end(rig, until))


def scheduled(rig):
    return {stored.job.id for stored in jobs.list_jobs(rig.context) if stored.state == "scheduled"}


@pytest.mark.parametrize("text", ["2h", "for 2 hours", "09:00", "until 9am", "today at 9am", "in 120m"])
def test_the_end_of_a_pause_is_read(rig, text):
    assert end(rig, text) == rig.now + timedelta(hours=2)


@pytest.mark.parametrize("text", ["6", "until 6", "now", "0s", "2020-01-01", "soonish", ""])
def test_an_unclear_or_past_end_is_refused(rig, text):
    with pytest.raises(BadInput, match="such as 2h"):
        end(rig, text)


def test_a_pause_ends_by_itself_and_a_slot_at_its_end_runs(rig):
    rig.create("0 * * * *", expect_every="61m")
    assert [slot.hour for slot in jobs.next_times(pause(rig, "10:00"), 2)] == [10, 11]
    rig.tick(3 * HOUR - 1)
    assert (rig.job().state, rig.runs(), rig.findings()) == ("paused", [], [])
    rig.tick(1)
    assert ([run.scheduled_at.hour for run in rig.runs()], rig.job().pause, rig.findings()) == (
        [10],
        None,
        [],
    )


def test_a_beat_that_is_down_at_the_end_is_reported_and_then_catches_up(rig):
    rig.create("0 * * * *")
    pause(rig, "09:30")
    rig.wait(4.5 * HOUR)
    (finding,) = rig.findings()
    assert "should have ended at 2091-01-01 09:30, and has not. No beat is working" in finding.text
    rig.tick()
    assert [(run.scheduled_at.hour, run.status) for run in rig.runs()] == [(10, "skipped"), (11, "queued")]


def test_a_pause_that_the_beat_has_lost_is_found_and_repaired(rig):
    rig.create()
    pause(rig, "1h")
    rig.redis.delete(key("due"))
    rig.tick(1.5 * HOUR)
    assert "cron repair job" in rig.findings()[0].text
    jobs.repair_job(rig.context, "job")
    rig.tick()
    assert scheduled(rig) == {"job"}


def test_a_one_time_job_that_comes_due_in_the_pause_runs_at_its_end(rig):
    rig.create("in 1h")
    pause(rig, "2h")
    rig.tick(HOUR)
    assert rig.runs() == []
    rig.tick(HOUR)
    assert rig.statuses() == ["queued"]


def test_a_job_that_expires_in_the_pause_says_so(rig, webhook):
    rig.create(until="in 90m", deliver=webhook.target)
    pause(rig, "2h")
    rig.tick(2 * HOUR)
    assert (rig.job().state, rig.runs(), rig.store.events.count()) == ("completed", [], 1)


def test_a_watcher_fires_once_for_the_events_before_and_in_the_pause(rig):
    rig.create("event built")
    raise_event(rig.context, "built", "before")
    pause(rig, "2h")
    raise_event(rig.context, "built", "meanwhile")
    rig.tick(HOUR)
    assert rig.runs() == []
    rig.tick(HOUR)
    (run,) = rig.runs()
    assert "before" in run.change and "meanwhile" in run.change


@pytest.mark.parametrize(("until", "baseline"), [("2h", "seen"), (None, None)])
def test_a_watcher_keeps_its_baseline_only_in_a_pause_that_ends(rig, until, baseline):
    rig.create("file notes.txt")
    rig.redis.hset(key("job", "default", "job"), "baseline", "seen")
    pause(rig, until)
    jobs.set_paused(rig.context, "job", False)
    assert rig.redis.hget(key("job", "default", "job"), "baseline") == baseline


def test_waiting_for_a_job_in_a_pause_that_ends_is_no_finding(rig):
    rig.create()
    rig.create("event run.succeeded:job", id="follower")
    pause(rig, "2h")
    assert rig.findings() == []
    pause(rig, None)
    assert [finding.kind for finding in rig.findings()] == ["trigger"]


def test_pausing_all_resumes_only_what_it_paused(rig):
    for name in ("plain", "off", "short", "long", "stopped", "started"):
        rig.create(id=name)
    for name, until in (("off", None), ("short", "1h"), ("long", "3h")):
        pause(rig, until, name)
    pause_all(rig.context, end(rig, "2h"))
    pause(rig, None, "stopped")
    jobs.set_paused(rig.context, "started", False)
    rig.tick(HOUR)
    assert scheduled(rig) == {"started"}
    rig.tick(HOUR)
    assert scheduled(rig) == {"started", "plain", "short"}
    rig.tick(HOUR)
    assert scheduled(rig) == {"started", "plain", "short", "long"}


def test_resuming_all_gives_a_job_its_own_pause_back(rig):
    for name in ("plain", "off", "timed"):
        rig.create(id=name)
    pause(rig, None, "off")
    own = pause(rig, "3h", "timed").pause
    pause_all(rig.context, end(rig, "1h"))
    pause_all(rig.context)
    rig.tick(2 * HOUR)
    assert scheduled(rig) == set()
    resume_all(rig.context)
    assert (scheduled(rig), rig.job("timed").pause) == ({"plain"}, own)


def test_a_crowd_of_pauses_ends_together(rig):
    for number in range(25):
        rig.create(id=f"job{number}")
    pause_all(rig.context, end(rig, "30m"))
    rig.tick(1799)
    rig.tick(1)
    assert len(scheduled(rig)) == 25


def apply(rig, **fields):
    entry = {"id": "job", "schedule": "every 1h", "command": "true", **fields}
    rig.profile.job_files[0].write_text(json.dumps([entry]))
    assert apply_job_files(rig.context).problems == []
    return rig.job()


def test_a_job_file_keeps_a_pause_through_an_edit_and_a_loss_of_redis(rig):
    apply(rig)
    (paused,) = pause_all(rig.context, end(rig, "2h"))
    assert apply(rig, command="date").pause == paused.pause
    save_file_jobs(rig.profile, rig.store)
    rig.reset()
    assert apply(rig, command="date").pause == paused.pause
    rig.tick(2 * HOUR)
    assert scheduled(rig) == {"job"}


def test_a_job_that_its_file_disables_in_a_pause_stays_paused(rig):
    apply(rig)
    pause(rig, "2h")
    apply(rig, enabled=False)
    rig.tick(3 * HOUR)
    assert scheduled(rig) == set()


def test_a_job_file_can_pause_a_job_until_a_time(rig):
    assert apply(rig, paused_until="2091-01-01 09:00").paused_until.hour == 9
    rig.tick(2 * HOUR)
    assert apply(rig, paused_until="2091-01-01 09:00", command="date").state == "scheduled"
    assert apply(rig, paused_until="2091-01-02 09:00").state == "paused"
    assert apply(rig).state == "scheduled"


@pytest.mark.parametrize("through", ["export", "snapshot"])
@pytest.mark.parametrize("hours_later", [1, 3])
def test_a_pause_comes_back_with_its_job_unless_it_is_over(rig, through, hours_later):
    rig.create()
    pause(rig, "90m")
    (paused,) = pause_all(rig.context, end(rig, "2h"))
    saved = jobs.export_jobs(rig.context)
    if through == "snapshot":
        write_snapshot(rig.home, rig.store)
        (path,) = rig.home.state.glob("snapshots/jobs-*.json")
        saved = [job.entry for job in read_snapshot(path)["default"]]
    rig.reset()
    rig.wait(hours_later * HOUR)
    assert import_jobs(rig.context, saved, "saved").problems == []
    expected = {1: ("paused", paused.pause), 3: ("scheduled", None)}
    assert (rig.job().state, rig.job().pause) == expected[hours_later]


def test_a_restore_keeps_a_pause_and_repeats_nothing_after_one_that_is_over(rig, tmp_path):
    rig.create("in 1h")
    rig.create(id="longer")
    pause(rig, "2h")
    longer = pause(rig, "4h", "longer")
    backups.back_up(rig.home, tmp_path / "backup.tar.gz")
    rig.reset()
    rig.wait(3 * HOUR)
    backups.restore_backup(rig.home, rig.url, tmp_path / "backup.tar.gz", force=True)
    rig.tick()
    assert (rig.statuses(), rig.job("longer").pause) == (["skipped:restored"], longer.pause)
    rig.tick(HOUR)
    assert scheduled(rig) == {"longer"}


def test_the_agent_pauses_a_job_until_a_time(rig):
    tool = cronjob_tool(Grant(rig.context, rig.create().job))
    tool.call({"action": "pause", "job_id": "job", "until": "2h"})
    assert rig.job().paused_until == rig.now + timedelta(hours=2)


def is_behind(rig):
    return "no_success" in [finding.kind for finding in rig.findings()]


@pytest.mark.parametrize("until", ["4h", None])
def test_a_nightly_pause_neither_counts_against_a_job_nor_hides_it(rig, until):
    rig.create("event built", expect_every="26h")
    for is_late in (False, True):
        rig.wait(20 * HOUR)
        pause_all(rig.context, end(rig, until))
        rig.wait(3 * HOUR)
        assert is_behind(rig) == is_late
        rig.tick(HOUR)
        resume_all(rig.context)
        assert is_behind(rig) == is_late
    assert "has not since 2091-01-01 07:00" in rig.findings()[0].text


def test_the_count_of_expect_every_goes_on_where_the_pause_stopped_it(rig):
    rig.create("event built", expect_every="2h")
    rig.wait(HOUR)
    pause(rig, "5h")
    rig.tick(5 * HOUR)
    rig.wait(HOUR)
    assert not is_behind(rig)
    rig.wait(1)
    assert is_behind(rig)
    rig.result()
    assert not is_behind(rig)


def test_a_pause_may_leave_out_a_slot_once_but_not_every_night(rig):
    rig.create("0 3 * * *", expect_every="26h")
    rig.wait(19 * HOUR)
    for is_late in (False, True):
        pause_all(rig.context, end(rig, "04:00"))
        rig.tick(2 * HOUR)
        rig.wait(22 * HOUR)
        assert is_behind(rig) == is_late
    assert rig.runs() == []


@pytest.mark.parametrize(
    ("until", "status", "cause"),
    [("2h", "skipped:off", "it was paused"), (None, "skipped:missed", "was down")],
)
def test_a_one_time_job_that_skips_is_told_why(rig, webhook, until, status, cause):
    rig.create("in 1h", catch_up="skip", deliver=webhook.target)
    if until:
        pause(rig, until)
    rig.tick(2 * HOUR)
    rig.bridge()
    assert rig.statuses() == [status]
    (text,) = webhook.texts()
    assert cause in text
