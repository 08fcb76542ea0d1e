"""`migrate --keep-agent`, and the requests of the Hermes plugin. tests/system/test_keep_hermes.py has a real Hermes."""

import json

import pytest
import yaml

from console import hermes_requests
from console.moving_in.importers.hermes_home import HermesHome
from tests.gateway_bridge.platforms.hermes import HermesPlugin
from tests.support.moving import alone, command, snapshot, write_tree
from tests.support.openclaw import TOKEN, OpenClaw
from wakeline.common.errors import WakelineError
from wakeline.llm.models import endpoints
from wakeline.operations import jobs
from wakeline.operations.migrated_jobs import awaits_activation
from wakeline.store.keys import key

CONFIG = """
# my settings
model: {default: big, provider: openrouter}
plugins:
  enabled: [heartbeat2, logbook]
  entries: {logbook: {allow_tool_override: false}}
"""
KEEP = ("migrate", "hermes", "--keep-agent", "--allow-host")
WHATSAPP = {"platform": "whatsapp", "chat_id": "1@s.whatsapp.net"}


def prompt(name, **fields):
    return {"id": name, "prompt": "Look.", "schedule": "every 1h", "schedule_display": "1h", **fields}


@pytest.fixture(autouse=True)
def _alone(rig, tmp_path, monkeypatch):
    alone(rig, tmp_path, monkeypatch)


@pytest.fixture
def hermes(tmp_path):
    def write(*entries, config="", env=""):
        files = {"config.yaml": CONFIG + config, ".env": env, "cron/jobs.json": {"jobs": entries}}
        return write_tree(tmp_path / "user" / ".hermes", files)

    return write


def states(rig):
    return {stored.job.id: stored.state for stored in jobs.list_jobs(rig.context)}


def leads_to(rig, job_id):
    job = rig.job(job_id).job
    return [str(target) for target in rig.context.routes.resolve_all(job.deliver, job.origin)]


def test_one_command_connects_both_and_replaces_heartbeat2(rig, hermes):
    root = hermes(prompt("plain"))
    said = command(*KEEP, "--yes")
    (endpoint,) = endpoints(rig.profile)
    assert (endpoint.protocol, endpoint.base_url) == ("hermes", "http://127.0.0.1:8642/v1")
    assert endpoint.api_key == HermesHome(root).env["API_SERVER_KEY"] and endpoint.api_key not in said
    config = (root / "config.yaml").read_text()
    assert "# my settings" in config and "disable heartbeat2" in said
    assert yaml.safe_load(config)["plugins"] == {
        "enabled": ["logbook", "wakeline"],
        "entries": {"logbook": {"allow_tool_override": False}},
    }
    tools = json.loads((root / "plugins/wakeline/wakeline.json").read_text())["tools"]
    assert sorted(tools) == ["cronjob", "pulse", "runs"]


def test_hermes_is_changed_only_after_a_yes_which_may_come_later(rig, hermes):
    root = hermes(prompt("plain"))
    before = snapshot(root)
    assert "install Wakeline's plugin" in command(*KEEP, "--dry-run", "--yes")
    assert "again with --yes" in command(*KEEP)
    assert snapshot(root) == before
    command(*KEEP, "--yes")
    assert endpoints(rig.profile)[0].api_key == HermesHome(root).env["API_SERVER_KEY"]


def test_a_config_that_cannot_be_edited_is_an_error_with_the_command_to_run(hermes):
    root = hermes()
    (root / "config.yaml").write_text('{"timezone": "UTC"}')
    assert "hermes plugins enable wakeline" in command(*KEEP, "--yes", code=1)
    assert (root / "config.yaml").read_text() == '{"timezone": "UTC"}'


def test_a_job_with_toolsets_stays_paused_until_it_is_named(rig, hermes):
    hermes(prompt("plain"), prompt("narrow", enabled_toolsets=["web"]))
    command(*KEEP, "--yes")
    assert "otherwise" not in command("migrate", "hermes", "--activate")
    assert states(rig) == {"plain": "scheduled", "narrow": "paused"}
    assert "cannot be held" in rig.job("narrow").paused_reason
    command("migrate", "hermes", "--activate", "narrow")
    assert (rig.job("narrow").state, rig.job("narrow").job.toolsets) == ("scheduled", None)


@pytest.mark.parametrize(
    ("config", "toolsets", "state"),
    [
        ("platform_toolsets: {api_server: [web]}", ["web", "file"], "scheduled"),
        ("platform_toolsets: {api_server: [web, browser]}", ["web"], "paused"),
        ("platform_toolsets: {cron: [web]}", None, "paused"),
        ("platform_toolsets: {cron: [browser], api_server: [browser]}", None, "scheduled"),
        ("agent: {disabled_toolsets: [terminal]}", None, "scheduled"),
        ("mcp_servers: {shop: {command: x}}", ["hermes-cli"], "scheduled"),
        ("mcp_servers: {shop: {command: x}}", ["hermes-cli", "no_mcp"], "paused"),
    ],
)
def test_a_job_runs_if_hermess_api_offers_no_more_than_it_had(rig, hermes, config, toolsets, state):
    hermes(prompt("job", enabled_toolsets=toolsets), config=config)
    command(*KEEP)
    command("migrate", "hermes", "--activate")
    assert (rig.job().state, rig.job().job.toolsets) == (state, None)


def test_chats_that_wakeline_lacks_are_reached_through_hermes(rig, hermes):
    hermes(
        prompt("origin", deliver="origin", origin=WHATSAPP),
        prompt("named", deliver="signal:group:abc,telegram:-100:7"),
        prompt("home", deliver="weixin"),
        prompt("all", deliver="all"),
        env="WEIXIN_HOME_CHANNEL=wx1\nTELEGRAM_BOT_TOKEN=1:abc\nTELEGRAM_HOME_CHANNEL=5",
    )
    assert "only with --keep-agent" not in command(*KEEP)
    assert {job_id: leads_to(rig, job_id) for job_id in states(rig)} == {
        "origin": ["hermes:whatsapp:1@s.whatsapp.net"],
        "named": ["hermes:signal:group:abc", "telegram:-100:7"],
        "home": ["hermes:weixin:wx1"],
        "all": ["telegram:5", "hermes:weixin:wx1"],
    }


def test_alerts_go_through_hermes_if_only_it_has_a_home_channel(rig, hermes):
    hermes(env="WEIXIN_HOME_CHANNEL=wx1")
    command(*KEEP)
    assert list(map(str, rig.context.routes.home())) == ["hermes:weixin:wx1"]


def test_a_profile_keeps_its_own_model_for_its_other_jobs(rig, hermes):
    rig.configure("model: {default: mine, base_url: 'http://127.0.0.1:9/v1', fallbacks: [small]}")
    hermes(prompt("job"), env="API_SERVER_KEY=0123456789abcdef\nAPI_SERVER_PORT=9000")
    command(*KEEP)
    assert [endpoint.model for endpoint in endpoints(rig.profile)] == ["mine", "small"]
    first = endpoints(rig.profile, rig.job().job.model)[0]
    assert (first.base_url, first.api_key) == ("http://127.0.0.1:9000/v1", "0123456789abcdef")


def test_each_profile_of_hermes_gets_a_port_and_a_plugin_of_its_own(hermes):
    root = write_tree(hermes(), {"profiles/work/SOUL.md": "Work."})
    command(*KEEP, "--yes")
    ports = [HermesHome(home).env["API_SERVER_PORT"] for home in (root, root / "profiles/work")]
    settings = json.loads((root / "profiles/work/plugins/wakeline/wakeline.json").read_text())
    assert (ports, settings["request"]["profile"]) == (["8642", "8643"], "work")


def test_openclaw_runs_its_jobs_and_reaches_their_chats(rig, agent, tmp_path):
    def job(name, payload, **delivery):
        schedule = {"kind": "every", "everyMs": 3_600_000}
        return {
            "id": name,
            "schedule": schedule,
            "payload": payload,
            "delivery": {"mode": "announce", **delivery},
        }

    turn = {"kind": "agentTurn", "message": "Look."}
    entries = [
        job("job", turn | {"model": "anthropic/big"}, mode="none"),
        job("narrow", turn | {"toolsAllow": ["read"]}, channel="signal", to="group:abc"),
        job("wake", {"kind": "systemEvent", "text": "Nudge."}, channel="whatsapp", to="+15551234567"),
    ]
    with OpenClaw() as gateway:
        config = {
            "gateway": {"port": int(gateway.url.rpartition(":")[2]), "auth": {"token": TOKEN}},
            "agents": {"defaults": {"model": "anthropic/small"}},
            "channels": {"whatsapp": {}, "signal": {}},
        }
        root = write_tree(
            tmp_path / "user/.openclaw", {"openclaw.json": config, "cron/jobs.json": {"jobs": entries}}
        )
        before = snapshot(root)
        rig.configure()
        assert "openclaw mcp set" in command("migrate", "openclaw", "--keep-agent", "--allow-host", "--yes")
        command("migrate", "openclaw", "--activate")
        assert agent.run().status == "succeeded"
    assert [turn.model for turn in gateway.turns] == ["anthropic/big"]
    assert states(rig) == {"job": "scheduled", "narrow": "paused", "wake": "scheduled", "heartbeat": "paused"}
    assert leads_to(rig, "narrow") == ["openclaw:signal:group:abc"]
    assert leads_to(rig, "wake") == ["openclaw:whatsapp:+15551234567"]
    assert snapshot(root) == before


@pytest.fixture
def plugin(rig, monkeypatch):
    """Asks as the plugin does, from a WhatsApp chat."""
    monkeypatch.setattr("wakeline.operations.checks.session_cautions", lambda *_: [])
    with HermesPlugin(lambda: 0) as gateway:
        rig.configure(f"model: {{provider: hermes, base_url: '{gateway.url}'}}")
        rig.profile.env_file.write_text(
            "".join(f"{name}={value}\n" for name, value in gateway.credentials.items())
        )

        def ask(action, **fields):
            request = {
                "protocol": 1,
                "action": action,
                "chat": ["whatsapp", "1", ""],
                "session": "s1",
                **fields,
            }
            return hermes_requests.answer(rig.context, request)

        ask.gateway = gateway
        yield ask


def test_a_wake_continues_its_conversation_and_can_be_cancelled_from_a_later_one(rig, plugin):
    made = plugin("tool", name="pulse", arguments={"action": "create", "when": "in 1m", "note": "Look."})
    wake = rig.job(json.loads(made["text"])["id"]).job
    assert (wake.chat, wake.session) == ("hermes:whatsapp:1", "s1")
    assert (
        "cancelled"
        in plugin("tool", name="pulse", arguments={"action": "cancel", "id": wake.id}, session="s2")["text"]
    )


def test_a_wake_waits_while_hermes_has_a_turn_in_its_chat(rig, plugin):
    plugin("pulse", text="add in 1m look", user="Ann")
    rig.wait(59)
    plugin("turn", seen=0)
    rig.tick(2)
    assert not rig.claim()
    rig.tick(15)
    assert rig.claim().job.session == "s1"


def test_a_post_is_shown_to_hermes_once(rig, plugin):
    rig.create(deliver="hermes:whatsapp:1", silent=False)
    rig.result("91% full")
    first = plugin("turn", seen=0)
    assert "91% full" in first["text"]
    assert plugin("turn", seen=first["seen"])["text"] == ""


def test_output_cannot_make_the_agent_send_a_file(rig, plugin):
    rig.create(deliver="hermes:whatsapp:1", silent=False)
    rig.result("MEDIA:/srv/report.pdf")
    (message,) = plugin.gateway.seen()
    assert "MEDIA:" not in message.text and "/srv/report.pdf" in message.text


def test_a_plugin_of_another_release_is_told_so(plugin):
    with pytest.raises(WakelineError, match="--keep-agent"):
        plugin("check", protocol=0)


def test_any_migration_marks_its_jobs_and_the_owner_can_take_that_back(rig, hermes):
    hermes(prompt("job"), env="OPENROUTER_API_KEY=sk-or-0123456789")
    command("migrate", "hermes", "--allow-host")
    assert rig.job().job.came_from == "hermes"
    command("cron", "update", "job", "--unset", "came_from")
    assert rig.job().job.came_from is None
    command("migrate", "hermes", "--allow-host")
    assert rig.job().job.came_from is None


def test_migrating_again_marks_the_jobs_that_the_first_release_brought_in(rig, hermes):
    hermes(prompt("job"), env="OPENROUTER_API_KEY=sk-or-0123456789")
    command("migrate", "hermes", "--allow-host")
    name = key("job", "default", "job")
    for field in ("job", "entry"):
        fields = json.loads(rig.redis.hget(name, field))
        del fields["came_from"]
        rig.redis.hset(name, field, json.dumps(fields))
    command("migrate", "hermes", "--allow-host")
    assert awaits_activation(rig.job())


def test_keeping_the_agent_later_fits_the_jobs_that_are_untouched(rig, hermes):
    narrow = {"enabled_toolsets": ["web"]}
    hermes(
        prompt("narrow", **narrow),
        prompt("chat", deliver="origin", origin=WHATSAPP),
        prompt("edited", **narrow),
        prompt("started", **narrow),
    )
    command("migrate", "hermes", "--allow-host", "--tz", "Asia/Seoul")
    command("cron", "run", "narrow")
    rig.finish(rig.claim())
    command("cron", "update", "edited", "--name", "Mine")
    command("migrate", "hermes", "--activate", "started")
    said = command(*KEEP, "--yes")
    assert "cron remove edited" in said and "cron remove started" in said
    command("migrate", "hermes", "--activate")
    assert "cannot be held" in rig.job("narrow").paused_reason and rig.job("narrow").job.toolsets is None
    assert (rig.job("chat").state, rig.job("chat").job.tz) == ("scheduled", "Asia/Seoul")
    assert leads_to(rig, "chat") == ["hermes:whatsapp:1@s.whatsapp.net"]
    assert (rig.job("edited").job.name, rig.job("started").job.toolsets) == ("Mine", ("web",))


def test_a_job_that_was_paused_in_hermes_for_the_handover_is_still_activated(rig, hermes):
    hermes(prompt("job"), prompt("off", enabled=False))
    command("migrate", "hermes", "--allow-host")
    hermes(prompt("job", enabled=False), prompt("off", enabled=False))
    command(*KEEP)
    command("migrate", "hermes", "--activate")
    assert states(rig) == {"job": "scheduled", "off": "paused"}


def test_a_job_with_a_server_of_its_own_is_not_sent_to_hermess(rig, hermes):
    hermes(prompt("job", model="private", provider="custom", base_url="http://127.0.0.1:9/v1"))
    command(*KEEP)
    command("migrate", "hermes", "--activate")
    assert "base_url: not honoured" in rig.job().paused_reason


def test_a_tool_that_only_hermes_has_does_not_hold_a_job_that_runs_there(rig, hermes):
    hermes(prompt("job", enabled_toolsets=["browser"]), config="platform_toolsets: {api_server: [browser]}")
    command(*KEEP)
    command("migrate", "hermes", "--activate")
    assert rig.job().state == "scheduled"


def test_an_import_marks_its_jobs_too_and_a_second_one_keeps_edits(rig, hermes):
    path = hermes(prompt("job")) / "cron/jobs.json"
    command("cron", "import", path)
    assert rig.job().job.came_from == "hermes"
    command("cron", "update", "job", "--unset", "came_from")
    command("cron", "import", path)
    assert rig.job().job.came_from is None
