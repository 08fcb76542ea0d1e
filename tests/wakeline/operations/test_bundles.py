"""What travels to a machine that has joined, what does not, and what comes back."""

import json

import pytest

from wakeline import __version__
from wakeline.common.errors import NotSetUp, WakelineError
from wakeline.config.home import Home
from wakeline.llm.memory.files import FileMemory
from wakeline.llm.models import endpoints
from wakeline.model.heartbeats import Service
from wakeline.operations import jobs, runs
from wakeline.operations.bundle_publishing import BundlePublisher
from wakeline.operations.checks import placement_warnings
from wakeline.operations.imports import import_jobs
from wakeline.operations.status import read_status
from wakeline.runtime import bundle_files as files
from wakeline.runtime.relayed_memory import RelayedMemory
from wakeline.store.dump import read_dump
from wakeline.store.keys import key
from worker.machine.profile_sync import ProfileSync


class Pair:
    def __init__(self, rig, folder):
        self.rig, self.home = rig, rig.profile
        self.publisher = BundlePublisher(rig.home, rig.store)
        joined = Home(folder, joined=True)
        joined.make_folders()
        self.there, self.profile_sync = joined.profile("default"), ProfileSync(joined, rig.store)
        self.profile_sync.follow()

    def write(self, name, text="x", profile=None):
        path = (profile or self.home).root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def sync(self):
        assert self.publisher.publish() and self.profile_sync.follow()
        root = self.there.root
        found = (path.relative_to(root) for path in root.rglob("*") if path.is_file())
        return sorted(str(path) for path in found if path.parts[0] != "state")


@pytest.fixture
def pair(rig, tmp_path):
    return Pair(rig, tmp_path / "other")


def test_nothing_is_published_until_a_machine_asks(rig):
    assert not BundlePublisher(rig.home, rig.store).publish()
    assert rig.redis.keys("*bundle*") == []


def test_files_arrive_change_and_go(pair):
    pair.write("scripts/a.sh", "one").chmod(0o700)
    for name in (
        "SOUL.md",
        "skills/ops/报告/SKILL.md",
        "plugins/p/__init__.py",
        "workspace/w",
        "cron/jobs.json",
    ):
        pair.write(name)
    assert pair.sync() == ["SOUL.md", "plugins/p/__init__.py", "scripts/a.sh", "skills/ops/报告/SKILL.md"]
    script, plugin = pair.there.scripts / "a.sh", pair.there.plugins / "p" / "__init__.py"
    assert script.stat().st_mode & 0o111 and not plugin.stat().st_mode & 0o111
    untouched = plugin.stat().st_ino

    pair.write("scripts/a.sh", "two")
    (pair.home.skills / "ops/报告/SKILL.md").unlink()
    pair.sync()
    assert script.read_text() == "two" and plugin.stat().st_ino == untouched
    assert list(pair.there.skills.iterdir()) == []
    assert pair.rig.redis.hlen(key("bundle_files", "default")) == 2  # "x" and "two"


def test_a_file_can_become_a_folder_and_back(pair):
    pair.write("scripts/a")
    pair.sync()
    (pair.home.scripts / "a").unlink()
    pair.write("scripts/a/b")
    assert pair.sync() == ["scripts/a/b"]
    (pair.home.scripts / "a/b").unlink()
    (pair.home.scripts / "a").rmdir()
    pair.write("scripts/a")
    assert pair.sync() == ["scripts/a"]


def test_what_stays_behind_is_named(pair, monkeypatch):
    monkeypatch.setattr(files, "_MAX_FILE_BYTES", 100)
    pair.write(".env", "A_TOKEN=abcdefgh1\n")
    pair.write("scripts/big", "x" * 101)
    pair.write("scripts/id", "a\n-----BEGIN OPENSSH PRIVATE KEY-----\n" + "A" * 40)
    pair.write("scripts/prod.env")
    for name in ("scripts/.env", "scripts/.git/HEAD", "scripts/venv/pyvenv.cfg", "workspace/real.sh"):
        pair.write(name)
    for name, end in {
        "vars": "../.env",
        "loop": ".",
        "gone": "nowhere",
        "ok.sh": "../workspace/real.sh",
    }.items():
        (pair.home.scripts / name).symlink_to(end)
    assert pair.sync() == ["scripts/ok.sh"]
    told = "\n".join(pair.profile_sync.troubles)
    assert all(
        part in told
        for part in (
            "scripts/big is over",
            "scripts/id holds a private",
            "prod.env holds secrets",
            "scripts/vars is a link",
        )
    )


def test_the_machines_own_files_are_never_replaced_or_removed(pair):
    own = pair.write("scripts/a.sh", "mine", pair.there)
    pair.write("scripts/a.sh", "home's")
    pair.sync()
    assert own.read_text() == "mine" and str(own) in pair.profile_sync.troubles[0]
    own.unlink()
    pair.sync()
    assert own.read_text() == "home's" and pair.profile_sync.troubles == ()


def test_a_path_out_of_the_profile_is_not_written(pair):
    pair.write("scripts/a.sh")
    pair.publisher.publish()
    name = key("bundle", "default")
    manifest = json.loads(pair.rig.redis.hget(name, "manifest"))
    file = manifest["files"]["scripts/a.sh"]
    manifest["files"] |= dict.fromkeys(("scripts/../config.yaml", ".env", str(pair.there.root / "abs")), file)
    pair.rig.redis.hset(name, "manifest", json.dumps(manifest))
    assert pair.sync() == ["scripts/a.sh"]


SETTINGS = """
default_queue: any
worker: {concurrency: 3}
monitor: {url: 'https://monitor.example/ping/SECRET0monitor'}
delivery: {home: 'webhook:https://chat.example/SECRET1hook'}
model:
  default: big
  base_url: https://model.example/v1
  api_key: SECRET2
  price: {input: 1, output: 2}
  fallbacks: [{default: other, base_url: 'https://u:SECRET3pass@b.example/v1', api_key: '${OTHER_KEY}'}]
mcp_servers:
  git-hub:
    command: npx
    args: [server, --token, SECRET4token, -e, GITHUB_PAT=SECRETpair]
    env: {TOKEN: SECRET5token, MODE: quick}
  web: {url: 'https://mcp.example/mcp?key=SECRET6query', headers: {Authorization: Bearer SECRET7bearer}}
plugins:
  enabled: [notes]
  entries: {notes: {settings: {api_key: SECRET8plugin, size: 5, deep: [{password: SECRET9deep}]}},
    more: {settings: {api_keys: [SECRETa], credentials: {value: SECRETb}, headers: {Cookie: SECRETc}, author: Ann}}}
agent: {toolsets: [web], allow: {dirs: [/srv]}}
budget: {daily_tokens: 2m}
pulse: {tick: 2s, quiet_hours: "22:00-08:00"}
"""


def test_settings_travel_without_their_secrets_and_without_the_sandbox(pair):
    pair.rig.configure(SETTINGS)
    pair.write(".env", "OTHER_KEY=SECRETenvfile\n")
    pair.sync()
    assert "SECRET" not in json.dumps(read_dump(pair.rig.store.connection).plain())
    home, there = pair.home.settings, pair.there.settings
    for name in ("timezone", "default_queue", "agent", "budget", "pulse"):
        assert getattr(there, name) == getattr(home, name)
    assert (there.sandbox.runtime, there.worker.concurrency) == ("container", 16)
    assert there.mcp_servers["git-hub"].env == {"TOKEN": "${MCP_SERVERS_GIT_HUB_ENV_TOKEN}", "MODE": "quick"}
    assert there.plugins.settings_of("more")["author"] == "Ann"
    with pytest.raises(NotSetUp, match="needs MODEL_API_KEY"):
        endpoints(pair.there)
    assert "PLUGINS_ENTRIES_NOTES_SETTINGS_API_KEY" in pair.profile_sync.troubles[0]

    pair.write(".env", "MODEL_API_KEY=here\nPLUGINS_ENTRIES_NOTES_SETTINGS_API_KEY=too\n", pair.there)
    assert endpoints(pair.there)[0].api_key == "here"
    assert pair.there.settings.plugins.settings_of("notes")["api_key"] == "too"
    pair.write("config.yaml", "model: {default: local, provider: ollama}", pair.there)
    assert endpoints(pair.there)[0].model == "local" and pair.there.settings.budget == home.budget


def test_a_broken_config_at_home_leaves_the_last_bundle(pair):
    pair.rig.configure("budget: {daily_tokens: 5}")
    pair.sync()
    pair.write("config.yaml", "budget: [")
    pair.publisher = BundlePublisher(Home(pair.home.root), pair.rig.store)
    pair.sync()
    assert pair.there.settings.budget.daily_tokens == 5


def test_memories_come_back_and_edits_on_both_sides_are_kept(pair):
    at_home, there = FileMemory(pair.home.memories), RelayedMemory(pair.there)
    at_home.add("memory", "old")
    at_home.add("memory", "doomed")
    pair.sync()
    there.replace("memory", "old", "new")
    there.remove("memory", "doomed")
    there.add("user", "likes tea")
    assert "new" in there.recall("") and "old" not in there.recall("")
    at_home.replace("memory", "old", "newer")
    for edit in pair.rig.store.bundles.published("default").edits[:2]:
        at_home.apply(edit)  # a beat that died before it could say so
    pair.sync()
    assert at_home.everything() == there.everything() == {"memory": ["newer", "new"], "user": ["likes tea"]}
    assert pair.rig.store.bundles.published("default").edits == ()
    with pytest.raises(WakelineError, match="its limit is"):
        there.add("user", "x" * 4000)


def test_a_deleted_profile_goes_but_an_empty_redis_removes_nothing(pair):
    work = pair.rig.home.profile("work")
    pair.write("scripts/w.sh", profile=work)
    pair.write("scripts/a.sh")
    assert pair.sync() == ["profiles/work/scripts/w.sh", "scripts/a.sh"]
    pair.rig.reset()
    assert not pair.profile_sync.follow()
    assert len(pair.sync()) == 2
    work.root.rename(work.root.with_name(".gone"))
    pair.rig.store.profiles.remove("work")
    assert pair.sync() == ["scripts/a.sh"]


def test_a_spare_beat_publishes_only_with_a_furnished_home_after_the_holder_falls_silent(pair, tmp_path):
    pair.sync()
    spare = Home(tmp_path / "spare")
    publisher = BundlePublisher(spare, pair.rig.store)
    pair.rig.wait(3600)
    assert not publisher.publish()
    spare.profile("default").config_file.write_text("")
    pair.sync()
    assert not publisher.publish()
    pair.rig.wait(61)
    assert publisher.publish() and not pair.publisher.publish()


@pytest.mark.parametrize(
    ("fields", "queue"),
    [
        ({}, "any"),
        ({"queue": "default"}, "default"),
        ({"queue": "attic"}, "attic"),
        ({"cwd": "/tmp"}, "default"),
        ({"runtime": "host"}, "default"),
        ({"schedule": "@reboot"}, "default"),
        ({"schedule": "file notes.txt"}, "default"),
        ({"schedule": "url http://127.0.0.1:1/"}, "default"),
        ({"prompt": "Report."}, "default"),
        ({"schedule": "event built"}, "any"),
    ],
)
def test_a_profile_can_make_any_its_default(rig, fields, queue):
    rig.configure("default_queue: any\nmodel: {default: m, provider: ollama}")
    rig.create(**fields)
    jobs.update_job(rig.context, "job", {"timeout": 5})
    assert rig.job().job.queue == queue
    exported = jobs.export_jobs(rig.context)
    rig.reset()
    import_jobs(rig.context, exported, "export")
    assert rig.job().job.queue == queue


@pytest.mark.parametrize(
    ("usual", "own", "queue"),
    [(False, None, "any"), (False, True, "default"), (True, None, "default"), (True, False, "any")],
)
def test_a_job_that_manages_jobs_stays_at_home(rig, usual, own, queue):
    model = "model: {default: m, base_url: 'http://model.invalid/v1'}"
    rig.configure(f"default_queue: any\n{model}\nagent: {{manage_jobs: {usual}}}")
    assert rig.create(prompt="Report.", manage_jobs=own).job.queue == queue


def test_work_for_a_machine_that_is_away_is_flagged(rig):
    rig.create(queue="attic")
    rig.create("file log.txt", id="watcher", queue="shed")
    run_id = rig.by_hand()
    assert runs.get_run(rig.context, run_id).reason == "no worker serves queue attic"
    assert [run.reason for run in runs.list_runs(rig.context, "job", 5)] == ["no worker serves queue attic"]
    told = [text.partition(". Start")[0] for text in read_status(rig.context).warnings if "No worker" in text]
    assert told == [
        "Runs that cannot start: 1. No worker serves queue attic",
        "Watchers that nobody checks: 1. No worker serves queue shed",
    ]
    worker = Service(id="w", kind="worker", machine="m", pid=1, version=__version__, queues=("attic", "shed"))
    rig.store.services.heartbeat(worker)
    assert runs.get_run(rig.context, run_id).reason is None
    assert not any("No worker" in text for text in read_status(rig.context).warnings)


def test_a_job_that_its_queue_may_fail_is_warned_of(rig):
    def told(**fields):
        return " ".join(placement_warnings(rig.context, rig.create(id=f"j{len(fields)}", **fields).job))

    assert told() == ""
    assert "its `cwd` may not work" in told(queue="any", cwd="/tmp")
    assert "is not in" in told(queue="any", script="nosuch.sh", timeout=5)
    worker = Service(
        id="w", kind="worker", machine="m", pid=1, version="1", queues=("default",), contained=True
    )
    rig.store.services.heartbeat(worker)
    assert "fails host jobs" in told(runtime="host")
