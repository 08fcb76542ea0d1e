"""Makes the stored files of a new format, once: `python -m tests.stored.make`.

They stand for what a release has left on its users' disks, so none is ever written again.
"""

import json
import sys
import tarfile
import tempfile
from contextlib import chdir
from io import BytesIO
from pathlib import Path

import pytest

from gateway_bridge.catalog import Catalog
from tests.stored.shown import shown
from tests.support.redis_server import RedisServer
from tests.support.rig import Rig
from tests.support.watching import Watching
from wakeline.llm.memory.provider import MemoryEdit
from wakeline.model.heartbeats import Service
from wakeline.model.runs import Chunk, Response, ToolCall, Usage
from wakeline.model.targets import Target
from wakeline.operations import backups, jobs
from wakeline.operations.bundle_publishing import BundlePublisher
from wakeline.operations.context import Context
from wakeline.operations.incoming import raise_event, receive_message
from wakeline.operations.job_files import apply_job_files
from wakeline.runtime.snapshots import write_snapshot
from wakeline.store.attempts import Lease
from wakeline.store.format import FORMAT
from wakeline.store.scripts import LEASE_SECONDS

NAMES = [f"format-{FORMAT}{end}" for end in (".tar.gz", "-shown.json", "-snapshot.json", "-export.json")]
# Nothing is sent: `deliver` below plays the sender.
HOOK, CHAT = "webhook:http://hooks.invalid/", Target("telegram", "42")
FILES = {
    ".env": "TELEGRAM_BOT_TOKEN=1:made-up-token\nTELEGRAM_ALLOWED_USERS=7\nTELEGRAM_API_URL=http://chat.invalid\n",
    "SOUL.md": "Be brief.\n",
    "active_profile": "default\n",
    "scripts/report.sh": "#!/bin/sh\necho ok\n",
    "skills/news/SKILL.md": "---\nname: news\ndescription: Reads the news.\n---\nRead it.\n",
    "plugins/shout/plugin.yaml": "name: shout\n",
    "plugins/shout/__init__.py": "def register(ctx):\n    ctx.register_command('shout', str.upper)\n",
    "memories/MEMORY.md": "The server is in the cellar.\n",
    "workspace/app.log": "started\n",
    "cron/jobs.yaml": "- {id: filed, schedule: '@daily', command: date}\n",
    "profiles/work/config.yaml": "timezone: Asia/Tokyo\n",
}
SETTINGS = "model: {default: small, provider: openai, base_url: 'http://model.invalid/v1'}\n"
SPEAKS, AGENT = {"silent": False}, {"deliver": str(CHAT)}
JOBS = {
    "job": ("every 1h", {"command": "date", "deliver": f"{HOOK}sent", "dedup": "24h", **SPEAKS}),
    "dead": ("0 9 * * 1-5", {"command": ["echo", "é"], "deliver": f"{HOOK}dead", "tz": "Europe/Berlin", **SPEAKS}),
    "delayed": ("every 1d", {"command": "date", "deliver": f"{HOOK}delayed", **SPEAKS}),
    "held": ("@weekly", {"command": "date", "deliver": f"{HOOK}sent", "quiet_hours": "22:00-12:00", **SPEAKS}),
    "script": ("@monthly", {"script": "report.sh", "args": ["-v"], "interpreter": "sh", "pause_after": 1}),
    "retried": ("every 2d", {"command": "false", "retries": 1, "retry_delay": 1, "deliver": f"{HOOK}sent"}),
    "busy": ("every 3d", {"command": "sleep 9", "overlap": "queue", "catch_up": "all", "timeout": "1h"}),
    "lost": ("every 4d", {"command": "sleep 9", "timeout": "1h", "keep_children": True, "shell": "/bin/sh"}),
    "missed": ("every 1m", {"command": "date", "catch_up": "skip", "until": "in 4m"}),
    "boot": ("@reboot", {"command": "date", "env": {"A": "é"}, "env_allowlist": "PATH", "repeat": 9}),
    "boxed": (
        "0 0 L * *",
        {"command": "date", "runtime": "container", "image": "debian:12", "memory": "64m", "cpus": 0.5}
        | {"network": "none", "fresh": True, "cwd": "/srv", "mounts": "/srv/in:/in:rw", "queue": "gpu"},
    ),
    "reminder": ("in 1m", {"text": "Bread!", "origin": str(CHAT), "urgent": True, "description": "The oven"}),
    "prompt": (
        "every 5d",
        {"prompt": "Report.", "skills": "news", "model": "small", "toolsets": "web", "context_from": "job"}
        | {"budget": {"daily_tokens": 9000}, "manage_jobs": True, **AGENT},
    ),
    "made": ("every 6d", {"command": "date", "made_by": "prompt", "env": {"B": "1"}, "made_env": {"B": "1"}}),
    "wake": ("every 12h", {"note": "Is it up?", "until": {"done": True, "max_fires": 9}, "session": "s1", **AGENT}),
    "file": ("file app.log matching error", {"text": "Log:"}),
    "process": ("process made-up-daemon", {"text": "Gone."}),
    "command": ("command 'echo same' every 1m", {"text": "Changed."}),
    "event": ("event deploy", {"text": "Deployed."}),
    "silence": ("silence 3d", {"note": "Ask.", **AGENT}),
}  # fmt: skip


def furnish(rig, watching):
    for name, text in FILES.items():
        (rig.home.root / name).parent.mkdir(parents=True, exist_ok=True)
        (rig.home.root / name).write_text(text)
    rig.home.make_folders()
    rig.configure(SETTINGS)
    (rig.profile.scripts / "report.sh").chmod(0o750)
    (rig.profile.scripts / "link").symlink_to("report.sh")
    for job_id, (schedule, fields) in JOBS.items():
        rig.create(schedule, id=job_id, **fields)
    rig.create(f"url {watching.site.url} selector h1", id="url", text="News.")
    apply_job_files(rig.context)
    work = Context(rig.home.profile("work"), Catalog(), rig.store)
    jobs.create_job(work, {"id": "job", "name": "日报", "schedule": "0 8 * * *", "text": "早"})

    watching.site.body, watched = "<h1>News</h1>", watching.watched
    for job_id in ("file", "process", "command", "url"):
        watching.watched = lambda job_id=job_id: watched(job_id)
        watching.restart()
        watching.check()
    rig.store.watchers.set_trouble(watched("url"), "HTTP 503")


def deliver(rig):
    """The end of a webhook's address says how its messages fare."""
    while rig.reader.read() != "none":
        pass
    outbox = rig.store.outbox
    for lease in outbox.take_chats(100)[0]:
        while turn := outbox.begin(lease):
            content = turn.message.content
            if content.target.chat.endswith("dead"):
                outbox.give_up(lease, content.id, "HTTP 404", None, 0)
            elif content.target.chat.endswith("delayed"):
                outbox.delay(lease, content.id, "HTTP 502", unsure=True, pause=3600)
            else:
                outbox.sent(lease, content, parts=1, last=True, once=True, pause=0)


def live(rig):
    store, day = rig.store, rig.now.date()

    def start(job_id):
        rig.by_hand(job_id)
        return rig.claim()

    rig.tick(after=300)
    rig.finish(rig.claim(), output="Bread!")
    for job_id in ("job", "job", "dead", "delayed", "held"):
        rig.finish(start(job_id), f"结果 of {job_id}")
        deliver(rig)
    rig.finish(start("script"), status="timed_out", reason="it ran for over 5m", stderr="slow")
    rig.finish(start("retried"), code=3)
    rig.tick(after=5)
    rig.finish(rig.claim(), code=3, stderr="again")
    store.runs.cancel("default", rig.by_hand("boot"))
    rig.pop()
    store.jobs.fire_boot("box", "first-boot", 3600, ["default"])

    run, usage = (
        start("prompt"),
        Usage(model="small", requests=1, input_tokens=100, output_tokens=20, cost=0.5),
    )
    store.spend.charge(Lease.of(run), "prompt", day, (100, 20), 0.5, usage, "model")
    call = ToolCall(name="web_fetch", arguments="{}", ok=True, result="a page", seconds=0.5)
    rig.finish(run, output="No news.", tool_calls=[call], notes=["A note."])
    rig.finish(
        start("wake"), output="Up.", response=Response(outcome="progress", notify=True, summary="all up")
    )
    deliver(rig)
    receive_message(rig.context, CHAT, "1", "Ada", "chatter", None)
    for number, text in (("2", "hello"), ("3", "/pulse")):
        receive_message(rig.context, CHAT, number, "Ada", text, str(CHAT))
        rig.tick()
        rig.finish(rig.claim(), output=f"re {text}")
    store.chats.set_off("default", "local", True)
    raise_event(rig.context, "deploy", "v2")
    rig.tick()
    rig.finish(rig.claim(), output="Deployed.")
    start("lost")
    rig.tick(after=LEASE_SECONDS + 1)
    deliver(rig)

    # What is under way at the moment of the backup.
    rig.finish(start("made"), "undecided")
    running = Lease.of(start("busy"))
    store.attempts.renew({running: [Chunk(stream="stdout", text="half")]})
    store.spend.reserve(running, "busy", day, 50, {})
    rig.by_hand("busy"), rig.by_hand("boxed")
    store.runs.start_by_hand("work", "job", "0123456789abcdef")
    store.events.set_recorded("default", rig.runs()[0].id, False)
    worker = Service(id="w1", kind="worker", machine="box", pid=1, version="0.1.0", seat="box/1")
    store.services.heartbeat(worker)
    store.services.set_drained([worker], True)
    store.chats.hold_bot("bot", "bridge")
    store.chats.save_cursor("bot", "bridge", "offset", "4")
    store.bundles.ask()
    BundlePublisher(rig.home, store).publish()
    store.bundles.edit_memory("default", MemoryEdit("user", None, "Ada likes tea."))


def anonymous(data, home):
    return data.replace(bytes(home.root), b"/home/ada/.wakeline")


def copy_anonymously(source, home):
    copy = BytesIO()
    with tarfile.open(source) as old, tarfile.open(fileobj=copy, mode="w:gz") as new:
        for member in old:
            data = anonymous(old.extractfile(member).read(), home) if member.isfile() else b""
            member.size, member.uid, member.gid, member.uname, member.gname = (
                len(data),
                1000,
                1000,
                "ada",
                "ada",
            )
            new.addfile(member, BytesIO(data))
    return copy.getvalue()


def make(rig, watching):
    furnish(rig, watching)
    live(rig)
    write_snapshot(rig.home, rig.store)
    (snapshot,) = rig.home.state.glob("snapshots/jobs-*.json")
    backups.back_up(rig.home, Path("backup"))
    texts = [
        json.dumps(shown(rig.store, rig.now.date()), ensure_ascii=False, indent=1) + "\n",
        snapshot.read_text(),
        json.dumps(jobs.export_jobs(rig.context), ensure_ascii=False, indent=2) + "\n",
    ]
    return [copy_anonymously("backup", rig.home), *(anonymous(text.encode(), rig.home) for text in texts)]


def main():
    paths = [Path(__file__).with_name(name) for name in NAMES]
    if there := [path.name for path in paths if path.exists()]:
        sys.exit(f"{', '.join(there)}: a stored file is never written again.")
    with tempfile.TemporaryDirectory() as folder, chdir(folder), RedisServer() as redis:
        patch = pytest.MonkeyPatch()
        patch.setenv("WAKELINE_MACHINE", "box")
        rig = Rig(redis.url, Path(folder) / "home", patch)
        with Watching(rig, patch) as watching:
            made = make(rig, watching)
    for path, data in zip(paths, made, strict=True):
        path.write_bytes(data)


if __name__ == "__main__":
    main()
