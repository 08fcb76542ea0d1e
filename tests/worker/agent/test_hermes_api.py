"""Prompt jobs and wakes through the API server of the real Hermes Agent.

Hermes takes seconds to start, and tests may each land in another process, so one test takes all the steps.
"""

from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest

from console.doctor.agent import examine_agent
from tests.support.hermes import HermesGateway
from tests.support.model import Call, Fail
from tests.support.rig import outcomes
from tests.support.waiting import until
from wakeline.operations import jobs
from wakeline.operations.checks import cautions


@pytest.fixture
def hermes(rig, agent, model, monkeypatch):
    monkeypatch.setattr("wakeline.llm.remote.api._SESSION_CHECK_SECONDS", 60)
    with HermesGateway(model) as gateway:
        rig.configure(f"model: {{provider: hermes, base_url: '{gateway.url}', retry_delay: 0.01}}")
        rig.profile.env_file.write_text(f"API_SERVER_KEY={gateway.key}\n")
        yield gateway


@pytest.mark.slow
def test_jobs_and_wakes_run_in_hermes(rig, agent, model, webhook, hermes):
    model.script("Good luck.")
    assert hermes.say("deploy-talk", "I am deploying v42.") == "Good luck."
    agent.create("Count the files.", deliver=webhook.target)

    a_job_has_hermess_tools_and_a_fresh_context(agent, model, webhook)
    a_wake_continues_its_conversation(rig, agent, model, webhook, hermes)
    a_wake_that_names_none_or_a_wrong_one(rig, agent, model, webhook)
    a_failed_verify_is_a_second_turn(rig, agent, model)
    a_long_task_arrives_whole(rig, agent, model)
    a_reply_that_only_its_record_holds(agent, model)
    failures_are_not_asked_again(agent, model)
    a_cancel_stops_hermes_and_a_run_waits_while_it_is_busy(rig, agent, model, hermes)
    a_wrong_key_and_a_dead_hermes_are_named(rig, agent, model, hermes)


def a_job_has_hermess_tools_and_a_fresh_context(agent, model, webhook):
    run = agent.run(Call("terminal", {"command": "echo $((6 * 7))"}, "Let me look."), "There are 42.")
    assert webhook.texts() == ["There are 42."] and "42" in model.results[0]
    assert [(call.name, call.ok) for call in run.tool_calls] == [("terminal", True)]
    assert (run.usage.input_tokens, run.usage.output_tokens, run.notes) == (200, 40, ())

    run = agent.run(Call("terminal", {"command": "true"}, "Let me look."), "[SILENT]")
    assert outcomes(run) == [("suppressed", "marker")]
    request = model.requests[-2]
    (system,), (task,) = request.said("system"), request.said("user")
    assert "Hermes" in system and "You are running a scheduled job." in system
    assert task.endswith("Count the files.") and request.said("assistant") == []
    assert "v42" not in request.text


def a_failed_verify_is_a_second_turn(rig, agent, model):
    agent.create("Back up.", id="backup", verify="test -f asked || { touch asked; echo NOT-YET; false; }")
    run = agent.run("First.", "Second.", job_id="backup")
    assert (run.status, run.output) == ("succeeded", "Second.")
    request = model.requests[-1]
    assert request.said("assistant") == ["First."] and "\nNOT-YET\n" in request.said("user")[-1]


def a_wake_continues_its_conversation(rig, agent, model, webhook, hermes):
    wake = rig.create("every 10d", id="wake", note="Check it.", session="deploy-talk", deliver=webhook.target)
    assert cautions(rig.context, wake.job) == []
    replies = ("[SILENT]", "v42 is up.", "v42 is up.")
    assert [outcomes(agent.run(reply, job_id="wake")) for reply in replies] == [
        [("suppressed", "marker")],
        [("sent", None)],
        [("suppressed", "duplicate")],
    ]
    first = model.requests[-3]
    assert first.said("user")[0] == "I am deploying v42." and first.said("assistant") == ["Good luck."]
    assert first.said("user")[1].endswith("Check it.") and "There are 42." in first.said("user")[1]

    hermes.say("deploy-talk", "Thanks.")
    assert model.requests[-1].said("assistant") == ["Good luck.", *replies]
    hermes.client.patch("/api/sessions/deploy-talk", json={"end_reason": "session_reset"}).raise_for_status()
    assert "Hermes has closed conversation deploy-talk" in agent.run(job_id="wake").notes[0]


def a_wake_that_names_none_or_a_wrong_one(rig, agent, model, webhook):
    rig.create("every 10d", id="own", note="Look.", deliver=f"{webhook.target}2")
    agent.run("First.", job_id="own")
    agent.run("Second.", job_id="own")
    assert model.requests[-1].said("assistant") == ["First."]

    model.requests.clear()
    for session in ("deploy-tlak", "agent:main:telegram:dm:1"):
        job = jobs.update_job(rig.context, "own", {"session": session}).job
        assert f"Hermes has no conversation '{session}'" in cautions(rig.context, job)[0]
        assert "hermes sessions list" in agent.run(job_id="own").reason
    assert model.requests == []


def a_long_task_arrives_whole(rig, agent, model):
    prompt = "".join(f"Line {n} of the task.\n" for n in range(4000)) + "Report."
    agent.create(prompt, id="long", model="unheard-of")
    run = agent.run("Read.", job_id="long")
    assert len(prompt) > 65_536 and model.requests[-1].said("user")[0].endswith(prompt)
    assert run.notes == ("Hermes has no `model_routes` entry unheard-of, so it used its own model.",)


def a_reply_that_only_its_record_holds(agent, model):
    remember = Call("memory", {"action": "add", "target": "memory", "content": "43 files"}, "There are 43.")
    assert agent.run(remember, "").output == "There are 43."


def failures_are_not_asked_again(agent, model):
    model.requests.clear()
    run = agent.run(Call("terminal", {"command": "true"}), Fail(400, "no credit"))
    assert run.reason.startswith("Hermes could not finish: HTTP 400: no credit")
    assert (run.status, len(model.requests), run.usage.input_tokens) == ("failed", 2, 100)
    assert agent.run("").reason.startswith("the reply of Hermes was empty")


def a_cancel_stops_hermes_and_a_run_waits_while_it_is_busy(rig, agent, model, hermes):
    release, work = Event(), Call("terminal", {"command": "sleep 120"})
    model.script(lambda _: release.wait(120) and work, "Went on.")
    model.requests.clear()
    with ThreadPoolExecutor() as pool:
        run_id = rig.by_hand()
        working = pool.submit(agent.runner.handle, rig.pop())
        until(lambda: model.requests)
        waiting_id = rig.by_hand("long")
        waiting = pool.submit(agent.runner.handle, rig.pop())
        until(lambda: agent.leases.renew() or "was busy" in str(rig.store.runs.chunks("default", waiting_id)))
        rig.store.runs.cancel("default", run_id)
        until(lambda: agent.leases.renew() or working.done())
        release.set()
        assert (working.result().status, waiting.result().output) == ("cancelled", "Went on.")
    until(lambda: "interrupted agent task" in (hermes.home.root / "logs" / "agent.log").read_text())
    assert not any(request.said("tool") for request in model.requests)


def a_wrong_key_and_a_dead_hermes_are_named(rig, agent, model, hermes):
    def doctor():
        (finding,) = examine_agent(rig.profile)
        return f"{finding.status}: {finding.detail} {finding.fix}"

    assert doctor().startswith(f"ok: Hermes at {hermes.url}/v1")
    rig.profile.env_file.write_text("API_SERVER_KEY=mistyped\n")
    for told in (doctor(), agent.run().reason, agent.run(job_id="wake").reason):
        assert "Hermes refused the key (HTTP 401: Invalid API key). Set API_SERVER_KEY" in told

    rig.profile.env_file.write_text(f"API_SERVER_KEY={hermes.key}\n")
    run = agent.run(lambda _: hermes.kill() or "Too late.")
    assert "the connection to Hermes broke during the turn" in run.reason and "Trying again" not in run.stderr
    for told in (doctor(), agent.run().reason):
        assert "Hermes does not answer at" in told and "API_SERVER_ENABLED=true" in told
