"""What a shutdown of the machine does to commands: the engine stops every container, and closes its API."""

import os
from contextlib import closing, suppress
from threading import Event

import pytest
from docker.errors import APIError

from tests.support.engine import require_engine
from tests.support.relay import engine_relay
from tests.support.sandbox import Rig, wait_until
from worker.machine.shutdown import MachineShutdown
from worker.sandbox.engine import Engine


@pytest.fixture
def systemd_state(tmp_path, monkeypatch):
    """The file whose content a stand-in for `systemctl is-system-running` prints."""
    state, program = tmp_path / "systemd-state", tmp_path / "bin" / "systemctl"
    state.write_text("running\n")
    program.parent.mkdir()
    program.write_text(f'#!/bin/sh\n[ "$*" = is-system-running ] && cat {state}\n')
    program.chmod(0o755)
    monkeypatch.setenv("PATH", f"{program.parent}:{os.environ['PATH']}")
    monkeypatch.setattr("worker.machine.shutdown._PAUSE_SECONDS", 0)
    return state


@pytest.fixture
def rig(tmp_path):
    require_engine()
    with closing(Rig("container", tmp_path)) as rig:
        rig.sandbox.shutdown_cause = MachineShutdown(Event()).cause
        yield rig


@pytest.fixture
def api():
    with closing(Engine()) as engine, engine.api() as api:
        yield api


def test_a_command_goes_on_after_the_stop_signal(rig, api):
    run = rig.start("touch started; until [ -e go ]; do sleep 0.05; done; echo done", stop_seconds=45)
    wait_until((rig.cwd / "started").exists)
    container = api.inspect_container(rig.containers()[0]["Id"])
    assert container["Config"]["StopTimeout"] == 45
    api.kill(container["Id"], container["Config"]["StopSignal"])
    (rig.cwd / "go").touch()
    assert run.result().text == "done"


def test_an_idle_container_does_not_hold_up_the_engine(rig, api):
    rig.run("true")
    container = api.inspect_container(rig.containers()[0]["Id"])

    def has_ended():
        if not any(each["State"] == "running" for each in rig.containers()):
            return True
        with suppress(APIError):  # it has just ended
            api.kill(container["Id"], container["Config"]["StopSignal"])
        return False

    wait_until(has_ended)


def test_a_container_that_is_killed_in_a_shutdown_does_not_blame_the_engine(rig, api, systemd_state):
    run = rig.start(rig.nap)
    wait_until(rig.nappers)
    systemd_state.write_text("stopping\n")
    api.kill(rig.containers()[0]["Id"])
    assert run.result().cause == "the machine shut down before the command could finish"


@pytest.mark.parametrize(
    ("state", "script", "cause"),
    [
        ("stopping", "kill $$", "the machine shut down before the command could finish"),
        ("stopping", "exit 3", None),
        ("degraded", "kill $$", None),
    ],
)
def test_only_a_command_that_a_shutdown_has_killed_names_it(tmp_path, systemd_state, state, script, cause):
    systemd_state.write_text(state)
    with closing(Rig("host", tmp_path)) as rig:
        rig.sandbox.shutdown_cause = MachineShutdown(Event()).cause
        assert rig.run(script).cause == cause


def test_under_compose_a_shutdown_is_a_stop_while_the_engine_is_closed(monkeypatch):
    monkeypatch.setenv("WAKELINE_CONTAINED", "1")
    stop = Event()
    with engine_relay() as relay:
        monkeypatch.setenv("DOCKER_HOST", relay.address)
        assert MachineShutdown(stop).cause() is None
        stop.set()
        assert MachineShutdown(stop).cause().startswith("the machine shut down")
        relay.open()
        assert MachineShutdown(stop).cause() is None
