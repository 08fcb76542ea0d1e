"""A try runs a job for real, shows what it would send, and leaves no trace."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.api import answer, api_client, error_of
from tests.support.first_release import first_release
from tests.support.model import Call, Fail
from tests.support.openclaw import TOKEN, OpenClaw
from tests.support.rig import outcomes
from wakeline.common.errors import BadInput
from wakeline.config.settings import RetentionSettings
from wakeline.model.runs import MonthEstimate
from wakeline.operations import jobs
from wakeline.operations.incoming import raise_event
from wakeline.operations.tries import start_try
from wakeline.store.keys import key
from wakeline.store.runs import tries_of

# What a try may write, by the start of the key's name: itself, the counters that number it, and what it spent.
_OWN_KEYS = ("run:", "runs", "job-runs:job/tries", "grown", "output-bytes", "log:", "spend:")
_OWN_SHARED_KEYS = ("order", "published", "claimed", "events", "uptime")


def begin(rig, **options):
    run_id = start_try(rig.context, "job", **options).run.id
    rig.tick()
    return run_id


def tried(rig, agent, *steps, **options):
    if steps:
        agent.model.script(*steps)
    run_id = begin(rig, **options)
    agent.runner.handle(rig.pop(-1))
    rig.bridge()
    return rig.store.runs.get("default", run_id)


def fates(run):
    return [(each.text, each.reason) for each in run.would_send]


def other_keys(rig):
    """All that the store holds, but for what a try may write."""
    own = (
        *(f"wakeline:p:default:{name}" for name in _OWN_KEYS),
        *(f"wakeline:{name}" for name in _OWN_SHARED_KEYS),
    )
    read = {
        "hash": rig.redis.hgetall,
        "string": rig.redis.get,
        "set": rig.redis.smembers,
        "zset": lambda name: rig.redis.zrange(name, 0, -1, withscores=True),
        "list": lambda name: rig.redis.lrange(name, 0, -1),
    }
    names = [name for name in rig.redis.keys("wakeline:*") if not name.startswith(own)]
    return {name: read[rig.redis.type(name)](name) for name in names}


@pytest.mark.parametrize(
    ("fields", "text"),
    [
        ({"command": "echo try=$WAKELINE_TRY", "silent": False, "dedup": "change"}, "try=1"),
        ({"command": "exit 3", "retries": 2, "pause_after": 1}, "exit code 3"),
        ({"script": "say.sh", "silent": False}, "said"),
        ({"text": "Stretch.", "repeat": 1}, "Stretch."),
    ],
)
def test_a_try_shows_its_message_and_changes_nothing_else(rig, agent, webhook, fields, text):
    (rig.profile.scripts / "say.sh").write_text("echo said")
    rig.create(deliver=webhook.target, **fields)
    rig.create("event run.succeeded", id="after")
    rig.create("event run.failed:job", id="mend")
    before = other_keys(rig)

    run = tried(rig, agent)

    (message,) = run.would_send
    assert text in message.text and message.target.startswith("webhook:") and message.problem is None
    assert run.finished and run.deliveries == () and webhook.texts() == []
    assert other_keys(rig) == before
    assert list(rig.profile.records.rglob("*.md")) == []


def test_a_try_reads_dedup_but_does_not_write_it_even_within_one_batch(rig, agent, webhook):
    rig.create(text="Same.", deliver=webhook.target, dedup="change")
    first = begin(rig)
    agent.runner.handle(rig.pop())
    assert outcomes(agent.run()) == [("sent", None)]
    assert fates(rig.store.runs.get("default", first)) == [("Same.", None)]
    assert fates(tried(rig, agent)) == [(None, "duplicate")]


def test_a_try_that_succeeds_does_not_end_a_failure(rig, agent, webhook):
    rig.create(deliver=webhook.target)
    rig.result(code=1)
    assert "recovered" in tried(rig, agent).would_send[0].text
    assert (rig.job().failures, rig.job().last_success_at) == (1, None)
    rig.result()
    assert "recovered" in webhook.texts()[-1]


def test_a_paused_job_is_judged_as_if_it_were_live(rig, agent, webhook):
    rig.create(command="false", deliver=webhook.target, alert_after=2)
    jobs.set_paused(rig.context, "job", True)
    run = tried(rig, agent)
    assert fates(run) == [(None, "alert_after")] and run.month.runs == 720
    assert rig.job().state == "paused"


def test_it_tells_of_quiet_hours_and_of_a_platform_that_is_not_set_up(rig, agent):
    rig.profile.env_file.write_text("TELEGRAM_BOT_TOKEN=1:abcdefgh\n")
    rig.create(text="Hi", deliver="telegram:5", quiet_hours="06:00-09:00")
    rig.profile.env_file.write_text("")
    (message,) = tried(rig, agent).would_send
    assert message.held_until.hour == 9 and "TELEGRAM_BOT_TOKEN" in message.problem


def test_a_prompt_job_shows_its_prompt_tools_and_cost_but_keeps_nothing(rig, agent, model, webhook):
    agent.configure(model="price: {input: 10, output: 50}")
    rig.create("0 8 * * *", prompt="Old.", deliver=webhook.target, context_from="self", manage_jobs=True)
    run = tried(
        rig,
        agent,
        Call("memory", {"action": "add", "content": "A fact of the try."}),
        Call("cronjob", {"action": "create", "schedule": "in 1h", "text": "Hi"}),
        Call("cronjob", {"action": "list"}),
        Call("terminal", {"command": "touch touched"}),
        "The tried report.",
        prompt="New.",
    )
    sent = [(message["role"], message["content"]) for message in model.requests[0].body["messages"]]
    assert [(message.role, message.text) for message in run.prompt] == sent and sent[-1] == ("user", "New.")
    assert list(run.tools_offered) == model.requests[0].tools
    assert [call.result.startswith("Not done") for call in run.tool_calls] == [True, True, False, False]
    assert (rig.profile.workspace / "touched").exists()
    assert fates(run) == [("The tried report.", None)] and webhook.texts() == []
    assert run.month == MonthEstimate(runs=30, tokens=18_000, cost=0.3)
    assert [stored.job.prompt for stored in jobs.list_jobs(rig.context)] == ["Old."]

    real = agent.run("The real report.")
    assert "tried report" not in model.requests[-1].text and "fact of the try" not in model.requests[-1].text
    assert (real.prompt, real.would_send, real.month) == ((), None, None)


def test_a_tried_wake_neither_ends_nor_is_remembered(rig, agent, model, webhook):
    rig.create("every 1d", note="Look.", deliver=webhook.target, until="done")
    done = {"outcome": "done", "notify": True, "summary": "Summary of the try."}
    steps = Call("pulse", {"action": "cancel"}), Call("respond", done, "Report of the try.")
    run = tried(rig, agent, *steps, prompt="Look closely.")
    assert run.prompt[-1].text.endswith("Look closely.") and fates(run) == [("Report of the try.", None)]
    assert rig.job().state == "scheduled" and rig.store.runs.of_wakes("default", None, 10) == []
    agent.run("[SILENT]")
    assert "of the try" not in model.requests[-1].text


def test_a_remote_agent_is_asked_outside_the_users_session(rig, agent, webhook):
    with OpenClaw() as claw:
        rig.profile.env_file.write_text(f"OPENCLAW_GATEWAY_TOKEN={TOKEN}\n")
        rig.configure(f"model: {{provider: openclaw, base_url: '{claw.url}'}}")
        rig.create("every 1d", note="Look.", deliver=webhook.target, session="main")
        run = tried(rig, agent)
        assert run.status == "succeeded" and run.prompt[-1].text.endswith("Look.")
        assert run.id in claw.turns[0].session and "its own tools" in run.notes[0]


def test_a_try_spends_the_budget_and_leaves_its_notice_to_a_real_run(rig, agent, webhook):
    agent.create(deliver=webhook.target, budget={"daily_tokens": 100})
    assert tried(rig, agent, "Done.").status == "succeeded"
    assert fates(tried(rig, agent)) == [(None, "budget")] and webhook.texts() == []
    assert agent.run().reason == "budget" and len(webhook.texts()) == 1


def test_a_failing_model_raises_no_event_and_still_shows_the_prompt(rig, agent):
    agent.create()
    rig.create("event model.error", id="listener")
    run = tried(rig, agent, Fail(400))
    assert run.status == "failed" and run.prompt[-1].text == "Report."
    assert rig.job("listener").next_run_at is None and rig.job().failures == 0


def test_a_watcher_keeps_its_pending_change(rig, agent):
    rig.create("event deployed", text="Saw:")
    run_id = begin(rig, change="version 2")
    assert raise_event(rig.context, "deployed", "version 1") == 1
    agent.runner.handle(rig.pop())
    rig.bridge()
    run = rig.store.runs.get("default", run_id)
    assert fates(run) == [("Saw:\nversion 2", None)] and run.month is None
    rig.tick()
    assert [real.change for real in rig.runs()] == ["Event deployed: version 1\n"]


def test_a_try_obeys_overlap_and_delays_a_slot_without_skipping_it(rig):
    rig.create()
    rig.by_hand()
    real = rig.claim()
    assert start_try(rig.context, "job").waiting and rig.broker == []
    rig.finish(real)
    rig.tick(3599)
    running = rig.claim()
    rig.tick(1)
    assert running.is_try and rig.statuses() == ["succeeded", "queued"] and rig.broker == []
    rig.finish(running)
    rig.tick()
    assert rig.claim().trigger == "schedule"


def test_a_lost_try_is_no_failure_of_its_job(rig, webhook):
    rig.create(deliver=webhook.target, retries=1)
    run_id = begin(rig)
    rig.claim()
    rig.tick(11)
    rig.bridge()
    assert rig.store.runs.get("default", run_id).status == "lost"
    assert (rig.job().last_status, webhook.texts()) == (None, [])


def test_retention_drops_old_tries_and_no_real_run_for_them(rig, agent):
    rig.create(text="Hi")
    real = [agent.run().id for _ in range(2)]
    tries = [tried(rig, agent).id for _ in range(3)]
    list(rig.store.retention.prune("default", RetentionSettings(runs_per_job=2)))
    assert [run.id for run in rig.runs()] == real
    assert rig.redis.zrange(key("job_runs", "default", tries_of("job")), 0, -1) == tries[1:]


@pytest.mark.parametrize(
    ("schedule", "fields", "runs"),
    [
        ("0 9 * * 1-5", {}, 22),
        ("every 1s", {}, 2_592_000),
        ("0 * * * *", {"active_hours": "09:00-12:00"}, 90),
        ("every 1h", {"repeat": 5}, 5),
        ("0 9 * * *", {"until": "in 3d"}, 3),
        ("in 1h", {}, 1),
        ("in 40d", {}, 0),
        ("@reboot", {}, None),
    ],
)
def test_the_runs_of_a_month(rig, schedule, fields, runs):
    rig.create(schedule, **fields)
    assert start_try(rig.context, "job").run.month_runs == runs


@pytest.mark.parametrize(
    ("fields", "options", "cause"),
    [
        ({}, {"prompt": "Hi"}, "has no prompt"),
        ({}, {"change": "Hi"}, "has no watcher"),
        ({"prompt": "Hi"}, {"prompt": " "}, "is empty"),
        ({"prompt": "Hi"}, {"prompt": "x" * 2**20}, "prompt"),
    ],
)
def test_what_cannot_be_tried_is_refused(rig, agent, fields, options, cause):
    rig.create(**fields)
    with pytest.raises(BadInput, match=cause):
        start_try(rig.context, "job", **options)


def test_the_api_starts_a_try(rig, agent):
    agent.create()
    with api_client(rig) as api:
        assert error_of(api.post("/jobs/job/try", json={"promt": "Hi"}), 422)["field"] == "promt"
        queued = answer(api.post("/jobs/job/try", json={"prompt": "Hi"}), 202)
        agent.runner.handle(rig.pop())
        rig.bridge()
        run = answer(api.get(f"/runs/{queued['id']}"))
        assert answer(api.post("/jobs/job/try"), 202)["is_try"]
    assert run["prompt"][-1] == {"role": "user", "text": "Hi"} and run["would_send"][0]["text"] == "done"


@pytest.mark.slow
def test_a_worker_of_the_first_release_cannot_claim_a_try(rig, tmp_path):
    rig.create()
    begin(rig)
    ticket = rig.pop()
    first_release(tmp_path / "old")
    code = "from wakeline.store.scripts import *; print(script_source('claim'))"
    old = subprocess.run([sys.executable, "-c", code], cwd=tmp_path / "old", capture_output=True, check=True)
    assert b"capabilities" not in old.stdout
    arguments = json.dumps({**vars(ticket), "worker": "old", "token": "t"})
    assert rig.redis.eval(old.stdout, 0, arguments) == "false"
    assert rig.claim(ticket).is_try


@pytest.mark.slow
def test_wakeline_in_a_tried_command_sends_and_changes_nothing(wakeline, webhook):
    wakeline.up()
    own = f"WAKELINE_HOME={wakeline.home} PYTHONPATH={Path(__file__).parents[2]} {sys.executable} -m console"
    steps = [f"send {webhook.target} Hello", "event deployed", "cron remove listener", "cron list"]
    wakeline.create("event deployed", "--text", "Heard.", "--deliver", webhook.target, job_id="listener")
    wakeline.create("every 1d", "--paused", "--command", " && ".join(f"{own} {s}" for s in steps))
    run = wakeline.json("cron", "try", "job")
    assert run["stderr"].count("Not done, because this run is a try") == 3 and "listener" in run["stdout"]
    assert run["would_send"][0]["reason"] == "silent"
    assert wakeline.runs("listener") == [] and webhook.texts() == []
