"""A model or an engine that is down delays scheduled work, and does not end it."""

import socket
from contextlib import closing

import pytest

from tests.support.audited import GRACE
from tests.support.model import Fail
from wakeline.model.runs import Result
from wakeline.model.targets import Target
from wakeline.operations import incoming, jobs, runs
from worker.sandbox import engine


class Home:
    """The rig with a real runner, a scripted model and the auditor."""

    def __init__(self, audited, agent):
        self.audited, self.rig, self.agent, self.model = audited, audited.rig, agent, agent.model
        chat = f"delivery: {{home: '{audited.webhook.target}', group_alerts: 0}}\n"
        agent.configure(f"{chat}audit: {{grace: {GRACE}}}\n")

    def work(self):
        self.rig.heartbeats()
        self.rig.tick()
        while self.rig.broker:
            self.agent.runner.handle(self.rig.pop())
        self.rig.bridge()

    def pass_time(self, seconds):
        self.rig.audit(seconds, each=self.work)

    @property
    def heard(self):
        return self.audited.webhook.texts()


@pytest.fixture
def home(audited, agent):
    return Home(audited, agent)


def test_an_outage_of_the_model_is_one_alert_and_one_all_clear(home):
    rig = home.rig
    rig.create("every 15s", prompt="Report.")
    rig.create("in 5s", id="once", prompt="Report.")
    rig.create("in 5s", id="wake", note="Look.", deliver="local")
    home.model.script(Fail(503))
    home.pass_time(100)

    waiting = rig.runs("once")[0]
    assert (waiting.status, waiting.waiting_for, waiting.attempt) == ("queued", "model", 0)
    assert (waiting.wait_until - waiting.scheduled_at).total_seconds() == 3600
    assert rig.statuses() == ["skipped:missed"] * 5 + ["queued"]
    assert (rig.job().state, rig.job().failures, rig.job().fires) == ("scheduled", 0, 1)
    (alert,) = home.heard
    assert alert.startswith("The model is down. Model small: HTTP 503: overloaded.")

    home.model.script("[SILENT]")
    home.pass_time(GRACE)
    assert [rig.statuses(job_id)[-1] for job_id in ("job", "once", "wake")] == ["succeeded"] * 3
    assert rig.runs("once")[0].attempt == 1
    assert home.heard[1:] == ["All clear: no run waits for the model any more."]
    assert rig.store.chats.conversation("default", "local", rig.now.date()).wakes_today == 1


def test_a_short_outage_is_no_message(home):
    home.rig.configure(f"delivery: {{home: '{home.audited.webhook.target}'}}\n{home.model.settings()}")
    home.rig.create("in 20s", prompt="Report.")
    home.model.script(*[Fail(503)] * 4, "[SILENT]")
    home.pass_time(120)
    assert (home.rig.statuses(), home.heard) == (["succeeded"], [])


def test_a_run_that_only_tries_if_the_model_is_back_asks_once(home):
    home.rig.create("in 1s", prompt="Report.")
    home.model.script(Fail(503))
    home.pass_time(2)
    assert len(home.model.requests) == 4
    home.pass_time(5)
    assert len(home.model.requests) == 5


def test_after_its_wait_a_run_fails_with_the_cause_and_is_named_in_the_all_clear(home):
    rig = home.rig
    rig.create("every 100s", prompt="Report.", wait_for_outage=30, pause_after=1)
    home.model.script(Fail(503))
    home.pass_time(140)
    (run,) = rig.runs()
    assert (run.status, run.attempt, run.waiting_for) == ("failed", 1, None) and "HTTP 503" in run.reason
    assert (run.finished_at - run.scheduled_at).total_seconds() == 30
    assert (rig.job().state, len(home.heard), home.audited.found()) == ("scheduled", 1, [("outage", "job")])

    home.model.script("[SILENT]")
    rig.create("in 1s", id="other", prompt="Report.")
    home.pass_time(10)
    assert home.heard[1:] == [
        "All clear: no run waits for the model any more.\n"
        "Job job stopped waiting at 2091-01-01 07:02, and failed. To run it now: `wakeline cron run job`"
    ]


def test_a_run_that_gives_up_before_the_outage_is_told_has_an_alert_of_its_own(home):
    home.rig.create("in 5s", prompt="Report.", wait_for_outage=1)
    home.model.script(Fail(503))
    home.pass_time(6)
    assert home.heard[0].startswith("Job job failed: model small: HTTP 503")


@pytest.mark.parametrize("fields", [{"catch_up": "skip"}, {"wait_for_outage": 0}])
def test_a_job_that_wants_no_late_run_fails_at_once_and_is_not_paused(home, fields):
    home.rig.create("every 5s", prompt="Report.", pause_after=1, **fields)
    home.model.script(Fail(503))
    home.pass_time(10)
    assert (home.rig.statuses(), home.rig.job().state) == (["failed"] * 2, "scheduled")


def test_a_run_by_hand_and_a_chats_turn_fail_at_once(home):
    rig = home.rig
    rig.create("every 1d", prompt="Report.")
    home.model.script(Fail(503))
    ids = [
        rig.by_hand(),
        incoming.receive_message(rig.context, Target("local"), "1", "ann", "Hello", "local"),
    ]
    home.work()
    assert [run.status for run in rig.store.runs.get_many("default", ids)] == ["failed"] * 2


@pytest.mark.parametrize("steps", [[Fail(401, "wrong key")], [Fail(404)]])
def test_a_wrong_key_or_model_does_not_wait(home, steps):
    home.rig.create("in 1s", prompt="Report.")
    home.model.script(*steps)
    home.pass_time(2)
    assert home.rig.statuses() == ["failed"]


def test_hermes_that_does_not_answer_is_an_outage(home):
    home.rig.profile.env_file.write_text("API_SERVER_KEY=0123456789abcdef\n")
    with closing(socket.socket()) as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"http://127.0.0.1:{unused.getsockname()[1]}"
        home.rig.configure(f"model: {{provider: hermes, base_url: '{address}', retry_delay: 0.01}}")
        home.rig.create("in 1s", prompt="Report.")
        home.pass_time(15)
    assert [(run.status, run.waiting_for) for run in home.rig.runs()] == [("queued", "model")]


def test_a_script_runs_once_and_its_run_is_not_overtaken(home):
    rig = home.rig
    (rig.profile.scripts / "news.sh").write_text("echo ran >> count; echo item 7")
    rig.create("every 20s", prompt="Report.", script="news.sh")
    home.model.script(Fail(503))
    home.pass_time(45)
    home.model.script("Done.")
    home.pass_time(10)
    assert rig.statuses() == ["succeeded", "skipped:overlap"]
    assert (rig.profile.workspace / "count").read_text() == "ran\n"
    assert "item 7" in home.model.requests[-1].text and rig.runs()[0].stdout == "item 7\n"


def test_catch_up_all_keeps_every_slot_through_an_outage(home):
    home.rig.create("every 10s", prompt="Report.", catch_up="all")
    home.model.script(Fail(503))
    home.pass_time(35)
    home.model.script("[SILENT]")
    home.pass_time(14)
    assert home.rig.statuses() == ["succeeded"] * 4


def test_waiting_uses_up_no_retry(home):
    home.rig.create("in 1s", prompt="Report.", retries=1, retry_delay=1)
    home.model.script(*[Fail(503)] * 6, "[CRON_FAILURE] no", "Done.")
    home.pass_time(30)
    (run,) = home.rig.runs()
    assert (run.status, run.attempt, len(run.earlier_attempts)) == ("succeeded", 2, 1)


@pytest.mark.parametrize(
    ("end", "status"),
    [
        (lambda rig: runs.cancel_run(rig.context, rig.runs()[0].id), "cancelled"),
        (lambda rig: jobs.set_paused(rig.context, "job", True), "skipped"),
        (lambda rig: jobs.remove_job(rig.context, "job"), "cancelled"),
    ],
)
def test_a_waiting_run_can_be_ended(home, end, status):
    home.rig.create("every 10s", prompt="Report.")
    home.model.script(Fail(503))
    home.pass_time(11)
    end(home.rig)
    (run,) = home.rig.runs()
    assert (run.status, run.waiting_for, run.wait_until, home.audited.found()) == (status, None, None, [])


def test_putting_a_run_back_twice_does_no_harm(rig):
    rig.create("in 1s")
    rig.tick(1)
    run = rig.store.attempts.claim(rig.pop(), "w1", "first")
    down = Result(status="failed", reason="down", outage="engine:home")
    assert rig.store.outages.wait_out(run, "first", down)
    rig.tick(5)
    again = rig.claim()
    assert rig.store.outages.wait_out(run, "first", down)
    assert (again.attempt, rig.statuses()) == (1, ["running"])


def test_a_container_job_waits_for_the_engine_and_a_host_job_goes_on(home, monkeypatch, tmp_path):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/none")
    rig = home.rig
    rig.create("in 1s", runtime="container")
    rig.create("every 5s", id="host")
    home.pass_time(20)
    assert [(run.status, run.waiting_for) for run in rig.runs()] == [("queued", "engine")]
    assert rig.statuses("host") == ["succeeded"] * 4
    (alert,) = home.heard
    assert "is down. No Docker engine answers at" in alert


def test_an_engine_that_this_user_may_not_use_is_no_outage(home, monkeypatch):
    def refuse():
        raise PermissionError(13, "Permission denied")

    monkeypatch.setattr(engine, "client_settings", refuse)
    home.rig.create("every 5s", runtime="container")
    home.pass_time(10)
    assert home.rig.statuses() == ["failed"] * 2
