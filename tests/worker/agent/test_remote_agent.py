"""Runs in the user's own agent, with OpenClaw's stand-in. test_hermes_api.py has the real Hermes."""

import io
import json
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from console.doctor.agent import examine_agent
from console.job_words import where_it_runs
from console.moving_in.importers.importing import import_text
from console.setup.model import set_up_model
from tests.support.openclaw import CRASH, DROP, HANG, TOKEN, OpenClaw
from tests.support.rig import outcomes
from tests.support.waiting import until
from wakeline.common.errors import BadInput, NotSetUp
from wakeline.llm.models import endpoints
from wakeline.operations import jobs, wakes
from wakeline.operations.checks import surprises
from wakeline.operations.incoming import receive_message

SENT, DUPLICATE = [("sent", None)], [("suppressed", "duplicate")]


def use(rig, url, model="", more=""):
    rig.configure(f"model: {{provider: OpenClaw, base_url: '{url}', retry_delay: 0.01, {model}}}\n{more}")


@pytest.fixture
def claw(rig, agent):
    with OpenClaw() as server:
        rig.profile.env_file.write_text(f"OPENCLAW_GATEWAY_TOKEN={TOKEN}\n")
        use(rig, server.url)
        yield server


@pytest.fixture
def nobody():
    """An address at which nothing listens."""
    with socket.socket() as bound:
        bound.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{bound.getsockname()[1]}"


@pytest.fixture
def wake(rig, claw, webhook):
    return lambda **fields: rig.create(
        "every 10d", **{"note": "Check the deploy.", "deliver": webhook.target, **fields}
    )


def test_a_prompt_job_starts_fresh_with_its_skill_script_and_earlier_output(rig, agent, claw, webhook):
    (rig.profile.scripts / "disk.sh").write_text("echo 91% full")
    (skill := rig.profile.root / "skills" / "terse").mkdir()
    (skill / "SKILL.md").write_text("---\nname: terse\ndescription: Brevity.\n---\nUse few words.")
    rig.profile.soul_file.write_text("You are a pirate.")
    agent.create(script="disk.sh", skills="terse", context_from="self", deliver=webhook.target)
    claw.script(f"Disk is full. {TOKEN}", "[SILENT]")
    first, second = agent.run(), agent.run()

    assert webhook.texts() == [first.output] and "Disk is full." in first.output and TOKEN not in first.output
    assert outcomes(second) == [("suppressed", "marker")]
    turn = claw.turns[1]
    assert turn.earlier == [] and turn.message.endswith("Report.")
    assert all(text in turn.message for text in ("Use few words.", "91% full", "Disk is full."))
    assert "[SILENT]" in turn.system and "pirate" not in turn.system + turn.message
    assert (first.usage.model, first.usage.total_tokens) == ("openclaw", 930)

    (rig.profile.scripts / "disk.sh").write_text("true")
    assert agent.run().reason == "its script found nothing to do" and len(claw.turns) == 2


@pytest.mark.parametrize(
    ("session", "asked", "key"),
    [
        ("main", None, "agent:main:main"),
        ("main", "openclaw/ops", "agent:ops:main"),
        (" agent:main:telegram:group:-100123 ", None, "agent:main:telegram:group:-100123"),
    ],
)
def test_a_wake_continues_the_conversation_that_it_names(agent, claw, wake, session, asked, key):
    claw.sessions[key] = ["I am deploying v42."]
    wake(session=session, model=asked)
    assert outcomes(agent.run()) == SENT
    assert claw.turns[0].earlier == ["I am deploying v42."]
    assert claw.turns[0].message.endswith("Check the deploy.")


@pytest.mark.parametrize(
    ("fields", "key"),
    [
        ({}, "agent:main:main"),
        ({"agentId": "ops"}, "agent:ops:main"),
        ({"sessionKey": "agent:main:x"}, "agent:main:x"),
    ],
)
def test_an_imported_system_event_goes_into_its_old_conversation(rig, agent, claw, fields, key):
    schedule, payload = {"kind": "every", "everyMs": 3600_000}, {"kind": "systemEvent", "text": "Look."}
    entry = {"id": "job", "schedule": schedule, "sessionTarget": "main", "payload": payload, **fields}
    import_text(rig.context, json.dumps({"version": 1, "jobs": [entry]}), "jobs.json")
    assert (agent.run().status, claw.turns[0].session) == ("succeeded", key)


def test_a_chats_turns_and_wakes_share_a_conversation_and_learn_of_its_posts(rig, agent, claw, wake, webhook):
    rig.create(id="backup", deliver=webhook.target, silent=False)
    rig.result("Backup is 3 GB.", job_id="backup")
    claw.script("Noted.", "[SILENT]")
    receive_message(
        rig.context, wakes.one_chat(rig.context, webhook.target), "m1", "Ada", "Why so big?", webhook.target
    )
    rig.tick()
    agent.runner.handle(rig.pop())
    rig.bridge(60)
    wake()
    wake(id="other", deliver=f"{webhook.target}2")
    for job_id in ("job", "job", "other"):
        agent.run(job_id=job_id)

    turn, first, second, other = claw.turns
    assert webhook.texts()[-1] == "Noted." and "Backup is 3 GB." in turn.message
    assert first.earlier == [turn.message, "Noted."] and other.earlier == []
    assert "Backup" not in second.message + other.message


def test_a_turn_whose_worker_died_is_not_put_to_the_agent_again(rig, agent, claw, webhook):
    receive_message(
        rig.context, wakes.one_chat(rig.context, webhook.target), "m1", "Ada", "Deploy.", webhook.target
    )
    rig.tick()
    rig.finish(rig.claim(), status="failed", interrupted=True)
    rig.tick(1)
    agent.runner.handle(rig.pop())
    rig.bridge()
    assert claw.turns == [] and "it was not asked again" in webhook.texts()[0]


@pytest.mark.parametrize(
    ("reply", "sent"),
    [
        ("It is down.", ["It is down."]),
        ("It is up. HEARTBEAT_OK", ["It is up."]),
        ("Step one is [DONE]", ["Step one is [DONE]"]),
        ("[SILENT]", []),
        ("Let me look.\n\n[SILENT]", []),
        ("Nothing to report.", []),
        ("NO_REPLY", []),
    ],
)
def test_a_wakes_reply_says_whether_it_speaks(agent, claw, wake, webhook, reply, sent):
    wake()
    claw.script(reply)
    assert (agent.run().status, webhook.texts()) == ("succeeded", sent)


def test_the_reply_stands_in_for_the_summary(rig, agent, claw, wake):
    wake()
    wake(id="twin")
    long = "All hosts were checked. " * 60
    claw.script("It is down.", "It is  down.", "It is down.", f"{long}A is down.", f"{long}B is down.")
    runs = [agent.run(job_id=job_id) for job_id in ("job", "job", "twin", "job", "job")]
    assert list(map(outcomes, runs)) == [SENT, DUPLICATE, DUPLICATE, SENT, SENT]
    assert wakes.ledger(rig.context, None, 9, "twin")[0]["summary"] == "It is down."
    rig.wait(86400)
    assert outcomes(agent.run()) == SENT


@pytest.mark.parametrize(
    ("reply", "sent"), [("It is up.\n[DONE]", ["It is up."]), ("**[DONE]**", []), ("[SILENT] [DONE]", [])]
)
def test_a_wake_can_say_that_it_is_done(rig, agent, claw, wake, webhook, reply, sent):
    wake(until="done")
    claw.script("[SILENT]", reply)
    agent.run()
    assert rig.job().state == "scheduled" and "[DONE]" in claw.turns[0].message
    agent.run()
    assert (rig.job().state, webhook.texts()) == ("completed", sent)


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        (CRASH, "OpenClaw failed (HTTP 500: internal error)"),
        (DROP, "It may have done part of the work, so it was not asked again."),
        ("⚠️ Agent failed before reply: no key.", "OpenClaw could not finish: ⚠️ Agent failed before reply"),
        ("[CRON_FAILURE]\nThe disk is gone.", "the agent reported a failure: The disk is gone."),
        (" \u200b", "the reply of OpenClaw was empty"),
    ],
)
def test_a_failed_turn_is_put_to_no_one_again(rig, agent, claw, model, reply, reason):
    use(rig, claw.url, f"fallbacks: [openclaw/ops, {{model: small, base_url: '{model.url}'}}]")
    agent.create()
    claw.script(reply)
    run = agent.run()
    assert run.status == "failed" and reason in run.reason
    assert (len(claw.turns), model.requests) == (1, [])


def test_an_agent_that_is_away_is_tried_again_and_then_gives_way(rig, agent, wake, model, nobody):
    agent.create(id="report")
    wake(session="main")
    use(rig, nobody, f"fallbacks: [{{model: small, base_url: '{model.url}'}}]")
    run = agent.run("From the fallback.", job_id="report")
    assert run.output == "From the fallback." and run.stderr.count("Trying again.") == 3
    assert "Went on with small" in run.notes[0]
    assert "OpenClaw does not answer at" in agent.run().reason and len(model.requests) == 1


def test_an_agent_is_never_a_fallback_but_a_job_may_name_it(rig, agent, claw, nobody):
    fallback = f"{{provider: openclaw, base_url: '{claw.url}', api_key: '${{OPENCLAW_GATEWAY_TOKEN}}'}}"
    rig.configure(f"model: {{default: small, base_url: '{nobody}/v1', retries: 0, fallbacks: [{fallback}]}}")
    agent.create()
    assert (agent.run().status, claw.turns) == ("failed", [])
    jobs.update_job(rig.context, "job", {"model": "openclaw"})
    assert (agent.run().status, len(claw.turns)) == ("succeeded", 1)


def test_a_jobs_model_is_asked_for_within_the_profiles_agent(rig, agent, claw):
    use(rig, f"{claw.url}/v1/", "default: openclaw/ops")
    agent.create(model="vendor/big")
    agent.run()
    assert (claw.turns[0].agent, claw.turns[0].model) == ("ops", "vendor/big")


def test_a_cancel_and_a_timeout_hang_up(rig, agent, claw):
    claw.script(HANG)
    agent.create()
    run_id = rig.by_hand()
    with ThreadPoolExecutor() as pool:
        working = pool.submit(agent.runner.handle, rig.pop())
        until(lambda: claw.turns)
        rig.store.runs.cancel("default", run_id)
        until(lambda: agent.leases.renew() or working.done())
    assert rig.runs()[0].status == "cancelled" and claw.aborted.wait(60)
    assert "hung up on OpenClaw" in rig.runs()[0].notes[0]
    jobs.update_job(rig.context, "job", {"timeout": 0.3})
    assert agent.run().status == "timed_out"


def test_budgets_count_what_the_agent_reports(rig, agent, claw):
    use(rig, claw.url, "price: {input: 1000, output: 0}")
    agent.create(budget={"daily_cost": 1, "run_tokens": 500})
    first = agent.run()
    assert (first.status, first.usage.cost) == ("succeeded", 0.9) and "passed its budget" in first.notes[0]
    claw.usage = (0, 0)
    assert "reports no tokens" in agent.run().notes[0]
    assert (agent.run().reason, len(claw.turns)) == ("budget", 2)


def test_a_job_with_toolsets_is_not_given_all_of_the_agents_tools(rig, agent, claw):
    with pytest.raises(NotSetUp, match="toolsets: OpenClaw cannot be held to toolsets"):
        agent.create(toolsets=[])
    agent.configure()
    agent.create(toolsets="web")
    agent.create(id="plain")
    use(rig, claw.url, more="agent: {toolsets: [web]}")
    assert "wakeline cron update job --unset toolsets" in agent.run().reason
    assert "Remove `agent.toolsets`" in agent.run(job_id="plain").reason and claw.turns == []


@pytest.mark.parametrize(
    ("key", "enabled", "told"),
    [
        ("mistyped", True, "refused the key (HTTP 401: Unauthorized). Set OPENCLAW_GATEWAY_TOKEN"),
        ("tökén", True, "the key of OpenClaw has odd characters"),
        (TOKEN, False, "openclaw config set gateway.http.endpoints.chatCompletions.enabled true"),
    ],
)
def test_a_run_and_the_doctor_name_what_is_wrong_with_its_fix(rig, agent, claw, key, enabled, told):
    agent.create()
    assert [(f.status, f.detail) for f in examine_agent(rig.profile)] == [
        ("ok", f"OpenClaw at {claw.url}/v1")
    ]
    rig.profile.env_file.write_text(f"OPENCLAW_GATEWAY_TOKEN={key}\n")
    claw.enabled = enabled
    (finding,) = examine_agent(rig.profile)
    assert told in agent.run().reason and told in f"{finding.detail} {finding.fix}"
    assert claw.turns == []


def test_a_proxy_is_not_shown_the_key_of_an_agent_on_this_machine(agent, claw, webhook, monkeypatch):
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name)
    monkeypatch.setenv("http_proxy", webhook.base)
    agent.create()
    assert (agent.run().status, webhook.tries) == ("succeeded", [])


def test_setup_finds_the_agent_and_a_job_says_that_it_runs_there(rig, agent, claw, monkeypatch, capsys):
    rig.configure()
    rig.profile.env_file.unlink()
    answers = ["openclaw", claw.url, "mistyped", "y", claw.url, TOKEN, "openclaw/ops"]
    monkeypatch.setattr(sys, "stdin", io.StringIO("\n".join(answers) + "\n"))
    set_up_model(rig.profile)
    assert "OpenClaw refused the key" in capsys.readouterr().out
    assert TOKEN not in rig.profile.config_file.read_text()
    assert where_it_runs(rig.context, agent.create().job).startswith("in OpenClaw, with its own tools")
    assert (agent.run().status, claw.turns[0].agent) == ("succeeded", "ops")


def test_such_a_run_needs_no_model_library():
    code = "import sys, worker.agent.runner; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "worker.agent.remote.hermes" in loaded and not {"pydantic_ai", "openai", "mcp"} & set(loaded)


def test_hermes_needs_only_its_key(rig):
    rig.configure("model: {provider: hermes}")
    with pytest.raises(NotSetUp, match="Hermes needs its API_SERVER_KEY"):
        endpoints(rig.profile)
    rig.profile.env_file.write_text("API_SERVER_KEY=k\n")
    (endpoint,) = endpoints(rig.profile)
    assert (endpoint.base_url, endpoint.api_key, endpoint.model) == (
        "http://127.0.0.1:8642/v1",
        "k",
        "hermes-agent",
    )


def test_a_session_that_cannot_be_meant_is_named(rig, agent, wake):
    with pytest.raises(BadInput, match="session: a prompt job does not use it"):
        agent.create(session="main")
    for session in ("two words", "a\r\nHost: b", "ü", "x" * 257):
        with pytest.raises(BadInput, match=r"session: .* is not a conversation's id"):
            wake(session=session)
    job = wake(session="main").job
    assert surprises(rig.context, job) == []
    agent.configure()
    assert "only `provider: hermes` or `openclaw` has one" in surprises(rig.context, job)[0]
