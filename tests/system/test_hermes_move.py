"""A home that the real Hermes Agent wrote and ran moves in, and its jobs say what they said under Hermes."""

import getpass
import json
import subprocess
import venv
from datetime import datetime

import pytest

from tests.support.hermes import HermesHome
from tests.support.ntfy_server import NtfyServer, installed
from tests.support.sshd import sshd
from tests.support.waiting import until

TOPIC = "private-moved"
SCRIPTS = {
    "news.sh": 'set -e\ncd ~/project\ngit fetch --quiet\necho "new: $(git unmerged)"',
    "nas.bash": 'ssh -F ~/.ssh/config "$NAS_HOST" \'echo "ssh from ${SSH_CLIENT%% *}"\'',
    "ledger.sh": 'source ~/venvs/books/bin/activate\npython -c "import books; print(books.TOTAL)"',
    # Hermes ignores the first line: its own Python runs it, in the script's folder.
    "stats/report.py": """#!/usr/bin/env python3
import os, sys
import fire, units
print(os.path.realpath(sys.prefix), open("limit.txt").read().strip(), units.NAME, sys.stdin.read() or "no input")
print(open(os.path.join(os.environ["HERMES_HOME"], "scripts/stats/limit.txt")).read())
print("the model's key:", os.environ.get("OPENROUTER_API_KEY"))""",
    "stats/units.py": "NAME = 'GB'",
    "stats/limit.txt": "500",
    "no-suffix": "print('Python, though nothing says so')",
    "clock.sh": 'date +%Z; echo "${#CITY} letters"',
    "beside.sh": "cat beside.txt > /dev/null",
    "beside.txt": "",
    "quiet.sh": "true",
    "gate.py": "print('Nothing new.')\nprint('{\"wakeAgent\": false}')",
    "disk.sh": "echo 91% full",
}
JOBS = {
    "news": ["0 9 * * 1-5", "--no-agent", "--script", "news.sh"],
    "nas": ["every 6h", "--no-agent", "--script", "nas.bash"],
    "ledger": ["0 7 1 * *", "--no-agent", "--script", "ledger.sh", "--repeat", "5"],
    "stats": ["every 1d", "--no-agent", "--script", "stats/report.py"],
    "bare": ["every 1d", "--no-agent", "--script", "no-suffix"],
    "clock": ["every 1d", "--no-agent", "--script", "clock.sh"],
    "quiet": ["every 1d", "--no-agent", "--script", "quiet.sh"],
    "gate": ["every 1d", "--no-agent", "--script", "gate.py"],
    "disk": ["30 8 * * *", "Say how the disk is.", "--script", "disk.sh", "--skill", "terse"],
    "asleep": ["every 2h", "Never mind.", "--script", "beside.sh", "--workdir", "~/project"],
}
# Its own command line, many times in one process.
_HERMES = """
import json, sys
from hermes_cli.main import main
for words in json.loads(sys.argv[1]):
    sys.argv = ["hermes", *words]
    try:
        main()
    except SystemExit as end:
        assert not end.code, words
"""


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text + "\n")
    return path


def git(folder, *words):
    who = ["-c", "user.name=t", "-c", "user.email=t@example.com", "-c", "commit.gpgsign=false"]
    subprocess.run(["git", *who, *words], cwd=folder, check=True, capture_output=True)


@pytest.fixture
def machine(wakeline, tmp_path):
    """What the scripts need of the user's machine: an ssh key, a clone that is behind, a virtual environment."""
    home, keys = wakeline.user_home, wakeline.user_home / ".ssh"
    keys.mkdir()
    with sshd(keys) as port:
        write(
            keys / "config",
            f"Host nas\nHostName 127.0.0.1\nPort {port}\nUser {getpass.getuser()}\n"
            f"IdentityFile {keys}/key\nUserKnownHostsFile {keys}/hosts",
        )
        write(
            home / ".gitconfig",
            "[core]\nsshCommand = ssh -F ~/.ssh/config\n[alias]\nunmerged = log --format=%s ..origin/main",
        )
        git(tmp_path, "init", "-b", "main", "theirs")
        git(tmp_path / "theirs", "commit", "--allow-empty", "-m", "First")
        git(tmp_path, "clone", "theirs", home / "project")
        git(home / "project", "remote", "set-url", "origin", f"nas:{tmp_path}/theirs")
        git(tmp_path / "theirs", "commit", "--allow-empty", "-m", "Second")
        venv.create(home / "venvs/books", symlinks=True)
        write(next(home.glob("venvs/books/lib/*/site-packages")) / "books.py", "TOTAL = '12.50 EUR'")
        yield


@pytest.fixture
def ntfy():
    with NtfyServer() as server:
        yield server


@pytest.fixture
def hermes(wakeline, machine, model, ntfy):
    made = HermesHome(wakeline.user_home, model)
    for name, text in SCRIPTS.items():
        write(made.root / "scripts" / name, text).chmod(0o755 if text.startswith("#!") else 0o644)
    write(
        made.root / "skills/style/terse/SKILL.md",
        "---\nname: terse\ndescription: Brief.\n---\nUse few words.",
    )
    write(made.root / "SOUL.md", "You are a ship's engineer.")
    write(made.root / "memories/MEMORY.md", "The NAS is called Moby.")
    write(
        made.root / ".env",
        f"NTFY_SERVER_URL={ntfy.url}\nNTFY_TOPIC={TOPIC}\nNTFY_HOME_CHANNEL={TOPIC}\nNTFY_TOKEN={ntfy.token}\n"
        "NAS_HOST=nas\nCITY=Sankt Gallen\nOPENROUTER_API_KEY=sk-or-not-for-scripts",
    )
    commands = [
        ["config", "set", "timezone", "Europe/Berlin"],
        ["config", "set", "cron.wrap_response", "false"],
        *(["cron", "create", *words, "--name", name, "--deliver", "ntfy"] for name, words in JOBS.items()),
        ["cron", "pause", "asleep"],
        *(["cron", "run", name] for name in JOBS if name != "asleep"),
    ]
    model.script("The disk is nearly full.")
    made.python(_HERMES, json.dumps(commands))
    yield made
    made.close()


def files_of(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and path.suffix != ".pyc"}


@pytest.mark.slow
def test_a_home_of_hermes_moves_in_and_its_jobs_run_unedited(wakeline, hermes, model, ntfy):
    def said():
        return [message["message"].strip() for message in ntfy.messages(TOPIC)]

    under_hermes = said()
    assert sorted(under_hermes) == [
        f"{installed('hermes').resolve()} 500 GB no input\n500\n\nthe model's key: None",
        "12.50 EUR",
        "Python, though nothing says so",
        "The disk is nearly full.",
        "UTC\n12 letters",
        "new: Second",
        "ssh from 127.0.0.1",
    ]
    theirs = {job["name"]: job for job in json.loads((hermes.root / "cron/jobs.json").read_text())["jobs"]}
    assert {job["last_status"] for name, job in theirs.items() if name != "asleep"} == {"ok"}
    source = files_of(hermes.root)

    # As on most machines: jobs go to containers, and `hermes` is a link into its own environment.
    wakeline.configure("sandbox: {runtime: container, image: never-needed}")
    (bin_folder := wakeline.user_home / ".local/bin").mkdir(parents=True, exist_ok=True)
    (bin_folder / "hermes").symlink_to(installed("hermes/bin/hermes"))
    wakeline.env["PATH"] = f"{bin_folder}:{wakeline.env['PATH']}"
    wakeline.env.pop("HERMES_HOME", None)
    wakeline.up()

    problems = wakeline.json("migrate", "hermes", "--yes", "--allow-host")["problems"]
    kept, masked, moved = sorted(problems, key=lambda problem: problem["message"])
    assert "keep that folder" in kept["message"]
    assert "prints CITY, the message has ***" in masked["message"] and "names beside.txt" in moved["message"]
    assert [job["state"] for job in wakeline.json("cron", "list")] == ["paused"] * len(JOBS)
    assert wakeline.runs() == []
    wakeline("migrate", "hermes", "--activate")
    ours = {job["name"]: job for job in wakeline.json("cron", "list")}
    assert ours.pop("asleep")["state"] == "paused"
    assert (ours["ledger"]["repeat"], ours["ledger"]["fires"]) == (5, 1)
    for name, job in ours.items():
        assert (job["id"], job["state"], job["tz"]) == (theirs[name]["id"], "scheduled", "Europe/Berlin")
        gap = datetime.fromisoformat(job["next_run_at"]) - datetime.fromisoformat(theirs[name]["next_run_at"])
        assert abs(gap.total_seconds()) < 1, name

    model.requests.clear()
    for name, job in ours.items():
        wakeline.store.runs.start_by_hand("default", job["id"], f"moved-{name}")

    def delivered():
        runs = wakeline.runs()
        return all(run.decided and run.deliveries[0].status != "pending" for run in runs) and runs

    runs = until(delivered, 200)
    assert {run.job_name: run.reason or run.status for run in runs} == dict.fromkeys(ours, "succeeded")
    assert sorted(said()[len(under_hermes) :]) == sorted(under_hermes)
    (request,) = model.requests
    for text in ("Say how the disk is.", "91% full", "Use few words.", "ship's engineer", "Moby"):
        assert text in request.text
    assert (request.model, request.key) == ("small", "model-key")
    assert files_of(hermes.root) == source
