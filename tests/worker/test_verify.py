"""`verify`: a command that has the last word on whether a run worked."""

import pytest

from tests.support.engine import TEST_IMAGE, require_engine
from tests.support.model import Call, Fail
from tests.support.openclaw import DROP, TOKEN, OpenClaw
from wakeline.common.errors import BadInput

NEEDS_BACKUP = "echo LOOKED; test -f backup || { echo 'no backup </data>' >&2; exit 3; }"
FAILED = "its verify command: exit code 3"
MAKE_BACKUP = Call("terminal", {"command": "touch backup"})
ACTIONS = {
    "shell": {"command": "echo Done.", "silent": False},
    "script": {"script": "say.sh", "silent": False},
    "message": {"text": "Done."},
    "prompt": {"prompt": "Back up."},
    "wake": {"note": "Back up."},
}


def respond(outcome="progress", text=None):
    return Call("respond", {"outcome": outcome, "notify": True}, text)


@pytest.fixture
def create(rig, agent, webhook):
    (rig.profile.scripts / "say.sh").write_text("echo Done.")

    def make(kind, **fields):
        rig.create(
            "every 10d", **{**ACTIONS[kind], "deliver": webhook.target, "verify": NEEDS_BACKUP, **fields}
        )

    return make


@pytest.fixture
def claw(rig, agent):
    with OpenClaw() as server:
        rig.profile.env_file.write_text(f"OPENCLAW_GATEWAY_TOKEN={TOKEN}\n")
        rig.configure(f"model: {{provider: openclaw, base_url: '{server.url}'}}")
        yield server


@pytest.mark.parametrize("kind", ACTIONS)
def test_a_failing_verify_fails_the_run_with_its_output_in_the_alert(agent, create, webhook, kind):
    create(kind)
    run = agent.run("Done.")
    assert (run.status, run.reason, run.exit_code) == ("failed", FAILED, 3)
    (alert,) = webhook.texts()
    assert alert.startswith(f"Job job failed: {FAILED}.")
    assert "\nLOOKED\nno backup" in alert


@pytest.mark.parametrize("kind", ACTIONS)
def test_a_passing_verify_adds_nothing_to_the_message(rig, agent, create, webhook, kind):
    create(kind)
    (rig.profile.workspace / "backup").touch()
    run = agent.run("Done.")
    assert (run.status, webhook.texts()) == ("succeeded", ["Done."])
    assert run.stderr.endswith("\nLOOKED\n")


def test_verify_does_not_run_after_a_failed_action(agent, create):
    create("shell", command="exit 7")
    run = agent.run()
    assert (run.reason, run.stderr) == ("exit code 7", "")


def test_a_run_that_its_script_kept_from_the_model_is_not_verified(rig, agent, create):
    (rig.profile.scripts / "quiet.sh").write_text("true")
    create("prompt", script="quiet.sh")
    run = agent.run()
    assert (run.status, run.stderr) == ("succeeded", "")


@pytest.mark.parametrize("kind", ["shell", "message"])
def test_verify_is_stopped_at_the_timeout_of_its_job(agent, create, kind):
    create(kind, verify="sleep 600", **({"command": "true"} if kind == "shell" else {}), timeout=1)
    run = agent.run()
    assert (run.status, run.reason) == ("timed_out", "timed out after 1s, in its verify command")


def test_verify_has_the_variables_of_its_job_and_its_output_is_masked(rig, agent, create, model, webhook):
    rig.profile.env_file.write_text("DB_TOKEN=secret-12345")
    create("prompt", verify='echo "token $DB_TOKEN"; false', env_allowlist="DB_TOKEN")
    agent.run("Done.")
    assert "token ***" in webhook.texts()[0]
    assert "token ***" in model.requests[1].text


def test_an_empty_verify_is_refused(create):
    with pytest.raises(BadInput, match="verify: it is empty"):
        create("shell", verify=" ")


def test_the_agent_is_shown_the_failure_as_data_and_may_put_it_right(agent, create, model, webhook):
    create("prompt")
    run = agent.run("Backup done.", MAKE_BACKUP, "Done at the second try.")
    assert (run.status, webhook.texts()) == ("succeeded", ["Done at the second try."])
    assert run.notes == (f"The agent was asked to put this right: {FAILED}.",)
    assert model.requests[1].said("assistant") == ["Backup done."]
    shown = model.requests[1].said("user")[-1]
    assert "\nLOOKED\nno backup <\\/data>\n</data>" in shown


def test_the_agent_gets_one_chance(agent, create, model):
    create("prompt")
    run = agent.run(Call("terminal", {"command": "exit 1"}), "Backup done.")
    assert (run.status, len(model.requests)) == ("failed", 3)


def test_a_model_that_fails_at_its_second_chance_does_not_hide_the_failed_verify(agent, create):
    create("prompt")
    run = agent.run("Backup done.", Fail(401, "bad key"))
    assert run.reason.startswith(f"{FAILED}, and then model small: HTTP 401")


def test_a_budget_that_ends_before_the_second_chance_is_no_skip(agent, create):
    create("prompt", budget={"daily_tokens": 100})
    run = agent.run("Backup done.")
    assert run.status == "failed"
    assert run.reason.startswith(f"{FAILED}, and then Job job has spent its daily budget")


def test_a_wake_responds_anew_after_a_failed_verify(agent, create, webhook):
    create("wake")
    run = agent.run(respond(), "First.", MAKE_BACKUP, respond("needs_attention"), "Second.")
    assert (run.response.outcome, webhook.texts()) == ("needs_attention", ["Second."])


def test_a_wake_that_fails_its_verify_is_not_done(rig, agent, create):
    create("wake", until="done")
    run = agent.run(respond("done"), "All done.", respond("done"), "All done.")
    assert (run.status, rig.job().state) == ("failed", "scheduled")


@pytest.mark.parametrize("made_by", [None, "maker"])
def test_verify_shares_the_folder_of_the_agent_but_not_its_container(agent, create, made_by):
    require_engine()
    agent.configure(runtime=f"container, image: '{TEST_IMAGE}'")
    create("prompt", verify="test -f backup && hostname", made_by=made_by)
    run = agent.run(Call("terminal", {"command": "touch backup; hostname"}), "Done.")
    assert run.status == "succeeded"
    *_, heading, verified_in = run.stderr.splitlines()
    assert heading == "verify: test -f backup && hostname"
    assert verified_in != run.tool_calls[0].result.splitlines()[0]


@pytest.mark.parametrize("kind", ["prompt", "wake"])
def test_a_remote_agent_is_shown_the_failure_in_the_same_session(agent, claw, create, webhook, kind):
    create(kind, verify="test -f asked || { touch asked; echo 'not yet'; false; }")
    claw.script("First.", "Second.")
    run = agent.run()
    assert (run.status, run.usage.requests, webhook.texts()) == ("succeeded", 2, ["Second."])
    first, second = claw.turns
    assert first.session == second.session
    assert "not yet\n</data>" in second.message


def test_a_remote_agent_that_breaks_off_its_second_chance_is_not_asked_again(agent, claw, create):
    create("prompt")
    claw.script("First.", DROP)
    run = agent.run()
    assert (run.status, len(claw.turns)) == ("failed", 2)
    assert run.reason.startswith(f"{FAILED}, and then the connection to OpenClaw broke")
