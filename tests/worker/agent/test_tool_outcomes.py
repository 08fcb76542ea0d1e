"""A tool call that fails is recorded as failed, and a model that repeats its calls is stopped."""

import json

import pytest

from tests.support.model import Call

PLUGIN = """
def register(ctx):
    schema = {"name": "echo", "description": "Echo.", "parameters": {"type": "object", "properties": {}}}
    ctx.register_tool(name="echo", toolset="echo", schema=schema, handler=lambda args, **_: args["answer"])
"""


def terminal(command, **more):
    return Call("terminal", {"command": command, **more})


@pytest.mark.parametrize(
    ("call", "answer"),
    [
        (terminal("echo half; exit 1"), "half\n[exit code 1]"),
        (terminal("sleep 600", timeout=0.1), "[timed out after 0.1 s]"),
    ],
)
def test_a_failed_command_is_recorded_as_failed(agent, model, call, answer):
    agent.create()
    run = agent.run(call, "Backup done.")
    assert [(made.ok, made.result) for made in run.tool_calls] == [(False, answer)]
    assert model.results == [answer]


def test_a_plugin_that_answers_with_an_error_is_recorded_as_failed(rig, agent):
    folder = rig.profile.root / "plugins" / "echo"
    folder.mkdir(parents=True)
    (folder / "plugin.yaml").write_text("name: echo")
    (folder / "__init__.py").write_text(PLUGIN)
    agent.configure("plugins: {enabled: [echo]}")
    agent.create()
    answers = [{"error": "no key"}, json.dumps({"success": False}), {"error": None}, "no error", ["error"]]
    run = agent.run(*(Call("echo", {"answer": answer}) for answer in answers), "Done.")
    assert [call.ok for call in run.tool_calls] == [False, False, True, True, True]


def test_a_file_that_holds_an_error_was_read_all_the_same(rig, agent):
    (rig.profile.workspace / "log.json").write_text('{"error": "disk full"}')
    agent.create()
    assert agent.run(Call("read_file", {"path": "log.json"}), "Done.").tool_calls[0].ok


@pytest.mark.parametrize(("length", "requests"), [(1, 5), (2, 9), (3, 13)])
def test_a_cycle_of_calls_is_stopped(agent, model, webhook, length, requests):
    agent.create(deliver=webhook.target)
    run = agent.run(lambda _: Call("skills_list", {"category": str(len(model.requests) % length)}))
    assert (run.status, len(model.requests)) == ("failed", requests)
    assert "stopped for repeating itself: it called skills_list 5 times" in webhook.texts()[0]


def test_the_model_is_warned_before_it_is_stopped(agent, model):
    agent.create()
    assert agent.run(*[Call("skills_list")] * 3, "Done.").status == "succeeded"
    assert "the run is stopped" not in model.requests[2].text
    assert "the run is stopped" in model.requests[3].said("user")[-1]


def test_polling_whose_result_changes_goes_on(agent):
    agent.create()
    poll = [terminal("echo . >> polls; wc -l < polls"), Call("skills_list")]
    assert agent.run(*poll * 7, "Done.").status == "succeeded"


def test_a_wake_that_repeats_itself_after_responding_keeps_its_report(rig, agent, webhook):
    rig.create("every 10d", note="Look.", deliver=webhook.target)
    run = agent.run(
        Call("respond", {"outcome": "progress", "notify": True}, "It is down."), Call("skills_list")
    )
    assert webhook.texts() == ["It is down."]
    assert "stopped for repeating itself" in run.notes[0]
