"""What only the host runtime does."""

import os
import signal
import struct
import subprocess
import sys
import time
from contextlib import closing
from threading import Event
from unittest.mock import Mock

import psutil
import pytest
from celery.utils.threads import default_socket_timeout

from tests.support.sandbox import Rig, wait_until
from worker.sandbox.host.spawn import spawn
from worker.sandbox.host.wire import Order
from worker.sandbox.runtimes import Sandbox


@pytest.fixture
def rig(tmp_path):
    with closing(Rig("host", tmp_path)) as rig:
        yield rig


def gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_command_starts_while_celery_has_set_a_timeout_for_all_sockets(rig):
    with default_socket_timeout(0.001):
        assert rig.run("echo hi").text == "hi"


def test_a_command_leads_its_own_session(rig):
    pid, session = rig.run([sys.executable, "-c", "import os; print(os.getpid(), os.getsid(0))"]).text.split()
    assert pid == session


@pytest.mark.parametrize("keep_children", [False, True])
def test_a_command_inherits_only_its_three_streams(rig, keep_children):
    code = "import os; print([fd for fd in range(256) if os.path.exists(f'/dev/fd/{fd}')])"
    assert rig.run([sys.executable, "-c", code], keep_children=keep_children).text == "[0, 1, 2]"


@pytest.mark.parametrize("name", ["PIPE", "XFSZ"])
def test_a_command_does_not_ignore_the_signals_that_python_ignores(rig, name):
    assert rig.run(f"ulimit -c 0; kill -{name} $$").exit_code == 128 + signal.Signals[f"SIG{name}"]


def test_a_python_without_setsid_in_posix_spawn_starts_commands_too(monkeypatch, tmp_path):
    monkeypatch.setattr(os, "posix_spawnp", Mock(side_effect=NotImplementedError))
    monkeypatch.setattr(os, "putenv", Mock())
    monkeypatch.chdir(tmp_path)
    argv = (sys.executable, "-c", "import os; print(os.getsid(0))")
    with (tmp_path / "printed").open("w") as printed:
        pid = spawn(Order(argv, str(tmp_path), {}, 60, False), printed.fileno(), printed.fileno())
    os.waitpid(pid, 0)
    assert int((tmp_path / "printed").read_text()) == pid


def test_a_kept_daemon_outlives_the_sandbox_and_can_still_write(rig):
    daemon = "until [ -e go ]; do sleep 0.02; done; head -c 1000000 /dev/zero && echo more >&2 && touch wrote"
    try:
        assert rig.run(f"({daemon}) & echo started", keep_children=True).text == "started"
        assert rig.run("sleep 30 &").status == "succeeded"  # another run's clean-up does not touch it
        rig.sandbox.close()
        assert rig.sandbox.sweep(rig.worker)
    finally:
        (rig.cwd / "go").touch()
    wait_until((rig.cwd / "wrote").exists)


def test_a_kept_daemon_that_floods_its_output_does_not_hold_up_the_run(rig):
    command = rig.command("yes & echo $! >pid", keep_children=True)
    outcome = rig.sandbox.run("host", command, lambda *_: None, Event())
    os.kill(int((rig.cwd / "pid").read_text()), signal.SIGKILL)
    assert outcome.status == "succeeded"


def test_children_are_not_kept_after_a_timeout(rig):
    result = rig.run(f"{rig.nap} & echo started; wait", keep_children=True, timeout=1)
    assert (result.status, result.stdout) == ("timed_out", b"started\n")
    assert rig.nappers() == []


def test_a_supervisor_is_reused_and_replaced_when_it_and_the_fork_server_are_killed(rig):
    supervisor = psutil.Process(int(rig.run("echo $PPID").text))
    assert int(rig.run("echo $PPID").text) == supervisor.pid
    fork_server = supervisor.parent()
    assert fork_server.ppid() == os.getpid()
    for process in (supervisor, fork_server):
        process.kill()
        wait_until(lambda process=process: gone(process))
    assert rig.run("echo again").text == "again"


def test_a_command_whose_supervisor_is_killed_is_stopped_and_not_started_again(rig):
    run = rig.start(f"echo $PPID >>supervisor; {rig.nap} & wait")
    wait_until(rig.nappers)
    os.kill(int((rig.cwd / "supervisor").read_text()), signal.SIGKILL)
    assert run.result().status == "failed"
    assert "was killed" in run.result().cause
    wait_until(lambda: not rig.nappers())
    assert len((rig.cwd / "supervisor").read_text().split()) == 1


def test_a_sweep_ends_a_command_whose_worker_and_supervisor_both_died(rig):
    name, worker = rig.start_worker(f"echo $PPID >supervisor; {rig.nap} & wait")
    wait_until(rig.nappers)
    worker.send_signal(signal.SIGSTOP)
    os.kill(int((rig.cwd / "supervisor").read_text()), signal.SIGKILL)
    worker.kill()
    assert not rig.sandbox.sweep(name)
    wait_until(lambda: rig.sandbox.sweep(name) and not rig.nappers())


def test_a_sweep_reads_the_pid_file_that_a_worker_of_the_first_release_left(tmp_path):
    folder = tmp_path / "old-worker" / "host"
    folder.mkdir(parents=True)
    with (
        subprocess.Popen(["sleep", "60"], start_new_session=True) as command,
        closing(Sandbox("new-worker", tmp_path)) as sandbox,
    ):
        (folder / "k3x9a_1b").write_bytes(struct.pack("!qd", command.pid, time.time()))
        wait_until(lambda: sandbox.sweep("old-worker"))
        assert command.wait() == -signal.SIGKILL
    assert not folder.parent.exists()


def test_close_leaves_no_process_and_no_descriptor(rig):
    before = psutil.Process().num_fds()
    supervisor = psutil.Process(int(rig.run("echo $PPID").text))
    fork_server = supervisor.parent()
    for settings in ({}, {"timeout": 0.01}, {"keep_children": True}):
        rig.run("sleep 0.05", **settings)
        rig.run(["no-such-program"], **settings)
    rig.sandbox.close()
    wait_until(lambda: gone(supervisor) and gone(fork_server))
    assert psutil.Process().num_fds() <= before


def test_a_host_only_worker_never_loads_the_docker_sdk_nor_a_file_from_its_folder(tmp_path):
    (tmp_path / "worker.py").write_text("raise SystemExit('shadowed')")
    program = """
import pathlib, sys, threading
from worker.sandbox.command import Command, ContainerSettings
from worker.sandbox.runtimes import Sandbox
sandbox = Sandbox("one", pathlib.Path("state"))
command = Command(("true",), pathlib.Path.cwd(), {}, 60, ContainerSettings("default"))
print(sandbox.run("host", command, print, threading.Event()).status, sandbox.sweep("another"))
sandbox.tidy()
sandbox.close()
print("docker" in sys.modules)
"""
    said = subprocess.run([sys.executable, "-P", "-c", program], cwd=tmp_path, capture_output=True, text=True)
    assert (said.stdout.split(), said.stderr) == (["succeeded", "True", "False"], "")


def test_a_supervisor_loads_neither_the_settings_nor_the_store():
    program = "import sys, worker.sandbox.host.fork_server; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", program], text=True).split())
    assert "worker.sandbox.host.supervisor" in loaded
    assert not loaded & {"pydantic", "redis"}
