"""Redis's clock is set while Wakeline runs."""

from datetime import timedelta

import pytest

from beat.leap_back import follow_leap_back
from beat.leap_guard import HOLD_SECONDS
from beat.ticker import Ticker
from tests.support.audited import GRACE
from tests.support.rig import START
from wakeline.model.targets import Target
from wakeline.operations import incoming
from wakeline.operations.status import read_status

HOUR, DAY, YEAR = 3600, 86_400, 365 * 86_400


def leap(audited, seconds):
    audited.rig.leap(seconds)
    audited.rig.heartbeats()
    follow_leap_back(audited.rig.store)


def restart_beat(rig):
    """A beat that starts after a leap cannot tell it from downtime."""
    rig.ticker = Ticker(rig.home, rig.store, elapsed=lambda: rig.now.timestamp() - rig.leapt)


def test_a_year_ahead_for_25_seconds_fires_nothing_and_is_told_once(audited):
    rig = audited.rig
    rig.configure(f"delivery: {{home: '{audited.webhook.target}'}}")
    rig.create("every 15s")
    rig.create("in 20d", id="reminder", text="Call.")
    audited.pass_time(15)
    leap(audited, YEAR)
    audited.pass_time(25)
    leap(audited, -YEAR)
    audited.pass_time(120)
    assert (rig.statuses("reminder"), rig.job("reminder").next_run_at) == ([], START + timedelta(days=20))
    assert all(run.scheduled_at.year == 2091 for run in rig.runs()) and rig.statuses()[-1] == "succeeded"
    (text,) = audited.told
    assert text.startswith("Redis's clock was set back by 365d, to 2091-01-01 07:00 UTC.")


def test_a_leap_ahead_that_holds_is_followed_and_told(audited):
    rig = audited.rig
    rig.configure(f"delivery: {{home: '{audited.webhook.target}'}}")
    rig.create("every 1h")
    audited.pass_time(0)
    leap(audited, 2 * DAY)
    audited.pass_time(HOLD_SECONDS - 15)
    by_hand = rig.by_hand()
    audited.work()
    assert [run.id for run in rig.runs()] == [by_hand]
    audited.pass_time(60)
    assert rig.statuses()[1:] == ["skipped:missed", "succeeded"]
    assert [text.split(",")[0] for text in audited.told] == ["Redis's clock has leapt ahead by 2d"]


def test_jobs_that_followed_a_wrong_clock_are_planned_again(audited):
    rig = audited.rig
    rig.create("every 10s", expect_every=60)
    rig.create("0 9 * * *", id="daily")
    rig.create("in 20d", id="reminder", text="Call.")
    rig.create("event deploy", id="event")
    audited.pass_time(1)
    leap(audited, YEAR)
    restart_beat(rig)
    rig.create("every 20s", id="new")
    incoming.raise_event(rig.context, "deploy", "")
    audited.pass_time(2)
    leap(audited, -YEAR)

    assert rig.job("daily").next_run_at == START + timedelta(hours=2)
    before = {job_id: rig.statuses(job_id).count("succeeded") for job_id in ("job", "new", "event")}
    incoming.raise_event(rig.context, "deploy", "")
    audited.pass_time(70)
    assert all(rig.statuses(job_id).count("succeeded") > count for job_id, count in before.items())
    (text,) = audited.told
    assert "check them: reminder." in text and audited.found() == []


def test_without_the_beats_help_the_auditor_tells_of_a_next_run_that_is_too_far_off(audited):
    rig = audited.rig
    rig.create("0 9 * * *")
    rig.leap(YEAR)
    rig.tick()
    rig.finish(rig.claim())
    rig.leap(-YEAR)
    audited.pass_time(GRACE)
    assert "is to run next at 2092-01-01 09:00, but should by 2091-01-01 09:00." in audited.told[0]


@pytest.mark.parametrize("catch_up", ["once", "all"])
@pytest.mark.parametrize("seconds", [12 * HOUR, YEAR])
def test_a_clock_that_goes_back_and_returns_runs_no_slot_twice(audited, catch_up, seconds):
    rig = audited.rig
    rig.create("5 7 * * *", catch_up=catch_up)
    rig.wait(300)
    audited.pass_time(20)
    leap(audited, -seconds)
    audited.pass_time(5)
    leap(audited, seconds)
    audited.pass_time(5)
    assert rig.statuses() == ["succeeded"]
    assert rig.job().next_run_at == START + timedelta(days=1, minutes=5)


def test_after_a_small_leap_back_a_daily_job_does_not_repeat_and_a_frequent_one_goes_on(audited):
    rig = audited.rig
    rig.create("5 7 * * *", id="daily")
    rig.create("every 10s")
    rig.wait(300)
    audited.pass_time(20)
    leap(audited, -240)
    before = len(rig.runs())
    audited.pass_time(260)
    assert (rig.statuses("daily"), len(rig.runs()) - before) == (["succeeded"], 26)
    assert (len(audited.told), audited.found()) == (1, [])


def test_what_waited_for_a_moment_does_not_wait_for_a_year(audited, webhook):
    rig = audited.rig
    rig.create("every 1000d", id="retried", retries=1)
    rig.create("every 1000d", id="dead", timeout=5)
    rig.create("every 1000d", id="report", deliver=f"{webhook.target}/other", silent=False)
    rig.create("file log", id="watcher")
    rig.by_hand("retried")
    rig.finish(rig.claim(), code=1)
    rig.by_hand("dead")
    rig.claim()
    webhook.answer = lambda post: 503
    rig.result("hello", job_id="report")
    webhook.answer = lambda post: 200
    rig.store.watchers.hold("gone", ["default"])
    rig.store.chats.hold_bot("bot", "gone")

    leap(audited, -YEAR)
    audited.pass_time(25)
    assert (rig.statuses("retried"), rig.statuses("dead")) == (["succeeded"], ["lost"])
    assert not rig.store.jobs.has_unfinished_runs("default", "dead")
    assert webhook.texts("/hook/other") == ["hello"]
    assert rig.store.watchers.hold("worker", ["default"]).queues == ("default",)
    assert rig.store.chats.hold_bot("bot", "bridge")


def test_typing_that_is_dated_in_the_future_holds_no_wake_back(audited, model):
    rig = audited.rig
    audited.configure(more=model.settings())
    rig.store.chats.typing("default", Target("local"))
    leap(audited, -YEAR)
    rig.create("in 1s", note="Look.", deliver="local")
    audited.pass_time(2)
    assert rig.statuses() == ["succeeded"]


def test_nobody_is_told_to_restart_a_beat_that_waits_to_see_if_a_leap_stays(audited):
    rig = audited.rig
    rig.create("every 10s")
    audited.pass_time(GRACE)
    leap(audited, YEAR)
    audited.pass_time(HOLD_SECONDS - 5)
    assert (audited.told, audited.found()) == ([], [])
    assert any("clock has leapt ahead" in warning for warning in read_status(rig.context).warnings)


def test_a_leap_in_the_middle_of_an_audit_is_no_finding_yet(audited, monkeypatch):
    rig = audited.rig
    rig.create("every 10s")
    audited.pass_time(GRACE)
    real_end = rig.store.audits.end
    with monkeypatch.context() as once:
        once.setattr(rig.store.audits, "end", lambda *args: (rig.leap(YEAR), real_end(*args)))
        rig.wait(1)
        rig.audit()
    rig.audit(3)
    assert (audited.told, audited.found()) == ([], [("overdue", "job")])
