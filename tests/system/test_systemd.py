"""The service under a real systemd, in a container that has no network. It takes minutes, so it is opt-in."""

import sys
from pathlib import Path

import pytest

from tests.support.paths import ROOT
from tests.support.systemd_machine import booted_machine, needs_systemd, systemd_image
from tests.support.waiting import until

pytestmark = [needs_systemd, pytest.mark.timeout(900)]
# The last question of `setup`, answered on a terminal.
_SETUP = """
import os, pty, sys
from console.setup.service import offer_service
from wakeline.config.home import Home
near, far = pty.openpty()
os.write(near, sys.argv[1].encode() + b"\\n")
os.dup2(far, 0)
offer_service(Home())
"""


@pytest.fixture(scope="module")
def image():
    with systemd_image() as name:
        yield name


@pytest.fixture
def machine(image):
    venv = Path(sys.prefix).resolve()
    env = {"PYTHONPATH": str(ROOT), "PATH": f"{venv}/bin:/usr/bin:/bin"}
    with booted_machine(image, [ROOT, venv], env) as booted:
        yield booted


def test_roots_service(machine):
    machine.make_home('/srv/100%h $HOME "q" it\'s\\b ä')
    machine("sh", "-c", "echo $$ > /tmp/up.pid; exec wakeline up", detach=True)
    until(lambda: machine.json("status", code=None)["ok"])
    machine.env["WAKELINE_NOTE"] = "hunter2"
    report = machine.json("service", "install")
    assert report["state"] == "waiting" and "Ctrl-C" in report["warnings"][0]
    machine("sh", "-c", "kill $(cat /tmp/up.pid)")
    until(lambda: machine.state() == "running")
    assert "hunter2" not in machine("systemctl", "show", report["name"]) + machine("cat", report["file"])

    machine.json("cron", "create", "1d", "--id", "daemon", "--keep-children", "--command", "sleep 9999 &")
    machine.json("cron", "run", "daemon", "--wait")
    machine.start_run("slow")
    del machine.env["WAKELINE_NOTE"]
    report = machine.json("service", "install")
    until(lambda: machine.state() == "running")
    assert machine.outcome("slow") == "succeeded"
    assert "WAKELINE_NOTE" in report["variables"]

    assert machine.json("service", "remove")["removed"] and machine.state() == "absent"
    assert machine("pgrep", "-xf", "sleep 9999") and not machine(
        "pgrep", "-f", "redis-server|-m console", code=1
    )


def test_a_users_service(machine):
    machine.user = "ada"
    machine.make_home("/home/ada/.wakeline")
    assert "sudo loginctl enable-linger ada" in machine("wakeline", "service", "install", code=1)
    assert "another user" in machine("wakeline", "service", "install", user="root", code=1)
    machine("systemctl", "start", "user@1000", user="root")  # as a login does
    machine("python", "-c", _SETUP, "n")
    assert machine.state() == "absent"
    assert "Lingering is off" in machine("python", "-c", _SETUP, "y")
    machine("loginctl", "enable-linger", "ada", user="root")
    assert machine.json("service", "show")["warnings"] == []

    machine.start_run("slow")
    machine.boot()
    until(lambda: machine.state() == "running")
    assert machine.outcome("slow") == "succeeded"
