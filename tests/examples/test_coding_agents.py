"""The jobs of the how-to for Codex and Claude Code. Both programs need an account, so a script takes their place."""

import os
import re

import pytest
import yaml

from tests.support.paths import ROOT

JOBS = yaml.safe_load((ROOT / "examples/coding-agents.yaml").read_text())["jobs"]
PROGRAM = """#!/bin/sh
printf '%s\\n' "$@" > arguments
env > variables
echo progress >&2
cat reply
"""


def test_the_how_to_shows_the_jobs_of_the_example():
    page = (ROOT / "docs/how-to/run-codex-or-claude-code.md").read_text()
    assert [yaml.safe_load(block) for block in re.findall(r"```yaml\n(id: .*?)```", page, re.DOTALL)] == JOBS


@pytest.mark.parametrize("entry", JOBS, ids=lambda entry: entry["id"])
def test_a_job_hands_over_its_task_and_sends_the_reply(rig, agent, webhook, tmp_path, monkeypatch, entry):
    program = tmp_path / entry["command"].split()[0]
    program.write_text(PROGRAM)
    program.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    rig.profile.env_file.write_text("CLAUDE_CODE_OAUTH_TOKEN=flat-fee\nANTHROPIC_API_KEY=by-the-token\n")
    rig.create(**entry | {"id": "job", "cwd": str(tmp_path), "deliver": webhook.target})

    for reply, status in (("One bug.", "sent"), ("[SILENT]", "suppressed")):
        (tmp_path / "reply").write_text(reply)
        run = agent.run()
        assert (run.stdout, [delivery.status for delivery in run.deliveries]) == (reply, [status])
    assert entry["env"]["TASK"] in (tmp_path / "arguments").read_text().splitlines()
    variables = (tmp_path / "variables").read_text()
    assert "by-the-token" not in variables
    assert ("flat-fee" in variables) == (program.name == "claude")
