"""The files and the jobs of the home that make.py stores."""

from functools import partial

from gateway_bridge.catalog import Catalog
from tests.stored.settings import EVERY_SETTING, HOME_SETTINGS
from wakeline.model.targets import Target
from wakeline.operations import jobs
from wakeline.operations.context import Context
from wakeline.operations.job_files import apply_job_files

# Nothing is sent: `deliver` in steps.py plays the sender.
HOOK, CHAT = "webhook:http://hooks.invalid/", Target("telegram", "42")
HOOK_SECRET = "made-up-hook-secret"
ENV = f"""\
TELEGRAM_BOT_TOKEN=1:made-up-token
TELEGRAM_ALLOWED_USERS=7
TELEGRAM_API_URL=http://chat.invalid
HOOK_SECRET={HOOK_SECRET}
MAIL_PASSWORD=made-up-password
SITE_URL=http://site.invalid
"""
FILES = {
    ".env": ENV,
    "SOUL.md": "Be brief.\n",
    "active_profile": "default\n",
    "scripts/report.sh": "#!/bin/sh\necho ok\n",
    "skills/news/SKILL.md": "---\nname: news\ndescription: Reads the news.\n---\nRead it.\n",
    "plugins/shout/plugin.yaml": "name: shout\n",
    "plugins/shout/__init__.py": "def register(ctx):\n    ctx.register_command('shout', str.upper)\n",
    "memories/MEMORY.md": "The server is in the cellar.\n",
    "workspace/app.log": "started\n",
    "cron/jobs.yaml": "- {id: filed, schedule: '@daily', command: date}\n",
    "profiles/work/config.yaml": EVERY_SETTING,
    "profiles/work/.env": "MODEL_KEY=made-up-key\n",
}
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
    "url": ("url ${SITE_URL} selector h1", {"text": "News."}),
    "event": ("event deploy", {"text": "Deployed."}),
    "silence": ("silence 3d", {"note": "Ask.", **AGENT}),
}  # fmt: skip
# These never run. They have the fields and the triggers that no step in history.py or unfinished.py needs.
WORK_JOBS = {
    "job": ("0 8 * * *", {"name": "日报", "text": "早"}),
    "dump": (
        "0 3 * * *",
        {"command": "pg_dump | gzip", "container": "app/db", "user": "postgres", "pipefail": True}
        | {"verify": "test -s dump", "tags": ["backup"], "jitter": "5m", "active_hours": "01:00-06:00"}
        | {"alert_to": f"{HOOK}alerts", "alert_after": 2, "expect_every": "26h", "wait_for_outage": "2h"},
    ),
    "migrated": (
        {"kind": "rrule", "rules": ["FREQ=WEEKLY;INTERVAL=2"], "start": "2091-01-02T09:00:00"}
        | {"except_days": ["12-24"], "except_holidays": "DE-BY"},
        {"prompt": "Look.", "came_from": "openclaw", "reasoning": "high", "ack_max_chars": 300, "media_lines": True}
        | {"require_approval": "terminal", "approval_timeout": "2h"}
        | {"budget": {"run_tokens": 900, "run_cost": 1, "daily_cost": 2, "monthly_tokens": 90_000, "monthly_cost": 9}},
    ),
    "workdays": (
        {"kind": "rrule", "rules": ["FREQ=DAILY;BYHOUR=9;BYMINUTE=0;BYSECOND=0"], "workdays": "DE-BY"},
        {"text": "Work.", "always_send": True, "format": "markdown"},
    ),
    "links": (
        {"kind": "url", "url": "http://site.invalid/", "selector": "a", "attribute": "href", "unordered": True}
        | {"headers": {"X-Team": "ops"}, "charset": "cp1252", "ignoring": "ads", "checked": "0 9 * * *"},
        {"text": "Links:"},
    ),
    "orders": ("url http://site.invalid/orders json data.orders items id", {"text": "Orders:"}),
    "mail": (
        "mail imaps://mail.invalid/INBOX user ada password ${MODEL_KEY} from bank subject bill",
        {"text": "Mail:"},
    ),
    "calendar": ("calendar http://site.invalid/ada.ics 15m before", {"text": "Soon:"}),
}  # fmt: skip


def work_context(rig):
    return Context(rig.home.profile("work"), Catalog(), rig.store)


def use_site(rig, site):
    """Points the watchers at a test's own site. Their jobs name it by a variable, so their baselines still fit."""
    rig.profile.env_file.write_text(ENV.replace("http://site.invalid", site.url))


def turn_to(watching, job_id):
    """Makes this the watcher that `watching` checks."""
    watching.watched = partial(type(watching).watched, watching, job_id)
    watching.restart()


def furnish(rig, watching):
    for name, text in FILES.items():
        (rig.home.root / name).parent.mkdir(parents=True, exist_ok=True)
        (rig.home.root / name).write_text(text)
    rig.home.make_folders()
    rig.configure(HOME_SETTINGS)
    use_site(rig, watching.site)
    (rig.profile.scripts / "report.sh").chmod(0o750)
    (rig.profile.scripts / "link").symlink_to("report.sh")
    for job_id, (schedule, fields) in JOBS.items():
        rig.create(schedule, id=job_id, **fields)
    apply_job_files(rig.context)

    watching.site.body = "<h1>News</h1>"
    for job_id in ("file", "process", "command", "url"):
        turn_to(watching, job_id)
        watching.check()
    rig.store.watchers.set_trouble(watching.watched(), "HTTP 503")


def furnish_work(rig):
    for job_id, (schedule, fields) in WORK_JOBS.items():
        jobs.create_job(work_context(rig), {"id": job_id, "schedule": schedule, **fields})
