import getpass
import os
import shutil
import subprocess

import pytest
import yaml

from tests.support.paths import ROOT
from tests.support.sshd import sshd
from tests.support.watching import Watching

RECIPES = ROOT / "examples" / "recipes"


@pytest.fixture
def watching(rig, monkeypatch):
    with Watching(rig, monkeypatch) as made:
        yield made


def recipe(name):
    (entry,) = yaml.safe_load((RECIPES / f"{name}.yaml").read_text())["jobs"]
    return {**entry, "id": "job", "deliver": "local"}


def test_disk_space(watching):
    df, entry = watching.folder / "df", recipe("disk-space")
    df.write_text(
        f'#!/bin/sh\n{shutil.which("df")} "$@" | head -1\necho "/dev/a 9 8 1 $(cat used)% /my data"\n'
    )
    df.chmod(0o755)
    entry["env"]["PATH"] = f"{watching.folder}:{os.environ['PATH']}"
    watching.append("50", "used")
    watching.start(**entry)
    for used, lines in (
        (91, ["+ /my data is over 90% full"]),
        (95, []),
        (9, ["- /my data is over 90% full"]),
    ):
        (watching.folder / "used").write_text(str(used))
        assert watching.check() == lines


def test_log_errors(watching):
    entry = recipe("log-errors")
    entry["schedule"]["path"] = "log"
    watching.start(**entry)
    watching.append("0 errors\nkernel: I/O Error on sda\n")
    assert watching.check() == ["kernel: I/O Error on sda"]


@pytest.fixture
def ssh(tmp_path):
    """The options with which ssh reaches an sshd on loopback."""
    with sshd(tmp_path) as port:
        yield f" -F /dev/null -p {port} -i {tmp_path}/key -o UserKnownHostsFile={tmp_path}/hosts"


def test_update_check(watching, ssh, tmp_path):
    def git(folder, *words):
        who = ["-c", "user.name=t", "-c", "user.email=t@example.com", "-c", "commit.gpgsign=false"]
        subprocess.run(["git", *who, *words], cwd=folder, check=True, capture_output=True)

    def run_job():
        env = {"PATH": os.environ["PATH"], **entry["env"]}
        return subprocess.check_output(["bash", "-c", entry["command"]], cwd=ours, env=env, text=True)

    theirs, ours, entry = tmp_path / "theirs", tmp_path / "ours", recipe("update-check")
    git(tmp_path, "init", "-b", "main", theirs)
    git(theirs, "commit", "--allow-empty", "-m", "First")
    git(tmp_path, "clone", theirs, ours)
    git(ours, "remote", "set-url", "origin", f"{getpass.getuser()}@127.0.0.1:{theirs}")
    entry["env"]["GIT_SSH_COMMAND"] += ssh
    watching.start(**{**entry, "cwd": str(ours)})
    assert run_job() == ""
    git(theirs, "commit", "--allow-empty", "-m", "Second")
    assert len(watching.check()) == 2
    assert not (ours / ".git" / "FETCH_HEAD").exists()
    assert run_job().endswith(" Second\n")
