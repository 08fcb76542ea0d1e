"""What the auditor finds, and what it leaves alone."""

import pytest

from tests.support.audited import GRACE
from wakeline.operations import jobs, runs
from wakeline.operations.checks import surprises
from wakeline.operations.status import read_status
from wakeline.store.attempts import Lease


def test_status_shows_a_finding_and_still_exits_as_before(audited):
    rig = audited.rig
    rig.create("every 1h", queue="gpu")
    rig.by_hand()
    due = rig.now
    audited.pass_time(GRACE - 1)
    status = read_status(rig.context)
    assert status.findings == []
    assert status.warnings[0].startswith("Runs that cannot start: 1. No worker serves queue gpu.")

    audited.pass_time(2)
    shown = read_status(rig.context).model_dump(mode="json")
    text = (
        "Job job was due at 2091-01-01 07:00 and has not started. No worker serves queue gpu. "
        "Start `wakeline worker --queues gpu`, or change the job's `queue`."
    )
    assert shown["findings"] == [{"kind": "overdue", "job_id": "job", "text": text, "since": due.isoformat()}]
    assert (shown["ok"], audited.told) == (True, [text])
    assert [warning for warning in shown["warnings"] if "queue gpu" in warning] == [text]
    assert "audited" not in shown


def test_a_dead_beat_is_found_without_a_beat_or_a_worker(audited):
    rig = audited.rig
    rig.create("every 10s", id="one")
    rig.create("every 10s", id="two")
    rig.audit(10 + GRACE + 1, each=lambda: rig.heartbeats(["bridge"]))
    assert audited.told == [
        "No beat is working. Run `wakeline up`, or `wakeline beat`.\n"
        "- Job one was due at 2091-01-01 07:00 and has not started.\n"
        "- Job two was due at 2091-01-01 07:00 and has not started."
    ]


def test_a_run_that_waits_for_a_slot_names_what_takes_them(audited):
    rig = audited.rig
    rig.create("every 1h", id="hog", timeout="1d")
    audited.start("hog")
    rig.create("in 5s", id="backup")
    audited.stuck.add("backup")
    audited.pass_time(5 + GRACE + 1)
    (text,) = audited.told
    assert (
        text.startswith("Job backup was due at")
        and "No slot is free in queue default. Running now: hog (1)" in text
    )


def test_a_wait_for_a_retry_is_no_finding(audited):
    rig = audited.rig
    rig.create("every 10s", retries=1, retry_delay=3 * GRACE)
    rig.finish(audited.start(), code=1)
    audited.running.clear()
    audited.pass_time(4 * GRACE)
    assert (audited.told, rig.runs()[0].status, rig.runs()[0].attempt) == ([], "succeeded", 2)


def test_a_wake_that_waits_for_a_gap_in_its_chat_is_no_finding(audited, agent):
    rig = audited.rig
    audited.configure(more=agent.model.settings())
    rig.create("in 1s", note="Look.", deliver="local")

    def keep_typing():
        rig.store.chats.typing("default", rig.context.routes.resolve("local")[0])
        audited.work()

    rig.audit(3 * GRACE, each=keep_typing)
    assert (rig.statuses(), audited.told) == (["queued"], [])


def slow_run(audited, seconds):
    run = audited.start()
    audited.pass_time(seconds)
    audited.running.clear()
    audited.rig.finish(run)


@pytest.mark.parametrize("overlap", ["skip", "queue"])
def test_a_job_that_is_merely_slower_than_its_interval_is_no_finding(audited, overlap):
    rig = audited.rig
    rig.create("every 10s", timeout="1h", overlap=overlap)
    slow_run(audited, 2 * GRACE)
    audited.pass_time(1)
    slow_run(audited, 3 * GRACE)
    assert "skipped:overlap" in rig.statuses()
    assert audited.told == []


def test_a_run_that_lasts_far_longer_than_its_jobs_runs_do_is_found(audited):
    rig = audited.rig
    rig.create("every 10s", timeout="1d")
    slow_run(audited, 2)
    run = audited.start()
    audited.pass_time(10 + GRACE + 1)
    assert audited.told == [
        f"Job job is held up by run {run.id}, which has lasted 51s, while its longest recent run took 2s. "
        f"To stop it, run `wakeline runs cancel {run.id}`."
    ]
    assert rig.runs()[-1].blocked_by == run.id


def test_a_run_that_outlasts_its_timeout_is_found(audited):
    audited.rig.create("in 1s", timeout=5)
    audited.start()
    audited.pass_time(5 + 300 + GRACE + 1)
    assert ["in spite of its timeout of 5s" in text for text in audited.told] == [True]


def lose_and_retry(audited):
    """The worker's machine goes off, and the retry succeeds elsewhere."""
    audited.rig.create("every 10s", retries=1, timeout="12h")
    run = audited.start()
    audited.running.clear()
    audited.pass_time(20 + GRACE + GRACE / 4 + 2)
    assert audited.rig.statuses()[:1] + audited.rig.statuses()[-1:] == ["succeeded", "skipped:overlap"]
    assert audited.rig.runs()[-1].blocked_by == run.id
    return run


def test_a_lost_attempt_that_blocks_its_job_is_told_and_cancel_frees_it(audited):
    rig, run = audited.rig, lose_and_retry(audited)
    (text,) = audited.told
    assert "whose worker stopped answering" in text and f"`wakeline runs cancel {run.id}`" in text
    assert runs.cancel_run(rig.context, run.id).status == "succeeded"
    audited.pass_time(10)
    assert (rig.statuses()[-1], audited.told[1:]) == (
        "succeeded",
        ["All clear: job job is no longer held up."],
    )


def test_removing_a_job_frees_the_lock_of_its_lost_attempt(audited):
    rig = audited.rig
    lose_and_retry(audited)
    jobs.remove_job(rig.context, "job")
    rig.create("every 10s")
    audited.pass_time(10)
    assert rig.statuses()[-1] == "succeeded"


@pytest.mark.parametrize("name", ["backup", "Nightly backup", "备份"])
def test_a_trigger_may_name_a_job_by_its_name(audited, name):
    rig = audited.rig
    rig.create("every 10s", id="a1", name=name)
    rig.create(f"event 'run.succeeded:{name}'")
    audited.pass_time(GRACE)
    assert (rig.statuses(), audited.told) == (["succeeded"], [])


def test_an_id_wins_over_another_jobs_name(audited):
    rig = audited.rig
    rig.create("every 1d", id="backup", name="real")
    rig.create("every 10s", id="other", name="backup")
    rig.create("event run.succeeded:backup")
    audited.pass_time(12)
    assert rig.statuses() == []


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (
            lambda context: jobs.update_job(context, "a1", {"name": "renamed"}),
            "no other job has that id or name",
        ),
        (lambda context: jobs.remove_job(context, "a1"), "no other job has that id or name"),
        (
            lambda context: jobs.set_paused(context, "a1", True),
            "that job is paused. Run `wakeline cron resume a1`",
        ),
    ],
)
def test_a_trigger_that_can_no_longer_fire_is_told(audited, change, words):
    rig = audited.rig
    rig.create("every 1d", id="a1", name="backup")
    rig.create("event run.succeeded:backup")
    audited.pass_time(2)
    change(rig.context)
    audited.pass_time(GRACE / 2)
    (text,) = audited.told
    assert text.startswith("Job job waits for the event 'run.succeeded:backup', but ") and words in text


@pytest.mark.parametrize(
    ("event", "words"),
    [
        ("run.succeeded:bakup", "no other job has that id or name"),
        ("run.failed:job", "no other job has that id or name"),
        ("run.suceeded:backup", "Did you mean 'run.succeeded'?"),
    ],
)
def test_a_misspelt_trigger_is_told_when_the_job_is_made(audited, event, words):
    rig = audited.rig
    rig.create(id="backup")
    (warning,) = surprises(rig.context, rig.create(f"event {event}").job)
    assert words in warning


def test_a_watched_path_that_does_not_exist_is_told_when_the_job_is_made(rig):
    (rig.profile.workspace / "app.log").touch()
    assert surprises(rig.context, rig.create("file app.log").job) == []
    (warning,) = surprises(rig.context, rig.create("file ap.log", id="typo").job)
    assert "ap.log does not exist yet" in warning


def test_a_handler_of_a_paused_jobs_failures_and_an_event_of_ones_own_are_no_findings(audited):
    rig = audited.rig
    rig.create(id="backup")
    rig.create("event run.failed:backup")
    rig.create("event run.done", id="own")
    jobs.set_paused(rig.context, "backup", True)
    assert audited.found() == []


def test_a_chain_is_a_finding_only_if_its_source_had_ended_before(audited):
    rig = audited.rig
    rig.create("in 1s", id="once")
    rig.create("event run.succeeded:once", id="early")
    audited.pass_time(3)
    rig.create("event run.succeeded:once", id="late")
    assert audited.found() == [("trigger", "late")]


def test_a_blind_watcher_is_told_and_so_is_its_recovery(audited):
    rig = audited.rig
    rig.create("file log")
    audited.pass_time(GRACE / 4)
    (watched,) = rig.store.watchers.of_queues(["default"])
    rig.store.watchers.set_trouble(watched, "the selector finds nothing")
    audited.pass_time(2)
    rig.store.watchers.set_trouble(watched, None)
    audited.pass_time(GRACE / 4)
    assert audited.told == [
        "Watcher job cannot check: the selector finds nothing. See `wakeline cron show job`.",
        "All clear: watcher job no longer fails to check.",
    ]


def test_a_watcher_that_nobody_checks_is_found_after_the_grace(audited):
    rig = audited.rig
    rig.create("file log")
    audited.pass_time(2 * GRACE)
    rig.store.watchers.release("worker", ["default"])
    rig.audit(GRACE)
    assert audited.found() == []
    rig.audit(1)
    assert "A worker serves queue default, but does not check its watchers" in audited.told[0]


@pytest.mark.parametrize("schedule", ["event deploy", "every 1d", "@reboot", "file log"])
def test_expect_every_holds_for_any_trigger(audited, schedule):
    rig = audited.rig
    rig.create(schedule, expect_every=60)
    audited.pass_time(50)
    rig.by_hand()
    audited.pass_time(60)
    assert audited.told == []
    audited.pass_time(2)
    assert audited.told == [
        "Job job should succeed every 1m, but has not since 2091-01-01 07:00. "
        "See `wakeline runs list job`, or try it with `wakeline cron run job`."
    ]


def test_a_pause_with_no_end_starts_the_count_of_expect_every_anew(audited):
    rig = audited.rig
    rig.create("event deploy", expect_every=60)
    jobs.set_paused(rig.context, "job", True)
    rig.wait(600)
    assert audited.found() == []
    jobs.set_paused(rig.context, "job", False)
    rig.wait(60)
    assert audited.found() == []


def test_a_chat_that_is_down_is_told_in_the_home_channel(audited, webhook):
    rig = audited.rig
    webhook.answer = lambda post: 503 if post.path.endswith("other") else 200
    rig.create("in 1s", text="hello", deliver=f"{webhook.target}/other")
    rig.tick(1)
    rig.finish(rig.claim(), output="hello")
    audited.pass_time(GRACE + 2)
    (text,) = audited.told
    assert text.startswith("Messages to webhook:") and "have not left for 41s: HTTP 503" in text


def test_a_message_that_is_held_for_quiet_hours_is_no_finding(audited, webhook):
    rig = audited.rig
    rig.create("in 1s", text="hello", deliver=webhook.target, quiet_hours="06:00-08:00")
    rig.tick(1)
    rig.finish(rig.claim(), output="hello")
    audited.pass_time(2 * GRACE)
    assert (rig.store.outbox.counts("default").waiting, audited.found()) == (1, [])


def test_a_lapsed_lease_that_no_beat_rescues_is_found(audited):
    rig = audited.rig
    rig.create("in 1s", timeout="1h")
    run = audited.start()
    audited.pass_time(2 * GRACE)
    assert audited.found() == []
    rig.wait(10 + GRACE + 1)
    rig.heartbeats(["worker", "bridge"])
    assert [finding.cause.name for finding in rig.findings()] == ["no-beat"]
    rig.store.attempts.renew({Lease.of(run): []})
    assert audited.found() == []
