"""Plugins' hooks around the agent's tool calls."""

import json

import pytest

from tests.support.chatting import work
from tests.support.model import Call
from wakeline.operations import questions

TOUCH = Call("terminal", {"command": "touch made"})
RECORDER = """
    def record(tool_name, args, result, status, **more):
        with open(ctx.data_dir / "calls", "a") as file:
            print(json.dumps([tool_name, args, result, status]), file=file)
    ctx.register_hook("post_tool_call", record)
"""


@pytest.fixture
def guarded(rig, agent):
    def guarded(*answers):
        """Runs a job under one `pre_tool_call` hook for each of these expressions."""
        hooks = [
            f"    ctx.register_hook('pre_tool_call', lambda tool_name, args: {each})\n" for each in answers
        ]
        (rig.profile.plugins / "guard").mkdir(parents=True)
        code = f"import json\ndef register(ctx):\n{''.join(hooks)}{RECORDER}"
        (rig.profile.plugins / "guard" / "__init__.py").write_text(code)
        agent.configure("plugins: [guard]")
        agent.create()
        return agent.run(TOUCH, "Done.")

    return guarded


def recorded(rig):
    return [json.loads(line) for line in (rig.profile.plugins / ".data/guard/calls").read_text().splitlines()]


@pytest.mark.parametrize(
    ("answers", "told"),
    [
        (["{'action': 'block', 'message': 'No ' + args['command']}"], "No touch made"),
        (["{'action': 'approve'}", "{'action': 'block'}"], "Plugin guard has blocked this call"),
        (["1 / 0"], "ZeroDivisionError"),
        (["{'action': 'deny'}"], "it returned the action 'deny'"),
    ],
)
def test_a_guard_blocks_the_call(rig, model, guarded, answers, told):
    assert guarded(*answers).status == "succeeded"
    assert told in model.results[0]
    assert not (rig.profile.workspace / "made").exists()
    assert recorded(rig)[0][3] == "blocked"


def test_a_guard_can_require_approval(rig, agent, guarded):
    run = guarded("{'action': 'approve', 'message': 'It makes a file.'}")
    assert run.open_question.text == "May it run this command? It makes a file."
    questions.approve(rig.context, run.id)
    work(rig, agent)
    assert recorded(rig) == [["terminal", {"command": "touch made"}, "[exit code 0]", "ok"]]
