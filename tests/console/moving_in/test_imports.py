"""`cron import` of other programs' files. No worker runs their commands, and no bridge sends to their chats."""

import json
import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from console.moving_in.importers import crontab
from console.moving_in.importers.importing import import_text
from tests.support.moving import alone, command, write_tree
from tests.support.paths import TESTS
from tests.support.rig import START
from wakeline.common.errors import BadInput
from wakeline.operations import jobs
from wakeline.operations.imports import import_jobs
from wakeline.operations.job_files import apply_job_files
from wakeline.schedules import parse_zone

CASES = TESTS / "cases" / "import"


@pytest.fixture(autouse=True)
def _alone(rig, tmp_path, monkeypatch):
    alone(rig, tmp_path, monkeypatch)
    monkeypatch.setattr(crontab, "user_name", lambda: "root")


def load(rig, given, **options):
    text = (CASES / given).read_text() if isinstance(given, str) else json.dumps(given)
    return import_text(rig.context, text, "f", **options)


def one(rig, entry):
    report = load(rig, [{"id": "job", **entry}])
    assert report.applied, report.problems
    return report.applied[0].stored


def told(report, job_id):
    return " ".join(problem.message for problem in report.problems if job_id in problem.where)


def facts(rig):
    return [(s.job, s.state, s.fires, s.next_run_at, s.paused_reason) for s in jobs.list_jobs(rig.context)]


@pytest.mark.parametrize("case", sorted(f"{path.parent.name}/{path.name}" for path in CASES.glob("*/*")))
def test_a_case_is_imported_whole_fires_nothing_and_round_trips(rig, case):
    text = (CASES / case).read_text()
    if case.startswith("crontab"):
        count = len(re.findall(r"^[0-9*@]", text, re.MULTILINE))
    else:
        count = len(document["jobs"] if isinstance(document := json.loads(text), dict) else document)
    rig.wait(1)  # off the full minute
    report = load(rig, case)
    errors = [problem.where for problem in report.problems if problem.severity == "error"]
    # A template, with a placeholder for the user in all lines but one.
    assert errors == ([f"f, line {n}" for n in (5, 6, 7, 9)] if case == "crontab/07.txt" else [])
    assert len(report.applied) + len(errors) == count
    # Case 14 has nothing that a file of ours could not have.
    assert report.format.endswith("wakeline" if case == "hermes/14.json" else case.split("/")[0])
    rig.tick()
    assert rig.broker == []

    before = jobs.list_jobs(rig.context)
    rig.wait(1)
    assert {applied.change for applied in load(rig, case).applied} == {"unchanged"}
    assert jobs.list_jobs(rig.context) == before

    kept, exported = facts(rig), jobs.export_jobs(rig.context)
    rig.reset()
    rig.wait(2)
    again = load(rig, exported)
    assert (again.format, again.failed, facts(rig)) == ("wakeline", False, kept)


def test_hermes_jobs_keep_their_meaning(rig):
    report = load(rig, "hermes/written-by-0.19.json")
    script, limited, prompt, gated = map(
        rig.job, ("6d00db0feb04", "70a1c22976de", "d2778bf884a5", "5565f966a7aa")
    )
    job = script.job
    assert (job.kind, job.script, job.interpreter, job.cwd) == (
        "script",
        "ok.sh",
        "bash",
        str(rig.profile.scripts),
    )
    assert (job.runtime, job.keep_children, job.timeout, job.silent) == ("host", True, 3600, False)
    assert "SSH_AUTH_SOCK" in job.env_allowlist and "ok.sh is not a file" in told(report, job.id)
    assert script.next_run_at == START + timedelta(minutes=4, seconds=43.611)
    assert (limited.job.repeat, limited.job.cwd) == (3, "/home/user/project")
    assert (rig.job("a63579dcb2b9").state, rig.job("a63579dcb2b9").paused_reason) == ("paused", "example")
    assert rig.job("844078991239").state == "completed"
    job = prompt.job
    assert (job.skills, job.model, job.toolsets, job.runtime) == (("brief",), "example-model", ("web",), None)
    assert (job.deliver, job.origin.target) == ("origin", "telegram:123")
    for word in (
        "provider, base_url: not honoured",
        "attach_to_session",
        "TELEGRAM_BOT_TOKEN",
        "skill 'brief'",
    ):
        assert word in told(report, job.id)
    job = gated.job
    assert (job.script, job.context_from, job.deliver) == (
        "gate.py",
        ("6d00db0feb04",),
        "telegram:-100123:17,discord",
    )


def test_the_oddities_of_hermes_files(rig):
    report = load(rig, "hermes/05.json")
    listing = rig.job("a0b0c000000b")
    assert (listing.state, listing.fires, listing.job.repeat, listing.job.deliver) == (
        "paused",
        123,
        999,
        "local",
    )
    assert "D:\\Notes is a Windows path" in told(report, "a0b0c000000b")
    assert "UTC-04:00" in str(report.problems)
    assert "UTC-04:00" not in str(load(rig, "hermes/05.json", zone=parse_zone("America/New_York")).problems)
    load(rig, "hermes/05.json")
    assert rig.job("a0b0c000000b").job.tz == "America/New_York"
    assert load(rig, "hermes/10.json").applied[0].stored.job.model is None
    first, *_, last = (applied.stored.job for applied in load(rig, "hermes/04.json").applied)
    assert (first.deliver, first.skills, last.deliver) == ("local", ("skill-1",), "telegram,email")
    load(rig, "hermes/01.json")
    assert rig.job("a0b0c0000002").job.deliver == "origin"


def test_a_file_that_hermes_has_gone_on_writing_changes_nothing(rig):
    entry = {"no_agent": True, "script": "a.sh", "schedule": {"kind": "interval", "minutes": 10}}
    first = one(rig, {**entry, "next_run_at": "2091-01-01T07:03:00Z"})
    later = one(rig, {**entry, "next_run_at": "2091-01-01T07:13:41Z", "repeat": {"completed": 1}})
    assert (later.job, later.next_run_at) == (first.job, START + timedelta(minutes=3))


def test_runs_left_and_a_spent_one_shot(rig):
    script = {"no_agent": "true", "script": "a.sh"}
    one(rig, {**script, "schedule": "every 1m", "repeat": {"times": "3", "completed": "2"}})
    early = {
        "id": "early",
        "schedule": {"kind": "once", "run_at": "2091-01-01T07:02:00Z"},
        "state": "completed",
    }
    assert one(rig, {**script, **early, "enabled": False}).state == "completed"
    rig.tick(after=60), rig.tick(after=60), rig.tick(after=60)
    assert (len(rig.runs()), rig.job().state, rig.runs("early")) == (1, "completed", [])


@pytest.mark.parametrize(
    ("program", "expr", "ours"),
    [
        ("hermes", "0 9 */2 * 1", "0 9 1-31/2 * 1"),
        ("hermes", "5/20 22-2 * * *", "5-59/20 22-23,0-2 * * *"),
        ("hermes", "30 9 * * * 0", "30 9 * * *"),
        ("openclaw", "0 30 9 ? * MON", "30 9 * * MON"),
        ("openclaw", "*/15 * * * * *", 15),
        ("openclaw", "0,30 0 9 * * *", None),
    ],
)
def test_another_dialect_of_cron_fires_at_the_same_times(rig, program, expr, ours):
    action = {"prompt": "a", "no_agent": False} if program == "hermes" else {"payload": {"message": "a"}}
    report = load(rig, [{"schedule": {"kind": "cron", "expr": expr}, **action}])
    found = [
        getattr(s := applied.stored.job.schedule, "expr", None) or s.seconds for applied in report.applied
    ]
    assert (found, report.failed) == (([ours], False) if ours else ([], True))


def test_a_hermes_file_in_its_home_keeps_its_scripts_zone_python_and_variables(rig, tmp_path, monkeypatch):
    monkeypatch.setenv("TZ", "America/Lima")
    entry = {"id": "job", "no_agent": True, "script": "a.py", "schedule": "0 9 * * *"}
    files = {
        "cron/jobs.json": [entry, {"id": "ask", "prompt": "a", "schedule": "1h"}],
        "scripts/a.py": "#!/bin/false\nos.environ['SHOP_KEY'], os.environ['OPENAI_API_KEY']",
        "config.yaml": "timezone: Asia/Tokyo\ncron: {script_timeout_seconds: 90}\nplatform_toolsets: {cron: [web]}",
        ".env": "SHOP_KEY=hunter2\nOPENAI_API_KEY=hunter3\nUNUSED=1",
        "hermes-agent/venv/bin/python": "",
    }
    home = write_tree(tmp_path / "hermes", files)
    (home / "hermes-agent/venv/bin/python").chmod(0o755)
    unit = f'[Service]\nEnvironment="PATH=/opt/bin:/bin"\nEnvironment="HERMES_HOME={home}"\n'
    write_tree(Path.home(), {".config/systemd/user/hermes-gateway.service": unit})
    said = command("cron", "import", home / "cron/jobs.json")
    job = rig.job().job
    assert (job.script, job.cwd) == (str(home / "scripts/a.py"), str(home / "scripts"))
    assert (job.interpreter, job.tz, job.timeout) == (
        str(home / "hermes-agent/venv/bin/python"),
        "Asia/Tokyo",
        90,
    )
    assert job.env == {"HERMES_HOME": str(home), "PATH": "/opt/bin:/bin", "TZ": "America/Lima"}
    assert {"SHOP_KEY", "OPENAI_API_KEY", "UNUSED"} & set(job.env_allowlist) == {"SHOP_KEY"}
    assert (rig.job("ask").job.toolsets, rig.job("ask").job.runtime) == (("web",), None)
    assert "Asia/Tokyo, as Hermes" in said and "SHOP_KEY is not set" in said and "hunter" not in said


def test_openclaw_jobs_keep_their_meaning(rig):
    def read(case):
        report = load(rig, f"openclaw/{case}.json")
        return report, [applied.stored for applied in report.applied]

    _, (once, mail, copy, _) = read("01")
    assert (once.state, mail.job.tz, mail.job.deliver) == ("completed", "Asia/Makassar", "telegram:100000001")
    assert (copy.job.deliver, copy.job.prompt[-20:]) == ("local", ' "$(date +%Y-%m-%d)"')
    report, (patrol, note, _) = read("02")
    assert (patrol.job.schedule.seconds, patrol.job.model, note.job.deliver) == (
        600,
        "vendor/model-a",
        "whatsapp",
    )
    assert "no platform 'whatsapp'" in told(report, "morning-note")
    report, (check, _, notes) = read("05")
    assert (check.state, check.job.deliver, notes.job.deliver) == ("paused", "telegram:1000000001", "local")
    assert notes.job.schedule.anchor == datetime.fromtimestamp(1774185828.124, UTC)
    assert "payload.lightcontext: not honoured" in told(report, check.job.id)
    assert read("03")[1][0].job.timeout == 300
    assert read("07")[1][0].job.command == ("sh", "-lc", "npx tsx scripts/step-1.ts")


@pytest.mark.parametrize(
    ("fields", "target"),
    [
        ({"delivery": {"channel": "telegram", "to": "-100123:topic:7"}}, "telegram:-100123:7"),
        ({"delivery": {"channel": "discord", "to": "user:12"}}, "discord:@12"),
        ({"delivery": {"channel": "slack", "to": "channel:C12", "threadId": "1.2"}}, "slack:C12:1.2"),
        ({"delivery": {"mode": "webhook", "to": "http://127.0.0.1:9/a"}}, "webhook:http://127.0.0.1:9/a"),
        ({"sessionKey": "agent:main:telegram:group:-100123:topic:7"}, "telegram:-100123:7"),
        ({"delivery": {"channel": "whatsapp", "to": "+1555"}}, "origin"),
    ],
)
def test_a_system_event_is_a_wake_in_its_chat_that_does_not_expire(rig, fields, target):
    payload = {"kind": "systemEvent", "text": "Stretch"}
    job = one(rig, {"schedule": {"kind": "every", "everyMs": "60000"}, "payload": payload, **fields}).job
    assert (job.kind, job.note, job.deliver, job.expires) == ("wake", "Stretch", target, None)


def test_a_message_for_a_platform_that_we_lack_is_dead_with_its_cause(rig):
    one(rig, {"no_agent": True, "script": "a.sh", "schedule": "1h", "deliver": "whatsapp"})
    (delivery,) = rig.result("hello").deliveries
    assert delivery.status == "dead" and "no platform 'whatsapp'" in delivery.reason


def test_a_foreign_file_in_the_place_of_our_own_says_what_to_do(rig):
    rig.profile.job_files[0].write_text((CASES / "hermes/10.json").read_text())
    assert "use `wakeline cron import`" in apply_job_files(rig.context).problems[0].message


def test_an_imported_job_can_be_mended_one_fault_at_a_time(rig):
    origin = {"platform": "telegram", "chat_id": 1}
    one(
        rig,
        {"prompt": "a", "schedule": "1h", "workdir": "/no/where", "deliver": "whatsapp", "origin": origin},
    )
    jobs.update_job(rig.context, "job", {"deliver": "local"})
    job = jobs.update_job(rig.context, "job", {"cwd": None}).job
    assert (job.cwd, job.deliver) == (None, "local")


def test_a_folder_that_a_watcher_and_its_action_both_lack_is_named_once(rig):
    schedule = {"kind": "command", "command": "true"}
    report = load(rig, {"jobs": [{"id": "job", "schedule": schedule, "command": "true", "cwd": "absent"}]})
    assert told(report, "job").count("absent is not a folder") == 1


def test_the_host_is_approved_once_and_never_by_a_dry_run(rig, tmp_path):
    config = "# mine\ntimezone: UTC\nsandbox:\n  memory: 1g\n"
    rig.profile.config_file.write_text(config)
    (file := tmp_path / "tab").write_text("@daily a\nHOME=/usr/share\n@daily b")
    assert command("cron", "import", file, "--dry-run", "--allow-host", "--json")["problems"] == []
    (problem,) = command("cron", "import", file, "--json")["problems"]
    assert "--allow-host" in problem["message"] and rig.profile.config_file.read_text() == config
    command("cron", "import", file, "--allow-host")
    sandbox = rig.profile.sandbox
    assert (sandbox.allow_host, sandbox.allowed_dirs, sandbox.memory) == (True, ("/usr/share",), 2**30)
    assert rig.profile.config_file.read_text().startswith("# mine")
    assert command("cron", "import", file, "--json")["problems"] == []


def test_a_line_whose_times_were_edited_is_not_doubled_in_silence(rig):
    old = import_text(rig.context, "0 1 * * * a\n0 1 * * * b", "f").applied[0].stored.job.id
    (problem,) = import_text(rig.context, "0 2 * * * a", "f").problems
    assert f"cron remove {old}" in problem.message


def test_every_kind_of_job_round_trips_and_an_export_changes_nothing_at_home(rig):
    entries = [
        {
            "prompt": "a",
            "toolsets": [],
            "budget": "$2",
            "skills": ["s"],
            "pause_after": 0,
            "quiet_hours": "off",
        },
        {"note": "a", "schedule": "silence 3d", "until": {"max_fires": 2}, "dedup": "off"},
        {"text": "no", "schedule": "file ~/a.log matching 'E\\d+'", "origin": "ntfy:a", "deliver": "local"},
        {"script": "a.py", "args": ["08:30", ""], "interpreter": "python3", "schedule": "@reboot"},
        {
            "command": ["a"],
            "runtime": "container",
            "memory": "1g",
            "cpus": 0.5,
            "network": "none",
            "mounts": "/tmp",
        },
        {
            "command": "a",
            "schedule": "url http://127.0.0.1:9/ matching a",
            "env": {"A": ""},
            "enabled": False,
        },
    ]
    assert not import_jobs(rig.context, [{"schedule": "every 7s", **entry} for entry in entries], "f").failed
    rig.profile.job_files[0].write_text('{"command": "from a file", "schedule": "1h"}')
    apply_job_files(rig.context)
    kept, exported = facts(rig), json.loads(command("cron", "export"))
    assert [applied.change for applied in load(rig, exported).applied] == ["unchanged"] * 7
    rig.reset()
    assert (load(rig, exported).failed, facts(rig)) == (False, kept)


def test_a_finished_wake_stays_finished_through_an_export(rig):
    entry = {"id": "job", "note": "a", "schedule": "1h", "until": "done", "state": "completed"}
    import_jobs(rig.context, entry, "f")
    exported = jobs.export_jobs(rig.context)
    rig.reset()
    import_jobs(rig.context, exported, "f")
    assert rig.job().state == "completed"


_ANY = st.recursive(
    st.one_of(st.none(), st.booleans(), st.integers(), st.floats(-1e300, 1e300), st.text(max_size=12)),
    lambda inner: st.one_of(
        st.lists(inner, max_size=2), st.dictionaries(st.text(max_size=5), inner, max_size=2)
    ),
    max_leaves=3,
)
_SAMPLES = [
    entry
    for case in ("hermes/written-by-0.19", "openclaw/01", "openclaw/05", "openclaw/07")
    for entry in json.loads((CASES / f"{case}.json").read_text())["jobs"]
]


@given(st.data())
def test_any_value_in_any_field_is_a_job_or_a_problem(rig, data):
    entry = json.loads(json.dumps(data.draw(st.sampled_from(_SAMPLES))))
    parts = [entry, *(value for value in entry.values() if isinstance(value, dict))]
    part, name = data.draw(st.sampled_from([(part, name) for part in parts for name in part]))
    part[name] = data.draw(_ANY)
    with suppress(BadInput):
        report = load(rig, [entry], dry_run=True)
        assert len(report.applied) + report.failed == 1
