"""Which socket is used when nothing names one, and what a user is told if it is not there."""

import socket
import tempfile
from pathlib import Path

import pytest

from wakeline.common.errors import WakelineError
from worker.sandbox import engine_address
from worker.sandbox.image import engine_version


@pytest.fixture
def machine(monkeypatch):
    """Makes up an ordinary user's machine with these programs and sockets. Returns the folder of the sockets."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "podman").mkdir()
        for variable in ("DOCKER_HOST", "DOCKER_CONTEXT"):
            monkeypatch.delenv(variable, raising=False)
        (folder / "config.json").write_text("{}")
        monkeypatch.setenv("DOCKER_CONFIG", name)
        monkeypatch.setenv("XDG_RUNTIME_DIR", name)
        monkeypatch.setattr(engine_address, "DOCKER_SOCKET", folder / "docker.sock")
        monkeypatch.setattr("os.geteuid", lambda: 1000)

        def make(programs, sockets):
            monkeypatch.setattr(engine_address, "_is_installed", programs.__contains__)
            for path in sockets:
                with socket.socket(socket.AF_UNIX) as server:
                    server.bind(str(folder / path))
            return folder

        yield make


DOCKER, PODMAN = "docker.sock", "podman/podman.sock"


@pytest.mark.parametrize(
    ("programs", "sockets", "used", "fix"),
    [
        ([], [], DOCKER, "Start Docker"),
        (["podman"], [], PODMAN, "systemctl --user enable --now podman.socket"),
        ([], [PODMAN], PODMAN, "podman.socket"),
        (["dockerd", "podman"], [DOCKER, PODMAN], DOCKER, "Start Docker"),
        (["dockerd", "podman"], [PODMAN], DOCKER, "Start Docker"),
    ],
)
def test_podman_is_used_only_where_there_is_no_docker(machine, programs, sockets, used, fix):
    folder = machine(programs, sockets)
    with pytest.raises(WakelineError) as raised:
        engine_version()
    assert f"at unix://{folder / used}:" in raised.value.cause
    assert fix in raised.value.fix


def test_a_user_who_may_not_use_docker_gets_their_own_podman(machine, monkeypatch):
    folder = machine(["dockerd", "podman"], [DOCKER, PODMAN])
    monkeypatch.setattr("os.access", lambda *_: False)
    assert engine_address.engine_socket() == folder / PODMAN
