"""`migrate hermes`, `migrate openclaw` and `--activate`, on homes laid out as those programs lay them out."""

import json
import os
import sqlite3
from contextlib import closing
from datetime import timedelta

import pytest

from gateway_bridge.catalog import Catalog
from tests.support.moving import alone, command, snapshot, write_tree
from tests.support.rig import START
from wakeline.common.errors import BadInput, NotFound
from wakeline.llm.models import endpoints
from wakeline.operations import jobs

HERMES_CONFIG = """
timezone: Asia/Tokyo
model: {default: big, provider: "custom:my-box", context_length: 64000}
custom_providers: [{name: My Box, base_url: "http://127.0.0.1:9/v1", api_key: hunter2-model}]
fallback_providers: [{provider: deepseek, model: small}, {provider: nous, model: theirs}]
mcp_servers:
  files: {command: node, args: [server.js, 8080], env: {KEY: hunter2-mcp}, keepalive: 5}
  old: {url: "http://127.0.0.1:9/sse?key=hunter2-url", transport: sse}
plugins: {enabled: [logbook, inner, bundled]}
agent: {max_turns: 90}
tts: {provider: edge}
TELEGRAM_HOME_CHANNEL: 0123
"""
HERMES_ENV = """
TELEGRAM_BOT_TOKEN=1:hunter2-bot
TELEGRAM_ALLOWED_USERS=7
BASE=/srv
SHOP=${BASE}/shop
WHATSAPP_ENABLED=true
"""


def script(name, schedule="every 1h", **fields):
    return {
        "id": name,
        "name": f"the {name}",
        "no_agent": True,
        "script": "a.sh",
        "schedule": schedule,
        **fields,
    }


HERMES_JOBS = [
    script("on", repeat={"times": 5, "completed": 1}),
    script("off", enabled=False, paused_reason="parked"),
    script("spent", "2020-01-01T00:00:00Z"),
    script("soon", (START + timedelta(minutes=5)).isoformat()),
    {"id": "poll", "prompt": "Look at https://example.org/news.", "skill": "brief", "schedule": "every 5m"},
]


@pytest.fixture(autouse=True)
def _alone(rig, tmp_path, monkeypatch):
    alone(rig, tmp_path, monkeypatch)
    rig.profile.config_file.write_text("# mine\nsandbox:\n  runtime: container\n")


@pytest.fixture
def hermes(tmp_path):
    files = {
        "config.yaml": HERMES_CONFIG,
        ".env": HERMES_ENV,
        "SOUL.md": "Be brief.",
        "cron/jobs.json": {"jobs": HERMES_JOBS},
        "scripts/a.sh": "echo $SHOP",
        "skills/news/brief/SKILL.md": "Say little.",
        "skills/news/brief/template.md": "# Brief",
        "plugins/logbook/plugin.yaml": "name: logbook",
        "plugins/inner/__init__.py": "from hermes_cli import config",
        "memories/MEMORY.md": "Likes tea.",
        "sessions/one.json": "{}",
        "profiles/work/cron/jobs.json": [script("report")],
        "profiles/work/scripts/a.sh": "echo work",
    }
    root = write_tree(tmp_path / "user" / ".hermes", files)
    (root / "scripts/a.sh").chmod(0o750)
    (root / "scripts/b.sh").symlink_to(root / "scripts/a.sh")
    os.mkfifo(root / "scripts/pipe")
    return root


def states(rig, profile="default"):
    return {stored.job.id: stored.state for stored in rig.store.jobs.all(profile)}


def test_a_plan_names_all_changes_nothing_and_shows_no_secret(rig, hermes, monkeypatch):
    monkeypatch.delenv("WAKELINE_REDIS_URL")
    before = snapshot(rig.home.root), snapshot(hermes)
    said = command("migrate", "hermes", "--dry-run", "--allow-host")
    plan = command("migrate", "hermes", hermes, "--dry-run", "--json")
    assert (snapshot(rig.home.root), snapshot(hermes)) == before
    assert "hunter2" not in said + json.dumps(plan)
    assert [profile["name"] for profile in plan["profiles"]] == ["default", "work"]
    assert plan["profiles"][0]["files"] == {
        "scripts": 2,
        "skills": 2,
        "plugins": 2,
        "memories": 1,
        "SOUL.md": 1,
    }
    warned = sorted(p["message"][:20] for p in plan["problems"])
    assert warned == ["6 jobs run their com", "Where a script print", "schedule: its time h"]
    left = " ".join(each["what"] for each in plan["left_behind"])
    named = "sessions/ tts context_length keepalive old theirs inner bundled whatsapp pipe"
    assert [word for word in named.split() if word not in left or word not in said] == []
    (hint,) = plan["hints"]
    assert "288 times" in hint["message"] and '"url https://example.org/news"' in hint["message"]


def test_a_home_arrives_whole_paused_and_unheard(rig, hermes):
    before, profile = snapshot(hermes), rig.profile
    command("migrate", "hermes", "--yes", "--allow-host")
    assert snapshot(hermes) == before
    assert states(rig) == {
        "on": "paused",
        "off": "paused",
        "spent": "completed",
        "soon": "paused",
        "poll": "paused",
    }
    assert states(rig, "work") == {"report": "paused"}
    rig.tick(after=7200)
    assert rig.broker == []

    job, settings = rig.job("on").job, profile.settings
    assert (job.script, job.cwd, job.tz) == ("a.sh", str(profile.scripts), "Asia/Tokyo")
    assert "SHOP" in job.env_allowlist and "TELEGRAM_BOT_TOKEN" not in job.env_allowlist
    assert (profile.scripts / "a.sh").stat().st_mode & 0o777 == 0o750
    assert (profile.scripts / "b.sh").resolve() == profile.scripts / "a.sh"
    assert (rig.home.profile("work").scripts / "a.sh").read_text() == "echo work"
    assert (profile.soul_file.read_text(), (profile.memories / "MEMORY.md").read_text()) == (
        "Be brief.",
        "Likes tea.",
    )
    assert (profile.env["SHOP"], profile.env["TELEGRAM_HOME_CHANNEL"]) == ("/srv/shop", "0123")
    assert Catalog().why_not_receiving("telegram", profile.credentials) == "Set TELEGRAM_RECEIVE=true."
    (main,) = endpoints(profile)
    assert (main.model, main.base_url, main.api_key) == ("big", "http://127.0.0.1:9/v1", "hunter2-model")
    assert settings.model.fallbacks[0].api_key == "${DEEPSEEK_API_KEY}"
    assert (settings.mcp_servers["files"].args, settings.plugins.enabled) == (
        ("server.js", "8080"),
        ("logbook",),
    )
    assert (settings.timezone, settings.agent.max_requests, profile.sandbox.allow_host) == (
        "Asia/Tokyo",
        90,
        True,
    )
    assert profile.config_file.read_text().startswith("# mine")
    assert {path.stat().st_mode & 0o777 for path in (profile.env_file, profile.config_file)} == {0o600}


def test_migrating_again_changes_nothing_and_undoes_no_edit(rig, hermes):
    command("migrate", "hermes", "--allow-host")
    command("migrate", "hermes", "--activate", "on")
    jobs.update_job(rig.context, "on", {"timeout": 5})
    before = snapshot(rig.home.root), jobs.list_jobs(rig.context)
    again = command("migrate", "hermes", "--json")
    assert command("migrate", "hermes", "--dry-run", "--json") == again
    assert (snapshot(rig.home.root), jobs.list_jobs(rig.context)) == before
    assert {job["change"] for job in again["jobs"]} == {"unchanged"}
    assert not [left for left in again["left_behind"] if "kept" in left["why"]]


def test_what_is_here_already_is_kept_and_named(rig, hermes):
    own = {
        "scripts/a.sh": "echo mine",
        "skills/news/brief/SKILL.md": "Mine.",
        ".env": "TELEGRAM_BOT_TOKEN=2:mine\nBASE=/mine\n",
    }
    write_tree(rig.home.root, own)
    rig.configure("model: {default: mine}\nmcp: {servers: {own: {command: x}}}\nplugins: [mine]")
    left = " ".join(each["what"] for each in command("migrate", "hermes", "--json")["left_behind"])
    named = ("scripts/a.sh", "skills/news/brief", "TELEGRAM_*", "BASE", "`model`", "`timezone`")
    assert [word for word in named if word not in left] == []
    assert (rig.profile.scripts / "a.sh").read_text() == "echo mine"
    assert not (rig.profile.skills / "news/brief/template.md").exists()
    assert rig.job("on").job.script == str(hermes / "scripts/a.sh")
    assert [name for name in rig.profile.env if name.startswith("TELEGRAM")] == ["TELEGRAM_BOT_TOKEN"]
    settings = rig.profile.settings
    assert (settings.model.default, set(settings.mcp_servers)) == ("mine", {"own", "files"})
    assert settings.plugins.enabled == ("mine", "logbook")


def test_activation_restores_each_state_and_repeats_nothing_that_hermes_ran_meanwhile(rig, hermes):
    with pytest.raises(NotFound, match="no job has been migrated"):
        command("migrate", "hermes", "--activate")
    command("migrate", "hermes", "--allow-host")
    command("migrate", "hermes", hermes, "--activate", "the report")
    command("migrate", "hermes", "--activate", "off")
    command("migrate", "hermes", "--activate", "--dry-run")
    assert (states(rig, "work"), "scheduled" in states(rig).values()) == ({"report": "scheduled"}, False)

    handed_over = script("on", repeat={"times": 5, "completed": 4}, enabled=False)
    write_tree(hermes, {"cron/jobs.json": [handed_over, *HERMES_JOBS[1:]]})
    rig.wait(601)
    command("migrate", "hermes", "--activate", hermes)
    assert states(rig) == {
        "on": "scheduled",
        "off": "paused",
        "spent": "completed",
        "soon": "completed",
        "poll": "scheduled",
    }
    assert (rig.job("on").fires, rig.job("off").paused_reason) == (4, "parked")
    rig.tick()
    assert (rig.broker, rig.profile.env["TELEGRAM_RECEIVE"]) == ([], "false")
    jobs.set_paused(rig.context, "on", True)
    command("migrate", "hermes", "--activate")
    assert rig.job("on").state == "paused"


def test_a_job_is_not_activated_only_to_fail_for_want_of_the_host(rig, hermes):
    assert "--allow-host" in command("migrate", "hermes", "--yes")
    assert "--allow-host" in command("migrate", "hermes", "--activate", code=1)
    assert rig.job("on").state == "paused"
    hermes.rename(hermes.with_name("gone"))
    with pytest.raises(BadInput, match="not a folder"):
        command("migrate", "hermes", hermes, "--activate", "--allow-host")
    command("migrate", "hermes", "--activate", "--allow-host")
    assert (rig.job("on").state, states(rig, "work")) == ("scheduled", {"report": "scheduled"})


def test_a_wrong_source_is_refused_before_anything_is_written(rig, hermes, tmp_path):
    for folder, cause in (
        (tmp_path / "no", "not a folder"),
        (hermes / "skills", "not a Hermes"),
        (tmp_path, "lies in"),
    ):
        with pytest.raises(BadInput, match=cause):
            command("migrate", "hermes", folder)
    rig.profile.skills.rmdir()
    rig.profile.skills.symlink_to(hermes / "memories")
    with pytest.raises(BadInput, match="only to be read"):
        command("migrate", "hermes")
    assert (states(rig), rig.profile.env) == ({}, {})


OPENCLAW_CONFIG = """{
  // JSON5, as people write it
  env: {vars: {BOT: '1:hunter2-bot'}},
  agents: {
    defaults: {
      model: {primary: 'box/vendor/big', fallbacks: ['anthropic/small'],},
      models: {'box/vendor/quick': {alias: 'quick'}},
      heartbeat: {every: '1h', target: 'telegram'},
    },
    list: [{id: 'main', default: true}, {id: 'Ops', model: 'openai-codex/x'}],
  },
  models: {$include: 'models.json5'},
  channels: {telegram: {botToken: '${BOT}', allowFrom: ['tg:7'], streaming: 'partial'}, whatsapp: {}},
  mcp: {servers: {files: {command: 'node'}}},
  gateway: {auth: {token: 'hunter2-gateway'}},
}"""
OPENCLAW_JOBS = [
    {
        "id": "a",
        "schedule": {"kind": "cron", "expr": "0 9 * * *"},
        "payload": {"message": "Hi", "model": "quick"},
    },
    {"id": "b", "agentId": "ops", "schedule": "0 9 * * *", "payload": {"kind": "command", "argv": ["date"]}},
]


@pytest.mark.parametrize("kept_in", ["json", "sqlite"])
def test_an_openclaw_home_becomes_a_profile_for_each_agent(rig, tmp_path, kept_in):
    keys = {"profiles": {"a": {"type": "api_key", "provider": "anthropic", "key": "hunter2-key"}}}
    files = {
        "openclaw.json": OPENCLAW_CONFIG,
        "models.json5": "{providers: {box: {baseUrl: 'http://127.0.0.1:9/v1', apiKey: 'hunter2-box'}}}",
        "cron/jobs.json": {"version": 1, "jobs": OPENCLAW_JOBS if kept_in == "json" else []},
        "agents/main/agent/auth-profiles.json": keys,
        "extensions/voice/index.ts": "x",
        "skills/shared/SKILL.md": "Shared.",
        **{
            f"workspace/{name}.md": f"Its {name}."
            for name in ("SOUL", "IDENTITY", "USER", "HEARTBEAT", "AGENTS")
        },
        "workspace-ops/skills/deploy/SKILL.md": "Deploy.",
        "workspace/MEMORY.md": "Long. " * 2000,
        "state/other": "",
    }
    root = write_tree(tmp_path / "user" / ".openclaw", files)
    with closing(
        sqlite3.connect(root / "state/openclaw.sqlite" if kept_in == "sqlite" else ":memory:")
    ) as database:
        database.executescript("PRAGMA journal_mode=WAL; CREATE TABLE cron_jobs (job_id, job_json, enabled)")
        with database:
            database.executemany(
                "INSERT INTO cron_jobs VALUES (?, ?, 1)", [(j["id"], json.dumps(j)) for j in OPENCLAW_JOBS]
            )
        before = snapshot(root)
        said = command("migrate", "openclaw", "--allow-host")
        assert snapshot(root) == before
    assert "hunter2" not in said
    named = ("whatsapp", "streaming", "gateway", "voice/", "AGENTS.md", "model openai-codex/x", "first 8,000")
    assert [word for word in named if word not in said] == []
    assert (states(rig), states(rig, "ops")) == ({"a": "paused", "heartbeat": "paused"}, {"b": "paused"})
    profile, job, beat = rig.profile, rig.job("a").job, rig.job("heartbeat").job
    assert (job.model, job.cwd) == ("vendor/quick", str(root / "workspace"))
    assert (beat.kind, beat.schedule.seconds, beat.chat) == ("wake", 3600, "telegram:7")
    assert [(e.model, e.api_key) for e in endpoints(profile)] == [
        ("vendor/big", "hunter2-box"),
        ("small", "hunter2-key"),
    ]
    assert profile.soul_file.read_text() == "Its SOUL.\n\nIts IDENTITY.\n"
    assert (profile.env["TELEGRAM_BOT_TOKEN"], profile.env["TELEGRAM_RECEIVE"]) == ("1:hunter2-bot", "false")
    assert {path.name for path in rig.home.profile("ops").skills.iterdir()} == {"deploy", "shared"}
    command("migrate", "openclaw", "--activate")
    assert {*states(rig).values(), *states(rig, "ops").values()} == {"scheduled"}
