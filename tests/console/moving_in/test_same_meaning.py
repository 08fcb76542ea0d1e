"""A migrated job runs when, where and with the rights that it had, or it stays paused with the reason."""

import ast
import hashlib
import json
import re
import shlex
import shutil
import sqlite3
from contextlib import closing

import pytest
from starlette.testclient import TestClient
from typer.testing import CliRunner

from console.cli.app import build_app
from console.web.hooks.routes import HookRoutes
from tests.support.moving import alone, command, write_tree
from tests.support.paths import TESTS
from tests.support.search import SearchStandIn
from wakeline.common.errors import BadInput
from wakeline.llm.models import endpoints
from wakeline.model.tools import BUILT_IN
from wakeline.operations import jobs
from wakeline.operations.hooks import hook_address

HOMES = TESTS / "cases" / "homes"
DAILY = {"kind": "cron", "expr": "0 9 * * *"}


@pytest.fixture(autouse=True)
def _alone(rig, tmp_path, monkeypatch):
    alone(rig, tmp_path, monkeypatch)
    monkeypatch.setenv("TZ", "UTC")
    rig.profile.config_file.write_text("sandbox: {runtime: host}\n")


@pytest.fixture
def move(tmp_path):
    """Migrates a home and activates its jobs. The home is a case with further files, or only those files."""

    def move(name, files=None, *options):
        program, root = name.partition("-")[0], tmp_path / "user" / "old"
        if (HOMES / name).exists():
            shutil.copytree(HOMES / name, root, dirs_exist_ok=True)
        write_tree(root, files or {})
        if (root / "state.sql").exists() and not (root / "state").exists():
            (root / "state").mkdir()
            with closing(sqlite3.connect(root / "state/openclaw.sqlite")) as database:
                database.executescript((root / "state.sql").read_text())
        said = command("migrate", program, root, "--yes", *options)
        command("migrate", program, root, "--activate")
        return said

    move.root = tmp_path / "user" / "old"
    return move


def paused(rig):
    return {s.job.id: s.paused_reason for s in rig.store.jobs.all("default") if s.state == "paused"}


def hermes(config="", **fields):
    return {
        "config.yaml": config,
        "cron/jobs.json": [{"id": "job", "prompt": "a", "schedule": DAILY, **fields}],
    }


def openclaw(config=None, payload=None, **fields):
    job = {"id": "job", "schedule": DAILY, "payload": {"message": "a", **(payload or {})}, **fields}
    settings = {"agents": {"defaults": {"heartbeat": {"every": "0m"}}}, **(config or {})}
    return {"openclaw.json": settings, "cron/jobs.json": [job]}


# For each job: its state, its schedule and zone, its hours, who hears it, where it runs, and its toolsets.
MEANINGS = {
    "hermes-current": {
        "a00000000001": ("scheduled", "url", "Europe/Berlin", None, "local", "host", None),
        "a00000000002": ("scheduled", "command", "Europe/Berlin", None, "local", "host", None),
        "a00000000003": ("scheduled", "0 9 * * *", "Europe/Berlin", None, "telegram", None, ("web",)),
        "a00000000004": ("scheduled", "0 9 * * *", "Europe/Berlin", None, "local", "host", None),
        "a00000000004.after": (
            "scheduled",
            "after a00000000004",
            "Europe/Berlin",
            None,
            "local",
            "host",
            None,
        ),
    },
    "hermes-offset": {"a1": ("paused", "0 8 * * *", "UTC", None, "local", "host", None)},
    "openclaw-current": {
        "proactive": ("scheduled", "every 30m", "UTC", "08:00-22:00", "telegram:4242", "host", None),
        "hb": ("scheduled", "every 30m", "UTC", None, "telegram:4242", "host", None),
        "gate": ("paused", "every 30s", "UTC", None, "local", "host", None),
        "stderr": ("scheduled", "0 9 1 1 *", "UTC", None, "telegram:4242", "host", None),
    },
    "openclaw-active-hours": {
        "note": ("scheduled", "30 8 * * *", "UTC", None, "origin", "host", None),
        "heartbeat": ("scheduled", "every 30m", "Asia/Seoul", "08:00-22:00", "origin", "host", None),
    },
    "openclaw-empty-heartbeat": {
        "heartbeat": ("scheduled", "every 30m", "UTC", None, "origin", "host", None)
    },
}


@pytest.mark.parametrize("home", sorted(path.name for path in HOMES.iterdir() if path.is_dir()))
def test_each_job_of_a_home_keeps_its_times_its_chat_and_its_rights(rig, move, home):
    move(
        home, {".env": "TELEGRAM_BOT_TOKEN=1:a\nTELEGRAM_HOME_CHANNEL=5"} if home == "hermes-current" else {}
    )
    found = {}
    for stored in rig.store.jobs.all("default"):
        job = stored.job
        when = job.schedule.kind if job.schedule.kind in ("url", "command") else job.schedule.display
        found[job.id] = (stored.state, when, job.tz, job.active_hours, job.deliver, job.runtime, job.toolsets)
    assert found == MEANINGS[home]


def test_a_current_hermes_home(rig, move):
    move(
        "hermes-current", {".env": "TELEGRAM_BOT_TOKEN=1:a\nTELEGRAM_HOME_CHANNEL=5\nBRAVE_SEARCH_API_KEY=k"}
    )
    page, state, news, bot = (rig.job(f"a0000000000{n}").job for n in "1234")
    assert paused(rig) == {}
    assert (page.schedule.kind, page.schedule.every, page.model) == ("url", 300, "small-model")
    assert state.schedule.subject.endswith(f"bash {rig.profile.scripts}/state.sh")
    assert (news.deliver, news.alert_to, news.reasoning) == ("telegram", "telegram:42", "low")
    assert (bot.deliver, rig.job("a00000000004.after").job.schedule.jobs) == ("local", (bot.id,))
    settings = rig.profile.settings
    assert (settings.agent.dangerous_commands, settings.mcp_servers["files"].enabled) == ("deny", False)
    assert settings.agent.search.service(rig.profile.credentials).api_key == "k"


def test_a_current_openclaw_home(rig, move):
    said = move("openclaw-current")
    assert said.index("It stays paused. trigger") < said.index("Files:") < said.index("job Memory Dreaming")
    assert said.index("channels.telegram: dmPolicy") < said.index("Files:")
    assert {s.job.id for s in rig.store.jobs.all("default")} == {"proactive", "hb", "gate", "stderr"}
    assert list(paused(rig)) == ["gate"]
    proactive, beat = rig.job("proactive").job, rig.job("hb").job
    assert (proactive.kind, proactive.active_hours) == ("wake", "08:00-22:00")
    assert (proactive.chat, beat.chat) == ("telegram:4242", "telegram:4242")
    assert (rig.profile.scripts / beat.args[0]).read_text() == "- Look at the inbox"
    assert rig.profile.env["TELEGRAM_ALLOWED_USERS"] == "4242"
    assert rig.profile.settings.mcp_servers["fs"].tools.include == ("read_*",)
    assert rig.job("stderr").job.command.endswith(" 2>&1")
    command("migrate", "openclaw", move.root, "--activate", "restart if down")
    assert paused(rig) == {}


def test_a_heartbeats_hours_are_in_the_users_zone_and_other_jobs_in_the_machines(rig, move):
    move("openclaw-active-hours")
    beat = rig.job("heartbeat").job
    assert (beat.active_hours, beat.tz, rig.job("note").job.tz) == ("08:00-22:00", "Asia/Seoul", "UTC")
    assert command("migrate", "openclaw", move.root, "--json")["profiles"][0]["zone"] == "UTC"


def test_a_heartbeat_asks_no_model_while_its_checklist_is_empty(rig, agent, model, move):
    move("openclaw-empty-heartbeat")
    assert agent.run(job_id="heartbeat").reason == "its script found nothing to do"
    write_tree(move.root, {"workspace/HEARTBEAT.md": "- Water the fern"})
    run = agent.run("All is well. HEARTBEAT_OK", job_id="heartbeat")
    assert "Water the fern" in model.requests[0].text and run.output == "HEARTBEAT_OK"
    (move.root / "workspace/HEARTBEAT.md").unlink()
    assert agent.run("Long. " * 60 + "HEARTBEAT_OK", job_id="heartbeat").output.startswith("Long.")


def test_the_wake_for_bot_chat_asks_no_model_after_a_silent_run(rig, agent, model, move):
    move("hermes", hermes(deliver="bot-chat"))
    for output in ("[SILENT]", "The roof leaks."):
        agent.run(output)
        model.script("I called the roofer.")
        rig.tick(after=1)
        agent.runner.handle(rig.pop())
    assert {run.output for run in rig.runs("job.after")} == {"", "I called the roofer."}
    assert "The roof leaks." in model.requests[-1].text


def test_a_zone_that_the_file_contradicts_holds_the_job_until_tz_names_one(rig, move):
    move("hermes-offset")
    assert "--tz" in paused(rig)["a1"]
    assert [each.default for each in rig.profile.settings.model.fallbacks] == ["other/model"]
    move("hermes-offset", {}, "--tz", "Asia/Shanghai")
    assert (paused(rig), rig.job("a1").next_run_at.hour) == ({}, 0)


def test_the_profiles_zone_is_used_if_the_source_names_none(rig, move):
    rig.profile.config_file.write_text("sandbox: {runtime: host}\ntimezone: Asia/Shanghai")
    move("hermes-offset")
    assert (paused(rig), rig.job("a1").job.tz) == ({}, "Asia/Shanghai")


@pytest.mark.parametrize(
    ("version", "target", "held"),
    [("0.19.0", "origin", []), ("0.21.5", "telegram", []), ("", "origin", ["job"])],
)
def test_a_bare_platform_means_what_that_hermes_meant(rig, move, version, target, held):
    files = hermes(deliver="telegram", origin={"platform": "telegram", "chat_id": "-100"})
    files |= {
        ".env": "TELEGRAM_HOME_CHANNEL=5",
        "hermes-agent/hermes_cli/__init__.py": f'__version__ = "{version}"',
    }
    move("hermes", files)
    assert (rig.job().job.deliver, list(paused(rig))) == (target, held)


@pytest.mark.parametrize("exists", [True, False])
def test_a_script_gets_the_environment_behind_the_launcher(rig, move, tmp_path, monkeypatch, exists):
    key = hashlib.sha256(str(move.root / "hermes-agent").encode()).hexdigest()[:16]
    venv = move.root / "installs" / key / "environments/1"
    launcher = f'#!/bin/sh\nexec {move.root}/hermes-agent/.hermes/bin/hermes "$@"\n'
    for path in (tmp_path / "bin/hermes", *[venv / "bin/python"] * exists):
        write_tree(path.parent, {path.name: launcher})
        path.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    facts = {f"installs/{key}/facts.json": {"packages": {"venv": {"environment": str(venv)}}}}
    said = move("hermes", hermes(no_agent=True, script="a.py") | facts | {"scripts/a.py": ""})
    assert rig.job().job.interpreter == (str(venv / "bin/python") if exists else None)
    assert ("Python was not found" in said) != exists


@pytest.mark.parametrize(
    ("program", "files", "reason"),
    [
        ("hermes", hermes(only_if="x"), "only_if"),
        ("hermes", hermes(network_allowed=False), "network_allowed"),
        ("hermes", hermes("cron: {quiet: nights}"), "cron.quiet"),
        ("hermes", hermes("approvals: {deny: ['git push*']}"), "approvals.deny"),
        ("hermes", hermes("terminal: {backend: ssh}"), "another machine"),
        ("hermes", hermes("security: {website_blocklist: {enabled: true}}"), "website_blocklist"),
        ("hermes", hermes("model: {default: m, provider: openai}", provider="xai", model="g"), "provider"),
        ("hermes", hermes(deliver="whatsapp"), "whatsapp"),
        ("hermes", hermes(deliver="bot-chat:work"), "bot-chat:work"),
        ("hermes", hermes(enabled_toolsets=["web", "browser"]), "has no browser"),
        ("hermes", hermes("platform_toolsets: {cron: [web, browser]}"), "toolsets.cron: Wakeline's agent"),
        ("openclaw", openclaw(payload={"toolsAllow": ["exec", "browser"]}), "has no browser"),
        ("openclaw", openclaw({"tools": {"alsoAllow": ["browser"]}}), "alsoAllow: Wakeline's agent"),
        ("openclaw", openclaw(pacing={"min": "5m"}), "pacing"),
        ("openclaw", openclaw(schedule={"kind": "stream", "command": ["node", "a.js"]}), "stream"),
        ("openclaw", openclaw(delivery={"target": "owner"}), "owner"),
        ("openclaw", openclaw(delivery={"channel": "telegram", "to": "1", "accountId": "b"}), "accountId"),
        (
            "openclaw",
            openclaw(activeHours={"start": "08:00", "end": "12:00", "timezone": "Asia/Seoul"}),
            "zone",
        ),
        ("openclaw", openclaw({"tools": {"fs": {"workspaceOnly": True}}}), "workspaceOnly"),
        (
            "openclaw",
            openclaw({"mcp": {"servers": {"a": {"command": "a"}}}}, {"toolsAllow": ["a__b"]}),
            "mcp-a",
        ),
    ],
)
def test_what_is_not_carried_over_holds_the_job(rig, move, program, files, reason):
    move(program, files)
    assert reason in paused(rig)["job"]


WATCH = (
    "const res = await exec({ command: 'echo \\'a\\'' }); const status = String(res?.aggregated ?? '').trim();\n"
    "json({ fire: status !== trigger.state?.status, message: `now ${status}`, state: { status } });"
)
TOPIC = {"channel": "telegram", "to": "-100", "threadId": 7}


@pytest.mark.parametrize(
    ("program", "files", "fields"),
    [
        ("hermes", hermes("model: new", model_snapshot="old"), {"model": "old"}),
        ("hermes", hermes("cron: {model: c}", model_snapshot="old"), {"model": "c"}),
        ("hermes", hermes(monitor_url="http://127.0.0.1:9/"), {"schedule.checked": "at 09:00 every day"}),
        ("hermes", hermes("terminal: {backend: docker, docker_network: false}"), {"network": "none"}),
        ("hermes", hermes("platform_toolsets: {cron: [web, todo, clarify]}"), {"toolsets": ["web"]}),
        ("openclaw", openclaw(timezone="Asia/Seoul"), {"tz": "Asia/Seoul"}),
        ("openclaw", openclaw(schedule=DAILY | {"staggerMs": 300000}), {"jitter": 300}),
        ("openclaw", openclaw({"cron": {"delivery": TOPIC}}), {"deliver": "telegram:-100:7"}),
        (
            "openclaw",
            openclaw(failureAlert=TOPIC | {"after": 3}),
            {"alert_to": "telegram:-100:7", "alert_after": 3},
        ),
        (
            "openclaw",
            openclaw(payload={"toolsAllow": [], "thinking": "off"}),
            {"toolsets": [], "reasoning": "none"},
        ),
        ("openclaw", openclaw(payload={"toolsAllow": ["read"]}), {"require_approval": ["write_file"]}),
        (
            "openclaw",
            openclaw({"tools": {"allow": ["exec", "web_*"], "deny": ["exec"]}}),
            {"toolsets": ["web"]},
        ),
        ("openclaw", openclaw({"tools": {"exec": {"ask": "always"}}}), {"require_approval": ["terminal"]}),
        ("openclaw", openclaw(trigger={"script": WATCH}), {"schedule.subject": "(echo 'a'\n) 2>&1 || true"}),
        (
            "openclaw",
            openclaw(schedule={"kind": "stream", "command": ["tail", "-F", "/tmp/a"]}),
            {"schedule.kind": "file"},
        ),
    ],
)
def test_a_setting_becomes_its_equivalent(rig, move, program, files, fields):
    move(program, files)
    job = rig.job().job.model_dump(mode="json")
    job |= {f"schedule.{name}": value for name, value in job["schedule"].items()}
    assert ({name: job[name] for name in fields}, paused(rig)) == (fields, {})


@pytest.mark.parametrize(
    ("payload", "held"),
    [
        ({"toolsAllow": ["exec", "group:fs", "group:web", "group:memory", "cron", *BUILT_IN]}, True),
        ({"toolsAllow": ["*"]}, False),
        ({"toolsAllow": ["read"], "toolsAllowIsDefault": True}, False),
    ],
)
def test_a_kept_openclaw_cannot_be_held_to_any_list_of_a_job(rig, move, payload, held):
    move("openclaw", openclaw(payload=payload), "--keep-agent")
    assert ("cannot be held" in paused(rig).get("job", "")) == held


def test_a_models_key_is_read_from_the_agents_database(rig, move):
    folder = write_tree(move.root / "agents/main/agent", {"other": ""})
    keys = {"profiles": {"a": {"type": "api_key", "provider": "openai", "key": "hunter2"}}}
    with closing(sqlite3.connect(folder / "openclaw-agent.sqlite")) as database, database:
        database.execute("CREATE TABLE auth_profile_store AS SELECT ? AS store_json", [json.dumps(keys)])
    assert "hunter2" not in move("openclaw-current")
    assert endpoints(rig.profile)[0].api_key == "hunter2"


def test_on_exit_runs_the_command_once_and_then_the_job(rig, move):
    move("openclaw", openclaw(schedule={"kind": "on-exit", "command": "make"}))
    rig.tick(after=6)
    rig.finish(rig.claim())
    rig.tick(after=60)
    assert (rig.statuses("job.before"), rig.statuses("job")) == (["succeeded"], ["queued"])


def test_a_plain_import_holds_a_job_too(rig, tmp_path):
    write_tree(tmp_path, {"jobs.json": openclaw(trigger={"script": "json({fire: false})"})["cron/jobs.json"]})
    assert "It stays paused. trigger" in command("cron", "import", tmp_path / "jobs.json")
    command("cron", "resume", "job")
    command("cron", "import", tmp_path / "jobs.json")
    assert rig.job().state == "scheduled"


@pytest.mark.parametrize(
    ("given", "ours"), [("deepseek", "deepseek"), ("kimi-coding", "moonshot"), ("groq", "custom")]
)
def test_a_provider_keeps_its_own_rules(rig, move, given, ours):
    config = f"model: {{default: m, provider: {given}}}\nagent: {{reasoning_effort: high}}"
    move("hermes", hermes(config) | {".env": "DEEPSEEK_API_KEY=k\nKIMI_API_KEY=k\nGROQ_API_KEY=k"})
    (endpoint,) = endpoints(rig.profile)
    assert (rig.profile.settings.model.provider, endpoint.api_key, endpoint.reasoning) == (ours, "k", "high")


def suggested_commands():
    """Each `cron ...` in a message of the importers, with X for what the message fills in."""
    found = set()
    for path in (TESTS.parent / "console" / "moving_in").rglob("*.py"):
        tree = ast.parse(path.read_text())
        docstrings = {id(node.value) for node in ast.walk(tree) if isinstance(node, ast.Expr)}
        for node in ast.walk(tree):
            parts = node.values if isinstance(node, ast.JoinedStr) else [node]
            if id(node) not in docstrings and isinstance(node, ast.JoinedStr | ast.Constant):
                message = "".join(
                    str(getattr(part, "value", "")) if isinstance(part, ast.Constant) else "X"
                    for part in parts
                )
                found.update(re.findall(r"`(?:wakeline )?(cron (?!import|export)[^`]+)`", message))
    return sorted(found)


def test_each_command_that_a_message_suggests_works(rig, agent):
    values = {
        "JOB": "job",
        "TARGET": "local",
        "SPAN": "08:00-22:00",
        "command CMD": "command true",
        "PATH": "/bin/sh",
    }
    variants = {
        "--X PATH": ["--cwd /tmp", "--script a.sh"],
        "--X TARGET": ["--deliver local", "--alert-to local"],
        "--cwd PATH": ["--cwd /tmp"],
        "--script PATH": ["--script a.sh"],
        "--deliver X": ["--deliver telegram"],
        "CHAT:TOPIC": ["-100:7"],
        'X --schedule "X"': ['job --schedule "url http://127.0.0.1:9/"'],
        "remove X": ["remove job"],
    }
    write_tree(
        rig.profile.root, {"scripts/a.sh": "", ".env": "TELEGRAM_BOT_TOKEN=1:a\nTELEGRAM_HOME_CHANNEL=5"}
    )
    suggestions = suggested_commands()
    assert len(suggestions) > 15
    for suggestion in suggestions:
        lines = [
            suggestion.replace(key, each) for key in variants if key in suggestion for each in variants[key]
        ]
        for line in lines or [suggestion]:
            rig.reset()
            entry = {
                "id": "job",
                "prompt": "a",
                "script": "a.sh",
                "schedule": "hook" if " hook " in line else "every 1h",
            }
            jobs.create_job(rig.context, entry)
            words = [values.get(word, word) for word in shlex.split(line)]
            assert command(*words, *["--no-check"] * ("--schedule" in words)), line


def test_a_foreign_file_can_be_applied_after_the_suggested_import_and_export(rig, tmp_path):
    tab = write_tree(tmp_path, {"tab": "0 9 * * * echo a\n"}) / "tab"
    with pytest.raises(BadInput, match=r"`cron import`\. Then `cron export`"):
        command("cron", "apply", tab)
    assert CliRunner().invoke(build_app(), ["cron", "import", "-"], input=tab.read_text()).exit_code == 0
    write_tree(tmp_path, {"jobs.yaml": command("cron", "export")})
    command("cron", "apply", tmp_path / "jobs.yaml")
    assert [stored.job.command for stored in jobs.list_jobs(rig.context)] == ["echo a"]


def test_the_suggested_setup_gives_jobs_their_search_back(rig, move):
    assert "`wakeline setup --search`" in move("hermes-current", {".env": "EXA_API_KEY=k"})
    with SearchStandIn("searxng") as server:
        CliRunner().invoke(build_app(), ["setup", "--search"], input=f"searxng\n{server.url}\n")
    assert rig.profile.settings.agent.search.url == server.url


def test_webhook_routes_become_hooks(rig, agent, model, move):
    routes = {
        "pr": {"secret": "hunter2", "events": ["pull_request"], "prompt": "Review {pull_request.title}"},
        "ping": {
            "secret": "b",
            "deliver_only": True,
            "prompt": "{a.b} {{x",
            "deliver": "log",
            "events": ["push"],
        },
        "picky": {"secret": "c", "filters": [{"field": "a", "equals": 1}]},
    }
    assert "hunter2" not in move(
        "hermes", {"config.yaml": "", "webhook_subscriptions.json": json.dumps(routes)}
    )
    job = rig.job("hook-pr").job
    assert (job.schedule.kind, job.toolsets, job.args) == ("hook", ("web",), ("pull_request",))
    assert (rig.profile.env["HOOK_PR_SECRET"], list(paused(rig))) == ("hunter2", ["hook-picky"])

    def post(job_id, secret, event):
        client = TestClient(HookRoutes(None, rig.home, lambda: rig.store))
        path = hook_address(rig.context, rig.job(job_id).job).path
        answer = client.post(
            path, json={"a": {"b": 7}}, headers={"X-Gitlab-Token": secret, "X-Gitlab-Event": event}
        )
        rig.tick()
        agent.runner.handle(rig.pop())
        run = rig.store.runs.get("default", answer.json()["run_id"])
        return run.status, run.output.strip()

    model.script("Looks fine.")
    assert post("hook-ping", "b", "push") == ("succeeded", "7 {{x")
    assert post("hook-ping", "b", "issue") == post("hook-pr", "hunter2", "push") == ("succeeded", "")
    assert post("hook-pr", "hunter2", "pull_request") == ("succeeded", "Looks fine.")
