"""Which chats are told that a job fails, and when."""

from datetime import timedelta

import pytest

from tests.support.rig import outcomes
from wakeline.operations import jobs
from wakeline.store.keys import key
from wakeline.store.scripts import LEASE_SECONDS

SENT, TOO_FEW = [("sent", None)], [("suppressed", "alert_after")]
MINUTE, HOUR, YEAR = 60, 3600, 365 * 86400
FAILED, AGAIN = "Job job failed: exit code 1.", "Job job is failing again: exit code 1."
RECOVERED = "Job job has recovered after 1 failed run."


def headlines(webhook, path="/hook"):
    return [text.split("\n")[0] for text in webhook.texts(path)]


def slot(rig, code):
    """The job's next scheduled run. The bridge also looks just before it, as it would all the time."""
    rig.bridge(after=(rig.job().next_run_at - rig.now).total_seconds())
    rig.tick()
    rig.finish(rig.claim(), code=code)
    rig.bridge()


@pytest.mark.parametrize("set_by", ["job", "profile"])
def test_failures_go_to_alert_to_and_results_to_deliver(rig, webhook, set_by):
    ops = f"webhook:{webhook.base}/ops"
    if set_by == "job":
        rig.configure(f"delivery: {{alert_to: 'webhook:{webhook.base}/unused'}}")
        rig.create(deliver=webhook.target, silent=False, alert_to=ops)
    else:
        rig.configure(f"delivery: {{alert_to: '{ops}'}}")
        rig.create(deliver=webhook.target, silent=False)
    rig.result("one"), rig.result(code=1), rig.result("two")
    assert webhook.texts() == ["one", "two"]
    assert headlines(webhook, "/ops") == [FAILED, RECOVERED]
    assert len(webhook.posts) == 4


def test_alert_to_local_means_the_home_channel(rig, webhook):
    rig.profile.env_file.write_text(f"WEBHOOK_HOME_CHANNEL={webhook.base}/home")
    rig.create(deliver=webhook.target, alert_to="local")
    rig.result(code=1)
    assert [post.path for post in webhook.posts] == ["/home"]


def test_a_job_that_is_paused_before_alert_after_tells_alert_to(rig, webhook):
    rig.create(deliver=webhook.target, alert_to=f"webhook:{webhook.base}/ops", alert_after=5, pause_after=2)
    slot(rig, 1), slot(rig, 1)
    assert webhook.texts() == []
    assert headlines(webhook, "/ops") == [
        FAILED,
        "Job job is paused after 2 failures in a row. To go on: wakeline cron resume job",
    ]


@pytest.mark.parametrize("set_by", ["job", "profile"])
def test_only_a_streak_as_long_as_alert_after_is_told(rig, webhook, set_by):
    if set_by == "job":
        rig.create(deliver=webhook.target, alert_after=3)
    else:
        rig.configure("delivery: {alert_after: 3}")
        rig.create(deliver=webhook.target)
    silent = [("suppressed", "silent")]
    got = [outcomes(rig.result(code=code)) for code in (1, 1, 0, 1, 2, 1, 0)]
    assert got == [TOO_FEW, TOO_FEW, silent, TOO_FEW, TOO_FEW, SENT, SENT]
    assert headlines(webhook) == [FAILED, "Job job has recovered after 3 failed runs."]
    assert "Failed runs in a row: 3" in webhook.texts()[0]


@pytest.mark.parametrize("ending", ["one-shot", "repeat", "expiry", "removal"])
def test_a_job_that_gets_no_further_run_alerts_before_alert_after(rig, webhook, ending):
    fields = {
        "one-shot": {"schedule": "in 1h"},
        "repeat": {"repeat": 1},
        "expiry": {"until": {"expires": (rig.now + timedelta(minutes=90)).isoformat()}},
        "removal": {},
    }
    rig.create(deliver=webhook.target, alert_after=3, **fields[ending])
    rig.tick(after=HOUR)
    run = rig.claim()
    if ending == "removal":
        jobs.remove_job(rig.context, "job")
    rig.finish(run, code=1)
    rig.bridge()
    assert FAILED in headlines(webhook)


def test_a_watcher_that_expires_with_an_untold_failure_alerts_then(rig, webhook):
    expires = (rig.now + timedelta(hours=1)).isoformat()
    rig.create("event model.error", deliver=webhook.target, alert_after=3, until={"expires": expires})
    assert outcomes(rig.result(code=1)) == TOO_FEW
    rig.bridge(after=HOUR)
    assert headlines(webhook) == [FAILED]


def test_a_lost_run_and_its_late_failure_count_as_one(rig, webhook):
    rig.create(deliver=webhook.target, alert_after=2)
    rig.by_hand()
    run = rig.claim()
    rig.tick(after=LEASE_SECONDS)
    rig.bridge()
    rig.finish(run, code=1)
    rig.bridge()
    assert outcomes(rig.runs()[0]) == TOO_FEW * 2


def test_a_dead_alert_does_not_start_the_count_anew(rig, webhook):
    rig.create(deliver=webhook.target, alert_after=2)
    webhook.answer = lambda post: 404
    rig.result(code=1), rig.result(code=1)
    webhook.answer = lambda post: 200
    assert outcomes(rig.result(code=1)) == SENT


def test_a_failure_from_an_outage_that_was_told_brings_no_alert_and_no_recovery(rig, webhook):
    rig.create(deliver=webhook.target)
    run_id = rig.by_hand()
    rig.finish(rig.claim(), code=1)
    rig.redis.hset(key("run", "default", run_id), "outage_told", 1)
    rig.result()
    assert outcomes(rig.runs()[0]) == [("suppressed", "outage")]
    assert webhook.tries == []


def test_a_job_that_stays_failed_after_a_recovery_says_so_once(rig, webhook):
    rig.create("every 1m", deliver=webhook.target)
    for code in (1, 0, *[1] * 10):
        slot(rig, code)
    assert headlines(webhook) == [FAILED, RECOVERED]
    for code in (*[1] * 20, 0):
        slot(rig, code)
    assert headlines(webhook)[2:] == [AGAIN, "Job job has recovered after 30 failed runs."]


def test_a_rare_job_that_fails_again_says_so_without_another_run(rig, webhook):
    rig.create("every 2h", deliver=webhook.target)
    for code in (1, 0, 1):
        slot(rig, code)
    rig.bridge(after=10 * MINUTE)
    assert headlines(webhook) == [FAILED, RECOVERED, AGAIN]
    assert outcomes(rig.runs()[-1]) == [("suppressed", "flapping"), ("sent", None)]
    slot(rig, 1), slot(rig, 1)
    assert len(webhook.posts) == 3


def test_a_job_that_fails_again_says_so_even_if_its_next_run_never_comes(rig, webhook):
    rig.create("every 30m", deliver=webhook.target)
    for code in (1, 0, 1):
        slot(rig, code)
    jobs.set_paused(rig.context, "job", True)
    rig.bridge(after=70 * MINUTE)
    assert headlines(webhook) == [FAILED, RECOVERED, AGAIN]


@pytest.mark.parametrize(("every", "codes"), [("1m", [1, 0, *[1, 1, 1, 0] * 8]), ("1h", [1, 0] * 3)])
def test_a_flapping_job_stays_quiet(rig, webhook, every, codes):
    rig.create(f"every {every}", deliver=webhook.target)
    for code in codes:
        slot(rig, code)
    rig.bridge(after=2 * HOUR)
    assert headlines(webhook) == [FAILED, RECOVERED]


def test_jobs_that_fail_again_together_are_grouped(rig, webhook):
    for name in "abc":
        rig.create("every 1000d", id=name, deliver=webhook.target)
    for code in (1, 0, 1):
        for name in "abc":
            rig.result(code=code, job_id=name)
        rig.bridge(after=MINUTE)
    rig.bridge(after=10 * MINUTE), rig.bridge(after=30)
    assert headlines(webhook)[4:] == ["Job a is failing again: exit code 1.", "2 more jobs failed:"]


@pytest.mark.parametrize("code", [0, 1])
def test_what_was_sent_while_the_clock_was_ahead_makes_no_duplicate(rig, webhook, code):
    rig.create("every 1000d", deliver=webhook.target, silent=False, dedup="24h")
    rig.result("a", code, after=YEAR)
    assert outcomes(rig.result("a", code, after=-YEAR)) == SENT
    assert outcomes(rig.result("a", code)) == [("suppressed", "duplicate")]


def test_a_burst_that_began_while_the_clock_was_ahead_holds_no_alert(rig, webhook):
    for name in "ab":
        rig.create("every 1000d", id=name, deliver=webhook.target)
    rig.result(code=1, job_id="a", after=YEAR)
    assert outcomes(rig.result(code=1, job_id="b", after=-YEAR)) == SENT
