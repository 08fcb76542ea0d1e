"""What `service install` writes. tests/system/test_systemd.py has it run by a real systemd."""

import os
import plistlib
import shutil
import subprocess
import sys
import time

import psutil
import pytest

from console.autostart import installing, systemd
from console.autostart.launchd import Launchd
from console.autostart.service_command import ServiceCommand, as_script
from console.setup.service import offer_service
from console.up import first_start
from wakeline.common.errors import WakelineError
from wakeline.config.home import Home

ODD = 'a b 100%h $HOME ${X} "q" it\'s `id` \\n <&> ä\nz'


@pytest.fixture
def launch(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(tmp_path))
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
    home = Home(tmp_path / ODD)
    home.make_folders()
    home.profile("default").config_file.write_text("worker: {grace: 10m}")
    return ServiceCommand(home)


@pytest.fixture(params=[0, 1000], ids=["root", "user"])
def uid(request, monkeypatch):
    monkeypatch.setattr(os, "geteuid", lambda: request.param)
    return request.param


def test_each_home_has_a_service_of_its_own(launch, tmp_path):
    names = {ServiceCommand(Home(tmp_path / name)).name for name in (".wakeline", "a", "b", "a/../a")}
    assert len(names) == 3 and "wakeline" in names


def test_the_command_gets_the_carried_variables_and_no_others(launch, tmp_path, monkeypatch):
    given = {"WAKELINE_REDIS_URL": ODD, "DOCKER_HOST": "", "PATH": f"/usr/bin:/{ODD}", "https_proxy": "#"}
    for name, value in (given | {"OPENAI_API_KEY": "key", "WAKELINE_PROFILE": "work"}).items():
        monkeypatch.setenv(name, value)
    launch.variables_file.write_text(as_script(launch.variables()))
    assert launch.saved_variables() == launch.variables()

    program = tmp_path / ODD / "wakeline"
    program.write_text('#!/bin/sh\nexec /usr/bin/env -0 "ARGUMENTS=$*"\n')
    program.chmod(0o755)
    monkeypatch.setattr(sys, "executable", str(program.with_name("python")))
    printed = subprocess.run(launch.command, env={}, capture_output=True, text=True, check=True).stdout
    got = dict(entry.split("=", 1) for entry in printed.split("\0")[:-1])
    assert got.items() >= (given | {"WAKELINE_HOME": str(launch.home.root), "ARGUMENTS": "up"}).items()
    assert not got.keys() & {"OPENAI_API_KEY", "WAKELINE_PROFILE"}


def test_systemd_accepts_the_unit(launch, uid, tmp_path, monkeypatch):
    if not shutil.which("systemd-analyze"):
        in_ci = os.environ.get("CI", "").lower() == "true" and sys.platform == "linux"
        (pytest.fail if in_ci else pytest.skip)("This needs systemd-analyze.")
    monkeypatch.setenv("WAKELINE_REDIS_URL", "redis://:hunter2@host")
    init = systemd.Systemd(launch)
    assert init.file.parent == (
        tmp_path / ".config/systemd/user" if uid else tmp_path / "/etc/systemd/system"
    )
    text, file = init.definition(), tmp_path / init.file.name
    assert "hunter2" not in text

    def verify(text, **env):
        file.write_text(text)
        command = ["systemd-analyze", "verify", *["--user"] * bool(uid), file]
        done = subprocess.run(command, capture_output=True, text=True, env=os.environ | env)
        return done.stdout + done.stderr

    # It exits with 0 after a line that it ignores, and may also speak of the machine's own units.
    assert file.name not in verify(text)
    assert file.name in verify(text.replace("=process", "=processes"))
    understood = verify(text, SYSTEMD_LOG_LEVEL="debug")
    assert "TimeoutStopSec: 13min" in understood and "KillMode: process" in understood


def test_the_plist(launch, uid, tmp_path):
    init = Launchd(launch)
    job = plistlib.loads(init.definition().encode())
    folder = tmp_path / "Library/LaunchAgents" if uid else tmp_path / "/Library/LaunchDaemons"
    assert init.file == folder / f"{job['Label']}.plist"
    assert job["ProgramArguments"] == launch.command and ODD in job["ProgramArguments"][3]
    assert job["KeepAlive"] is job["AbandonProcessGroup"] is True and job["ExitTimeOut"] > 600
    assert list(job["EnvironmentVariables"]) == ["HOME"]


@pytest.mark.skipif(sys.platform == "darwin", reason="every Mac has launchd")
def test_without_an_init_system_it_is_refused_and_not_offered(launch, monkeypatch, capsys):
    monkeypatch.setattr(systemd, "is_running", lambda: False)
    with pytest.raises(WakelineError, match=r"neither systemd nor launchd.*docker compose"):
        installing.init_system(launch.home)
    offer_service(launch.home)
    assert capsys.readouterr().out == ""


@pytest.mark.parametrize(("uptime", "pauses"), [(117.5, 3), (500, 0)])
def test_up_waits_for_the_engine_only_just_after_a_boot(launch, monkeypatch, caplog, uptime, pauses):
    monkeypatch.setenv("DOCKER_HOST", "unix:///no/such/engine")
    paused = []
    monkeypatch.setattr(time, "sleep", paused.append)
    monkeypatch.setattr(psutil, "boot_time", lambda: time.time() - uptime - sum(paused))
    first_start.prepare_sandbox(launch.home.profile("default"))
    assert len(paused) == pauses and "Container jobs will fail" in caplog.text
