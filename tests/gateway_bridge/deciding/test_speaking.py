"""When a run speaks."""

import pytest

from tests.support.rig import outcomes
from wakeline.operations import jobs
from wakeline.operations.status import read_status
from wakeline.store.scripts import LEASE_SECONDS

SENT, DUPLICATE = [("sent", None)], [("suppressed", "duplicate")]
HOUR = 3600


@pytest.mark.parametrize(
    ("silent", "stdout", "reason"),
    [
        (True, "news", "silent"),
        (False, "", "empty"),
        (False, "\x1b[0m", "empty"),
        (False, " \n\t", "empty"),
        (False, "[SILENT]\n", "marker"),
    ],
)
def test_a_quiet_success_says_why(rig, webhook, silent, stdout, reason):
    rig.create(deliver=webhook.target, silent=silent)
    assert outcomes(rig.result(stdout)) == [("suppressed", reason)]
    assert webhook.tries == []


@pytest.mark.parametrize(("flag", "status"), [("false", "suppressed"), ("true", "sent"), ("0", "sent")])
def test_a_script_can_close_its_gate(rig, webhook, flag, status):
    (rig.profile.scripts / "poll.sh").write_text("true")
    rig.create(script="poll.sh", deliver=webhook.target, silent=False)
    assert rig.result(f'Nothing new.\n{{"wakeAgent": {flag}}}\n\n').deliveries[0].status == status


def test_a_webhook_gets_the_output_under_its_idempotency_key(rig, webhook):
    rig.create(deliver=f"local, {webhook.target}", silent=False)
    run = rig.result("  indented\n第二行\n", stderr="noise")
    (post,) = webhook.posts
    key = post.headers["Idempotency-Key"]
    assert post.body == {
        "id": key,
        "text": "  indented\n第二行",
        "job_id": "job",
        "run_id": run.id,
        "status": "succeeded",
    }
    assert [(d.target, d.status) for d in run.deliveries] == [("local", "sent"), (webhook.target, "sent")]


def test_repeats_are_sent_unless_dedup_is_on(rig, webhook):
    rig.create(deliver=webhook.target, silent=False)
    assert [outcomes(rig.result("drink water")) for _ in range(2)] == [SENT, SENT]


def test_a_dedup_window_counts_from_the_text_that_was_sent(rig, webhook):
    rig.create("every 1000d", deliver=webhook.target, silent=False, dedup="24h")
    steps = [("a", 0), ("b", 1), ("a", 1), ("a", 21), ("a", 1), ("b", 0)]
    got = [outcomes(rig.result(text, after=hours * HOUR)) for text, hours in steps]
    assert got == [SENT, SENT, DUPLICATE, DUPLICATE, SENT, DUPLICATE]


def test_dedup_change_compares_with_the_last_run(rig, webhook):
    rig.create(deliver=webhook.target, silent=False, dedup="change")
    for text in ["a", "a", "b", "a", "", "a", "a"]:
        rig.result(text)
    assert webhook.texts() == ["a", "b", "a", "a"]


def test_runs_decided_in_one_batch_see_each_other(rig, webhook):
    rig.create(deliver=webhook.target, silent=False, dedup="change")
    for text in "aabba":
        rig.by_hand()
        rig.finish(rig.claim(), text)
    rig.bridge()
    assert webhook.texts() == ["a", "b", "a"]


@pytest.mark.parametrize("code", [0, 1])
def test_a_dead_message_makes_no_duplicate(rig, webhook, code):
    rig.create(deliver=webhook.target, silent=False, dedup="24h")
    webhook.answer = lambda post: 404
    assert outcomes(rig.result("a", code)) == [("dead", "HTTP 404")]
    webhook.answer = lambda post: 200
    assert outcomes(rig.result("a", code)) == SENT


def test_a_message_on_its_way_does(rig, webhook):
    rig.create(deliver=webhook.target, silent=False, dedup="24h")
    webhook.answer = lambda post: 502
    rig.result("a")
    assert outcomes(rig.result("a")) == DUPLICATE


def test_a_silent_job_alerts_with_the_cause_the_end_of_stderr_and_the_worker(rig, webhook):
    rig.create(name="prices", deliver=webhook.target)
    run = rig.result(code=3, stderr="".join(f"line {n}\n" for n in range(100)))
    tail = "\n".join(f"line {n}" for n in range(85, 100))
    assert webhook.texts() == [
        f"Job prices failed: exit code 3.\n\n{tail}\n\nWorker: w1\nDetails: wakeline runs show {run.id}\n\n"
        "You can type in `wakeline chat`:\n"
        "Retry: /cron retry job\nMute for a day: /cron mute job\nPause: /cron pause job"
    ]


@pytest.mark.slow
def test_an_every_minute_job_that_fails_all_day_sends_four_alerts_and_one_recovery(rig, webhook):
    rig.create("every 1m", deliver=webhook.target)
    for minute in range(1440):
        rig.tick(after=60)
        rig.finish(rig.claim(), code=1)
        if minute % 20 == 19:
            rig.bridge()
    assert len(webhook.texts()) == 4
    assert "359 alerts like this one" in webhook.texts()[1]
    rig.result(), rig.result()
    assert webhook.texts()[4:] == ["Job job has recovered after 1440 failed runs."]


def test_a_flapping_job_is_held_back_but_a_new_kind_of_failure_is_not(rig, webhook):
    rig.create(deliver=webhook.target)
    for code in (1, 0, 1, 0, 1, 0, 2):
        rig.result(code=code)
    assert [text.split(".")[0] for text in webhook.texts()] == [
        "Job job failed: exit code 1",
        "Job job has recovered after 1 failed run",
        "Job job failed: exit code 2",
    ]


def test_a_recovery_and_its_output_are_one_message(rig, webhook):
    rig.create(deliver=webhook.target, silent=False)
    rig.result(code=1), rig.result("fine")
    assert webhook.texts()[1:] == ["Job job has recovered after 1 failed run.\n\nfine"]


def test_a_local_job_tells_the_home_channel_of_failure_and_recovery_only(rig, webhook):
    rig.profile.env_file.write_text(f"WEBHOOK_HOME_CHANNEL={webhook.base}/home")
    rig.create(silent=False)
    rig.result("one"), rig.result(code=1), rig.result("two")
    assert [post.body["status"] for post in webhook.posts] == ["failed", "succeeded"]
    assert "two" not in webhook.texts("/home")[1]
    assert not any("home channel" in warning for warning in read_status(rig.context).warnings)


def test_without_a_home_channel_the_alert_leaves_a_trace_and_status_warns(rig):
    rig.create()
    assert outcomes(rig.result(code=1)) == [("suppressed", "no_home_channel")]
    assert any("no home channel" in warning for warning in read_status(rig.context).warnings)


@pytest.mark.parametrize("told", [True, False])
def test_a_late_result_corrects_a_lost_run(rig, webhook, told):
    rig.create(deliver=webhook.target, silent=False)
    rig.by_hand()
    run = rig.claim()
    rig.tick(after=LEASE_SECONDS)
    if told:
        rig.bridge()
    rig.finish(run, "done")
    rig.bridge()
    assert [post.body["status"] for post in webhook.posts] == ["lost", "succeeded"][0 if told else 1 :]
    (record,) = (rig.profile.records / "job").iterdir()
    assert "- Status: succeeded" in record.read_text()


def test_a_removed_jobs_last_run_is_still_delivered(rig, webhook):
    rig.create(deliver=webhook.target, silent=False)
    rig.by_hand()
    run = rig.claim()
    jobs.remove_job(rig.context, "job")
    rig.finish(run, "bye")
    rig.bridge()
    assert webhook.texts() == ["bye"]


def test_the_record_holds_output_that_no_fence_can_escape(rig):
    rig.create(name="# <b>odd</b>", command="echo '```'")
    rig.result("````\n# not a heading\n", code=2, stderr="oops")
    (record,) = (rig.profile.records / "job").iterdir()
    text = record.read_text()
    assert text.startswith("# \\# \\<b\\>odd\\</b\\>\n")
    assert "- Exit code: 2\n" in text
    assert "## stdout\n\n`````\n````\n# not a heading\n`````\n" in text
    assert "## stderr\n\n```\noops\n```\n" in text


def test_a_record_that_cannot_be_written_holds_back_no_message_and_is_written_later(rig, webhook):
    rig.create(deliver=webhook.target, silent=False)
    rig.profile.records.write_text("in the way")
    assert outcomes(rig.result("disk full")) == SENT
    assert any("could not be written" in warning for warning in read_status(rig.context).warnings)
    rig.profile.records.unlink()
    rig.reader.maintain_records()
    assert len(list((rig.profile.records / "job").iterdir())) == 1
    assert rig.store.events.unrecorded() == []
