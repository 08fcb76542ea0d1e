"""While `up` runs, it does the reading for the commands that list. They print what they would have by themselves."""

import os
import pty
import signal
import stat
import subprocess
import sys
import termios
from contextlib import suppress

import pytest

from console.cli.terminal import write
from console.listings import asking
from console.listings.asking import listing_from_up
from tests.support.deployment import Deployment

# The real command, except that it waits for a busy `up`. At its end it tells which libraries it has loaded.
PATIENT_COMMAND = """
import atexit, sys
from console import main
from console.listings import asking
asking.PATIENCE_SECONDS = 60
atexit.register(lambda: print(*sorted({"pydantic", "redis", "typer"} & sys.modules.keys()), file=sys.stderr))
main.main()
"""
# `up` does not have this variable, so a command that has it runs by itself.
BY_ITSELF = {"WAKELINE_PROFILE": "default"}


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with Deployment(tmp_path_factory.mktemp("up")) as wakeline:
        wakeline.process = wakeline.up()
        name = "备份 of the photos, with a name that must be wrapped"
        wakeline.last_run = wakeline.run_once("--command", "echo é", "--name", name, "--tag", "nightly")
        wakeline("profile", "create", "work")
        wakeline("-p", "work", "cron", "create", "every 1d", "--id", "at-work", "--text", "Hello")
        yield wakeline


@pytest.fixture(autouse=True)
def patience(monkeypatch):
    monkeypatch.setattr(asking, "PATIENCE_SECONDS", 60)


@pytest.fixture
def wakeline(running, monkeypatch):
    act_as_a_command_of(running, monkeypatch)
    return running


def act_as_a_command_of(wakeline, monkeypatch):
    for name in ("WAKELINE_HOME", "TZ"):
        monkeypatch.setenv(name, wakeline.env[name])


def in_a_terminal(wakeline, variables):
    """What `cron list` shows in a narrow terminal, and the libraries that it has loaded."""
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 90))
    env = {**wakeline.env, "TERM": "xterm", "NO_COLOR": "", "COLUMNS": "", **variables}
    command = [sys.executable, "-c", PATIENT_COMMAND, "cron", "list"]
    done = subprocess.run(command, env=env, stdin=theirs, stdout=theirs, stderr=subprocess.PIPE, check=True)
    os.close(theirs)
    shown = b""
    with suppress(OSError):  # Linux's way to say that all has been read
        while part := os.read(ours, 4096):
            shown += part
    os.close(ours)
    return shown.decode(), done.stderr.decode().split()


def test_a_terminal_gets_the_same_table_without_the_heavy_libraries(wakeline):
    table, libraries = in_a_terminal(wakeline, {})
    assert libraries == []
    assert "\x1b[32msucceeded" in table and len(table.splitlines()) > 2
    assert in_a_terminal(wakeline, BY_ITSELF) == (table, ["pydantic", "redis", "typer"])


@pytest.mark.parametrize(
    "words",
    [
        "cron list --json",
        "cron list --tag nightly",
        "-p work cron list",
        "runs list job",
        "runs list --failed",
        "runs show {id}",
        "runs show {id} --json",
    ],
)
def test_up_answers_what_the_command_would_print(wakeline, words, capsys, monkeypatch):
    args = words.format(**wakeline.last_run).split()
    for kind, values in listing_from_up(args):
        write(kind, *values)
    printed = capsys.readouterr()
    monkeypatch.setattr(wakeline, "env", wakeline.env | BY_ITSELF)
    alone = wakeline(*args)
    assert alone.stdout and (printed.out, printed.err) == (alone.stdout, alone.stderr)


@pytest.mark.parametrize(
    "words",
    [
        "cron list --help",
        "cron list extra",
        "-p nobody cron list",
        "runs show none",
        "runs list --limit 9999",
    ],
)
def test_help_errors_and_long_lists_are_left_to_the_command(wakeline, words):
    assert listing_from_up(words.split()) is None


def test_up_runs_nothing_but_listings(wakeline, monkeypatch):
    monkeypatch.setattr(asking, "is_listing", lambda args: True)
    assert listing_from_up(["cron", "remove", "job"]) is None
    assert wakeline.store.jobs.get("default", "job")


@pytest.mark.parametrize("name", asking.VARIABLES)
def test_a_command_with_other_variables_runs_by_itself(wakeline, monkeypatch, name):
    monkeypatch.setenv(name, "work")
    assert listing_from_up(["cron", "list"]) is None


def test_another_installation_runs_by_itself(wakeline, monkeypatch):
    monkeypatch.setattr(asking, "_INSTALLATION", ["/another/venv", *asking._INSTALLATION[1:]])
    assert listing_from_up(["cron", "list"]) is None


def test_only_the_owner_can_open_the_socket(wakeline):
    assert stat.S_IMODE((wakeline.home / "state" / asking.SOCKET_NAME).stat().st_mode) == 0o600


def test_a_frozen_up_does_not_hang_the_command(wakeline):
    wakeline.process.send_signal(signal.SIGSTOP)
    try:
        assert [job["id"] for job in wakeline.json("cron", "list")] == ["job"]
    finally:
        wakeline.process.send_signal(signal.SIGCONT)
    assert listing_from_up(["cron", "list"])


@pytest.mark.slow
def test_up_stops_answering_once_its_code_has_changed(tmp_path, monkeypatch):
    library = tmp_path / "library" / "sitecustomize.py"  # Python loads it at its start
    library.parent.mkdir()
    library.write_text("VERSION = 1")
    with Deployment(tmp_path) as wakeline:
        wakeline.env["PYTHONPATH"] = os.pathsep.join([str(library.parent), *sys.path])
        wakeline.up()
        act_as_a_command_of(wakeline, monkeypatch)
        assert listing_from_up(["cron", "list"])
        library.write_text("VERSION = 2")
        assert listing_from_up(["cron", "list"]) is None
