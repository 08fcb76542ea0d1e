"""Wakeline's own MCP server, asked by the official client. The rig stands for the services."""

import asyncio
import json
import os
import sys
from contextlib import asynccontextmanager, closing

import httpx2
import pytest
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from console.web.access import WebAccess
from console.web.server import WebServer
from tests.support.api import api_client, error_of
from wakeline.model.targets import LOCAL
from wakeline.operations import guest as guests
from wakeline.operations import incoming
from wakeline.operations.guest import Guest

MODEL = "model: {default: m, base_url: 'http://127.0.0.1:1/v1'}\n"


@asynccontextmanager
async def over_stdio(rig, chat):
    env = {**os.environ, "WAKELINE_HOME": str(rig.home.root)}
    args = ["-P", "-m", "console", "mcp", "--chat", chat]
    async with Client(StdioServerParameters(command=sys.executable, args=args, env=env)) as client:
        yield client


@asynccontextmanager
async def over_http(rig, chat, **options):
    with closing(WebServer(rig.home, port=0)) as server:
        server.start()
        headers = {"Authorization": f"Bearer {WebAccess(rig.home).token}"}
        async with httpx2.AsyncClient(headers=headers, timeout=120) as http:
            url = str(httpx2.URL(f"{server.url}/mcp", params={"chat": chat}))
            async with Client(streamable_http_client(url, http_client=http), **options) as client:
                yield client


def over_older_http(rig, chat):
    return over_http(rig, chat, mode="legacy")


@pytest.mark.parametrize("connect", [over_stdio, over_http, over_older_http])
def test_a_client_makes_a_job_and_a_wake_and_reads_a_run(rig, webhook, connect):
    rig.configure(MODEL)
    rig.create()
    earlier = rig.result("42 files", 1)

    async def talk():
        async with connect(rig, webhook.target) as client:

            async def call(name, **arguments):
                result = await client.call_tool(name, arguments)
                return result.content[0].text if result.is_error else json.loads(result.content[0].text)

            tools = {tool.name: tool for tool in (await client.list_tools()).tools}
            assert list(tools) == ["cronjob", "pulse", "runs"]
            assert "respond" not in json.dumps(tools["pulse"].input_schema)
            made = await call("cronjob", action="create", schedule="every 2h", command="date", id="mine")
            assert made["made_by"] == "mcp-client"
            wake = await call("pulse", action="create", when="in 2h", note="look")
            assert [found["id"] for found in await call("pulse", action="list")] == [wake["id"]]
            assert [run["status"] for run in await call("runs", job_id="job")] == ["failed"]
            assert (await call("runs", action="show", run_id=earlier.id))["stdout"] == "42 files"
            assert "agent.allow.dirs" in await call("cronjob", action="update", job_id="mine", cwd="/tmp")
            assert "Did you mean 'cronjob'?" in await call("cronjobs")
            assert "action" in await call("cronjob", action="destroy")
            return wake["id"]

    wake_id = asyncio.run(talk())
    assert rig.job("mine").job.deliver == rig.job(wake_id).job.chat == webhook.target


def test_http_wants_the_token_and_names_a_wrong_profile_or_chat(rig):
    with api_client(rig) as api:
        error_of(api.post("http://127.0.0.1/mcp", headers={"Authorization": ""}), 401)
        for name in ("profile", "chat"):
            assert error_of(api.post(f"http://127.0.0.1/mcp?{name}=nowhere"), 422)["field"] == name


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"runtime": "host"}, "agent.allow.host"),
        ({"cwd": "~"}, "agent.allow.dirs"),
        ({"mounts": ["/tmp:/data"]}, "agent.allow.dirs"),
        ({"env_allowlist": ["KEY"]}, "agent.allow.env"),
        ({"deliver": "webhook:http://127.0.0.1:1/elsewhere"}, "agent.allow.targets"),
        ({"schedule": "url http://127.0.0.1:1/"}, "private_addresses"),
        ({"schedule": "every 5s", "command": None, "prompt": "p"}, "once a minute"),
        ({"schedule": "every 5s", "command": None, "prompt": "p", "id": " mcp-client"}, "it is taken"),
        ({"command": None, "prompt": "p", "manage_jobs": True}, "no such field"),
    ],
)
def test_a_client_has_the_limits_of_the_built_in_agent(rig, fields, words):
    rig.configure(MODEL, runtime="container")
    given = {"action": "create", "schedule": "every 1h", "command": "date", **fields}
    text, ok = Guest(rig.context).call("cronjob", given)
    assert not ok and words in text
    assert rig.store.jobs.count("default") == 0


def test_what_is_the_owners_alone_stays_unseen_and_untouched(rig):
    rig.profile.env_file.write_text("KEY=very-secret-value\n")
    rig.create(command="echo private", env={"PIN": "1234"})
    owners = rig.result("private", 1, reason="private")
    incoming.say(rig.context, LOCAL, "/cron list")
    turn = rig.claim()
    rig.finish(turn, "private")
    guest = Guest(rig.context)

    looks = [
        ("cronjob", {"action": "list"}),
        ("runs", {}),
        *(("runs", {"run_id": r.id}) for r in (owners, turn)),
    ]
    for name, given in looks:
        text, ok = guest.call(name, given)
        assert ok and "owner_only" in text and "private" not in text and "1234" not in text
    for action in ("run", "pause", "remove"):
        assert "Only its owner" in guest.call("cronjob", {"action": action, "job_id": "job"})[0]

    rig.create(id="open", command="curl -u very-secret-value")
    assert "curl -u ***" in guest.call("cronjob", {"action": "list"})[0]


def test_no_answer_gives_away_the_name_of_an_owners_job(rig):
    rig.configure(MODEL)
    rig.create(name="login --pin 1234", env={"A": "b"})
    rig.create(id="wake", name="the door is 1234", note="look", env={"A": "b"})
    for name, given in (
        ("cronjob", {"action": "pause", "job_id": "job"}),
        ("cronjob", {"action": "pause", "job_id": "login --pin"}),
        ("runs", {"job_id": "login --pin"}),
        ("pulse", {"action": "list"}),
    ):
        text, _ = Guest(rig.context).call(name, given)
        assert "1234" not in text and ("owner" in text or "there is no job" in text), text


def test_a_client_starts_five_runs_a_minute(rig, monkeypatch):
    rig.create()
    monkeypatch.setattr(guests, "time", type("Clock", (), {"monotonic": lambda: rig.now.timestamp()}))
    guest, run = Guest(rig.context), {"action": "run", "job_id": "job"}
    assert not guest.call("cronjob", run | {"job_id": "none"})[1]
    assert [guest.call("cronjob", run)[1] for _ in range(6)] == [True] * 5 + [False]
    rig.wait(60)
    assert guest.call("cronjob", run)[1] and len(rig.runs()) == 6
