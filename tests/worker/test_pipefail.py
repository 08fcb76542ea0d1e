"""`pipefail`: it reaches every shell that a job starts, or the job is refused."""

import pytest

from tests.support.model import Call
from wakeline.common.errors import BadInput
from wakeline.common.pipelines import has_pipe

BROKEN_PIPELINE = "(exit 4) | cat"


def write_script(rig, name, first_line, mode=0o755):
    path = rig.profile.scripts / name
    path.write_text(f"{first_line}\n{BROKEN_PIPELINE}\n")
    path.chmod(mode)
    return path


def test_by_default_only_the_last_stage_counts(rig, agent):
    rig.create(command=BROKEN_PIPELINE)
    assert agent.run().status == "succeeded"


@pytest.mark.parametrize(
    "fields",
    [
        {"command": BROKEN_PIPELINE},
        {"command": BROKEN_PIPELINE, "shell": "bash"},
        {"command": "true", "verify": BROKEN_PIPELINE},
        {"text": "Hello.", "verify": BROKEN_PIPELINE},
    ],
)
def test_a_failing_stage_fails_a_command(rig, agent, fields):
    rig.create(pipefail=True, **fields)
    run = agent.run()
    assert (run.status, run.exit_code) == ("failed", 4)


@pytest.mark.parametrize(
    ("first_line", "mode", "fields"),
    [
        ("", 0o644, {}),
        ("#!/bin/bash", 0o755, {}),
        ("#! /bin/bash -", 0o755, {}),
        ("#!/usr/bin/env bash", 0o755, {}),
        ("#!/usr/bin/env -S bash -u", 0o755, {}),
        ("#!/bin/sh", 0o755, {"interpreter": "/bin/bash"}),
    ],
)
def test_a_failing_stage_fails_a_script(rig, agent, first_line, mode, fields):
    write_script(rig, "dump.sh", first_line, mode)
    rig.create(script="dump.sh", pipefail=True, **fields)
    assert agent.run().exit_code == 4


def test_a_script_keeps_the_options_of_its_first_line(rig, agent):
    write_script(rig, "dump.sh", "#!/bin/bash -e\n(exit 5) | cat")
    rig.create(script="dump.sh", pipefail=True)
    assert agent.run().exit_code == 5


def test_a_failing_stage_fails_a_call_of_the_terminal(agent, model):
    agent.create(pipefail=True)
    agent.run(Call("terminal", {"command": BROKEN_PIPELINE}), "Done.")
    assert model.results == ["[exit code 4]"]


@pytest.mark.parametrize(
    ("fields", "error"),
    [
        ({"command": ["bash", "-c", BROKEN_PIPELINE]}, "a command that is a list"),
        ({"command": BROKEN_PIPELINE, "shell": "/bin/sh"}, "this job runs in '/bin/sh'"),
        ({"command": BROKEN_PIPELINE, "shell": "fish"}, "this job runs in 'fish'"),
        ({"script": "posix.sh"}, "this job runs in '/bin/sh'"),
        ({"script": "posix.sh", "interpreter": "perl"}, "this job runs in 'perl'"),
        ({"script": "dump.py"}, "this job runs in .*python"),
        ({"text": "Hello."}, "a message job without `verify`"),
    ],
)
def test_it_is_refused_where_it_cannot_apply(rig, fields, error):
    write_script(rig, "posix.sh", "#!/bin/sh")
    write_script(rig, "dump.py", "", 0o644)
    with pytest.raises(BadInput, match=f"pipefail: {error}"):
        rig.create(pipefail=True, **fields)


def test_it_is_refused_for_the_terminal_of_a_remote_agent(rig, model):
    rig.profile.env_file.write_text("OPENCLAW_GATEWAY_TOKEN=token-12345\n")
    rig.configure(f"model: {{provider: openclaw, base_url: '{model.url}'}}")
    with pytest.raises(BadInput, match="pipefail: OpenClaw runs commands in its own terminal"):
        rig.create(prompt="Back up.", pipefail=True)


def test_a_script_that_later_leaves_bash_fails_its_run(rig, agent):
    write_script(rig, "dump.sh", "#!/bin/bash")
    rig.create(script="dump.sh", pipefail=True)
    write_script(rig, "dump.sh", "#!/bin/sh")
    assert agent.run().reason.startswith("pipefail: this job runs in '/bin/sh'")


@pytest.mark.parametrize(
    "command", ["a | b", "a|b", "a |& b", "a || b | c", "echo 'x' | b", "x=$(a | b)", "a $# | b"]
)
def test_a_pipe_is_found(command):
    assert has_pipe(command)


@pytest.mark.parametrize(
    "command", ["a || b", "grep 'a|b' f", 'grep "a\\"|b" f', "grep a\\|b f", "a >| f", "a # b | c", ""]
)
def test_other_bars_are_no_pipe(command):
    assert not has_pipe(command)
