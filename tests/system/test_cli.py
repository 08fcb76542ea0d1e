"""The command line: exit codes, JSON, tables and completion. No service runs here."""

import json
import subprocess
import sys
from datetime import UTC, datetime

import pytest

from console.cli.arguments import hoist_profile
from tests.support.redis_server import RedisServer


@pytest.fixture
def cli(wakeline):
    with RedisServer() as redis:
        wakeline.env["WAKELINE_REDIS_URL"] = redis.url
        yield wakeline


def test_next_and_a_dry_run_need_no_redis(wakeline):
    after = ["--tz", "Europe/Berlin", "--after", "2026-03-28T23:53:00+01:00", "--count", 2]
    times = wakeline.json("cron", "next", "30 2 * * *", *after)
    assert times == ["2026-03-29T03:00:00+02:00", "2026-03-30T02:30:00+02:00"]
    file = wakeline.user_home / "jobs.yaml"
    file.write_text("- {name: a, schedule: weekdays at 08:30, command: date}\n- {name: b, schedule: 1h}")
    report = wakeline.json("cron", "import", file, "--dry-run", "--tz", "Asia/Tokyo", code=1)
    assert report["jobs"][0]["next_run_at"].endswith("T08:30:00+09:00")
    assert [problem["where"] for problem in report["problems"]] == [f"{file}: jobs[1] ('b')"]
    assert "Run `wakeline up`" in wakeline("cron", "list", code=1).stderr


def test_a_jobs_life(cli):
    hour = (datetime.now(UTC).hour + 12) % 24  # so that no slot falls within the test
    told = cli(
        "cron",
        "create",
        f"every day at {hour:02}:00",
        "--name",
        "n",
        "--command",
        "date",
        "--deliver",
        "webhook:http://h/x",
    )
    assert told.stdout.count(f"T{hour:02}:00:00+00:00") == 3
    assert "on the host" in told.stdout and "to webhook:http://h/x, when it prints something" in told.stdout
    assert "No worker is working" in told.stderr

    job = cli.json(
        "cron", "update", "n", "--text", "hi", "--env", "A=1", "--unset", "deliver", "--max-fires", 3
    )
    assert (job["kind"], job["command"], job["deliver"], job["until"]["max_fires"]) == (
        "message",
        None,
        "local",
        3,
    )
    assert cli.json("cron", "pause", "n")["enabled"] is False
    assert [job["state"] for job in cli.json("cron", "list")] == ["paused"]
    assert cli.json("cron", "resume", job["id"])["next_run_at"]

    run = cli.json("cron", "run", "n")
    contract = (
        "id job_id status reason attempt worker scheduled_at started_at finished_at exit_code stdout stderr"
    )
    assert run.keys() >= {*contract.split(), "output", "usage", "deliveries"}
    assert cli.json("status", code=1)["backlog"] == 1
    assert cli.json("runs", "cancel", run["id"])["status"] == "cancelled"
    assert "already ended" in cli("runs", "cancel", run["id"], code=1).stderr
    cli("cron", "remove", "n")
    assert [found["id"] for found in cli.json("runs", "list", job["id"])] == [run["id"]]


@pytest.mark.parametrize(
    ("args", "code", "words"),
    [
        (["cron", "create", "* */15 * * * *", "--command", "x"], 2, "schedule: "),
        (["cron", "create", "1h", "--command", "x", "--tz", "Berlin"], 2, "Europe/Berlin"),
        (["cron", "create", "1h", "--command", "x", "--cwd", "/etc"], 2, "sandbox.allowed_dirs"),
        (
            ["cron", "create", "1h", "--command", "x", "--deliver", "pigeon"],
            2,
            "deliver: there is no platform",
        ),
        (["cron", "create", "1h", "--comand", "x"], 2, "--command"),
        (["cron", "create", "2020-01-01T00:00", "--text", "x"], 2, "in the past"),
        (["cron", "import", "absent.json"], 2, "absent.json"),
        (["cron", "show", "nothing"], 1, "there is no job 'nothing'"),
        (["cron", "show", "\udcff"], 2, "not valid UTF-8"),
        (["outbox", "retry", "nothing"], 1, "there is no message"),
        (["cron", "list", "-p", "../x"], 2, "there is no profile"),
        (["worker", "--queues", "a b"], 2, "is not a queue"),
    ],
)
def test_bad_input_names_its_cause_and_stores_nothing(cli, args, code, words):
    done = cli(*args, code=code)
    assert words in done.stderr and done.stdout == ""
    assert cli.store.jobs.count("default") == 0


def test_the_profile_comes_from_the_flag_then_the_variable_then_the_file(cli):
    for name in ("flag", "variable", "file"):
        (cli.home / "profiles" / name).mkdir(parents=True)

    def profile(*args):
        return json.loads(cli(*args, "status", "--json", code=1).stdout)["profile"]

    (cli.home / "active_profile").write_text("file\n")
    assert profile() == "file"
    cli.env["WAKELINE_PROFILE"] = "variable"
    assert (profile(), profile("-p", "flag")) == ("variable", "flag")
    assert cli.json("status", "--profile=flag", code=1)["profile"] == "flag"


def test_users_text_stays_text(cli):
    cli.create("1h", "--name", "[bold]x[/bold] :smile:", "--command", "echo \x1b]0;title\x07")
    assert "[bold]x[/bold] :smile:" in cli("cron", "list").stdout
    assert r"echo \x1b]0;title\x07" in cli("cron", "show", "job").stdout


@pytest.mark.parametrize(
    ("words", "offered"), [("wakeline cron pa", "pause"), ("wakeline cron show ba", "backup")]
)
def test_completion(cli, words, offered):
    cli.create("1h", "--command", "true", job_id="backup")
    cli.env |= {
        "_WAKELINE_COMPLETE": "complete_bash",
        "COMP_WORDS": words,
        "COMP_CWORD": str(words.count(" ")),
    }
    assert cli().stdout.split() == [offered]


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--until never", "you remove it"),
        ("--until never --max-fires 3", "run 3"),
        ("--until 2099-01-02T03:04 --tz UTC --max-fires 3", "2099-01-02T03:04:00+00:00, or run 3"),
    ],
)
def test_a_job_says_how_it_ends(cli, flags, words):
    shown = cli("cron", "create", "every 1h", "--command", "true", *flags.split()).stdout
    assert ["until", words] in [line.split(maxsplit=1) for line in shown.splitlines()]


def test_the_command_line_starts_without_the_heavy_libraries():
    heavy = {"celery", "docker", "httpx2", "croniter"}
    code = f"import sys, console.cli.app as cli; cli.build_app(); print(*{heavy} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""


@pytest.mark.parametrize(
    ("words", "unneeded"),
    [
        ("--version", {"redis", "wakeline.config"}),
        ("docs", {"redis", "wakeline.operations"}),
        ("cron list", {"gateway_bridge.sending", "console.cli.cron_edit", "yaml"}),
        ("cron pause none", {"gateway_bridge.sending", "console.cli.cron_files", "rich"}),
    ],
)
def test_a_short_command_loads_only_what_it_needs(cli, words, unneeded):
    code = (
        "import atexit, sys, console.main; atexit.register(lambda: print(*sys.modules)); console.main.main()"
    )
    done = subprocess.run(
        [sys.executable, "-c", code, *words.split()], env=cli.env, capture_output=True, text=True
    )
    loaded = set(done.stdout.splitlines()[-1].split())
    assert "typer" in loaded and "Traceback" not in done.stderr
    assert loaded & unneeded == set()


@pytest.mark.parametrize("flag", ["--arg", "--args"])
def test_a_scripts_argument_is_not_taken_for_the_profile(flag):
    words = ["cron", "create", "1h", flag, "-p", flag, "--profile=theirs"]
    assert hoist_profile([*words, "-p", "ours"]) == ["-p", "ours", *words]


def test_a_file_that_makes_a_hook_says_how_to_get_its_url(cli):
    file = cli.user_home / "jobs.yaml"
    for command in ("apply", "import"):
        file.write_text(f"- {{id: by-{command}, schedule: hook, text: hello}}")
        assert f"`wakeline cron hook by-{command}` prints" in cli("cron", command, file).stdout
    assert cli.json("cron", "hook", "by-apply")["path"].startswith("/hooks/")


@pytest.mark.parametrize("profile", ["", "-p default", "--profile default", "--profile=default"])
def test_a_try_holds_a_command_back_however_the_profile_is_given(cli, profile):
    cli.env["WAKELINE_TRY"] = "1"
    told = cli("cron", "create", "every 1h", "--command", "true", *profile.split())
    assert "Not done, because this run is a try" in told.stderr
    assert cli.json("cron", "list") == []
