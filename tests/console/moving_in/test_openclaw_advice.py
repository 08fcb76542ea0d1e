"""The `openclaw` commands that Wakeline suggests are taken from its messages, and run on a stand-in."""

import asyncio
import json
import os
import re

import pytest
from mcp import Client, StdioServerParameters
from typer.testing import CliRunner

from console.cli.app import build_app
from console.doctor.agent import examine_agent
from tests.support.moving import alone, command, write_tree
from tests.support.openclaw import TOKEN, OpenClaw
from tests.support.openclaw_cli import OpenClawCli

JOB = {
    "id": "job",
    "schedule": {"kind": "every", "everyMs": 3_600_000},
    "payload": {"kind": "agentTurn", "message": "Look."},
    "delivery": {"mode": "none"},
}


@pytest.fixture
def openclaw(rig, tmp_path, monkeypatch):
    """An OpenClaw whose API is off, as it is after its installation."""
    alone(rig, tmp_path, monkeypatch)
    with OpenClaw() as gateway:
        config = {"gateway": {"port": int(gateway.url.rpartition(":")[2]), "auth": {"token": TOKEN}}}
        files = {"openclaw.json": config, "cron/jobs.json": {"jobs": [JOB]}}
        yield OpenClawCli(write_tree(tmp_path / "user/.openclaw", files), gateway)


def failed_checks(rig):
    return [result for result in examine_agent(rig.profile) if result.status == "failed"]


def test_the_steps_after_keeping_it_connect_both_ways(rig, openclaw):
    said = command("migrate", "openclaw", "--keep-agent", "--allow-host", "--yes")
    assert failed_checks(rig)
    for line in re.findall(r"^  (openclaw .+)", said, re.MULTILINE):
        openclaw(line)
    assert not failed_checks(rig)

    async def list_jobs():
        server = openclaw.config["mcp"]["servers"]["wakeline"]
        server["env"] = {**os.environ, "WAKELINE_HOME": "/nowhere", **server["env"]}
        async with Client(StdioServerParameters(**server)) as client:
            return json.loads((await client.call_tool("cronjob", {"action": "list"})).content[0].text)

    assert "job" in [job["id"] for job in asyncio.run(list_jobs())]


def test_the_doctors_advice_switches_its_api_on(rig, openclaw):
    command("migrate", "openclaw", "--keep-agent", "--allow-host", "--yes")
    (failed,) = failed_checks(rig)
    for line in re.findall(r"`(openclaw [^`]+)`", failed.detail_with_fix()):
        openclaw(line)
    assert not failed_checks(rig)


def test_its_jobs_can_be_piped_in_if_its_database_cannot_be_read(rig, openclaw):
    write_tree(openclaw.root, {"state/openclaw.sqlite": "This is not a database."})
    said = command("migrate", "openclaw", "--yes", code=1)
    theirs, ours = re.search(r"`(openclaw .+) \| wakeline (.+)`", said).groups()
    assert CliRunner().invoke(build_app(), ours.split(), input=openclaw(theirs)).exit_code == 0
    assert rig.job().job.prompt == "Look."
